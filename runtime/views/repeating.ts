/**
 * A view runs the same small queries at each refresh, and planning and compiling one takes longer than running it.
 * So they are compiled for tables with room to grow, and the program is pointed at the rows of each later refresh.
 */
import type { Executable } from '../../actors/index.ts';
import { type ScanSource, type TableTarget, withOtherRows } from '../../operators/index.ts';
import { outlineOf, type Query, required, type Table, visitPlan, Recent } from '../../planner/index.ts';
import { scanning } from '../statements/computed-tables.ts';
import type { Role } from '../statements/runner.ts';
import { Running } from '../statements/running.ts';

/** Over more rows, exact bounds and pruning save more than compiling costs. */
const MOST_ROWS = 4_000_000;
/** One thread is done with fewer before two would have shared them out. */
const LEAST_SHARED_ROWS = 200_000;
const KEPT_PROGRAMS = 128;

/** By outline. */
export class Programs extends Recent<
  string,
  { readonly executable: Executable; readonly tables: readonly Table[] }
> {
  constructor() {
    super(KEPT_PROGRAMS);
  }
}

export class Repeating extends Running {
  constructor(
    private readonly programs: Programs,
    ...running: ConstructorParameters<typeof Running>
  ) {
    super(...running);
  }

  override async prepareInSlices(
    query: Query,
    target: TableTarget | undefined,
    role: Role,
  ): Promise<Executable> {
    return this.prepare(query, target, role);
  }

  override prepare(query: Query, target?: TableTarget, role?: Role): Executable {
    const afresh = (): Executable => super.prepare(query, target, role);
    const given = tablesOf(query);
    const scanned = given.reduce((sum, { rows }) => sum + rows, 0);
    const settings = scanned < LEAST_SHARED_ROWS ? { ...this.settings, threads: 1 } : this.settings;
    const tables = scanned <= MOST_ROWS ? given.flatMap((table) => table.roomy?.() ?? []) : [];
    if (tables.length === 0 || tables.length < given.length) return afresh();

    const outline = outlineOf(query, (table) => String(given.indexOf(table as ScanSource)));
    const key = JSON.stringify([outline, tables.map(({ fit }) => fit), settings, target && layoutOf(target)]);
    const kept = this.programs.get(key, () => ({
      executable: super.prepare(
        scanning(query, new Map(given.map((table, at) => [table, tables[at]]))),
        target,
        role,
        settings,
      ),
      tables,
    }));

    const { executable } = kept;
    const rowsFor = (table: Table): ScanSource =>
      required(tables[kept.tables.indexOf(table)], 'table of a program');
    return {
      ...executable,
      program: withOtherRows(executable.program, executable.graph, rowsFor, target),
      leaner: executable.leaner && (() => afresh().leaner?.() ?? afresh()),
      withBroadcast: (join) => afresh().withBroadcast(join),
    };
  }
}

function tablesOf({ plan }: Query): ScanSource[] {
  const tables = new Set<ScanSource>();
  visitPlan(plan, (node) => node.kind === 'scan' && tables.add(node.table as ScanSource));
  return [...tables];
}

/** What of a target has a say in the code. */
function layoutOf({ columns, files, ...rest }: TableTarget): unknown {
  return [columns.length, files !== undefined, rest];
}
