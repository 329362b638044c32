/** One statement from its start to its end. However it ends, it gives back all that it held. */
import { type Consumer, Execution, keptAlive, timeoutError } from '../../actors/index.ts';
import { formatDatum, type TableTarget } from '../../operators/index.ts';
import {
  asSqlError,
  type BoundStatement,
  ColumnIds,
  constant,
  explain,
  internalError,
  type Query,
  SqlError,
  type Statement,
  VARCHAR,
} from '../../planner/index.ts';
import { Snapshot } from '../catalog/snapshot.ts';
import { StoredTable } from '../catalog/stored-table.ts';
import type { Engine } from '../engine.ts';
import type { Request } from '../options.ts';
import type { ResultColumn } from '../results/columns.ts';
import type { Settings } from '../settings.ts';
import { Append } from './append.ts';
import { bindStatement, type Prepared, planStages, prepare } from './prepare.ts';
import { measurements, type QueryStats, queryStats } from './stats.ts';

/** Where a result's rows go, asked for once its columns are known. */
export type Sink = (columns: readonly ResultColumn[]) => Consumer;

const NO_ROWS: Consumer = { accept: () => {}, restart: () => {} };
const READ_ONLY: ReadonlySet<Statement['kind']> = new Set(['query', 'explain', 'set']);

let lastQueryId = 0;

export class StatementRun {
  /** Settles when the columns are known. A statement that gives no rows has ended by then. */
  readonly started: Promise<void>;
  columns: readonly ResultColumn[] = [];
  rowCount: number | undefined;
  private readonly log: Engine['log'];
  private readonly ended: Promise<void>;
  private readonly ids = new ColumnIds();
  private readonly snapshot: Snapshot;
  private readonly times = { elapsedMs: 0, planMs: 0, compileMs: 0 };
  /** The execution that is running or ran last, and the first one, which is the user's query. */
  private execution: Execution | undefined;
  private measured: { readonly prepared: Prepared; readonly execution: Execution } | undefined;
  private cancellation: SqlError | undefined;
  private stopWaiting: (() => void) | undefined;

  constructor(
    private readonly engine: Engine,
    statement: Statement,
    private readonly request: Request,
    private readonly settings: Settings,
    private readonly sink: Sink,
    private readonly startedAt: number,
  ) {
    const leave = engine.admit(this);
    this.log = engine.log.child({ queryId: ++lastQueryId });
    this.log.debug({ sql: request.text }, 'statement started');
    this.snapshot = new Snapshot(engine.schema, settings.timeZone);
    const { signal } = request;
    const onAbort = (): void =>
      void this.cancel(new SqlError('CANCELLED', 'The query was cancelled', { cause: signal?.reason }));
    signal?.addEventListener('abort', onAbort, { once: true });

    let end = (): void => {};
    this.ended = new Promise((resolve) => {
      end = resolve;
    });
    if (signal?.aborted === true) onAbort();
    this.started = this.perform(statement);
    void this.started
      .then(async () => {
        await this.execution?.ended;
        return this.execution?.error;
      }, asSqlError)
      .then((error) => {
        signal?.removeEventListener('abort', onAbort);
        this.snapshot.release();
        leave();
        end();
        this.noteEnd(error);
      });
  }

  get stats(): QueryStats {
    return queryStats(this.times, this.measured?.prepared.graph, this.measured?.execution.outcome);
  }

  /** Gives the sink one more block. By the time this is false or throws, the statement has ended. */
  async read(): Promise<boolean> {
    try {
      await this.started;
      if ((await this.execution?.read()) === true) return true;
    } catch (error) {
      await this.ended;
      throw error;
    }
    await this.ended;
    return false;
  }

  async finish(): Promise<void> {
    while (await this.read());
  }

  cancel(error: SqlError): Promise<void> {
    this.cancellation ??= error;
    this.stopWaiting?.();
    void this.execution?.cancel(error);
    return keptAlive(this.ended);
  }

  private async perform(statement: Statement): Promise<void> {
    const parseMs = performance.now() - this.startedAt;
    if (!READ_ONLY.has(statement.kind)) await this.waitToWrite();
    this.checkInterrupted();
    const start = performance.now();
    const bound = bindStatement(statement, this.snapshot, this.request.parameters, this.settings, this.ids);
    this.times.planMs = parseMs + performance.now() - start;
    await this.carryOut(bound);
  }

