/** Drops every column that nothing reads, with the work of computing it. */
import {
  type ColumnId,
  columnsIn,
  expressionsOf,
  type Join,
  mapInputs,
  outputsOf,
  type Plan,
  passThrough,
  project,
  type Query,
} from '../../plan/index.ts';
import { matchesAtMostOnce } from '../analysis/uniqueness.ts';
import { oneRow } from '../rewrite.ts';

type Needed = ReadonlySet<ColumnId>;

/** Leaves the plan's shape alone, for other rewrites to follow. */
export function pruneColumns(query: Query): Query {
  return { ...query, plan: prune(query.plan, resultColumns(query), (plan) => plan) };
}

/** Also projects away the columns that only a filter or a join needed, wherever rows are about to be copied. */
export function narrowColumns(query: Query): Query {
  const needed = resultColumns(query);
  return { ...query, plan: keepOnly(prune(query.plan, needed, keepOnly), needed) };
}

function resultColumns({ outputs }: Query): Needed {
  return new Set(outputs.map(({ column }) => column.id));
}

function keepOnly(plan: Plan, needed: Needed): Plan {
  const outputs = outputsOf(plan);
  const kept = outputs.filter(({ id }) => needed.has(id));
  return kept.length === outputs.length ? plan : project(plan, kept.map(passThrough));
}

function prune(plan: Plan, needed: Needed, beforeCopy: typeof keepOnly): Plan {
  if (plan.kind === 'join' && addsNothing(plan, needed)) return prune(plan.inputs[0], needed, beforeCopy);
  const trimmed = trim(plan, needed);
  if (trimmed.kind === 'window' && trimmed.calls.length === 0)
    return prune(plan.inputs[0], needed, beforeCopy);
  if (plan.inputs.length === 0) return trimmed;
  const passesColumns = plan.kind !== 'project' && plan.kind !== 'aggregate' && plan.kind !== 'union';
  const read = columnsIn(expressionsOf(trimmed), new Set(passesColumns ? needed : []));
  return mapInputs(trimmed, (input, index) => {
    const pruned = prune(input, read, beforeCopy);
    const isCopied = plan.kind === 'join' ? index === 1 : ['sort', 'window', 'limit'].includes(plan.kind);
    return isCopied ? beforeCopy(pruned, read) : pruned;
  });
}

/** Whether the join yields each left row once, with columns that nobody reads. */
function addsNothing(join: Join, needed: Needed): boolean {
  if (join.mark) return !needed.has(join.mark.column.id);
  if (join.type !== 'left' || outputsOf(join.inputs[1]).some(({ id }) => needed.has(id))) return false;
  return matchesAtMostOnce(join);
}

/** Drops the columns that the node itself defines. An unnest keeps all: each list has a say in the number of rows. */
function trim(plan: Plan, needed: Needed): Plan {
  if (plan.kind !== 'scan' && outputsOf(plan).every(({ id }) => needed.has(id))) return plan;
  switch (plan.kind) {
    case 'scan': {
      const filtered = columnsIn(plan.filters);
      const columns = plan.columns.filter(({ column }) => needed.has(column.id) || filtered.has(column.id));
      return columns.length === plan.columns.length ? plan : { ...plan, columns };
    }
    case 'project':
      return { ...plan, assignments: plan.assignments.filter(({ column }) => needed.has(column.id)) };
    case 'aggregate': {
      const calls = plan.calls.filter(({ column }) => needed.has(column.id));
      const isBare = calls.length === 0 && plan.groups.length === 0;
      return isBare ? oneRow() : { ...plan, calls };
    }
    case 'window':
      return { ...plan, calls: plan.calls.filter(({ column }) => needed.has(column.id)) };
    case 'values':
    case 'union': {
      const keep = <T>(row: readonly T[]): T[] =>
        row.filter((_, position) => needed.has(plan.columns[position].id));
      const columns = keep(plan.columns);
      if (plan.kind === 'values') return { ...plan, columns, rows: plan.rows.map(keep) };
      return { ...plan, columns, sources: plan.sources.map(keep) };
    }
    default:
      return plan;
  }
}
