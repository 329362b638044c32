import {
  BIGINT,
  type Constant,
  constant,
  DOUBLE,
  decimal,
  HUGEINT,
  INTEGER,
  MAX_PRECISION,
  UHUGEINT,
  UNSIGNED_BIAS,
  VARCHAR,
} from '../plan/index.ts';

const INTEGER_TYPES = [INTEGER, BIGINT, HUGEINT];

export function stringLiteral(value: string): Constant {
  return { ...constant(value, VARCHAR), untyped: true };
}

/** The narrowest exact type that holds the digits as written, or else DOUBLE. */
export function numberLiteral(written: string): Constant {
  const text = written.replaceAll('_', '');
  if (/e/i.test(text)) return constant(Number(text), DOUBLE);
  const point = text.indexOf('.');
  if (point === -1) {
    const value = BigInt(text);
    const type = INTEGER_TYPES.find(({ bits }) => BigInt.asIntN(bits, value) === value);
    if (type !== undefined) return { ...constant(value, type), untyped: true };
    return BigInt.asUintN(128, value) === value
      ? constant(value - UNSIGNED_BIAS, UHUGEINT)
      : constant(Number(text), DOUBLE);
  }
  const precision = text.length - (text.startsWith('-') ? 2 : 1);
  if (precision > MAX_PRECISION) return constant(Number(text), DOUBLE);
  return constant(BigInt(text.replace('.', '')), decimal(precision, text.length - point - 1));
}
