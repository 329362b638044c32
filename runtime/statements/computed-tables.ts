/** Computes the tables that the binder made up, before the query that scans them. They last until the statement ends. */
import { type Plan, type Query, rewritePlan, SqlError, type Table, visitPlan } from '../../planner/index.ts';
import { StoredTable } from '../catalog/stored-table.ts';
import { append } from './append.ts';
import { recurse } from './recursion.ts';
import type { Runner } from './runner.ts';

export class ComputedTables {
  private readonly computed = new Map<Table, Table>();
  private readonly rowsNeeded = new Map<Table, number>();

  constructor(private readonly runner: Runner) {}

  /** The same query over real tables. */
  resolve(query: Query): Promise<Query> {
    noteRowsNeeded(query.plan, this.rowsNeeded);
    return this.resolvePart(query);
  }

  /** `rounds` are left for the caller to replace. */
  private async resolvePart(query: Query, rounds: readonly Table[] = []): Promise<Query> {
    const pending = madeUpTables(query.plan).filter((table) => !rounds.includes(table));
    for (const table of pending) {
      if (!this.computed.has(table))
        this.computed.set(table, await this.compute(table, this.rowsNeeded.get(table) ?? Infinity));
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
    if (recipe.kind === 'once')
      await append(this.runner, table, await this.resolvePart(recipe.query), 'side');
    else {
      const start = await this.resolvePart(recipe.start);
      const step = await this.resolvePart(recipe.step, [recipe.latest, recipe.earlier]);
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

/** A recursive query can stop early only if a LIMIT stands straight over every scan of it, in any recipe too. */
function noteRowsNeeded(plan: Plan, needed: Map<Table, number>, wanted = Infinity): void {
  if (plan.kind === 'limit') noteRowsNeeded(plan.inputs[0], needed, plan.count + plan.offset);
  else if (plan.kind === 'project') noteRowsNeeded(plan.inputs[0], needed, wanted);
  else if (plan.kind !== 'scan') for (const input of plan.inputs) noteRowsNeeded(input, needed);
  else if (plan.table.recipe !== undefined) {
    const { recipe } = plan.table;
    const known = needed.get(plan.table);
    needed.set(plan.table, Math.max(known ?? 0, wanted));
    if (known !== undefined || recipe.kind === 'round') return;
    for (const part of recipe.kind === 'once' ? [recipe.query] : [recipe.start, recipe.step])
      noteRowsNeeded(part.plan, needed);
  }
}
