/** JavaScript values as the constants that stand for `$1`, `$2`, … */
import { types } from 'node:util';
import {
  BIGINT,
  BOOLEAN,
  type Constant,
  constant,
  DOUBLE,
  HUGEINT,
  INTEGER,
  type IntegerType,
  NULL,
  type Parameter,
  SqlError,
  TIMESTAMP,
  VARCHAR,
} from '../planner/index.ts';

const ACCEPTED = 'Pass a number, bigint, string, boolean, null, Date, or a flat array of these.';

export function toParameters(values: readonly unknown[]): Parameter[] {
  if (!Array.isArray(values)) throw new SqlError('QUERY_VALIDATION', 'params must be an array');
  // Array.from visits the holes of a sparse array, which map would skip.
  return Array.from(values, (value: unknown, index) => {
    const name = `$${index + 1}`;
    if (!Array.isArray(value)) return toConstant(value, name);
    return Array.from(value, (item: unknown, position) => toConstant(item, `${name}[${position}]`));
  });
}

function toConstant(value: unknown, name: string): Constant {
  switch (typeof value) {
    case 'boolean':
      return constant(value, BOOLEAN);
    case 'number':
      if (!Number.isSafeInteger(value) || Object.is(value, -0)) return constant(value, DOUBLE);
      return integerLiteral(BigInt(value), [INTEGER, BIGINT], name);
    case 'bigint':
      return integerLiteral(value, [BIGINT, HUGEINT], name);
    case 'string':
      // UTF-8 has no form for a lone surrogate, so encoding would quietly change the text.
      if (!value.isWellFormed()) throw refusal(name, 'holds a lone surrogate, which is not valid Unicode');
      return { ...constant(value, VARCHAR), untyped: true };
    case 'undefined':
      throw refusal(name, 'is undefined', 'Pass null for NULL.');
    default:
      if (value === null) return constant(null, NULL);
      if (types.isDate(value)) return timestamp(value, name);
      throw refusal(name, `is ${describe(value)}, which has no SQL value`, ACCEPTED);
  }
}

function integerLiteral(value: bigint, candidates: readonly IntegerType[], name: string): Constant {
  const type = candidates.find(({ bits }) => BigInt.asIntN(bits, value) === value);
  if (type === undefined) throw refusal(name, 'does not fit in 128 bits');
  return { ...constant(value, type), untyped: true };
}

function timestamp(date: Date, name: string): Constant {
  if (Number.isNaN(date.getTime())) throw refusal(name, 'is an invalid Date');
  return constant(BigInt(date.getTime()) * 1000n, TIMESTAMP);
}

function describe(value: unknown): string {
  if (Array.isArray(value)) return 'a nested array';
  if (typeof value !== 'object') return `a ${typeof value}`;
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return tag === 'Object' ? 'an object' : `an instance of ${tag}`;
}

function refusal(name: string, problem: string, hint?: string): SqlError {
  return new SqlError('QUERY_VALIDATION', `Parameter ${name} ${problem}`, { hint });
}
