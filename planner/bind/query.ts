/** A whole query: WITH, a body, ORDER BY and LIMIT. */
import { BIGINT, DOUBLE, type Plan, type Query } from '../plan/index.ts';
import { QUERY_DEPTH } from '../sql/errors.ts';
import type * as syntax from '../sql/syntax.ts';
import { withCommonTables } from './common-tables.ts';
import { invalid } from './context.ts';
import { bindDescribe, bindSummarize } from './descriptions.ts';
import { bindConstant } from './expressions.ts';
import { orderResult } from './ordering.ts';
import { firstPercent } from './samples.ts';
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
    case 'describe':
      return bindDescribe(surroundings, body);
    case 'summarize':
      return bindSummarize(surroundings, body);
    case 'setOperation':
      return bindSetOperation(surroundings, body);
  }
}

function limited(surroundings: Surroundings, plan: Plan, query: syntax.Query): Plan {
  const offset = bindRowCount(surroundings, query.offset, 'OFFSET') ?? 0;
  if (query.limit !== undefined && query.limitIsPercent) {
    const { at } = query.limit;
    const percent = bindConstant(surroundings, query.limit, 'LIMIT', DOUBLE).value ?? 100;
    if (typeof percent !== 'number' || !(percent >= 0 && percent <= 100))
      throw invalid('A LIMIT in percent must be from 0 to 100', at);
    return firstPercent({ context: surroundings.context, at }, plan, percent, offset);
  }
  const count = bindRowCount(surroundings, query.limit, 'LIMIT') ?? Infinity;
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
