/** JavaScript values as the constants that stand for `?`, `$1` or `$name`. */
import { types } from 'node:util';
import { pack } from '../operators/index.ts';
import {
  BLOB,
  constant,
  type Constant,
  didYouMean,
  DOUBLE,
  NULL,
  numberLiteral,
  type Parameter,
  type Placeholder,
  required,
  SqlError,
  type Statement,
} from '../planner/index.ts';
import { isList, MAX_DEPTH, settled, Unfit, valueAs, widened } from './js-values/index.ts';

const ACCEPTED =
  'Pass a number, bigint, string, boolean, null, Date, Uint8Array, or an array, Set, Map or plain object of these.';

export type Params = readonly unknown[] | Readonly<Record<string, unknown>>;

/** The values of one call, by position or by name. */
export class Parameters {
  private listed: readonly Parameter[] | undefined;
  private entries: Map<string, [string, unknown][]> | undefined;
  private readonly named = new Map<string, Parameter>();

  /** With `usesAll`, a value that no placeholder stands for is a mistake. */
  constructor(
    private readonly params: Params,
    private readonly usesAll = false,
  ) {
    if (!Array.isArray(params) && !isPlainObject(params))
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
    this.entries ??= entriesByName(this.params);
    const entries = this.entries.get(name) ?? [];
    if (entries.length === 0) throw missing(placeholder, didYouMean(name, Object.keys(this.params)));
    if (entries.length > 1) throw refusal(`$${placeholder.name}`, 'has two keys, which differ only in case');
    this.named.set(name, toParameter(entries[0][1], `$${placeholder.name}`));
  }
}

function entriesByName(params: Params): Map<string, [string, unknown][]> {
  const byName = new Map<string, [string, unknown][]>();
  for (const entry of Object.entries(params)) {
    const name = entry[0].toLowerCase();
    byName.set(name, [...(byName.get(name) ?? []), entry]);
  }
  return byName;
}

function missing({ name, at: { line, column } }: Placeholder, hint: string | undefined): SqlError {
  return new SqlError('QUERY_VALIDATION', `Parameter $${name} has no value`, { line, column, hint });
}

/** A flat list stays an array of constants, each of which can take its type from what it meets. */
function toParameter(value: unknown, name: string): Parameter {
  const items = isList(value) && !types.isUint8Array(value) ? Array.from(value) : undefined;
  if (items === undefined || items.some((item) => partsOf(item) !== undefined))
    return toConstant(value, name);
  return items.map((item, at) => toConstant(item, `${name}[${at}]`));
}

/** Types are inferred as for rows, but that a lone value is like a literal. */
function toConstant(value: unknown, name: string): Constant {
  if (typeof value === 'number') {
    const isWhole = Number.isSafeInteger(value) && !Object.is(value, -0);
    return isWhole ? numberLiteral(String(value)) : constant(value, DOUBLE);
  }
  checkIntended(value, name, 0);
  // The caller may change its bytes while the query waits.
  if (types.isUint8Array(value)) return constant(new Uint8Array(value), BLOB);
  try {
    const type = settled(widened(NULL, value), NULL);
    const typed = constant(pack(valueAs(type, value), type), type);
    return ['varchar', 'integer'].includes(type.kind) || holdsDate(value)
      ? { ...typed, untyped: true }
      : typed;
  } catch (error) {
    if (!(error instanceof Unfit)) throw error;
    throw new SqlError('QUERY_VALIDATION', `Parameter ${name}: ${error.message}`);
  }
}

function holdsDate(value: unknown): boolean {
  return types.isDate(value) || (partsOf(value)?.some(([, part]) => holdsDate(part)) ?? false);
}

/** A row may leave a value undefined, or be of a class. In a parameter, either is far more likely a slip. */
function checkIntended(value: unknown, name: string, depth: number): void {
  if (value === undefined) throw refusal(name, 'is undefined', 'Pass null for NULL.');
  if (types.isDate(value) && Number.isNaN(value.getTime())) throw refusal(name, 'is an invalid Date');
  const parts = partsOf(value);
  if (parts === undefined) {
    const isKnown = value === null || types.isDate(value) || types.isUint8Array(value);
    if (isKnown || !['object', 'function', 'symbol'].includes(typeof value)) return;
    throw refusal(name, `is ${describe(value)}, which has no SQL value`, ACCEPTED);
  }
  if (depth === MAX_DEPTH)
    throw refusal(name.replace(/[[.].*/s, ''), `contains itself, or is nested more than ${MAX_DEPTH} deep`);
  for (const [step, part] of parts) checkIntended(part, name + step, depth + 1);
}

/** Each with the step that leads to it. Undefined for a value that has none. */
function partsOf(value: unknown): [step: string, part: unknown][] | undefined {
  if (typeof value !== 'object' || value === null || types.isUint8Array(value)) return undefined;
  if (isList(value)) return Array.from(value, (part, at) => [`[${at}]`, part]);
  if (types.isMap(value))
    return [...value].flatMap((entry, at) => entry.map((part): [string, unknown] => [`[${at}]`, part]));
  return isPlainObject(value) ? Object.entries(value).map(([key, part]) => [`.${key}`, part]) : undefined;
}

function isPlainObject(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  // An object of another realm has another Object.prototype.
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function describe(value: unknown): string {
  if (typeof value !== 'object') return `a ${typeof value}`;
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return tag === 'Object' ? 'an instance of a class' : `an instance of ${tag}`;
}

function refusal(name: string, problem: string, hint?: string): SqlError {
  return new SqlError('QUERY_VALIDATION', `Parameter ${name} ${problem}`, { hint });
}
