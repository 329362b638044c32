/**
 * A template is SQL with holes.
 *
 *   $int, $text, …   an expression of that type
 *   $T               one of the type that is being made
 *   $U               one of any type, the same throughout the template
 *   $small           an INTEGER from -6 to 6
 *   $int1, $U1, …    with a digit, the same expression wherever it stands
 *   $(a|b|c)         one of the words
 */
import type { Weighted } from '../dice.ts';
import { anyType, type Scope } from './scope.ts';
import type { Type } from './types.ts';

/** By the type that they make. Those under `any` make every type. */
export type Templates = Readonly<Partial<Record<Type | 'any', readonly string[]>>>;

export type Filler = (scope: Scope, type: Type) => string;

export function templatesFor(templates: Templates, type: Type): Weighted[] {
  return [...(templates[type] ?? []), ...(templates.any ?? [])].map((name) => ({ name }));
}

export function fill(template: string, scope: Scope, type: Type, filler: Filler): string {
  const { dice } = scope;
  const free = template.includes('$U') ? anyType(scope) : type;
  const numbered = new Map<string, string>();
  const hole = (kind: string): string => {
    if (kind !== 'small') return filler(scope, kind === 'T' ? type : kind === 'U' ? free : (kind as Type));
    return dice.chance(0.4)
      ? `(${filler(scope, 'int')} % 7)::INTEGER`
      : dice.pick(['1', '2', '0', '3', '(-1)', '(-2)']);
  };
  return template
    .replace(/\$\(([^)]*)\)/g, (_, words: string) => dice.pick(words.split('|')))
    .replace(/\$([a-zA-Z]+)(\d?)/g, (whole, kind: string, digit: string) => {
      const sql = numbered.get(whole) ?? hole(kind);
      if (digit !== '') numbered.set(whole, sql);
      return sql;
    });
}
