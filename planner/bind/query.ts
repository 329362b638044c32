/** A whole query: WITH, a body, ORDER BY and LIMIT. */
import { BIGINT, type Plan, type Query } from '../plan/index.ts';
import { QUERY_DEPTH } from '../sql/errors.ts';
import type * as syntax from '../sql/syntax.ts';
import { invalid } from './context.ts';
import { bindConstant } from './expressions.ts';
import { orderResult } from './ordering.ts';
import type { Surroundings } from './scope.ts';
import { bindSelect } from './select.ts';
import { bindSetOperation } from './set-operations.ts';
import { bindValues } from './values.ts';

export function bindQuery(outside: Surroundings, query: syntax.Query): Query {
  const { context } = outside;
  const { body, orderBy, at } = query;
  context.descend(QUERY_DEPTH, at);
  const surroundings = withCommonTables(outside, query.commonTables);
  const { plan, outputs } =
    body.kind === 'select'
      ? bindSelect(surroundings, body, orderBy)
      : orderResult(surroundings, bindBody(surroundings, body), body, orderBy);
  context.ascend(QUERY_DEPTH);
  context.checkHeight(plan, at);
  return { plan: limited(surroundings, plan, query), outputs };
}

export function bindBody(surroundings: Surroundings, body: syntax.QueryBody): Query {
  switch (body.kind) {
    case 'query':
      return bindQuery(surroundings, body);
    case 'select':
      return bindSelect(surroundings, body, []);
    case 'values':
      return bindValues(surroundings, body);
    case 'setOperation':
      return bindSetOperation(surroundings, body);
  }
}

export function withCommonTables(
  outside: Surroundings,
  definitions: readonly syntax.CommonTable[],
): Surroundings {
  const seen = new Set<string>();
  let surroundings = outside;
  for (const definition of definitions) {
    const { text, at } = definition.name;
    if (seen.has(text.toLowerCase())) throw invalid(`WITH names "${text}" twice`, at);
    seen.add(text.toLowerCase());
    surroundings = { ...outside, commonTable: { definition, surroundings, uses: 0 } };
  }
  return surroundings;
}

function limited(surroundings: Surroundings, plan: Plan, query: syntax.Query): Plan {
  const count = bindRowCount(surroundings, query.limit, 'LIMIT') ?? Infinity;
  const offset = bindRowCount(surroundings, query.offset, 'OFFSET') ?? 0;
  return count === Infinity && offset === 0 ? plan : { kind: 'limit', inputs: [plan], count, offset };
}

function bindRowCount(
  surroundings: Surroundings,
  expr: syntax.Expression | undefined,
  clause: string,
): number | undefined {
  if (expr === undefined) return undefined;
  const { value } = bindConstant(surroundings, expr, clause, BIGINT);
  if (typeof value !== 'bigint') return undefined;
  if (value < 0n) throw invalid(`${clause} cannot be negative`, expr.at);
  return Math.min(Number(value), Number.MAX_SAFE_INTEGER);
}
