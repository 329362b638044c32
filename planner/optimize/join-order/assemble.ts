/** Turns the chosen tree back into a plan. */
import { compare, type Expr, filter, type Join, type JoinType, join, type Plan } from '../../plan/index.ts';
import type { Tree } from './cost.ts';
import type { JoinGraph, Member } from './graph.ts';
import { type Link, linksBetween, predicatesBetween } from './links.ts';

const FLIPPED: Partial<Record<JoinType, JoinType>> = {
  inner: 'inner',
  full: 'full',
  left: 'right',
  right: 'left',
  semi: 'rightSemi',
  anti: 'rightAnti',
};

/** The same join with the other side building, if there is such a join. */
export function flip(plan: Join): Join {
  const type = FLIPPED[plan.type];
  return type === undefined ? plan : { ...plan, type, inputs: plan.inputs.toReversed() };
}

export function assemble(graph: JoinGraph, tree: Tree): Plan {
  if (tree.inputs === undefined) return tree.driver.plan;
  const { probe, build } = tree.inputs;
  const [left, right] = [assemble(graph, probe), assemble(graph, build)];
  const predicates = predicatesBetween(graph, probe, build).map(({ expr }) => expr);
  if (build.attachment) return filter({ ...build.attachment.join, inputs: [left, right] }, predicates);
  if (probe.attachment) return filter(flip({ ...probe.attachment.join, inputs: [right, left] }), predicates);
  const keys = linksBetween(graph, probe.set, build.set).flatMap(equalities);
  return join('inner', left, right, [...keys, ...predicates]);
}

function equalities([left, right]: Link): Expr[] {
  return [
    compare('=', left[0].expr, right[0].expr),
    ...notYetEqual(left).map(({ expr }) => compare('=', expr, right[0].expr)),
    ...notYetEqual(right).map(({ expr }) => compare('=', left[0].expr, expr)),
  ];
}

/** Members of two relations were made equal by the join of those. Members of a single one were not. */
function notYetEqual([first, ...others]: readonly Member[]): Member[] {
  return others.every(({ relation }) => relation === first.relation) ? others : [];
}
