/** A running query, as the main thread sees it: it feeds the supervisor events, and reads the result's blocks. */
import { setImmediate } from 'node:timers/promises';
import type { Log } from './log.ts';
import { type Actor, createActor } from 'xstate';
import { type Block, type Chunk, chunkOf, type Owner, releaseBlock, rowsFrom } from '../operators/index.ts';
import { asSqlError, required, type SqlError } from '../planner/index.ts';
import type { Attempt, Listener } from './attempts/attempt.ts';
import { PipelinedAttempt } from './attempts/pipelined.ts';
import { TaskedAttempt } from './attempts/tasked.ts';
import { type ActorReport, type Failure, fromFailure } from './job.ts';
import { keptAlive } from './keep-alive.ts';
import { leastBytes, withAmountNeeded } from './least-memory.ts';
import type { Claim } from './memory-queue.ts';
import type { Executable, Order, Outcome, Progress } from './order.ts';
import { mainDoorbell } from './pool.ts';
import { MAIN_SLICE_MS } from './slices.ts';
import { type SupervisorInput, supervisor } from './supervisor.ts';

/** A stream that has not been read for so long may be waiting for another query. */
const IDLE_AFTER_MS = 5000;

export interface Consumer {
  /** The chunk lasts only for the call. */
  accept(chunk: Chunk): void;
  /** It is slow, and is given a block in pieces of about so many values, with turns of the event loop between. */
  readonly maxValues?: number;
  /** Forgets all it was given. Without this, a query that has given a row cannot be run again. */
  restart?(): void;
  /** Called on success, while the query still owns its memory. It may throw, and so fail the query. */
  commit?(actors: readonly ActorReport[]): void;
}

/** A timeout alone must not keep Node alive. */
const clock = {
  setTimeout: (callback: () => void, ms: number): NodeJS.Timeout => setTimeout(callback, ms).unref(),
  clearTimeout,
};

export class Execution {
  /** Settles, and never rejects, once the query has no actor, no memory and no file left. */
  readonly ended: Promise<void>;
  private readonly supervisor: Actor<typeof supervisor>;
  private plan: Executable;
  private claim: Claim | undefined;
  /** Absent while the claim waits its turn. */
  private attempt: Attempt | undefined;
  private lastOutcome: Outcome | undefined;
  private readonly cleanups: Promise<void>[] = [];
  private peeked: Block | undefined;
  /** Of that block. */
  private rowsGiven = 0;
  private hasDelivered = false;
  /** How the next attempt is to need less than the last. */
  private economy: 'none' | 'leaner' | 'alone' = 'none';
  private isAlone = false;
  private sliceEnd = performance.now() + MAIN_SLICE_MS;
  private unreadSince: number | undefined = performance.now();

  constructor(
    private readonly order: Order,
    private readonly consumer: Consumer,
    timeout: SupervisorInput['timeout'],
    private readonly log: Log,
  ) {
    this.plan = order.plan;
    const query = {
      start: () => this.ask(),
      stop: () => this.stop(),
      free: () => this.freeAttempt(),
      canRestart: () => !this.hasDelivered || consumer.restart !== undefined,
      retriesTasks: () => this.plan.graph.runsAsTasks,
      canEconomize: () => this.nextEconomy() !== 'none',
      economize: () => {
        this.economy = this.nextEconomy();
      },
    };
    this.supervisor = createActor(supervisor, { input: { query, timeout }, clock });
    this.ended = new Promise((resolve) => {
      const end = (): void => void Promise.all(this.cleanups).then(() => resolve());
      this.supervisor.subscribe({ next: () => mainDoorbell.wake(), complete: end, error: end });
    });
    this.supervisor.start();
  }

  get outcome(): Outcome {
    const { plan } = this;
    const last = this.attempt?.outcome ?? this.lastOutcome;
    const { retries } = this.supervisor.getSnapshot().context;
    if (last === undefined)
      return { plan, actors: [], peakBytes: 0, peakConcurrentStages: 0, retries, adaptations: [] };
    const peakBytes = Math.max(last.peakBytes, this.lastOutcome?.peakBytes ?? 0);
    return { ...last, peakBytes, retries: retries + last.retries };
  }

  /** Of the current attempt. */
  get progress(): Progress {
    const stages = this.outcome.plan.graph.stages.map(({ id }) => ({ id, state: 'NEW' as const }));
    return this.attempt?.progress ?? { fraction: 0, stages };
  }

  /** Why it failed, if it has. */
  get error(): SqlError | undefined {
    const { error } = this.supervisor.getSnapshot().context;
    return error && withAmountNeeded(error, this.plan, this.order);
  }

  cancel(error: SqlError): Promise<void> {
    if (this.supervisor.getSnapshot().status === 'active') this.supervisor.send({ type: 'cancel', error });
    return keptAlive(this.ended);
  }

  /**
   * Gives the consumer one more block, or with `peek` keeps it for the next call. False at the end.
   * By the time it is false or throws, its actors have ended.
   */
  async read(mode?: 'peek'): Promise<boolean> {
    this.unreadSince = undefined;
    try {
      return await this.nextBlock(mode);
    } finally {
      this.unreadSince = performance.now();
    }
  }

