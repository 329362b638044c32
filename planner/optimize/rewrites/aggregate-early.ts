/** Aggregates one side of a join by its keys first, when that leaves the join a small share of the rows. */
import {
  type Aggregate,
  type AggregateCall,
  type ColumnId,
  type Expr,
  type Join,
  mapInputs,
  outputIds,
  type Plan,
} from '../../plan/index.ts';
import { earlyGroups, splitAround } from '../analysis/early-aggregates.ts';
import { estimateRows } from '../analysis/estimate.ts';
import { mayFail, sumMayOverflow } from '../analysis/failure.ts';
import { strictColumns } from '../analysis/nulls.ts';
import { readsOnly } from '../analysis/predicates.ts';
import type { Context } from '../rewrite.ts';
import { buildSmallerSide } from './order-joins.ts';

/** It pays when a group stands for this many rows, and the join would not have removed most of them anyway. */
const LEAST_ROWS_PER_GROUP = 8;
const LEAST_SHARE_JOINED = 0.5;
/** Below this, compiling one more aggregate takes longer than the join. */
const LEAST_ROWS = 50_000;

export function aggregateEarly(plan: Plan, context: Context): Plan {
  const rewritten = (plan.kind === 'aggregate' && split(plan, context)) || plan;
  return rewritten === plan ? mapInputs(plan, (input) => aggregateEarly(input, context)) : rewritten;
}

function split(aggregate: Aggregate, context: Context): Plan | undefined {
  const [join] = aggregate.inputs;
  if (join.kind !== 'join' || !['inner', 'left', 'right'].includes(join.type)) return undefined;
  return splitAt(aggregate, join, 0, context) ?? splitAt(aggregate, join, 1, context);
}

function splitAt(aggregate: Aggregate, join: Join, side: 0 | 1, context: Context): Plan | undefined {
  const input = join.inputs[side];
  const rows = estimateRows(input);
  if (rows < LEAST_ROWS || estimateRows(join) < rows * LEAST_SHARE_JOINED) return undefined;
  const padded = join.type === (side === 0 ? 'right' : 'left');
  const columns = outputIds(input);
  if (!aggregate.calls.every((call) => canRunEarly(call, input, columns, padded))) return undefined;

  const grouped = earlyGroups(aggregate, join, side);
  if (grouped === undefined || estimateRows(grouped) * LEAST_ROWS_PER_GROUP > rows) return undefined;

  return splitAround(aggregate, grouped, context, padded, (early) => {
    const joined = mapInputs(join, (other, index) =>
      aggregateEarly(index === side ? early : other, context),
    ) as Join;
    return context.joinOrder === 'auto' ? buildSmallerSide(joined) : joined;
  });
}

/** It will also see rows that the join drops, and will miss the rows of NULLs that an outer join adds. */
function canRunEarly(
  { fn, args, filter }: AggregateCall,
  input: Plan,
  columns: Set<ColumnId>,
  padded: boolean,
): boolean {
  const isSafe = (expr: Expr): boolean => readsOnly(expr, columns) && !mayFail(expr, [input]);
  if (!args.every(isSafe) || (filter !== undefined && !isSafe(filter))) return false;
  if (['sum', 'avg'].includes(fn.name) && sumMayOverflow(args[0], [input])) return false;
  if (!padded) return true;
  return args.length === 0 ? filter === undefined : strictColumns(args[0]).length > 0;
}
