/**
 * A database's materialized views: when they are refreshed, and what is recorded of it.
 *
 *   statements.ts   CREATE, REFRESH and CANCEL; explain.ts is EXPLAIN REFRESH
 *   queue.ts        the tasks that wait; task.ts is the life of one, and clock.ts brings the scheduled ones
 *   refresh.ts      the work of a task: analysis.ts, backlog.ts, attempts.ts, and then maintenance.ts on layer-tables.ts
 *   repeating.ts    runs a task's queries with the programs of earlier ones
 *   report.ts       tasks() and ivm_mv_status
 */
import { keptAlive } from '../../actors/index.ts';
import { asSqlError, ColumnIds, SqlError } from '../../planner/index.ts';
import type { Engine } from '../engine.ts';
import type { ViewOptions } from '../options.ts';
import type { Running } from '../statements/running.ts';
import {
  amended,
  isDue,
  leadsTo,
  refreshesOnCommitTo,
  settling,
  type ViewTable,
  viewsIn,
} from '../storage/materialized.ts';
import { type TaskRecord, withTask } from '../storage/task-journal.ts';
import { updated } from '../storage/timeline.ts';
import type { Updates } from '../storage/relations.ts';
import { expired, ViewClock } from './clock.ts';
import { TaskQueue } from './queue.ts';
import { Refresh } from './refresh.ts';
import { Programs, Repeating } from './repeating.ts';
import { type RefreshTask, taskObject } from './report.ts';
import { allSettled, Task, type TaskOrder, type TaskResult, type TaskWork } from './task.ts';

export class Views implements TaskWork {
  readonly listeners = new Set<(task: RefreshTask) => unknown>();
  private readonly queue: TaskQueue;
  private readonly clock: ViewClock;
  private readonly programs = new Programs();
  /** A view's plan outlasts its task, so all tasks draw their columns' ids from here. */
  private readonly ids = new ColumnIds();
  private readonly runners = new Map<Task, Running>();

  constructor(
    private readonly engine: Engine,
    readonly options: ViewOptions,
  ) {
    this.queue = new TaskQueue(options.refreshQueueSize);
    this.clock = new ViewClock(options.changeLogRetention, {
      due: (id) => this.onDue(id),
      sweep: () => this.sweep(),
    });
  }

  /** The tasks that have not ended. */
  get tasks(): Task[] {
    return [...this.queue.tasks];
  }

  /** Changes from before this moment are kept no longer. */
  get expiry(): number {
    return Date.now() - this.options.changeLogRetention;
  }

  /** Also makes up for a refresh on commit that a crash or a closing has cut off. */
  async open(): Promise<void> {
    const { timeline, isReadOnly } = this.engine.storage;
    if (isReadOnly) return;
    this.sweep();
    this.clock.watch(viewsIn(timeline.tip));
    await allSettled(this.refreshOnCommit(isDue));
  }

  /** For a statement. */
  submit(order: TaskOrder): Task {
    if (!this.queue.isFull) return this.enqueue(order);
    this.engine.metrics.refreshes.countRejection(order.view.materialized.isIncremental);
    throw this.queueFull();
  }

  /** Gives the refreshes that a commit to these relations sets off. */
  noteCommit(keys: readonly string[]): Task[] {
    if (this.engine.storage.isReadOnly || this.engine.isClosed) return [];
    const views = viewsIn(this.engine.storage.timeline.tip);
    this.clock.watch(views);
    for (const task of this.queue.tasks) {
      if (task.trigger !== 'CREATE' && this.find(task.view.materialized.id) === undefined)
        task.cancel(new SqlError('CANCELLED', 'The view was dropped'));
    }
    return this.refreshOnCommit((view) => refreshesOnCommitTo(view, keys));
  }

  async close(): Promise<void> {
    this.clock.watch([]);
    const { tasks } = this;
    for (const task of tasks.toReversed()) task.cancel(new SqlError('CANCELLED', 'The database was closed'));
    await allSettled(tasks);
  }

  start(task: Task): void {
    const { view } = task.view.materialized;
    const log = this.engine.log.child({ taskId: task.id, view: task.view.name });
    const runner = new Repeating(
      this.programs,
      this.engine,
      { ...task.settings, ...view.settings },
      log,
      performance.now(),
      this.ids,
    );
    this.runners.set(task, runner);
    void this.work(task, runner);
  }

  stop(task: Task, error: SqlError): void {
    this.runners.get(task)?.interrupt(error);
  }

  abandon(task: Task, error: SqlError): void {
    void this.endBadly(task, error);
  }

  private async work(task: Task, runner: Running): Promise<void> {
    const refresh = new Refresh(runner, task);
    const outcome = await refresh.run().catch(asSqlError);
    runner.release();
    this.runners.delete(task);
    if (outcome instanceof SqlError) return this.endBadly(task, outcome, refresh);
    const key = task.view.name.toLowerCase();
    this.noteCommit(refresh.hasChangedRows ? [key] : []);
    const isOwn = ({ materialized }: ViewTable): boolean => materialized.id === task.view.materialized.id;
    const again = refresh.hasMissedCommit && !this.engine.isClosed ? this.refreshOnCommit(isOwn) : [];
    this.end(task, { record: outcome, followUps: [...again, ...this.waitingOver(key)] });
  }

