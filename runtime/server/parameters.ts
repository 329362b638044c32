/** The constants that a client's parameters stand for. None ever becomes SQL. */
import { functionsIn, pack, type Unpacked } from '../../operators/index.ts';
import {
  BLOB,
  type Constant,
  castTo,
  constant,
  isNested,
  listOf,
  NULL,
  numberLiteral,
  type Parameter,
  type SqlType,
  stringLiteral,
  VARCHAR,
} from '../../planner/index.ts';
import type { Decoded } from './decode.ts';
import { WireError } from './errors.ts';
import { ourTypeOf, type PgType, type WireType } from './types.ts';

export interface Slot extends WireType {
  /** The client has said so. Otherwise it is what the statement wants. */
  readonly isDeclared: boolean;
}

const INTEGER = /^\s*[-+]?\d+\s*$/;
const NUMBER = /^\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?\s*$/i;
/** Far more than any number that we hold has digits. */
const MAX_NUMBER_CHARACTERS = 1000;

/** For binding before there is a value. Undefined if it is to take its type from the statement. */
export function standInFor(slot: Slot | undefined): Parameter | undefined {
  if (slot === undefined || (slot.scalar.category === 'S' && !slot.isArray)) return undefined;
  const blank = constant(null, slot.scalar.ours);
  return slot.isArray ? [blank] : blank;
}

export function parameterOf(value: Decoded, slot: Slot, timeZone: string): Parameter {
  if (value === null)
    return constant(null, slot.isDeclared && standInFor(slot) && !slot.isArray ? ourTypeOf(slot) : NULL);
  if (!Array.isArray(value)) return constantsOf([value], slot, timeZone)[0];
  if (!value.some(Array.isArray)) return constantsOf(value, slot, timeZone);
  return nestedList(value, slot, timeZone);
}

/** Text whose type was not declared stays a literal, and is cast where it is used, as it was when it was described. */
function constantsOf(values: readonly Decoded[], slot: Slot, timeZone: string): Constant[] {
  const { scalar, isDeclared, isArray } = slot;
  const literals = values.map((value) => literalOf(value, scalar));
  const isTyped =
    scalar.category !== 'S' &&
    scalar.name !== 'numeric' &&
    (isDeclared || isArray || scalar.ours.kind === 'float');
  if (isTyped) return cast(literals, scalar.ours, timeZone);
  return literals.map((literal) =>
    isDeclared && literal.type.kind === 'integer' ? (castTo(literal, scalar.ours) as Constant) : literal,
  );
}

function literalOf(value: Decoded, { name, sqlName, category, ours }: PgType): Constant {
  if (value === null) return constant(null, NULL);
  if (value instanceof Uint8Array) return constant(new Uint8Array(value), BLOB);
  if (typeof value !== 'string') throw new WireError('22P02', 'The rows of an array must be of one depth');
  if (category !== 'N' || ours.kind === 'float') return stringLiteral(value);
  // A cast would round it to the scale of whatever it is compared with.
  if (value.length <= MAX_NUMBER_CHARACTERS && (name === 'numeric' ? NUMBER : INTEGER).test(value))
    return numberLiteral(value.trim().replace('+', ''));
  throw new WireError(
    '22P02',
    `Cannot convert the parameter ${JSON.stringify(value.slice(0, 40))} to ${sqlName}`,
  );
}

function cast(literals: readonly Constant[], type: SqlType, timeZone: string): Constant[] {
  const casts = literals.map((literal) => castTo(literal, type));
  const pending = casts.filter(({ kind }) => kind !== 'constant');
  const values = (pending.length === 0 ? [] : functionsIn(timeZone).evaluate(pending)).values();
  return casts.map((expr) => {
    if (expr.kind === 'constant') return expr;
    const { value = null } = values.next();
    if (value instanceof Error) throw value;
    return constant(value, type);
  });
}

/** The digits of a `numeric` are left as text, for the statement to cast. */
function nestedList(rows: readonly Decoded[], { scalar }: Slot, timeZone: string): Constant {
  const element = scalar.name === 'numeric' ? VARCHAR : scalar.ours;
  let type = element;
  for (let level: Decoded = rows; Array.isArray(level); level = level[0] as Decoded) type = listOf(type);
  const converted = (level: Decoded, own: SqlType): Unpacked => {
    if (!Array.isArray(level) || own.kind !== 'list')
      throw new WireError('22P02', 'The rows of an array must be of one depth');
    if (isNested(own.element)) return level.map((row: Decoded) => converted(row, own.element));
    return cast(
      level.map((value: Decoded) => literalOf(value, scalar)),
      element,
      timeZone,
    ).map(({ value }) => value);
  };
  return constant(pack(converted(rows, type), type), type);
}
