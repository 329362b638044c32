import type { Constant, Expr } from './expression.ts';
import { type Datum, typeName } from './types.ts';

export function datumKey(value: Datum): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (value instanceof Uint8Array) return `x${value.join('.')}`;
  if (typeof value === 'object' && value !== null) return `${value.months}m${value.days}d${value.micros}`;
  return Object.is(value, -0) ? '-0' : String(value);
}

const keys = new WeakMap<Expr, string>();

/** Equal for expressions that are written alike. Volatile ones may still differ in value. */
export function exprKey(expr: Expr): string {
  let key = keys.get(expr);
  if (key === undefined) {
    key = expr.args.length === 0 ? exprHead(expr) : `${exprHead(expr)}(${expr.args.map(exprKey).join(',')})`;
    keys.set(expr, key);
  }
  return key;
}

/** All that tells an expression from others, but for its arguments. */
export function exprHead(expr: Expr): string {
  switch (expr.kind) {
    case 'column':
      return `#${expr.id}`;
    case 'constant':
      return `${datumKey(expr.value)}:${typeName(expr.type)}`;
    case 'call':
      return `${expr.fn.name}:${typeName(expr.type)}${expr.lambda ? `{${exprKey(expr.lambda.body)}}` : ''}`;
    case 'cast':
      return `${expr.orNull ? 'try' : 'cast'}:${typeName(expr.type)}`;
    case 'compare':
      return expr.op;
    case 'in':
      return `in[${expr.values.map(datumKey).join(',')}]`;
    default:
      return expr.kind;
  }
}

/** For an argument of a table function, with its name or position. */
export function argumentKey([name, value]: readonly [
  string | number,
  Constant | readonly Constant[],
]): string {
  return `${name}=${'kind' in value ? exprKey(value) : `[${value.map(exprKey).join()}]`}`;
}
