/** `(a AND b) OR (a AND c)` is `a AND (b OR c)`, and then `a` can be a join's key or a scan's filter. */
import {
  and,
  conjuncts,
  type Expr,
  exprKey,
  isVolatile,
  or,
  type Plan,
  rewritePlan,
} from '../../plan/index.ts';
import { mayFail } from '../analysis/failure.ts';
import { withoutRepeats } from '../analysis/predicates.ts';
import { mapPredicates } from '../rewrite.ts';

export function factorOrs(plan: Plan): Plan {
  return rewritePlan(plan, (node) =>
    mapPredicates(node, (predicates) => predicates.flatMap((predicate) => factor(predicate, node.inputs))),
  );
}

function factor(predicate: Expr, inputs: readonly Plan[]): readonly Expr[] {
  if (predicate.kind !== 'or') return [predicate];
  const branches = predicate.args.map(conjuncts);
  const keys = branches.map((branch) => new Set(branch.map(exprKey)));
  const common = withoutRepeats(branches[0]).filter(
    (expr) =>
      keys.every((branch) => branch.has(exprKey(expr))) && !isVolatile(expr) && !mayFail(expr, inputs),
  );
  if (common.length === 0) return [predicate];
  const taken = new Set(common.map(exprKey));
  const rests = branches.map((branch) => branch.filter((expr) => !taken.has(exprKey(expr))));
  return rests.some((rest) => rest.length === 0) ? common : [...common, or(rests.map(and))];
}
