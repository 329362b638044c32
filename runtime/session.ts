/** A series of statements, with the settings that `SET` has given them and the transaction that `BEGIN` has opened. */
import { asSqlError, ColumnIds, parse, SqlError, type Statement } from '../planner/index.ts';
import { Schema } from './catalog/schema.ts';
import { Snapshot, Unanswered } from './catalog/snapshot.ts';
import type { Engine } from './engine.ts';
import { Inputs, Unready } from './files/index.ts';
import type { Loader } from './loading/index.ts';
import type { Request } from './options.ts';
import type { Parameters } from './parameters.ts';
import { readSetting, type Settings, settingNamed } from './settings.ts';
import { bindStatement } from './statements/prepare.ts';
import { type Sink, StatementRun } from './statements/run.ts';
import type { SessionState } from './statements/transacting.ts';
import type { Version } from './storage/model.ts';
import type { Transaction } from './storage/transaction.ts';
import { UserFunctions } from './user-functions.ts';

const DISCARD: Sink = () => ({ accept: () => {}, restart: () => {} });

let lastSessionId = 0;

export class Session implements SessionState {
  readonly id: number;
  readonly userFunctions: UserFunctions;
  systemTables: SessionState['systemTables'];
  transaction: Transaction | undefined;
  private own: Settings;
  private closing: Promise<void> | undefined;

  /** The session of a `transaction` call has the temporary tables of the `outer` one. */
  constructor(
    readonly engine: Engine,
    /** Whether it is that of the database itself. */
    readonly isFirst: boolean,
    private readonly outer?: Session,
  ) {
    this.id = outer?.id ?? ++lastSessionId;
    this.own = outer?.own ?? engine.settings;
    this.userFunctions =
      outer?.userFunctions ?? (isFirst ? engine.userFunctions : new UserFunctions(engine.userFunctions));
  }

  /** The one that its next statement would see. */
  get version(): Version {
    return this.transaction?.current ?? this.engine.storage.timeline.visible;
  }

  snapshot(): Snapshot {
    const { storage, views, files } = this.engine;
    const schema = new Schema(this.version, this.id);
    // Nothing is ever fetched for it, so there is nothing to close.
    const inputs = new Inputs(files, '', this.own.timeZone, () => {});
    return new Snapshot(
      schema,
      { storage, views, inputs, userFunctions: this.userFunctions },
      this.own.timeZone,
    );
  }

  forTransaction(): Session {
    this.checkOpen();
    if (this.transaction !== undefined)
      throw new SqlError('QUERY_VALIDATION', 'A transaction is already open');
    return new Session(this.engine, this.isFirst, this);
  }

  checkOpen(): void {
    this.engine.checkOpen();
    this.outer?.checkOpen();
    if (this.closing !== undefined)
      throw new SqlError(
        'QUERY_VALIDATION',
        this.outer ? 'The transaction has ended' : 'The connection is closed',
      );
  }

  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  get settings(): Settings {
    return this.limited(this.own);
  }

  /** Starts one statement. Any `SET` before it holds for it alone. */
  start(request: Request, sink: Sink): StatementRun {
    const startedAt = performance.now();
    return this.counted(() => this.startLast(request, sink, startedAt));
  }

  load(loader: Loader, request: Request): StatementRun {
    this.checkOpen();
    const settings = this.limited({ ...this.own, ...request.settings });
    return new StatementRun(this.engine, this, loader, request, settings, DISCARD, performance.now());
  }

  private startLast(request: Request, sink: Sink, startedAt: number): StatementRun {
    const statements = this.parsed(request);
    const last = statements.at(-1);
    if (last === undefined)
      throw new SqlError('SQL_SYNTAX', 'There is no statement to run', { line: 1, column: 1 });
    const extra = statements.findIndex(({ kind }) => kind !== 'set') + 1;
    if (extra > 0 && extra < statements.length) {
      throw new SqlError('QUERY_VALIDATION', 'Expected one statement, but found several', {
        ...statements[extra].at,
        hint: 'Use exec() to run a script.',
      });
    }
    const settings = statements
      .filter(({ kind }) => kind === 'set')
      .reduce(
        (earlier, set) => this.changed(earlier, set, request.parameters),
        last.kind === 'set' ? this.own : { ...this.own, ...request.settings },
      );
    if (last.kind === 'set') this.own = settings;
    return new StatementRun(this.engine, this, last, request, this.limited(settings), sink, startedAt);
  }

