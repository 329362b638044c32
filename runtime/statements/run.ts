/** One statement from its start to its end. However it ends, it gives back all that it held. */
import { type Consumer, keptAlive } from '../../actors/index.ts';
import { chunksOfValues } from '../../operators/index.ts';
import {
  asOutputs,
  asSqlError,
  headingsOf,
  type Query,
  required,
  type SpoolDecision,
  SqlError,
  type Statement,
  type Values,
} from '../../planner/index.ts';
import type { Engine } from '../engine.ts';
import type { Loader } from '../loading/index.ts';
import type { Request } from '../options.ts';
import { profileOfRun } from '../profile/profile.ts';
import type { ResultColumn } from '../results/index.ts';
import { checkCombination, type Settings } from '../settings.ts';
import { RemoteExecution } from '../trino/execution.ts';
import { Performer } from './perform.ts';
import { prepare } from './prepare.ts';
import { ProgressReporter } from './progress.ts';
import { Running } from './running.ts';
import { SideTableRun } from './side-tables.ts';
import { type QueryStats, queryStats, spoolStats } from './stats.ts';
import { forSideQuery } from './strategy.ts';
import { type SessionState, transact } from './transacting.ts';

/** Where a result's rows go, asked for once its columns are known. */
export type Sink = (columns: readonly ResultColumn[]) => Consumer;

let lastQueryId = 0;

/** An export carries instants as the time in UTC. */
function inItsZone(statement: Statement | Loader, settings: Settings): Settings {
  return typeof statement !== 'function' && statement.kind === 'transfer'
    ? { ...settings, timeZone: 'UTC' }
    : settings;
}

export class StatementRun extends Running {
  /** Settles when the columns are known. A statement that gives no rows has ended by then. */
  readonly started: Promise<void>;
  columns: readonly ResultColumn[] = [];
  rowCount: number | undefined;
  private readonly ended: Promise<void>;
  private readonly reporter: ProgressReporter | undefined;
  private consumer: Consumer | undefined;
  private remote: RemoteExecution | undefined;
  private widenings = 0;
  private sideRun: SideTableRun | undefined;
  private sideError: SqlError | undefined;
  private explainedDecisions: readonly SpoolDecision[] | undefined;

  constructor(
    engine: Engine,
    readonly session: SessionState,
    statement: Statement | Loader,
    private readonly request: Request,
    settings: Settings,
    private readonly sink: Sink,
    startedAt: number,
  ) {
    super(engine, inItsZone(statement, settings), engine.log.child({ queryId: ++lastQueryId }), startedAt);
    const leave = engine.admit(this);
    this.log.debug({ sql: request.text }, 'statement started');
    const { signal } = request;
    const onAbort = (): void =>
      void this.cancel(new SqlError('CANCELLED', 'The query was cancelled', { cause: signal?.reason }));
    signal?.addEventListener('abort', onAbort, { once: true });

    this.reporter =
      request.onProgress &&
      new ProgressReporter(
        request.onProgress,
        () => (this.remote ?? this.measured)?.progress,
        (error) => void this.cancel(error),
      );

    let end = (): void => {};
    this.ended = new Promise((resolve) => {
      end = resolve;
    });
    if (signal?.aborted === true) onAbort();
    this.started = typeof statement === 'function' ? this.load(statement) : this.performWidening(statement);
    void this.started
      .then(async () => {
        await this.execution?.ended;
        return this.execution?.error ?? this.storeSideTables();
      }, asSqlError)
      .then(async (error) => {
        signal?.removeEventListener('abort', onAbort);
        this.release();
        if (this.deletion !== undefined) await keptAlive(this.deletion);
        leave();
        this.reporter?.end(error === undefined);
        end();
        this.noteEnd(error);
      });
  }

  override get isInTransaction(): boolean {
    return this.session.transaction !== undefined;
  }

  override get userFunctions(): SessionState['userFunctions'] {
    return this.session.userFunctions;
  }

  get systemTables(): SessionState['systemTables'] {
    return this.session.systemTables;
  }

  get stats(): QueryStats {
    const outcome = this.measured?.outcome;
    const measured = queryStats(this.times, outcome);
    const decisions = this.explainedDecisions ?? outcome?.plan.decisions ?? [];
    return {
      ...measured,
      rowsScanned: this.remote?.rowsScanned ?? measured.rowsScanned,
      retries: measured.retries + this.widenings,
      ...(this.settings.spoolsFeedback && { spools: spoolStats(decisions) }),
      ...(this.isProfiled && outcome && { profile: profileOfRun(this.request.text, outcome) }),
    };
  }

