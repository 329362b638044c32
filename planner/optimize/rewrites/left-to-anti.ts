/** `a LEFT JOIN b ON a.k = b.k WHERE b.k IS NULL` asks for the rows with no match, and need not pair up the others. */
import {
  columnsIn,
  type Expr,
  expressionsOf,
  type Filter,
  filter,
  mapInputs,
  outputIds,
  type Plan,
  type Query,
} from '../../plan/index.ts';
import { isNeverNull, nullRejected } from '../analysis/nulls.ts';

export function leftToAnti(query: Query): Query {
  const ancestors: Plan[] = [];
  const readAbove = (): Expr[] => [
    ...query.outputs.map(({ column }) => column),
    ...ancestors.flatMap(expressionsOf),
  ];
  const convert = (plan: Plan): Plan => {
    ancestors.push(plan);
    const converted = mapInputs(plan, convert);
    ancestors.pop();
    return converted.kind === 'filter' ? asAntiJoin(converted, readAbove) : converted;
  };
  return { ...query, plan: convert(query.plan) };
}

function asAntiJoin(plan: Filter, readAbove: () => Expr[]): Plan {
  const [join] = plan.inputs;
  if (join.kind !== 'join' || join.type !== 'left') return plan;
  const right = join.inputs[1];
  const padded = outputIds(right);
  const test = plan.predicates.find(({ kind, args: [operand] }) => {
    if (kind !== 'isNull' || operand.kind !== 'column' || !padded.has(operand.id)) return false;
    return join.conditions.flatMap(nullRejected).includes(operand.id) || isNeverNull(operand, [right]);
  });
  if (test === undefined) return plan;
  const others = plan.predicates.filter((predicate) => predicate !== test);
  const isRightRead = [...columnsIn([...others, ...readAbove()])].some((id) => padded.has(id));
  return isRightRead ? plan : filter({ ...join, type: 'anti' }, others);
}
