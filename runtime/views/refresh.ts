/**
 * The work of one task. It reads one version of the database throughout, and commits once: the view's rows, its
 * layers, how far it has read, and the task's own record. So a task that fails has changed nothing.
 */
import { type Layer, SqlError, type Table, type ViewPlan } from '../../planner/index.ts';
import { Schema } from '../catalog/schema.ts';
import { Snapshot } from '../catalog/snapshot.ts';
import { commit, emptyTable } from '../changes/index.ts';
import type { Runner } from '../statements/runner.ts';
import { bindAnswering } from '../statements/small-answers.ts';
import {
  type Baseline,
  followedFrom,
  followerName,
  isViewTable,
  layerKey,
  type ViewTable,
} from '../storage/materialized.ts';
import type { TableState, Version } from '../storage/model.ts';
import { partitionKey } from '../storage/parts.ts';
import { type FailureReason, type Method, type TaskRecord, withTask } from '../storage/task-journal.ts';
import type { Updates } from '../storage/relations.ts';
import { conflict, hasSameContents, noteSameContents, type Transaction } from '../storage/transaction.ts';
import { planToRefresh } from './analysis.ts';
import { type Attempt, afterGivingUp, firstAttempt, type Situation } from './attempts.ts';
import { Backlog, type Dirty, digest, followedTables, meaningOf } from './backlog.ts';
import { definitionOf, LayerTables } from './layer-tables.ts';
import { GaveUp, Maintenance } from './maintenance.ts';
import type { Task } from './task.ts';

/** What an attempt has written, and has yet to commit. */
interface Outcome {
  readonly tables: LayerTables;
  readonly method: Method;
  readonly isWhole: boolean;
  readonly rebuiltPartitions: number;
}

/** The delta plan can meet these limits where the query itself does not. */
const DELTA_FAILURES = ['OUT_OF_MEMORY', 'LIMIT_EXCEEDED'];

export class Refresh {
  /** What a failure would be put down to, were it thrown now. */
  failure: FailureReason = 'OTHER';
  gaveUp: TaskRecord['gaveUp'];
  /** Whether the view's readers get other rows. */
  hasChangedRows = false;
  /** Whether a commit has changed, meanwhile, a table that the view was not yet known to read. */
  hasMissedCommit = false;
  /** The number of the version that it reads. */
  readonly readAt: number;
  private readonly transaction: Transaction;
  private readonly key: string;
  /** Settles once its tables log their changes for it. Rows committed without that could not be carried on from. */
  private following = Promise.resolve();

  constructor(
    private readonly runner: Runner,
    private readonly task: Task,
  ) {
    this.transaction = runner.storage.begin(runner.storage.timeline.tip);
    runner.atEnd(() => this.transaction.end());
    this.readAt = this.transaction.base.number;
    this.key = task.view.name.toLowerCase();
  }

  async run(): Promise<TaskRecord> {
    const { runner, task } = this;
    const { base } = this.transaction;
    const view = this.viewIn(base);
    const snapshot = new Snapshot(new Schema(base), runner, view.materialized.view.settings.timeZone);
    runner.atEnd(snapshot.release);

    this.failure = 'QUERY_UNUSABLE';
    const plan = await bindAnswering(runner, snapshot, () =>
      this.followTables(planToRefresh(runner, snapshot, view)),
    );
    this.failure = 'PARTITION_SYNC_FAILED';
    const backlog = new Backlog(view, plan, base, runner.views.expiry, runner.functions);
    const situation = { plan, backlog, isManual: task.trigger === 'MANUAL' };
    const attempt = firstAttempt(task.request, situation);

    this.failure = 'EXECUTION_FAILED';
    const outcome = await this.make(attempt, situation).catch((error: unknown) => {
      if (!(error instanceof GaveUp)) throw error;
      return this.make(afterGivingUp(task.request, error.reason, error.message, situation), situation);
    });
    this.failure = 'OTHER';
    await this.following;
    return this.commit(outcome, backlog);
  }

  private viewIn({ relations }: Version): ViewTable {
    const { trigger, view, replaces } = this.task;
    const found = relations.get(this.key);
    if (trigger === 'CREATE') {
      if (found === undefined || (isViewTable(found) && found.materialized.id === replaces)) return view;
      throw conflict(`"${found.name}" was created by another transaction`);
    }
    if (isViewTable(found) && found.materialized.id === view.materialized.id) return found;
    throw new SqlError('CANCELLED', 'The view was dropped');
  }