  protected override get isProfiled(): boolean {
    return this.request.profile;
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
    if (this.sideError !== undefined) throw this.sideError;
    return false;
  }

  async finish(): Promise<void> {
    while (await this.read());
  }

  cancel(error: SqlError): Promise<void> {
    this.interrupt(error);
    this.sideRun?.interrupt(error);
    return keptAlive(this.ended);
  }

  private async storeSideTables(): Promise<SqlError | undefined> {
    const tables = this.inputs.sources.flatMap((source) => source.sideTables?.() ?? []);
    if (tables.length === 0) return undefined;
    this.sideRun = new SideTableRun(this.engine, this.settings, this.log, this.startedAt);
    this.sideError = await this.sideRun.store(this.session, tables);
    return this.sideError;
  }

  private async load(loader: Loader): Promise<void> {
    try {
      this.checkInterrupted();
      const statement = await loader(this, this.session);
      await this.perform(statement, 0);
    } catch (error) {
      // A place would be one in SQL that the caller has not written.
      const { code, message, hint, cause } = asSqlError(error);
      throw new SqlError(code, message, { hint, cause });
    }
  }

  /** A file's types are inferred from a sample. While nobody has seen a row, a wrong guess costs only a new start. */
  private async performWidening(statement: Statement): Promise<void> {
    for (; ; this.widenings++) {
      try {
        await this.perform(statement, this.widenings === 0 ? performance.now() - this.startedAt : 0);
        // Other statements have committed by now.
        if (statement.kind === 'query' && this.inputs.hasGuessedTypes) await this.passPointOfNoReturn();
        return;
      } catch (error) {
        await this.execution?.ended;
        if (!this.inputs.learnFrom(error)) throw this.inputs.explained(error);
      }
      this.consumer?.restart?.();
      this.releaseAllButInputs();
      this.execution = this.measured = undefined;
    }
  }

  /** A stream's columns are settled by its first rows. Those of a result that is given whole, only by its last. */
  private async passPointOfNoReturn(): Promise<void> {
    const execution = required(this.execution, 'execution');
    if (this.consumer?.restart === undefined) await execution.read('peek');
    else while (await execution.read());
  }

  private async perform(statement: Statement, parseMs: number): Promise<void> {
    if (statement.kind !== 'set') checkCombination(this.settings);
    const { query, remote, rowCount } = await transact(
      this,
      this.session,
      statement,
      async (schema, transaction) => {
        this.checkInterrupted();
        const performer = new Performer(this, this.request.text, schema, transaction);
        const remainder = await performer.perform(statement, this.request.parameters.of(statement));
        this.times.planMs += parseMs + performer.bindMs;
        this.explainedDecisions = performer.explainedDecisions;
        return remainder;
      },
    );
    this.rowCount = rowCount;
    if (query === undefined) return;
    const consumer = this.consumerOf(query);
    if (remote !== undefined) {
      this.execution = this.remote = new RemoteExecution(remote, consumer, this.engine.owner, this.signal());
      return;
    }
    // The rows of these are a short list, however their work is run.
    const settings = ['explain', 'refresh', 'transfer'].includes(statement.kind)
      ? forSideQuery(this.settings)
      : this.settings;
    const purpose = { ...this.purpose, isStreamed: consumer.restart === undefined };
    this.execute(await this.inSlices(prepare(query, this.ids, settings, purpose)), consumer, 'main');
  }

  override async deliver(rows: Query | Values): Promise<boolean> {
    const consumer = this.consumerOf(
      'plan' in rows ? rows : { plan: rows, outputs: asOutputs(rows.columns) },
    );
    if (consumer.restart === undefined) return false;
    if ('plan' in rows) await this.complete(this.prepare(rows), consumer);
    else for (const chunk of chunksOfValues(rows, this.engine.owner)) consumer.accept(chunk);
    return true;
  }

  private consumerOf(query: Query): Consumer {
    this.columns = headingsOf(query);
    this.consumer = this.sink(this.columns);
    return this.consumer;
  }

  private noteEnd(error: SqlError | undefined): void {
    const elapsedMs = performance.now() - this.startedAt;
    this.times.elapsedMs = elapsedMs;
    this.engine.metrics.countQuery(error, elapsedMs);
    if (error === undefined) this.log.info({ elapsedMs }, 'statement finished');
    else this.log.info({ elapsedMs, code: error.code, reason: error.message }, 'statement failed');
  }
}