  private async carryOut(statement: BoundStatement): Promise<void> {
    const { schema } = this.engine;
    switch (statement.kind) {
      case 'query':
        return this.answer(statement.query);
      case 'explain':
        return this.answer(this.linesAsQuery(await this.explained(statement.query, statement.analyze)));
      case 'createTable': {
        const { name, onExisting, columns, query } = statement;
        if (!schema.mayCreate('table', name, onExisting)) return;
        const table = new StoredTable(name, columns);
        if (query !== undefined) await this.append(table, query);
        return schema.put({ kind: 'table', name, table });
      }
      case 'createView': {
        const { name, onExisting, view } = statement;
        if (schema.mayCreate('view', name, onExisting)) schema.put({ kind: 'view', name, view });
        return;
      }
      case 'insert': {
        const entry = schema.find(statement.table);
        if (entry?.kind !== 'table') throw internalError(`Missing table ${statement.table}`);
        return this.append(entry.table, statement.query);
      }
      case 'drop':
        return schema.drop(statement.what, statement.name, statement.ifExists);
      case 'set':
        // The session has applied it.
        return;
    }
  }

  private answer(query: Query): void {
    this.columns = query.outputs.map(({ name, column }) => ({ name, type: column.type }));
    this.execute(this.prepare(query), this.sink(this.columns));
  }

  private async explained(query: Query, analyze: boolean): Promise<string[]> {
    if (!analyze) return explain(planStages(query, this.ids, this.settings), formatDatum);
    const prepared = this.prepare(query);
    const execution = this.execute(prepared, NO_ROWS, { timed: true });
    while (await execution.read());
    return explain(prepared.graph, formatDatum, measurements(prepared, execution.outcome.actors));
  }

  private linesAsQuery(lines: readonly string[]): Query {
    const column = this.ids.fresh('plan', VARCHAR);
    const rows = lines.map((line) => [constant(line, VARCHAR)]);
    return {
      plan: { kind: 'values', inputs: [], columns: [column], rows },
      outputs: [{ name: 'plan', column }],
    };
  }

  private async append(table: StoredTable, query: Query): Promise<void> {
    const append = new Append(table, this.engine.owner);
    try {
      const prepared = this.prepare(append.rows(query, this.ids), append.target());
      const execution = this.execute(prepared, { ...NO_ROWS, commit: (actors) => append.commit(actors) });
      while (await execution.read());
      this.rowCount = append.rowCount;
    } finally {
      append.release();
    }
  }

  private prepare(query: Query, target?: TableTarget): Prepared {
    const prepared = prepare(query, this.ids, this.settings, target);
    this.times.planMs += prepared.planMs;
    this.times.compileMs += prepared.compileMs;
    return prepared;
  }

  private execute(prepared: Prepared, consumer: Consumer, { timed = false } = {}): Execution {
    this.checkInterrupted();
    const { memoryLimit, mailboxCapacity, scheduleSeed, timeoutMs } = this.settings;
    const { owner: payer, settings } = this.engine;
    const order = {
      ...prepared,
      payer,
      memoryLimit,
      mailboxCapacity,
      scheduleSeed,
      timed,
      poolSize: settings.threads,
    };
    const timeout = timeoutMs === 0 ? undefined : { limitMs: timeoutMs, remainingMs: this.remainingMs };
    this.execution = new Execution(order, consumer, timeout, this.log);
    this.measured ??= { prepared, execution: this.execution };
    return this.execution;
  }

  private async waitToWrite(): Promise<void> {
    const turn = this.engine.turnToWrite(this.ended);
    const { timeoutMs } = this.settings;
    const timer =
      timeoutMs === 0
        ? undefined
        : setTimeout(() => void this.cancel(timeoutError(timeoutMs)), this.remainingMs);
    await new Promise<void>((resolve) => {
      this.stopWaiting = resolve;
      if (this.cancellation === undefined) void turn.then(() => resolve());
      else resolve();
    });
    clearTimeout(timer);
  }

  private get remainingMs(): number {
    return this.startedAt + this.settings.timeoutMs - performance.now();
  }

  private checkInterrupted(): void {
    if (this.cancellation !== undefined) throw this.cancellation;
    if (this.settings.timeoutMs > 0 && this.remainingMs <= 0) throw timeoutError(this.settings.timeoutMs);
  }

  private noteEnd(error: SqlError | undefined): void {
    const elapsedMs = performance.now() - this.startedAt;
    this.times.elapsedMs = elapsedMs;
    if (error === undefined) this.log.info({ elapsedMs }, 'statement finished');
    else this.log.info({ elapsedMs, code: error.code, reason: error.message }, 'statement failed');
  }
}
