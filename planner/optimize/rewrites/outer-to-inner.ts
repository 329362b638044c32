/** An outer join need not pad rows with NULLs that something above it is sure to discard. */
import {
  type Assignment,
  type ColumnId,
  type Join,
  type JoinType,
  mapInputs,
  outputsOf,
  type Plan,
  passThrough,
} from '../../plan/index.ts';
import { nullRejected, strictColumns } from '../analysis/nulls.ts';

type Rejected = ReadonlySet<ColumnId>;

const NONE: Rejected = new Set();

export function outerToInner(plan: Plan): Plan {
  return convert(plan, NONE);
}

/** A row of `plan` with a NULL in any `rejected` column has no effect on the result. */
function convert(plan: Plan, rejected: Rejected): Plan {
  if (plan.kind === 'join') return convertJoin(plan, rejected);
  const below = rejectedBelow(plan, rejected);
  return mapInputs(plan, (input) => convert(input, below));
}

function rejectedBelow(plan: Plan, rejected: Rejected): Rejected {
  const through = (assignments: readonly Assignment[]): Rejected =>
    new Set(assignments.flatMap(({ column, expr }) => (rejected.has(column.id) ? strictColumns(expr) : [])));
  switch (plan.kind) {
    case 'filter':
      return new Set([...rejected, ...plan.predicates.flatMap(nullRejected)]);
    case 'project':
      return through(plan.assignments);
    case 'aggregate':
      return through(plan.groups);
    case 'sort':
      return plan.limit === undefined ? rejected : NONE;
    case 'window':
      return through(plan.partition.map(passThrough));
    case 'unnest':
      return rejected;
    default:
      return NONE;
  }
}

function convertJoin(plan: Join, rejected: Rejected): Plan {
  const type = strictestType(plan, rejected);
  const byConditions = plan.conditions.flatMap(nullRejected);
  // Dropping a row early must not turn a match into padding, nor hide a second match from a scalar subquery.
  const passesUp = [
    type !== 'full' && !type.startsWith('right'),
    type === 'inner' || type.startsWith('right'),
  ];
  const dropsUnmatched = type === 'inner' || type === 'semi' || type === 'rightSemi';
  return mapInputs(type === plan.type ? plan : { ...plan, type }, (input, side) => {
    const mustMatch = dropsUnmatched || (type !== 'full' && !passesUp[side]);
    return convert(input, new Set([...(passesUp[side] ? rejected : []), ...(mustMatch ? byConditions : [])]));
  });
}

function strictestType({ type, inputs }: Join, rejected: Rejected): JoinType {
  if (type !== 'left' && type !== 'right' && type !== 'full') return type;
  const [needsLeft, needsRight] = inputs.map((input) => outputsOf(input).some(({ id }) => rejected.has(id)));
  const keepsLeft = type !== 'right' && !needsRight;
  const keepsRight = type !== 'left' && !needsLeft;
  if (keepsLeft) return keepsRight ? 'full' : 'left';
  return keepsRight ? 'right' : 'inner';
}
