/** Implicit conversions, by DuckDB's rules. */
import { constant, type Expr } from './expression.ts';
import {
  DOUBLE,
  type DecimalType,
  decimal,
  fieldIndex,
  HUGEINT,
  type IntegerType,
  isJson,
  isNested,
  isNumeric,
  isUnnamed,
  listOf,
  mapOf,
  MAX_PRECISION,
  NULL,
  rangeContains,
  rangeOfType,
  type SqlType,
  type StructType,
  sameType,
  scaleOf,
  structOf,
  TIMESTAMPTZ,
  UHUGEINT,
  UNSIGNED_BIAS,
  VARCHAR,
  withoutNullType,
} from './types.ts';

type Unifier = (a: SqlType, b: SqlType) => SqlType | undefined;

const INTEGER_DIGITS = { 8: 3, 16: 5, 32: 10, 64: 19, 128: 38 };
const INTEGER_WIDTHS = [8, 16, 32, 64, 128] as const;

export function asDecimal(type: IntegerType | DecimalType): DecimalType {
  if (type.kind === 'decimal') return type;
  return decimal(type.bits === 64 && !type.signed ? 20 : INTEGER_DIGITS[type.bits], 0);
}

function commonInteger(a: IntegerType, b: IntegerType): IntegerType {
  if (a.signed === b.signed) return a.bits >= b.bits ? a : b;
  const needed = Math.max(a.signed ? a.bits : a.bits * 2, b.signed ? b.bits : b.bits * 2);
  return { kind: 'integer', bits: INTEGER_WIDTHS.find((bits) => bits >= needed) ?? 128, signed: true };
}

function commonNumber(a: SqlType, b: SqlType): SqlType | undefined {
  if (!isNumeric(a) || !isNumeric(b)) return undefined;
  if (a.kind === 'float') return b.kind === 'float' ? DOUBLE : a;
  if (b.kind === 'float') return b;
  if (a.kind === 'integer' && b.kind === 'integer') return commonInteger(a, b);
  const [x, y] = [a, b].map((type) => asDecimal(type as IntegerType | DecimalType));
  const scale = Math.max(x.scale, y.scale);
  const digits = Math.max(x.precision - x.scale, y.precision - y.scale);
  return decimal(Math.min(MAX_PRECISION, digits + scale), scale);
}

/** No exact type holds both a UHUGEINT and a negative number, so the conversion may fail. */
function commonWithUhugeint(other: SqlType): SqlType | undefined {
  if (other.kind === 'boolean' || (other.kind === 'integer' && !other.signed)) return UHUGEINT;
  if (other.kind === 'integer') return other.bits === 128 ? DOUBLE : HUGEINT;
  return commonNumber(HUGEINT, other);
}

/** Named fields pair off by name, and those that only one side has are kept. Row values go by position. */
function commonStruct(a: StructType, b: StructType, common: Unifier): SqlType | undefined {
  const byPosition = isUnnamed(a) || isUnnamed(b);
  if (byPosition && a.fields.length !== b.fields.length) return undefined;
  const fields = [...a.fields];
  for (const [position, field] of b.fields.entries()) {
    const index = byPosition ? position : fieldIndex(a, field.name);
    if (index < 0) {
      fields.push(field);
      continue;
    }
    const type = common(fields[index].type, field.type);
    if (type === undefined) return undefined;
    fields[index] = { name: fields[index].name || field.name, type };
  }
  return structOf(fields);
}

function commonNested(a: SqlType, b: SqlType, common: Unifier): SqlType | undefined {
  if (a.kind === 'struct' && b.kind === 'struct') return commonStruct(a, b, common);
  if (a.kind === 'list' && b.kind === 'list') {
    const element = common(a.element, b.element);
    return element && listOf(element);
  }
  if (a.kind !== 'map' || b.kind !== 'map') return undefined;
  const [key, value] = [common(a.key, b.key), common(a.value, b.value)];
  return key && value && mapOf(key, value);
}

/** The type that both convert to without being asked. */
export function commonType(a: SqlType, b: SqlType): SqlType | undefined {
  if (sameType(a, b) || b.kind === 'null') return a;
  if (a.kind === 'null') return b;
  if (a.kind === 'boolean' && b.kind === 'integer') return b;
  if (a.kind === 'integer' && b.kind === 'boolean') return a;
  if (a.kind === 'timestamp' && b.kind === 'timestamp') return TIMESTAMPTZ;
  if (a.kind === 'date' && b.kind === 'timestamp') return b;
  if (a.kind === 'timestamp' && b.kind === 'date') return a;
  if (isJson(a) || isJson(b)) return isJson(a) ? a : b;
  if (a.kind === 'uhugeint') return commonWithUhugeint(b);
  if (b.kind === 'uhugeint') return commonWithUhugeint(a);
  return commonNumber(a, b) ?? commonNested(a, b, commonType);
}

/**
 * The type in which two values are compared. That is more lenient than `commonType`: a boolean is a number, JSON
 * beside a number is read as one, and for equality so is any text, at any depth.
 */
