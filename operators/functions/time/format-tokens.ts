/** The formats of `strftime` and `strptime`. */
import { SqlError } from '../../../planner/index.ts';

export const DAY_NAMES = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
export const MONTH_NAMES =
  'January February March April May June July August September October November December'.split(' ');

export function abbreviated(names: readonly string[]): string[] {
  return names.map((name) => name.slice(0, 3));
}

const SPECIFIERS = 'Y y -y G m -m B b d -d j -j A a w u V U W H -H I -I p M -M S -S g f n z Z'.split(' ');

const SHORTHANDS = new Map([
  ['c', '%Y-%m-%d %H:%M:%S'],
  ['x', '%Y-%m-%d'],
  ['F', '%Y-%m-%d'],
  ['X', '%H:%M:%S'],
  ['T', '%H:%M:%S'],
  ['h', '%b'],
]);

/** A specifier is what follows the percent sign. */
export type Token = { readonly literal: string } | { readonly specifier: string };

export function tokensOf(format: string): Token[] {
  return (format.match(/%-?.?|[^%]+/gsu) ?? []).flatMap((text): Token | Token[] => {
    if (!text.startsWith('%')) return { literal: text };
    const specifier = text.slice(1);
    if (specifier === '%') return { literal: '%' };
    if (SPECIFIERS.includes(specifier)) return { specifier };
    const shorthand = SHORTHANDS.get(specifier);
    if (shorthand !== undefined) return tokensOf(shorthand);
    throw new SqlError('QUERY_VALIDATION', `A date format has no specifier ${text}`, {
      hint: `The specifiers are %${[...SPECIFIERS, ...SHORTHANDS.keys(), '%'].join(' %')}.`,
    });
  });
}
