/** Runs the queries of one statement or one refresh, and holds what they make until it is released. */
import { tmpdir } from 'node:os';
import {
  type Consumer,
  type Executable,
  Execution,
  inSlices,
  keptAlive,
  timeoutError,
} from '../../actors/index.ts';
import { arena, functionsIn, type Target } from '../../operators/index.ts';
import {
  atOnce,
  ColumnIds,
  type Functions,
  type Pausable,
  type Query,
  type SqlError,
  type StagedQuery,
  type Values,
} from '../../planner/index.ts';
import type { Engine } from '../engine.ts';
import { Inputs } from '../files/index.ts';
import type { Settings } from '../settings.ts';
import { type Purpose, planStages, prepare } from './prepare.ts';
import type { Role, Runner } from './runner.ts';
import { forSideQuery } from './strategy.ts';

const NO_ROWS: Consumer = { accept: () => {}, restart: () => {} };

export class Running implements Runner {
  protected readonly times = { elapsedMs: 0, planMs: 0, compileMs: 0 };
  /** The one that is running, or that gives the statement's rows. */
  protected execution: Pick<Execution, 'read' | 'cancel' | 'ended' | 'error'> | undefined;
  protected measured: Execution | undefined;
  /** Settles when `release` has deleted its temporary files, if it had any. */
  protected deletion: Promise<void> | undefined;
  private usedInputs: Inputs | undefined;
  private readonly releases: (() => void)[] = [];
  private cancellation: SqlError | undefined;
  private aborter: AbortController | undefined;
  private timer: NodeJS.Timeout | undefined;
  private stopWaiting: (() => void) | undefined;

  constructor(
    protected readonly engine: Engine,
    readonly settings: Settings,
    readonly log: Engine['log'],
    protected readonly startedAt: number,
    readonly ids = new ColumnIds(),
  ) {}

  get storage(): Engine['storage'] {
    return this.engine.storage;
  }

  get functions(): Functions {
    return functionsIn(this.settings.timeZone);
  }

  get userFunctions(): Engine['userFunctions'] {
    return this.engine.userFunctions;
  }

  get views(): Engine['views'] {
    return this.engine.views;
  }

  get files(): Engine['files'] {
    return this.engine.files;
  }

  get trino(): Engine['trino'] {
    return this.engine.trino;
  }

  get inputs(): Inputs {
    this.usedInputs ??= new Inputs(this.engine.files, this.tempDirectory, this.settings.timeZone, (error) =>
      this.interrupt(error),
    );
    return this.usedInputs;
  }

  private get tempDirectory(): string {
    return this.settings.tempDirectory ?? tmpdir();
  }

  get isInTransaction(): boolean {
    return false;
  }

  protected get isProfiled(): boolean {
    return false;
  }

  deliver(_rows: Query | Values): Promise<boolean> {
    return Promise.resolve(false);
  }

  interrupt(error: SqlError): void {
    this.cancellation ??= error;
    this.aborter?.abort(this.cancellation);
    this.stopWaiting?.();
    void this.execution?.cancel(error);
  }

  signal(): AbortSignal {
    this.checkInterrupted();
    this.watchTimeout();
    this.aborter ??= new AbortController();
    return this.aborter.signal;
  }

  /** For waits outside a query, which watches its own time. */
  private watchTimeout(): void {
    const { timeout } = this;
    if (timeout === undefined) return;
    this.timer ??= setTimeout(
      () => this.interrupt(timeoutError(timeout.limitMs)),
      timeout.remainingMs,
    ).unref();
  }

  /** No query may be running. */
  release(): void {
    clearTimeout(this.timer);
    this.releaseAllButInputs();
    this.deletion = this.usedInputs?.close();
  }

  protected releaseAllButInputs(): void {
    for (const release of this.releases.splice(0)) release();
  }

  atEnd(release: () => void): void {
    this.releases.push(release);
  }

  async complete(prepared: Executable, consumer: Partial<Consumer>, role: Role = 'side'): Promise<Execution> {
    const execution = this.execute(prepared, { ...NO_ROWS, ...consumer }, role);
    try {
      while (await execution.read());
      return execution;
    } finally {
      // Whether its failure fails the statement is up to the caller.
      this.execution = undefined;
      await execution.ended;
    }
  }

  prepare(query: Query, target?: Target, role: Role = 'side', settings?: Settings): Executable {
    return atOnce(this.preparing(query, target, role, settings));
  }

  prepareInSlices(query: Query, target: Target | undefined, role: Role): Promise<Executable> {
    return this.inSlices(this.preparing(query, target, role));
  }

  private preparing(
    query: Query,
    target: Target | undefined,
    role: Role,
    given = this.settings,
  ): Pausable<Executable> {
    const settings = role === 'side' ? forSideQuery(given) : given;
    return prepare(query, this.ids, settings, { ...this.purpose, target });
  }

  /** Parsing and binding count towards the first slice. */
  protected inSlices<Result>(work: Pausable<Result>): Promise<Result> {
    return inSlices(work, () => this.checkInterrupted(), this.startedAt);
  }

  plan(query: Query): StagedQuery {
    return planStages(query, this.ids, this.settings, this.purpose);
  }

  protected get purpose(): Purpose {
    return { times: this.times, workingBytes: arena().workingBytes(this.engine.owner) };
  }

  protected execute(prepared: Executable, consumer: Consumer, role: Role): Execution {
    this.checkInterrupted();
    const timed = role === 'timed' || (role === 'main' && this.isProfiled);
    const { memoryLimit, mailboxCapacity, scheduleSeed, threads } = this.settings;
    const { owner: payer, queue, settings } = this.engine;
    const order = {
      plan: prepared,
      payer,
      queue,
      threads,
      tempDirectory: this.tempDirectory,
      memoryLimit,
      mailboxCapacity,
      scheduleSeed,
      timed,
      poolSize: settings.threads,
    };
    const execution = new Execution(order, consumer, this.timeout, this.log);
    this.execution = execution;
    if (role === 'main') this.engine.metrics.countSpools(prepared.decisions);
    if (role !== 'side') this.measured ??= execution;
    return execution;
  }

  private get timeout(): { limitMs: number; remainingMs: number } | undefined {
    const { timeoutMs } = this.settings;
    return timeoutMs === 0 ? undefined : { limitMs: timeoutMs, remainingMs: this.remainingMs };
  }

  async takeTurn(...keys: readonly unknown[]): Promise<() => void> {
    const { begins, pass } = this.engine.turns.ask(keys);
    this.atEnd(pass);
    if (begins !== undefined) await this.waitFor(begins);
    this.checkInterrupted();
    return pass;
  }

  async waitFor(event: Promise<unknown>): Promise<boolean> {
    this.watchTimeout();
    // Nothing else may be keeping the process alive until the wait times out.
    this.timer?.ref();
    const hasCome = await new Promise<boolean>((resolve) => {
      this.stopWaiting = () => resolve(false);
      if (this.cancellation === undefined) void event.then(() => resolve(true));
      else resolve(false);
    });
    this.timer?.unref();
    return hasCome;
  }

  async awaitWork(work: Promise<unknown>): Promise<void> {
    await keptAlive(this.waitFor(Promise.allSettled([work])));
    this.checkInterrupted();
    await work;
  }

  private get remainingMs(): number {
    return this.startedAt + this.settings.timeoutMs - performance.now();
  }

  checkInterrupted(): void {
    if (this.cancellation !== undefined) throw this.cancellation;
    if (this.settings.timeoutMs > 0 && this.remainingMs <= 0) throw timeoutError(this.settings.timeoutMs);
  }
}
