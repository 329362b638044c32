/** JavaScript values as the constants that stand for `?`, `$1` or `$name`. */
import { types } from 'node:util';
import { pack, type Unpacked } from '../operators/index.ts';
import {
  BIGINT,
  BLOB,
  BOOLEAN,
  type Constant,
  commonType,
  constant,
  DOUBLE,
  didYouMean,
  fieldIndex,
  HUGEINT,
  INTEGER,
  type IntegerType,
  listOf,
  NULL,
  type Parameter,
  type Placeholder,
  required,
  SqlError,
  type SqlType,
  type Statement,
  sameType,
  structOf,
  TIMESTAMP,
  typeName,
  UHUGEINT,
  UNSIGNED_BIAS,
  VARCHAR,
} from '../planner/index.ts';

const ACCEPTED =
  'Pass a number, bigint, string, boolean, null, Date, Uint8Array, or an array or plain object of these.';
const MAX_DEPTH = 64;

/** A value whose parts have types of their own, until that of the whole is known. */
type Tree = Constant | { readonly kind: 'parts'; readonly type: SqlType; readonly parts: readonly Tree[] };

export type Params = readonly unknown[] | Readonly<Record<string, unknown>>;

/** The values of one call, by position or by name. */
export class Parameters {
  private listed: readonly Parameter[] | undefined;
  private readonly named = new Map<string, Parameter>();

  /** With `usesAll`, a value that no placeholder stands for is a mistake. */
  constructor(
    private readonly params: Params,
    private readonly usesAll = false,
  ) {
    if (!hasParts(params))
      throw new SqlError('QUERY_VALIDATION', 'params must be an array or a plain object');
    // Array.from visits the holes of a sparse array, which map would skip.
    if (Array.isArray(params))
      this.listed = Array.from(params, (value, at) => toParameter(value, `$${at + 1}`));
  }

  static ofConstants(constants: readonly Parameter[]): Parameters {
    const parameters = new Parameters([]);
    parameters.listed = constants;
    return parameters;
  }

  /** Comes first, so that a script which lacks a value runs nothing. */
  check(statements: readonly Statement[]): void {
    const placeholders = statements.flatMap(({ parameters }) => parameters);
    if (this.listed === undefined) for (const placeholder of placeholders) this.convertNamed(placeholder);
    else this.checkListed(placeholders, this.listed.length);
  }

  /** By the numbers of its placeholders. */
  of({ parameters }: Statement): readonly Parameter[] {
    if (this.listed !== undefined) return this.listed;
    const values: Parameter[] = [];
    for (const { number, name } of parameters)
      values[number - 1] = required(this.named.get(name.toLowerCase()), 'parameter');
    return values;
  }

  private checkListed(placeholders: readonly Placeholder[], given: number): void {
    const named = placeholders.find(({ style }) => style === 'named');
    if (named !== undefined) throw missing(named, `Pass { params: { ${named.name}: … } }.`);
    const wanted = placeholders.reduce((most, { number }) => Math.max(most, number), 0);
    if (this.usesAll && new Set(placeholders.map(({ number }) => number)).size < given) {
      throw new SqlError(
        'QUERY_VALIDATION',
        'A ${value} of the sql`…` template is within quotes or a comment',
        {
          hint: "Leave the quotes out, as in LIKE '%' || ${word} || '%'. For a name, use sql.identifier.",
        },
      );
    }
    if (wanted === given) return;
    const message = `The SQL takes ${wanted} parameter${wanted === 1 ? '' : 's'}, but got ${given}`;
    throw new SqlError('QUERY_VALIDATION', message);
  }

  private convertNamed(placeholder: Placeholder): void {
    const name = placeholder.name.toLowerCase();
    if (this.named.has(name)) return;
    const entries = Object.entries(this.params).filter(([key]) => key.toLowerCase() === name);
    if (entries.length === 0) throw missing(placeholder, didYouMean(name, Object.keys(this.params)));
    if (entries.length > 1) throw refusal(`$${placeholder.name}`, 'has two keys, which differ only in case');
    this.named.set(name, toParameter(entries[0][1], `$${placeholder.name}`));
  }
}