  /** In the same turn of the event loop as the transaction began, so that no commit comes between. */
  private followTables(plan: ViewPlan): ViewPlan {
    const { base } = this.transaction;
    const { id } = this.task.view.materialized;
    const fresh = followedTables(plan, base).filter(([, { followers }]) => !followers.has(followerName(id)));
    const updates = new Map(
      fresh.map(([, table]) => [table.name.toLowerCase(), followedFrom(table, id, base.number)]),
    );
    if (updates.size > 0) this.following = this.runner.storage.timeline.publish(updates);
    this.following.catch(() => {});
    return plan;
  }

  private async make(attempt: Attempt, situation: Situation): Promise<Outcome> {
    this.gaveUp = attempt.gaveUp;
    switch (attempt.kind) {
      case 'refused':
        this.failure = attempt.failure;
        throw new SqlError(
          'REFRESH_FAILED',
          attempt.gaveUp ? `${attempt.why} (${attempt.gaveUp})` : attempt.why,
        );
      case 'complete':
        return { ...(await this.rebuildAll(situation)), method: 'COMPLETE', rebuiltPartitions: 0 };
      case 'partitions':
        return attempt.dirty === 'all' ? this.rebuildAll(situation) : this.advance(situation, attempt.dirty);
      case 'incremental':
        return this.maintain(situation, attempt.dirty);
    }
  }

  private async rebuildAll(situation: Situation): Promise<Outcome> {
    const tables = this.tablesOf(situation, (table) => ({ ...table, parts: [] }));
    const { layers } = situation.plan;
    await tables.fill(layers);
    const { parts } = tables.state(layers[layers.length - 1].table);
    const rebuiltPartitions = new Set(parts.map(({ segment }) => partitionKey(segment.partition))).size;
    return { tables, method: 'PARTITION_REBUILD', isWhole: true, rebuiltPartitions };
  }

  /** An error in a value may come from a row that is in neither version, so it counts only if it comes again. */
  private async maintain(situation: Situation, dirty: Exclude<Dirty, 'all'>): Promise<Outcome> {
    try {
      return await this.advance(situation, dirty, 'bold').catch((error: unknown) => {
        if (error instanceof SqlError && error.code === 'DATA_ERROR')
          return this.advance(situation, dirty, 'cautious');
        throw error;
      });
    } catch (error) {
      if (error instanceof SqlError && DELTA_FAILURES.includes(error.code))
        throw new GaveUp('INCREMENTAL_EXECUTION_FAILED', error.message);
      throw error;
    }
  }

  /** Empties the dirty partitions, takes the changes into the others if there is a `delta`, and fills the dirty ones. */
  private async advance(
    situation: Situation,
    dirty: Exclude<Dirty, 'all'>,
    delta?: 'bold' | 'cautious',
  ): Promise<Outcome> {
    const { plan, backlog } = situation;
    const tables = this.tablesOf(situation, (table) => table);
    if (dirty.size > 0) await tables.clear(dirty);

    let hasChanges = false;
    for (const { standIn, table, changes } of delta === undefined ? [] : backlog.sources) {
      const [rows, added, deleted] = [table.parts, changes.added, changes.deleted].map(
        (parts) => backlog.split(standIn, parts, dirty).outside,
      );
      tables.show(standIn, rows);
      tables.noteChanges(standIn, { added, deleted });
      hasChanges ||= added.length + deleted.length > 0;
    }
    const repairsExtremes = this.task.view.materialized.view.minMaxRepair;
    const maintenance = new Maintenance(tables, { repairsExtremes, isCautious: delta === 'cautious' });
    if (hasChanges) await maintenance.run();

    const rebuiltPartitions = dirty.size;
    if (rebuiltPartitions === 0) {
      const isWhole = maintenance.hasRecomputedAll;
      return {
        tables,
        method: isWhole ? 'COMPLETE' : hasChanges ? 'INCREMENTAL' : 'NONE',
        isWhole,
        rebuiltPartitions,
      };
    }
    for (const { standIn, table } of backlog.sources)
      tables.show(standIn, backlog.split(standIn, table.parts, dirty).inside);
    await tables.fill(plan.layers.filter(({ table }) => plan.partitions?.layers.has(table)));
    return { tables, method: hasChanges ? 'MIXED' : 'PARTITION_REBUILD', isWhole: false, rebuiltPartitions };
  }