  private async nextBlock(mode?: 'peek'): Promise<boolean> {
    for (;;) {
      if (performance.now() > this.sliceEnd) {
        await setImmediate();
        this.sliceEnd = performance.now() + MAIN_SLICE_MS;
      }
      const rings = mainDoorbell.rings();
      this.attempt?.advance();
      const { value: state, status, error } = this.supervisor.getSnapshot();
      if (status === 'error') throw asSqlError(error);
      if (state === 'failed') throw required(this.error, 'error');
      if (state === 'finished') return false;
      const delivery = state === 'stopping' ? 'none' : this.deliver(mode);
      if (delivery === 'done') return true;
      if (delivery === 'failed') continue;
      if (state === 'draining') this.conclude();
      else await keptAlive(this.attempt?.news(rings) ?? mainDoorbell.next(rings));
    }
  }

  private deliver(mode?: 'peek'): 'done' | 'none' | 'failed' {
    try {
      const block = this.peeked ?? this.attempt?.take();
      if (block === undefined) return 'none';
      this.peeked = block;
      if (mode === 'peek') return 'done';
      this.hasDelivered = true;
      const chunk = chunkOf(block, required(this.attempt, 'attempt').resultLayout);
      const maxRows = Math.ceil((this.consumer.maxValues ?? Infinity) / Math.max(1, chunk.vectors.length));
      const piece = rowsFrom(chunk, this.rowsGiven, maxRows);
      this.consumer.accept(piece);
      this.rowsGiven += piece.rows;
      if (this.rowsGiven < chunk.rows) return 'done';
      this.peeked = undefined;
      this.rowsGiven = 0;
      releaseBlock(block);
      return 'done';
    } catch (error) {
      this.supervisor.send({ type: 'cancel', error: asSqlError(error) });
      return 'failed';
    }
  }

  private conclude(): void {
    try {
      this.consumer.commit?.(this.outcome.actors);
      this.supervisor.send({ type: 'resultRead' });
    } catch (error) {
      this.supervisor.send({ type: 'cancel', error: asSqlError(error) });
    }
  }

  /** Spilling is tried before waiting, and waiting before a plan that is much slower. */
  private nextEconomy(): typeof this.economy {
    const { plan } = this;
    if (plan.leaner !== undefined && !plan.program.maySpill) return 'leaner';
    if (!this.isAlone && this.claim?.hasHadRivals) return 'alone';
    return plan.leaner === undefined ? 'none' : 'leaner';
  }

  private ask(): void {
    try {
      if (this.hasDelivered) this.consumer.restart?.();
      if (this.economy === 'leaner') this.plan = required(this.plan.leaner, 'leaner plan')();
    } catch (error) {
      return this.failToStart(error);
    }
    this.isAlone ||= this.economy === 'alone';
    this.economy = 'none';
    const [spills, canRestart] = [this.plan.program.maySpill, this.consumer.restart !== undefined];
    this.claim = {
      bytes: spills || !canRestart ? leastBytes(this.plan, this.order) : 0,
      spills,
      isAlone: this.isAlone,
      hasHadRivals: false,
      canRestart,
      isIdle: () => performance.now() - (this.unreadSince ?? Infinity) > IDLE_AFTER_MS,
      begin: () => this.startAttempt(),
    };
    this.order.queue.join(this.claim);
  }

  private startAttempt(): Owner | undefined {
    const listener: Listener = {
      failed: (failure) => this.fail(failure),
      deadlocked: (error) => this.supervisor.send({ type: 'fail', error }),
      ended: () => this.supervisor.send({ type: 'threadsEnded' }),
    };
    try {
      const Kind = this.plan.graph.runsAsTasks ? TaskedAttempt : PipelinedAttempt;
      this.attempt = new Kind(this.order, this.plan, listener);
    } catch (error) {
      this.failToStart(error);
      return undefined;
    }
    const { owner } = this.attempt;
    this.attempt.advance();
    mainDoorbell.wake();
    return owner;
  }

  private failToStart(error: unknown): void {
    this.supervisor.send({ type: 'fail', error: asSqlError(error) });
  }

  private stop(): void {
    if (this.attempt === undefined) this.supervisor.send({ type: 'threadsEnded' });
    else this.attempt.stop();
  }

  private fail(failure: Failure): void {
    const { stage, code, stack, message } = failure;
    this.note(
      code === 'WORKER_LOST' || code === 'INTERNAL' ? 'error' : 'debug',
      { stage, code, stack },
      message,
    );
    this.supervisor.send({ type: 'fail', error: fromFailure(failure) });
  }

  private freeAttempt(): void {
    const { attempt, claim } = this;
    if (claim !== undefined) this.order.queue.leave(claim);
    if (attempt === undefined) return;
    const { outcome } = attempt;
    this.lastOutcome = {
      ...outcome,
      peakBytes: Math.max(outcome.peakBytes, this.lastOutcome?.peakBytes ?? 0),
    };
    this.attempt = this.peeked = undefined;
    this.rowsGiven = 0;
    const cleanup = attempt.free();
    if (cleanup !== undefined) this.cleanups.push(cleanup);
    if (!this.log.isLevelEnabled('debug')) return;
    for (const { stage, instance, rowsOut, busyMs, blockedMs } of outcome.actors) {
      this.note('debug', { stage, instance, rowsOut, busyMs, blockedMs }, 'stage instance ended');
    }
  }

  /** Outside the supervisor's steps, which a logger that throws would leave half done. */
  private note(level: 'debug' | 'error', fields: object, message: string): void {
    queueMicrotask(() => this.log[level](fields, message));
  }
}