function missing({ name, at: { line, column } }: Placeholder, hint: string | undefined): SqlError {
  return new SqlError('QUERY_VALIDATION', `Parameter $${name} has no value`, { line, column, hint });
}

/** A flat array stays an array of constants, each of which can take its type from what it meets. */
function toParameter(value: unknown, name: string): Parameter {
  if (Array.isArray(value) && !value.some(hasParts))
    return Array.from(value, (item: unknown, position) => toConstant(item, `${name}[${position}]`));
  const tree = toTree(value, name, 0);
  return tree.kind === 'constant'
    ? tree
    : constant(pack(asType(tree, tree.type, name), tree.type), tree.type);
}

function hasParts(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  // An object of another realm has another Object.prototype.
  const prototype: unknown = Object.getPrototypeOf(value);
  return Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null;
}

function toTree(value: unknown, name: string, depth: number): Tree {
  if (!hasParts(value)) return toConstant(value, name);
  if (depth === MAX_DEPTH) {
    throw refusal(name.replace(/[[.].*/s, ''), `contains itself, or is nested more than ${MAX_DEPTH} deep`);
  }
  if (!Array.isArray(value)) return structTree(value, name, depth);
  const parts = Array.from(value, (item: unknown, at) => toTree(item, `${name}[${at}]`, depth + 1));
  const element = parts.reduce((known: SqlType, { type }) => {
    const common = commonType(known, type);
    if (common === undefined) throw refusal(name, `mixes ${typeName(known)} and ${typeName(type)}`);
    return common;
  }, NULL);
  return { kind: 'parts', type: listOf(element), parts };
}

function structTree(value: object, name: string, depth: number): Tree {
  const entries: [string, unknown][] = Object.entries(value);
  const keys = new Set(entries.map(([key]) => key.toLowerCase()));
  if (keys.size === 0) throw refusal(name, 'is an empty object, and a STRUCT needs a field');
  if (keys.has('') || keys.size < entries.length) {
    throw refusal(name, 'has an empty key, or two that differ only in case');
  }
  const parts = entries.map(([key, field]) => toTree(field, `${name}.${key}`, depth + 1));
  const fields = entries.map(([key], at) => ({ name: key, type: parts[at].type }));
  return { kind: 'parts', type: structOf(fields), parts };
}

/** `type` is one that `commonType` made of the tree's and others. */
function asType(tree: Tree, type: SqlType, name: string): Unpacked {
  if (tree.kind === 'parts') {
    const { type: own, parts } = tree;
    if (type.kind === 'list') return parts.map((part) => asType(part, type.element, name));
    if (type.kind === 'struct' && own.kind === 'struct') {
      const sources = type.fields.map((field) => fieldIndex(own, field.name));
      return sources.map((source, at) =>
        source < 0 ? null : asType(parts[source], type.fields[at].type, name),
      );
    }
  } else {
    if (tree.value === null || sameType(tree.type, type)) return tree.value;
    if (tree.type.kind === 'integer' && type.kind === 'integer') return tree.value;
    if (tree.type.kind === 'integer' && type.kind === 'float') return Number(tree.value);
  }
  throw refusal(name, `mixes ${typeName(tree.type)} and ${typeName(type)}`);
}

function toConstant(value: unknown, name: string): Constant {
  switch (typeof value) {
    case 'boolean':
      return constant(value, BOOLEAN);
    case 'number':
      if (!Number.isSafeInteger(value) || Object.is(value, -0)) return constant(value, DOUBLE);
      return integerLiteral(BigInt(value), [INTEGER, BIGINT], name);
    case 'bigint':
      if (value >= UNSIGNED_BIAS && value < 2n * UNSIGNED_BIAS)
        return constant(value - UNSIGNED_BIAS, UHUGEINT);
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
      // The caller may change its bytes while the query waits.
      if (types.isUint8Array(value)) return constant(new Uint8Array(value), BLOB);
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
  if (typeof value !== 'object') return `a ${typeof value}`;
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return tag === 'Object' ? 'an instance of a class' : `an instance of ${tag}`;
}

function refusal(name: string, problem: string, hint?: string): SqlError {
  return new SqlError('QUERY_VALIDATION', `Parameter ${name} ${problem}`, { hint });
}