  /** Not only those that this task set off: an earlier one may have read the commit that waits for this one. */
  private waitingOver(key: string): Task[] {
    const { tip } = this.engine.storage.timeline;
    return this.queue.waiting.filter(
      ({ trigger, view }) =>
        trigger === 'COMMIT' && leadsTo(key, this.find(view.materialized.id)?.materialized.reads ?? [], tip),
    );
  }

  private async endBadly(task: Task, thrown: SqlError, refresh?: Refresh): Promise<void> {
    const { id } = task.view.materialized;
    const view = this.find(id);
    // A commit can meet the DROP before the DROP has cancelled the task.
    const wasDropped = view === undefined && task.trigger !== 'CREATE';
    const error = wasDropped ? new SqlError('CANCELLED', 'The view was dropped') : thrown;
    const isCanceled = error.code === 'CANCELLED';
    const report = {
      method: 'NONE',
      gaveUp: refresh?.gaveUp,
      failure: isCanceled ? undefined : refresh?.failure,
    } as const;
    const record = task.ending(isCanceled ? 'CANCELED' : 'FAILED', {
      error: error.message,
      ...((view ?? task.view).materialized.isIncremental && report),
    });
    const journaled =
      view === undefined ? new Map() : this.journaled(view, record, isCanceled ? 0 : refresh?.readAt);
    const { tip } = this.engine.storage.timeline;
    await this.publish(new Map([...journaled, ...(refresh ? settling(updated(tip, journaled), id) : [])]));
    this.end(task, { record, error, followUps: [] });
  }

  /** What has failed on a version is not tried again at each opening. */
  private journaled(view: ViewTable, record: TaskRecord, failedOn = 0): Updates {
    const journal = withTask(view.materialized.journal, record, this.options.taskHistory);
    const { dueAt } = view.materialized;
    return new Map([
      [view.name.toLowerCase(), amended(view, { journal, dueAt: dueAt > failedOn ? dueAt : 0 })],
    ]);
  }

  private end(task: Task, result: TaskResult): void {
    const { log, metrics } = this.engine;
    const row = taskObject(task.view.name, result.record);
    metrics.refreshes.countTask(result.record);
    log.info(row, 'refresh ended');
    task.finish(result);
    this.queue.remove(task);
    for (const listener of this.listeners) {
      new Promise((resolve) => resolve(listener(row))).catch((error: unknown) =>
        log.warn({ err: error }, 'a listener for refreshes failed'),
      );
    }
  }

  /** A view has at most one such task waiting, so the queue takes them however full it is. */
  private refreshOnCommit(isAffected: (view: ViewTable) => boolean): Task[] {
    return viewsIn(this.engine.storage.timeline.tip)
      .filter(isAffected)
      .sort((a, b) => a.materialized.id - b.materialized.id)
      .map((view) => this.waitingTask(view, 'COMMIT') ?? this.enqueue(this.ownOrder(view, 'COMMIT')));
  }

  private onDue(id: number): boolean {
    const view = this.find(id);
    if (view === undefined) return true;
    // Saving a rejection during the queue's pause would hold the event loop through it.
    if (this.queue.isFull && !this.queue.isBusy) return false;
    const order = this.ownOrder(view, 'SCHEDULE');
    if (this.queue.isFull) {
      this.engine.metrics.refreshes.countRejection(view.materialized.isIncremental);
      this.queue.turnAway(this.newTask(order), new SqlError('CANCELLED', this.queueFull().message));
    } else if (this.waitingTask(view, 'SCHEDULE') === undefined) this.enqueue(order);
    return true;
  }

  private waitingTask({ materialized }: ViewTable, trigger: Task['trigger']): Task | undefined {
    return this.queue.waiting.find(
      (task) => task.view.materialized.id === materialized.id && task.trigger === trigger,
    );
  }

  private ownOrder(view: ViewTable, trigger: Task['trigger']): TaskOrder {
    return { view, trigger, request: view.materialized.view.request, settings: this.engine.settings };
  }

  private newTask(order: TaskOrder): Task {
    return new Task(this.engine.storage.newId(), order, this);
  }

  private enqueue(order: TaskOrder): Task {
    const task = this.newTask(order);
    this.queue.add(task);
    return task;
  }

  private queueFull(): SqlError {
    return new SqlError(
      'QUEUE_FULL',
      `The queue of refreshes is full, with ${this.queue.waiting.length} waiting`,
      {
        hint: 'Try again later, or open the database with a larger refreshQueueSize.',
      },
    );
  }

  private find(id: number): ViewTable | undefined {
    return viewsIn(this.engine.storage.timeline.tip).find(({ materialized }) => materialized.id === id);
  }

  private sweep(): void {
    const running = [...this.runners.keys()].at(0);
    void this.publish(expired(this.engine.storage.timeline.tip, this.expiry, running?.view.materialized.id));
  }

  /** What is published here is bookkeeping, whose loss leaves no wrong row. */
  private async publish(updates: Updates): Promise<void> {
    if (updates.size === 0) return;
    await keptAlive(this.engine.storage.timeline.publish(updates)).catch((error: unknown) =>
      this.engine.log.warn({ err: error }, 'cannot save the state of a view'),
    );
  }
}
