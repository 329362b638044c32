/**
 * A WITH query that is volatile or MATERIALIZED must be computed once, whatever the settings. It is optimized on
 * its own, so no filter enters it, and it becomes a spool that may be buffered.
 */
import { type OptimizeOptions, optimize } from '../../optimize/index.ts';
import { atOnce, type Pausable } from '../../pausable.ts';
import {
  filter,
  type Plan,
  project,
  type Query,
  rewritePlan,
  type Scan,
  type Table,
  visitPlan,
} from '../../plan/index.ts';
import { mapPlans, type SharedQuery, type Spool, tableFor } from './spool.ts';

export function* optimizeWithSpools(query: Query, options: OptimizeOptions): Pausable<SharedQuery> {
  const tables = new Map<Table, Table>();
  const spools = new Map<Table, Spool>();

  function optimized({ plan, outputs }: Query): Pausable<Query> {
    const scanSpool = (node: Plan): Plan =>
      node.kind === 'scan' && node.table.recipe?.kind === 'once'
        ? { ...node, table: tables.get(node.table) ?? addSpool(node.table, node.table.recipe.query) }
        : node;
    return optimize({ plan: rewritePlan(plan, scanSpool), outputs }, options);
  }

  function addSpool(madeUp: Table, recipe: Query): Table {
    const { plan, outputs } = atOnce(optimized(recipe));
    const spool = { plan, columns: outputs.map(({ column }) => column), mayBuffer: true };
    const table = tableFor(madeUp.name, spool);
    tables.set(madeUp, table);
    spools.set(table, spool);
    return table;
  }

  const shared = { query: yield* optimized(query), spools };
  return spools.size === 0 ? shared : withoutNeedlessSpools(shared);
}

/** One that nobody reads goes, and one with a single reader takes that reader's place. */
function withoutNeedlessSpools({ query, spools }: SharedQuery): SharedQuery {
  const readers = new Map<Table, number>();
  const countReaders = (root: Plan): void =>
    visitPlan(root, (node) => {
      if (node.kind !== 'scan') return;
      const count = (readers.get(node.table) ?? 0) + 1;
      readers.set(node.table, count);
      const spool = spools.get(node.table);
      if (spool !== undefined && count === 1) countReaders(spool.plan);
    });
  countReaders(query.plan);

  const inline = (root: Plan): Plan =>
    rewritePlan(root, (node) => {
      if (node.kind !== 'scan' || readers.get(node.table) !== 1) return node;
      const spool = spools.get(node.table);
      return spool === undefined ? node : inPlaceOf(node, inline(spool.plan), spool);
    });
  const kept = [...spools].filter(([table]) => (readers.get(table) ?? 0) > 1);
  return mapPlans({ query, spools: new Map(kept) }, inline);
}

function inPlaceOf(reader: Scan, plan: Plan, { columns }: Spool): Plan {
  const assignments = reader.columns.map(({ column, index }) => ({ column, expr: columns[index] }));
  return filter(project(plan, assignments), reader.filters);
}