  /**
   * A script with a syntax error runs nothing. Otherwise it stops at the first statement that fails, and rolls back
   * a transaction that it has begun itself.
   */
  async runScript(request: Request): Promise<void> {
    let begun: Transaction | undefined;
    try {
      for (const statement of this.counted(() => this.parsed(request))) {
        const finished = this.runInScript(statement, request);
        const opened = statement.kind === 'begin' ? this.transaction : begun;
        await finished;
        begun = opened;
      }
    } catch (error) {
      if (begun !== undefined && begun === this.transaction) this.rollBack();
      throw error;
    }
  }

  private async runInScript(statement: Statement, request: Request): Promise<void> {
    this.checkOpen();
    if (statement.kind === 'set')
      this.own = this.counted(() => this.changed(this.own, statement, request.parameters));
    else {
      const settings = this.limited({ ...this.own, ...request.settings });
      await new StatementRun(
        this.engine,
        this,
        statement,
        request,
        settings,
        DISCARD,
        performance.now(),
      ).finish();
    }
  }

  private rollBack(): void {
    this.transaction?.end();
    this.transaction = undefined;
  }

  private async shutDown(): Promise<void> {
    await this.engine.cancelStatements(
      this.outer ? 'The transaction has ended' : 'The connection was closed',
      (session) => (this.outer ? session === this : session.id === this.id),
    );
    this.rollBack();
    if (this.outer !== undefined || this.engine.isClosed) return;
    const { timeline } = this.engine.storage;
    const temporary = new Schema(timeline.tip, this.id).ownKeys();
    if (temporary.length === 0) return;
    // Another's failed save takes this back too. Nobody can name the tables then, and they go with the database.
    await timeline.publish(new Map(temporary.map((key) => [key, undefined]))).catch(() => {});
  }

  /** A statement that is refused before it starts has failed all the same. */
  private counted<Result>(prepare: () => Result): Result {
    const startedAt = performance.now();
    try {
      return prepare();
    } catch (error) {
      this.engine.metrics.countQuery(asSqlError(error), performance.now() - startedAt);
      throw error;
    }
  }

  private parsed({ text, parameters }: Request): Statement[] {
    this.checkOpen();
    const statements = parse(text);
    parameters.check(statements);
    return statements;
  }

  private changed(settings: Settings, set: Statement, parameters: Parameters): Settings {
    const snapshot = this.snapshot();
    try {
      const bound = bindStatement(set, snapshot, parameters.of(set), settings, new ColumnIds());
      if (bound.kind !== 'set') return settings;
      const name = settingNamed(bound.name);
      if (bound.value === undefined) return { ...settings, [name]: this.engine.settings[name] };
      return this.checked({ ...settings, ...readSetting(name, bound.value) });
    } catch (error) {
      throw error instanceof Unanswered || error instanceof Unready
        ? new SqlError('QUERY_VALIDATION', 'SET takes no subquery', set.at)
        : error;
    } finally {
      snapshot.release();
    }
  }

  private checked(settings: Settings): Settings {
    const { tempDirectory } = settings;
    if (tempDirectory !== undefined && tempDirectory !== this.engine.settings.tempDirectory)
      this.engine.files.checkPath(tempDirectory);
    return settings;
  }

  /** What `open` was given bounds the threads and the memory. */
  private limited(settings: Settings): Settings {
    const { threads, memoryLimit } = this.engine.settings;
    return {
      ...this.checked(settings),
      threads: Math.min(settings.threads, threads),
      memoryLimit: Math.min(settings.memoryLimit, memoryLimit),
    };
  }
}
