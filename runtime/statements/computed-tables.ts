/** Computes the tables that the binder made up, before the query that scans them. They last until the statement ends. */
import { type Plan, type Query, rewritePlan, SqlError, type Table, visitPlan } from '../../planner/index.ts';
import { StoredTable } from '../catalog/stored-table.ts';
import { append } from './append.ts';
import { recurse } from './recursion.ts';
import type { Runner } from './runner.ts';

export class ComputedTables {
  private readonly computed = new Map<Table, Table>();

  constructor(private readonly runner: Runner) {}

  /** The same query over real tables. `rounds` are left for the caller to replace. */
  async resolve(query: Query, rounds: readonly Table[] = []): Promise<Query> {
    const pending = madeUpTables(query.plan).filter((table) => !rounds.includes(table));
    for (const table of pending) {
      if (!this.computed.has(table))
        this.computed.set(table, await this.compute(table, rowsNeeded(query.plan, table)));
    }
    return pending.length === 0 ? query : scanning(query, this.computed);
  }

  private async compute({ name, columns, recipe }: Table, enough: number): Promise<Table> {
    if (recipe === undefined || recipe.kind === 'round') {
      throw new SqlError(
        'NOT_SUPPORTED',
        `A recursive query that reads the rows of another, "${name}", as they grow is not supported yet`,
      );
    }
    const table = new StoredTable(name, {
      columns: columns.map((column) => ({ ...column, notNull: false })),
      keys: [],
    });
    this.runner.atEnd(() => table.drop());
    if (recipe.kind === 'once') await append(this.runner, table, await this.resolve(recipe.query), 'side');
    else {
      const start = await this.resolve(recipe.start);
      const step = await this.resolve(recipe.step, [recipe.latest, recipe.earlier]);
      await recurse(this.runner, table, { ...recipe, start, step }, enough);
    }
    const { source, release } = table.read();
    this.runner.atEnd(release);
    return source;
  }
}

export function scanning(query: Query, replacements: ReadonlyMap<Table, Table>): Query {
  const replace = (node: Plan): Plan =>
    node.kind === 'scan' ? { ...node, table: replacements.get(node.table) ?? node.table } : node;
  return { ...query, plan: rewritePlan(query.plan, replace) };
}

export function madeUpTables(plan: Plan): Table[] {
  const tables: Table[] = [];
  visitPlan(plan, (node) => {
    if (node.kind === 'scan' && node.table.recipe !== undefined) tables.push(node.table);
  });
  return tables;
}

/** A LIMIT straight over a recursive query ends it, even if nothing else would. */
function rowsNeeded(plan: Plan, table: Table): number {
  const belowProjections = (node: Plan): Plan =>
    node.kind === 'project' ? belowProjections(node.inputs[0]) : node;
  const limit = belowProjections(plan);
  const source = limit.kind === 'limit' ? belowProjections(limit.inputs[0]) : undefined;
  return limit.kind === 'limit' && source?.kind === 'scan' && source.table === table
    ? limit.count + limit.offset
    : Infinity;
}
