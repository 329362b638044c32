/** Runs first the predicates that remove the most rows for the least work. Those that may fail go last, as written. */
import { type Expr, isVolatile, type Plan, rewritePlan } from '../../plan/index.ts';
import { estimate } from '../analysis/estimate.ts';
import { mayFail } from '../analysis/failure.ts';
import { selectivity } from '../analysis/selectivity.ts';

const TEXT_CALL = 20;
const TEXT_COMPARISON = 3;
const CALL = 2;

export function orderFilters(plan: Plan): Plan {
  return rewritePlan(plan, (node) => {
    if (node.kind !== 'scan' || node.filters.length < 2) return node;
    const table = estimate({ ...node, filters: [] });
    const isFixed = (predicate: Expr): boolean => isVolatile(predicate) || mayFail(predicate, [node]);
    const ranked = node.filters
      .filter((predicate) => !isFixed(predicate))
      .map((predicate) => ({ predicate, gain: (1 - selectivity(predicate, table)) / (1 + work(predicate)) }))
      .sort((a, b) => b.gain - a.gain);
    return {
      ...node,
      filters: [...ranked.map(({ predicate }) => predicate), ...node.filters.filter(isFixed)],
    };
  });
}

function work(expr: Expr): number {
  if (expr.args.length === 0) return 0;
  const readsText = expr.args.some(({ type }) => type.kind === 'varchar');
  const isCall = expr.kind === 'call' || expr.kind === 'cast';
  const own = readsText ? (isCall ? TEXT_CALL : TEXT_COMPARISON) : isCall ? CALL : 1;
  return expr.args.reduce((sum, arg) => sum + work(arg), own);
}
