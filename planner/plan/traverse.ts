import type { Expr } from './expression.ts';
import type { Assignment, Plan } from './plan.ts';
import { mapWindowCall, windowCallExpressions } from './window.ts';

/** Returns `plan` itself when no input changes. */
export function mapInputs(plan: Plan, change: (input: Plan, index: number) => Plan): Plan {
  const inputs = plan.inputs.map(change);
  return inputs.every((input, index) => input === plan.inputs[index]) ? plan : { ...plan, inputs };
}

/** Rewrites bottom-up. */
export function rewritePlan(plan: Plan, rule: (plan: Plan) => Plan): Plan {
  return rule(mapInputs(plan, (input) => rewritePlan(input, rule)));
}

/** Visits parents before their inputs. */
export function visitPlan(plan: Plan, visit: (plan: Plan) => void): void {
  visit(plan);
  for (const input of plan.inputs) visitPlan(input, visit);
}

/** Everything that the node itself reads from its inputs. */
export function expressionsOf(plan: Plan): readonly Expr[] {
  switch (plan.kind) {
    case 'scan':
      return plan.filters;
    case 'values':
      return plan.rows.flat();
    case 'filter':
      return plan.predicates;
    case 'project':
      return plan.assignments.map(({ expr }) => expr);
    case 'join':
      return plan.mark ? [...plan.conditions, plan.mark.test] : plan.conditions;
    case 'aggregate':
      return [
        ...plan.groups.map(({ expr }) => expr),
        ...plan.calls.flatMap((call) => (call.filter ? [...call.args, call.filter] : call.args)),
      ];
    case 'sort':
      return plan.keys.map(({ column }) => column);
    case 'window':
      return [
        ...plan.partition,
        ...plan.order.map(({ column }) => column),
        ...plan.calls.flatMap(windowCallExpressions),
      ];
    case 'unnest':
      return plan.lists.map(({ expr }) => expr);
    case 'union':
      return plan.sources.flat();
    case 'limit':
    case 'receive':
      return [];
  }
}

/** Changes the node's own expressions. Sort and partition keys and a union's sources must stay columns, and are left alone. */
export function mapExpressions(plan: Plan, change: (expr: Expr) => Expr): Plan {
  const all = (exprs: readonly Expr[]): Expr[] => exprs.map((expr) => change(expr));
  const assign = ({ column, expr }: Assignment): Assignment => ({ column, expr: change(expr) });
  switch (plan.kind) {
    case 'scan':
      return { ...plan, filters: all(plan.filters) };
    case 'values':
      return { ...plan, rows: plan.rows.map(all) };
    case 'filter':
      return { ...plan, predicates: all(plan.predicates) };
    case 'project':
      return { ...plan, assignments: plan.assignments.map(assign) };
    case 'join': {
      const mark = plan.mark && { ...plan.mark, test: change(plan.mark.test) };
      return { ...plan, conditions: all(plan.conditions), mark };
    }
    case 'aggregate': {
      const calls = plan.calls.map((call) => ({
        ...call,
        args: all(call.args),
        filter: call.filter && change(call.filter),
      }));
      return { ...plan, groups: plan.groups.map(assign), calls };
    }
    case 'window':
      return { ...plan, calls: plan.calls.map((call) => mapWindowCall(call, change)) };
    case 'unnest':
      return { ...plan, lists: plan.lists.map(assign) };
    case 'sort':
    case 'limit':
    case 'union':
    case 'receive':
      return plan;
  }
}