  /** The layers are the stored ones where those fit the plan, so that views over this one can carry on. */
  private tablesOf({ plan, backlog }: Situation, start: (stored: TableState) => TableState): LayerTables {
    const { runner } = this;
    const { relations } = this.transaction.base;
    const states = new Map<Table, TableState>();
    for (const [key, standIn] of plan.sources ?? []) states.set(standIn, relations.get(key) as TableState);
    for (const layer of plan.layers) {
      const key = this.keyOf(layer, plan);
      const definition = definitionOf(
        layer.table.columns,
        key === this.key ? plan.partitionColumn : undefined,
        runner.functions,
      );
      const stored = backlog.standing === 'unbuilt' ? undefined : relations.get(key);
      const fits =
        stored?.kind === 'table' && JSON.stringify(stored.definition) === JSON.stringify(definition);
      const named = { name: this.task.view.name, isTemporary: false };
      states.set(layer.table, fits ? start(stored) : emptyTable(runner, named, definition));
    }
    return new LayerTables(runner, plan, states);
  }

  private keyOf(layer: Layer, { layers }: ViewPlan): string {
    return layer === layers.at(-1)
      ? this.key
      : layerKey(this.task.view.materialized.id, layers.indexOf(layer));
  }

  private async commit(
    { tables, method, isWhole, rebuiltPartitions }: Outcome,
    backlog: Backlog,
  ): Promise<TaskRecord> {
    const { runner, transaction, task, key } = this;
    const { plan } = tables;
    const { base } = transaction;
    transaction.update(
      new Map(plan.layers.map((layer) => [this.keyOf(layer, plan), tables.state(layer.table)])),
    );
    this.hasChangedRows = transaction.current.relations.get(key) !== base.relations.get(key);
    const definition = backlog.standing === 'sound' ? {} : this.definitionAfterRebuild(plan);
    const record = task.ending('SUCCESS', {
      mode: isWhole ? 'COMPLETE' : method === 'NONE' ? 'NOT_REFRESH' : 'PARTIAL',
      rebuiltPartitions,
      ...(plan.isIncremental && {
        method,
        gaveUp: this.gaveUp,
        fellBack: this.gaveUp !== undefined && method !== 'NONE',
      }),
    });
    const amend = (updates: Updates, tip: Version): Updates => {
      runner.checkInterrupted();
      const before = this.viewIn(tip);
      const journal = withTask(before.materialized.journal, record, runner.views.options.taskHistory);
      const known = task.trigger === 'CREATE' ? [] : before.materialized.reads;
      this.hasMissedCommit =
        before.materialized.view.trigger.kind === 'commit' &&
        plan.reads.some(
          (read) =>
            !known.includes(read) && !hasSameContents(base.relations.get(read), tip.relations.get(read)),
        );
      const dueAt = this.hasMissedCommit ? tip.number : before.materialized.dueAt;
      const materialized = { ...before.materialized, ...definition, readAt: base.number, dueAt, journal };
      const after = { ...((updates.get(key) ?? before) as TableState), materialized };
      // Only DROP and OR REPLACE can touch a view, and they need not mind its refreshes.
      noteSameContents(before, after);
      return new Map([...updates, [key, after]]);
    };
    await commit(runner, transaction, { amend });
    return record;
  }

  private definitionAfterRebuild(
    plan: ViewPlan,
  ): Pick<ViewTable['materialized'], 'width' | 'isIncremental' | 'reads' | 'baseline'> {
    const { base } = this.transaction;
    const baseline: Baseline = {
      meanings: plan.reads.map((key) => meaningOf(base.relations.get(key))),
      followed: followedTables(plan, base).map(([, { id }]) => id),
      signature: digest(plan.signature),
      layers: plan.layers.length - 1,
    };
    return { width: plan.width, isIncremental: plan.isIncremental, reads: plan.reads, baseline };
  }
}
