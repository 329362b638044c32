import { functionsIn, valuesSource } from '../../operators/index.ts';
import {
  argumentKey,
  type Catalog,
  type ColumnDefinition,
  type Datum,
  type Functions,
  type Loading,
  type Query,
  type Relation,
  SqlError,
  type Table,
  type TableArguments,
} from '../../planner/index.ts';
import { loading } from '../copy/index.ts';
import type { Runner } from '../statements/runner.ts';
import { isViewTable } from '../storage/materialized.ts';
import type { Version } from '../storage/model.ts';
import { allTasks, statusOf, taskRows } from '../views/report.ts';
import type { Schema } from './schema.ts';
import { fileNamed, TABLE_FUNCTIONS } from './table-functions.ts';

type Rows = readonly (readonly Datum[])[];

export const GIVEN_ROWS = 'given_rows';

/** Thrown through the binder when it asks for rows that are not known yet. */
export class Unanswered extends Error {
  constructor(readonly query: Query) {
    super('The rows of a subquery are needed first');
  }
}

/** The catalog as one statement sees it. Its tables can be scanned until `release`. */
export class Snapshot implements Catalog {
  readonly functions: Functions;
  readonly release: () => void;
  private readonly answers: Rows[] = [];
  private asked = 0;
  private readonly files = new Map<string, Table | undefined>();
  private readonly calls = new Map<string, Table | undefined>();

  constructor(
    private readonly schema: Schema,
    private readonly engine: Pick<Runner, 'storage' | 'views' | 'inputs' | 'userFunctions' | 'systemTables'>,
    timeZone: string,
  ) {
    const releaseVersion = engine.storage.keeper.hold(schema.version);
    const { functions, release } = engine.userFunctions.forStatement(functionsIn(timeZone));
    this.functions = functions;
    this.release = () => {
      release();
      releaseVersion();
    };
  }

  get version(): Version {
    return this.schema.version;
  }

  relation(name: string): Relation | undefined {
    const found = this.schema.find(name);
    if (found === undefined) return this.systemTable(name.toLowerCase());
    if (found.kind !== 'table') return found;
    const materialized = isViewTable(found)
      ? { view: found.materialized.view, status: () => statusOf(found, this.version) }
      : undefined;
    return {
      kind: 'table',
      table: this.engine.storage.sources.shown(found),
      isTemporary: found.isTemporary,
      materialized,
    };
  }

  private systemTable(name: string): Relation | undefined {
    const table = this.engine.systemTables?.(name, this);
    return table && { kind: 'table', table };
  }

  answer(query: Query): Rows {
    if (this.asked === this.answers.length) throw new Unanswered(query);
    return this.answers[this.asked++];
  }

  /** For binding to start again. Takes the answer to the last question, if that is what it lacked. */
  rewind(answer?: Rows): void {
    if (answer !== undefined) this.answers.push(answer);
    this.asked = 0;
  }

  relationNames(): readonly string[] {
    return this.schema.names();
  }

  file(path: string): Table | undefined {
    if (!this.files.has(path)) this.files.set(path, fileNamed(path, this.engine.inputs));
    return this.files.get(path);
  }

  tableFunction(name: string, args: TableArguments): Table | undefined {
    if (name === GIVEN_ROWS) return this.engine.inputs.given;
    // Equal calls give one table, so that their scans can be shared.
    const key = `${name}(${[...args.positional.entries(), ...args.named].map(argumentKey).join()})`;
    if (!this.calls.has(key))
      this.calls.set(
        key,
        name === 'tasks' ? this.tasks(args) : TABLE_FUNCTIONS.get(name)?.(args, name, this.engine.inputs),
      );
    return this.calls.get(key);
  }

  load(path: string, options: TableArguments['named'], columns: readonly ColumnDefinition[]): Loading {
    return loading(this, path, options, columns);
  }

  tableFunctionNames(): readonly string[] {
    return [...TABLE_FUNCTIONS.keys(), 'tasks'];
  }

  /** Tasks belong to no transaction, so these are the latest. */
  private tasks({ positional, named }: TableArguments): Table {
    const given = [...positional, ...named.values()].flat();
    if (
      given.length > 1 ||
      given.some(({ value }) => value !== 'mv') ||
      (named.size > 0 && !named.has('type'))
    )
      throw new SqlError('QUERY_VALIDATION', `The only type of tasks is 'mv'`, {
        hint: `Write tasks('mv').`,
      });
    const { storage, views } = this.engine;
    return { ...valuesSource(taskRows(allTasks(storage.timeline.visible, views.tasks))), name: 'tasks' };
  }
}
