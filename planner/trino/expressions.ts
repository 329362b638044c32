import { required } from '../errors.ts';
import {
  type Call,
  type ColumnRef,
  type Compare,
  type Datum,
  type Expr,
  type InList,
  isNested,
  type SqlType,
  typeName,
} from '../plan/index.ts';
import { cast, isZoned } from './casts.ts';
import { FUNCTIONS, IGNORING_ZONES } from './functions/index.ts';
import { anyKey, keyOf } from './keys.ts';
import { givenAll, unsupported, variable } from './text.ts';
import { asHeld, literal, type Opened } from './types.ts';

export interface Values {
  readonly timeZone: string;
  /** The planner does not look into the bytes of a list, a struct or a map. */
  readonly unpack: (value: Datum, type: SqlType) => Opened;
}

export function columnName({ id }: ColumnRef): string {
  return `c${id}`;
}

export class Expressions {
  constructor(
    private readonly values: Values,
    /** Within a lambda: what its parameters and captures are called. */
    private readonly bound: ReadonlyMap<number, string> = new Map(),
  ) {}

  sql(expr: Expr): string {
    const args = (): string[] => expr.args.map((arg) => this.sql(arg));
    switch (expr.kind) {
      case 'column':
        return this.bound.get(expr.id) ?? columnName(expr);
      case 'constant':
        return this.literal(expr.value, expr.type);
      case 'cast':
        return cast(args()[0], expr.args[0].type, expr.type, { ...this.values, orNull: expr.orNull });
      case 'call':
        return this.call(expr);
      case 'compare':
        return this.comparison(expr);
      case 'in':
        return this.membership(expr);
      case 'and':
      case 'or':
        return `(${args().join(` ${expr.kind.toUpperCase()} `)})`;
      case 'not':
        return `(NOT ${args()[0]})`;
      case 'isNull':
        return `(${args()[0]} IS NULL)`;
      case 'coalesce':
        return expr.args.length === 1 ? args()[0] : `coalesce(${args().join(', ')})`;
      case 'case': {
        const words = args().map(
          (arg, at, all) => `${at === all.length - 1 ? 'ELSE' : at % 2 === 0 ? 'WHEN' : 'THEN'} ${arg}`,
        );
        return words.length === 1 ? args()[0] : `CASE ${words.join(' ')} END`;
      }
    }
  }

  key(expr: Expr): string {
    return keyOf(this.sql(expr), expr.type);
  }

  /** Trino can hash only what is joined by `=`. */
  joinCondition(expr: Expr): string {
    if (expr.kind !== 'compare' || expr.op !== 'is') return this.sql(expr);
    const [left, right] = expr.args.map((arg) => this.key(arg));
    const filler = anyKey(expr.args[0].type);
    return `coalesce(${left}, ${filler}) = coalesce(${right}, ${filler}) AND (${left} IS NULL) = (${right} IS NULL)`;
  }

  literal(value: Datum, type: SqlType): string {
    return literal(isNested(type) ? this.values.unpack(value, type) : value, type);
  }

  private comparison({ op, args }: Compare): string {
    const sign = op === 'is' ? 'IS NOT DISTINCT FROM' : op === 'is not' ? 'IS DISTINCT FROM' : op;
    return `(${this.key(args[0])} ${sign} ${this.key(args[1])})`;
  }

  private membership({ args: [operand], values }: InList): string {
    if (values.length === 0) return 'false';
    const keys = values.map((value) => keyOf(this.literal(value, operand.type), operand.type));
    return `(${this.key(operand)} IN (${keys.join(', ')}))`;
  }

  private call(call: Call): string {
    const { fn, args, type } = call;
    if (fn.isUsers) throw unsupported(`The JavaScript function ${fn.name.replace('user.', '')}`);
    if (fn.name === 'typeof') return this.literal(typeName(args[0].type), type);
    const isInZone =
      this.values.timeZone !== 'UTC' &&
      !IGNORING_ZONES.has(fn.name) &&
      [call, ...args].some((part) => isZoned(part.type));
    const written = args.map((arg) => this.sql(arg));
    const site = { call, types: args.map((arg) => arg.type), timeZone: this.values.timeZone };
    const sql = isInZone
      ? undefined
      : call.lambda === undefined
        ? FUNCTIONS.get(fn.name)?.(written, site)
        : this.overList(call, written);
    if (sql !== undefined) return asHeld(sql, type);
    const signature = `${fn.name}(${site.types.map(typeName).join(', ')})`;
    throw unsupported(`The function ${signature}${isInZone ? ' outside UTC' : ''}`);
  }

  private overList({ fn, lambda }: Call, [list, ...others]: readonly string[]): string | undefined {
    const { parameters, captures, body } = required(lambda, 'lambda');
    const name = new Map([
      ['list_transform', 'transform'],
      ['list_filter', 'filter'],
    ]).get(fn.name);
    if (name === undefined || parameters.length !== 1) return undefined;
    return givenAll(others.slice(others.length - captures.length), (...captured) => {
      const element = variable();
      const bound = new Map([
        ...captures.map(({ id }, at) => [id, captured[at]] as const),
        [parameters[0].id, element],
      ]);
      return `${name}(${list}, ${element} -> ${new Expressions(this.values, bound).sql(body)})`;
    });
  }
}
