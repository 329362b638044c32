import {
  type Assignment,
  type ColumnRef,
  type Expr,
  type Plan,
  type Query,
  type SortKey,
} from '../plan/index.ts';
import { printExpression } from '../sql/print.ts';
import type { Expression, OrderItem, QueryBody } from '../sql/syntax.ts';
import { type Context, checkColumnCount, counted, invalid } from './context.ts';
import { extend } from './decorrelate/index.ts';
import { bindExpression } from './expressions.ts';
import { namedColumn, Scope, type Surroundings } from './scope.ts';
import { bindExpanding, expandStar } from './stars.ts';
import { attachSubqueries } from './subqueries.ts';

export type Direction = Pick<SortKey, 'descending' | 'nullsFirst'>;

export function directionOf({ options }: Context, { direction, nulls }: OrderItem): Direction {
  return {
    descending: direction === 'desc',
    nullsFirst: nulls ? nulls === 'first' : options.defaultNullOrder === 'nulls_first',
  };
}

export interface Ordering {
  readonly item: OrderItem;
  /** A position in the select list, or an expression of its own. */
  readonly target: number | Expr;
}

/** The index in the select list that `2` or `#2` stands for, in GROUP BY or ORDER BY. */
export function positionOf(expr: Expression, columns: number, clause: string): number | undefined {
  const isWhole = expr.kind === 'number' && /^-?[\d_]+$/.test(expr.text);
  if (!isWhole && expr.kind !== 'position') return undefined;
  const position = expr.kind === 'position' ? expr.number : Number(expr.text.replaceAll('_', ''));
  if (position >= 1 && position <= columns) return position - 1;
  throw invalid(
    `${clause} ${position} is out of range: the query has ${counted(columns, 'column')}`,
    expr.at,
  );
}

/** Which column of the result an expression names, if any. */
type FindOutput = (expr: Expression) => number | undefined;

/** `ALL`, and a lone `*` or `COLUMNS(*)`, mean the result's columns. Any other star means those of FROM. */
export function bindOrderBy(
  scope: Scope,
  items: readonly OrderItem[],
  columns: number,
  findOutput: FindOutput,
): Ordering[] {
  const [item] = items;
  if (items.length !== 1 || !isPlainStar(item.expr.kind === 'columns' ? item.expr.selector : item.expr))
    return bindKeys(scope, items, columns, findOutput);
  return Array.from({ length: columns }, (_, target) => ({ item, target }));
}

function isPlainStar(expr: Expression): boolean {
  return expr.kind === 'star' && (expr.table ?? expr.exclude ?? expr.replace ?? expr.rename) === undefined;
}

/** Of ORDER BY or DISTINCT ON. */
export function bindKeys(
  scope: Scope,
  items: readonly OrderItem[],
  columns: number,
  findOutput: FindOutput,
): Ordering[] {
  if (items.length > 0) checkColumnCount(items.length, items[0].expr.at);
  return items.flatMap((item): Ordering[] => {
    const { expr } = item;
    if (expr.kind === 'star' && expr.table === undefined)
      return expandStar(scope, expr).map(({ expr: target }) => ({ item, target }));
    const position = positionOf(expr, columns, 'ORDER BY') ?? findOutput(expr);
    if (position === undefined && ['string', 'number', 'boolean', 'null'].includes(expr.kind)) {
      throw invalid(
        'Ordering by a literal has no effect',
        expr.at,
        expr.kind === 'string' ? 'Quote names with double quotes.' : undefined,
      );
    }
    if (position !== undefined) return [{ item, target: position }];
    return bindExpanding(scope, () => bindExpression(scope, expr)).map(({ bound }) => ({
      item,
      target: bound,
    }));
  });
}

/** `columns[i]` holds the value of `orderings[i]`. */
export function sortKeys(
  context: Context,
  orderings: readonly Ordering[],
  columns: readonly ColumnRef[],
): SortKey[] {
  const keys = new Map<ColumnRef, SortKey>();
  for (const [index, { item }] of orderings.entries()) {
    const column = columns[index];
    if (!keys.has(column)) keys.set(column, { column, ...directionOf(context, item) });
  }
  return [...keys.values()];
}

export function sorted(input: Plan, keys: readonly SortKey[]): Plan {
  return keys.length === 0 ? input : { kind: 'sort', inputs: [input], keys };
}

/** ORDER BY after a set operation, VALUES or parentheses, where only the result's columns are left. */
export function orderResult(
  surroundings: Surroundings,
  query: Query,
  body: QueryBody,
  items: readonly OrderItem[],
): Query {
  if (items.length === 0) return query;
  const { context } = surroundings;
  const { outputs } = query;
  const columns = outputs.map(({ name, column }) => namedColumn(name, column));
  const scope = new Scope(surroundings, { tables: [], columns }, 'this ORDER BY');
  const orderings = bindOrderBy(scope, items, outputs.length, (expr) => {
    const byName = (name?: string): number => columns.findIndex(({ key }) => key === name?.toLowerCase());
    const parts = expr.kind === 'name' ? expr.parts : [];
    const index = byName(parts.at(-1));
    if (index !== -1 && parts.length === 1) return index;
    return findInOperands(body, printExpression(expr).toLowerCase()) ?? (index === -1 ? undefined : index);
  });

  const exprs = orderings.map(({ target }) => (typeof target === 'number' ? outputs[target].column : target));
  const attached = attachSubqueries(scope, query.plan, exprs);
  const computed: Assignment[] = [];
  const keys = attached.exprs.map((expr, index) => {
    const { target } = orderings[index];
    if (typeof target === 'number') return outputs[target].column;
    computed.push({ column: context.ids.fresh('key', expr.type), expr });
    return computed[computed.length - 1].column;
  });
  return { plan: sorted(extend(attached.plan, computed), sortKeys(context, orderings, keys)), outputs };
}

/** As in DuckDB, a column also goes by the name or expression that it has in any operand. */
function findInOperands(body: QueryBody, text: string): number | undefined {
  if (body.kind === 'query') return findInOperands(body.body, text);
  if (body.kind === 'setOperation' && !body.byName) {
    return body.operands.map((operand) => findInOperands(operand, text)).find((index) => index !== undefined);
  }
  if (body.kind !== 'select') return undefined;
  for (const [index, { expr, alias }] of body.items.entries()) {
    if (expr.kind === 'star') break;
    const spellings = [alias, printExpression(expr), expr.kind === 'name' ? expr.parts.at(-1) : undefined];
    if (spellings.some((spelling) => spelling?.toLowerCase() === text)) return index;
  }
  return undefined;
}