export function comparedType(a: SqlType, b: SqlType, isEquality: boolean): SqlType | undefined {
  if (a.kind === b.kind && isNested(a)) return commonNested(a, b, (x, y) => comparedType(x, y, isEquality));
  const yields = (one: SqlType, other: SqlType): boolean => {
    if (isJson(one)) return isNumeric(other) || other.kind === 'boolean';
    if (one.kind === 'boolean') return isNumeric(other);
    return isEquality && one.kind === 'varchar' && other.kind !== 'null' && other.kind !== 'varchar';
  };
  if (yields(a, b)) return readFromText(b);
  return yields(b, a) ? readFromText(a) : commonType(a, b);
}

/** Text may have a value in a part that has so far been only NULL. */
function readFromText(type: SqlType): SqlType {
  return withoutNullType(type, VARCHAR);
}

export function isUntypedString(expr: Expr): boolean {
  return expr.kind === 'constant' && expr.untyped === true && typeof expr.value === 'string';
}

/** Whether `expr` is a literal that can simply be read as `type`. */
export function adapts(expr: Expr, type: SqlType): boolean {
  if (expr.kind !== 'constant' || expr.untyped !== true || type.kind === 'null') return false;
  if (typeof expr.value === 'string') return sameType(type, readFromText(type));
  if (typeof expr.value !== 'bigint' || expr.type.kind !== 'integer') return false;
  return type.kind === 'uhugeint' ? expr.value >= 0n : type.kind === 'integer' && holds(type, expr.value);
}

function holds(type: SqlType, value: bigint): boolean {
  const range = rangeOfType(type);
  return range !== undefined && rangeContains(range, { min: value, max: value });
}

/** Like `commonType`, but a literal yields to the others: `tiny + 1` is a TINYINT, `day < '2024-01-01'` compares dates. */
export function commonTypeOf(exprs: readonly Expr[], common: Unifier = commonType): SqlType | undefined {
  const rank = (expr: Expr): number => {
    if (isUntypedString(expr)) return 2;
    return expr.kind === 'constant' && expr.untyped === true ? 1 : 0;
  };
  let type: SqlType | undefined = NULL;
  for (const expr of exprs.toSorted((a, b) => rank(a) - rank(b))) {
    if (isUntypedString(expr)) type = readFromText(type);
    if (!adapts(expr, type)) type = common(type, expr.type);
    if (type === undefined) return undefined;
  }
  return type;
}

export function convertsImplicitly(expr: Expr, to: SqlType): boolean {
  if (adapts(expr, to)) return true;
  if (to.kind === 'varchar') return expr.type.kind === 'varchar' || expr.type.kind === 'null';
  if (expr.type.kind === 'boolean') return to.kind === 'boolean';
  const common = commonType(expr.type, to);
  return common !== undefined && sameType(common, to);
}

/** Wraps `expr` in a cast unless it has the type already. The caller has checked that the cast exists. */
export function castTo(expr: Expr, type: SqlType, orNull = false): Expr {
  if (expr.kind === 'constant') {
    if (expr.value === null || sameType(expr.type, type)) return constant(expr.value, type);
    // A Date is an instant, so it must not be read as a time on the session's clocks.
    const zoned = expr.untyped ? zonedLike(expr.type, type) : expr.type;
    if (!sameType(zoned, expr.type)) return castTo(constant(expr.value, zoned), type, orNull);
    const retyped = retypeNumber(expr.value, expr.type, type);
    if (retyped !== undefined) return constant(retyped, type);
  }
  return sameType(expr.type, type) ? expr : { kind: 'cast', type, orNull, args: [expr] };
}

/** The type, with each of its timestamps zoned if its counterpart in `model` is. Both kinds are held alike. */
function zonedLike(type: SqlType, model: SqlType | undefined): SqlType {
  if (type.kind === 'timestamp' && model?.kind === 'timestamp') return model;
  if (type.kind === 'list' && model?.kind === 'list')
    return { ...type, element: zonedLike(type.element, model.element) };
  if (type.kind === 'map' && model?.kind === 'map')
    return { ...type, key: zonedLike(type.key, model.key), value: zonedLike(type.value, model.value) };
  if (type.kind !== 'struct' || model?.kind !== 'struct') return type;
  const fields = type.fields.map((field) => ({
    ...field,
    type: zonedLike(field.type, model.fields[fieldIndex(model, field.name)]?.type),
  }));
  return { ...type, fields };
}

/** Most literals only gain digits, which is not worth compiling. */
function retypeNumber(value: unknown, from: SqlType, to: SqlType): bigint | undefined {
  if (typeof value === 'bigint' && from.kind === 'integer' && to.kind === 'uhugeint') {
    return value >= 0n ? value - UNSIGNED_BIAS : undefined;
  }
  const shift = scaleOf(to) - scaleOf(from);
  if (typeof value !== 'bigint' || !isNumeric(from) || !isNumeric(to) || shift < 0) return undefined;
  const scaled = value * 10n ** BigInt(shift);
  return holds(to, scaled) ? scaled : undefined;
}
