/** Says which forms of a function come nearest to a call that none of them takes. */
import { type Expr, isNumeric, type SqlType, typeName } from '../plan/index.ts';

const MOST_SHOWN = 6;

const WORDS_FOR: Partial<Record<SqlType['kind'], RegExp>> = {
  date: /DATE|TIMESTAMP/,
  timestamp: /TIMESTAMP/,
  list: /LIST|\[\]/,
  struct: /STRUCT/,
  map: /MAP/,
};

function suits(parameter: string, { type }: Expr): boolean {
  if (type.kind === 'null' || parameter === 'ANY' || parameter === typeName(type)) return true;
  if (isNumeric(type)) return /INT\b|INTEGER|DECIMAL|FLOAT|DOUBLE/.test(parameter);
  return WORDS_FOR[type.kind]?.test(parameter) ?? false;
}

/** A missing or a spare argument counts for more than one of the wrong type. */
function distance(form: string, args: readonly Expr[]): number {
  const listed = /\((.+)\)$/.exec(form)?.[1].split(', ') ?? [];
  const parameters = listed.filter((parameter) => parameter !== '…');
  const isOpenEnded = parameters.length < listed.length && args.length > parameters.length;
  const wrong = args.filter((arg, at) => at < parameters.length && !suits(parameters[at], arg));
  return wrong.length + (isOpenEnded ? 0 : 2 * Math.abs(parameters.length - args.length));
}

/** `+(DATE, INTEGER)` is written `DATE + INTEGER`. */
export function spelledForm(form: string): string {
  return form.replace(/^([^\w(]+)\((.+?), (.+)\)$/, '$2 $1 $3').replace(/^([^\w(]+)\((.+)\)$/, '$1 $2');
}

/** The hint for the error. */
export function nearForms(forms: readonly string[], args: readonly Expr[]): string {
  const ranked = [...new Set(forms)].sort((a, b) => distance(a, args) - distance(b, args)).map(spelledForm);
  if (ranked.length <= MOST_SHOWN) return `It has ${ranked.join(', ')}.`;
  return `The nearest of its ${ranked.length} forms are ${ranked.slice(0, MOST_SHOWN).join(', ')}.`;
}
