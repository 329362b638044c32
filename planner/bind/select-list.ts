/** The columns that a SELECT computes: those of its list, and the sort keys that the list lacks. */
import { required } from '../errors.ts';
import { type Expr, exprKey } from '../plan/index.ts';
import { printExpression } from '../sql/print.ts';
import type { Expression, Position, SelectItem } from '../sql/syntax.ts';
import { bindExpression } from './expressions.ts';
import type { Ordering } from './ordering.ts';
import type { Scope } from './scope.ts';
import { bindExpanding, expandedAlias, expandPattern, expandStar } from './stars.ts';
import { bindUnnest, isUnnest, type Unnested } from './unnest.ts';

export interface Located {
  readonly expr: Expr;
  readonly at: Position;
}

export interface Item extends Located {
  readonly name: string;
  readonly isAliased?: boolean;
  readonly syntax?: Expression;
}

export function bindItem(scope: Scope, { expr: syntax, alias }: SelectItem): Item[] {
  const { at } = syntax;
  const selected = syntax.kind === 'star' ? expandStar(scope, syntax) : expandPattern(scope, syntax);
  if (selected !== undefined) return selected.map(({ name, expr }) => ({ name: alias ?? name, expr, at }));
  const bind = (): Unnested[] =>
    syntax.kind === 'call' && isUnnest(syntax)
      ? bindUnnest(scope, syntax)
      : [{ expr: bindExpression(scope, syntax) }];
  return bindExpanding(scope, bind).flatMap(({ column: expanded, bound }) =>
    bound.map(({ name: field, expr }): Item => {
      if (field !== undefined) return { name: field, expr, at };
      if (expanded !== undefined)
        return {
          name: alias === undefined ? expanded.name : expandedAlias(scope, alias, expanded),
          expr,
          at,
        };
      if (alias === undefined) return { name: defaultName(syntax, expr), expr, at, syntax };
      // The headings of a PIVOT come from its data, and must not hide its columns.
      if (syntax.kind !== 'cell') scope.aliases.set(alias.toLowerCase(), expr);
      return { name: alias, expr, at, syntax, isAliased: true };
    }),
  );
}

function defaultName(syntax: Expression, expr: Expr): string {
  if (syntax.kind === 'position' && expr.kind === 'column') return expr.name;
  if (syntax.kind !== 'name') return printExpression(syntax);
  const written = required(syntax.parts.at(-1), 'name');
  // A column keeps the letter case that it was declared in.
  return expr.kind === 'column' && expr.name.toLowerCase() === written.toLowerCase() ? expr.name : written;
}

/** In ORDER BY, a bare name means a column of the result before one of the input. */
export function findItem(items: readonly Item[], syntax: Expression): number | undefined {
  if (syntax.kind !== 'name' || syntax.parts.length > 1) return undefined;
  const key = syntax.parts[0].toLowerCase();
  const aliased = items.findLastIndex(({ name, isAliased }) => isAliased && name.toLowerCase() === key);
  if (aliased !== -1) return aliased;
  const named = items.filter(({ name }) => name.toLowerCase() === key);
  return named.length === 1 ? items.indexOf(named[0]) : undefined;
}

/** Appends the sort keys that the select list lacks, and tells where each key is. */
export function withSortKeys(
  items: readonly Item[],
  orderings: readonly Ordering[],
): { computed: Item[]; positions: number[] } {
  const computed = [...items];
  const positions = orderings.map(({ target, item }) => {
    if (typeof target === 'number') return target;
    const key = exprKey(target);
    const index = computed.findIndex(({ expr }) => exprKey(expr) === key);
    return index === -1 ? computed.push({ name: 'key', expr: target, at: item.expr.at }) - 1 : index;
  });
  return { computed, positions };
}
