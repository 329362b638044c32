/** Carries out the statements that create and refresh materialized views. */
import { asOutputs, type BoundStatement, SqlError, type ViewPlan } from '../../planner/index.ts';
import { Schema } from '../catalog/schema.ts';
import { Snapshot } from '../catalog/snapshot.ts';
import { emptyTable } from '../changes/index.ts';
import type { Remainder, Runner } from '../statements/runner.ts';
import { bindAnswering } from '../statements/small-answers.ts';
import { checkWritable } from '../statements/transacting.ts';
import { isViewTable, type ViewTable } from '../storage/materialized.ts';
import { emptyJournal, type TaskRecord } from '../storage/task-journal.ts';
import type { Transaction } from '../storage/transaction.ts';
import { analyze } from './analysis.ts';
import { firstAttempt } from './attempts.ts';
import { Backlog } from './backlog.ts';
import { explainRefresh } from './explain.ts';
import { definitionOf } from './layer-tables.ts';
import { taskRows } from './report.ts';
import { allSettled, type TaskOrder } from './task.ts';

type Bound<Kind> = Extract<BoundStatement, { kind: Kind }>;

export class ViewStatements {
  constructor(
    private readonly runner: Runner,
    private readonly schema: Schema,
    private readonly transaction: Transaction | undefined,
  ) {}

  /** Unless it is deferred, the view comes into being with its rows, in the commit of its first task. */
  async create({ name, view, onExisting }: Bound<'createMaterializedView'>): Promise<Remainder> {
    const { runner, schema } = this;
    const named = { name, isTemporary: false };
    checkWritable(runner, this.transaction, named);
    if (!schema.mayCreate({ ...named, kind: 'materialized view' }, onExisting)) return {};
    const plan = await this.planOf(schema, name, view);
    const { width, isIncremental, reads, layers, partitionColumn } = plan;
    const shown = layers[layers.length - 1].table.columns.slice(0, width);
    const table = emptyTable(runner, named, definitionOf(shown, partitionColumn, runner.functions));
    const materialized = {
      id: table.id,
      view,
      width,
      isIncremental,
      reads,
      readAt: 0,
      dueAt: 0,
      journal: emptyJournal(Date.now()),
    };
    const created: ViewTable = { ...table, materialized };
    const key = schema.keyOf(named);
    const existing = schema.version.relations.get(key);
    const replaces = isViewTable(existing) ? existing.materialized.id : undefined;
    if (view.isDeferred) this.transaction?.update(new Map([[key, created]]));
    else await this.runTask({ view: created, replaces, trigger: 'CREATE', request: view.request });
    return {};
  }

  async refresh({ view: name, request }: Bound<'refresh'>): Promise<Remainder> {
    const view = this.schema.expect('materialized view', name);
    checkWritable(this.runner, this.transaction, view);
    const record = await this.runTask({ view, trigger: 'MANUAL', request });
    const plan = taskRows([{ name: view.name, record }], this.runner.ids);
    return (await this.runner.deliver(plan)) ? {} : { query: { plan, outputs: asOutputs(plan.columns) } };
  }

  async explain({ view: name, request }: Bound<'refresh'>): Promise<string[]> {
    const { runner } = this;
    const { version } = this.schema;
    const view = this.schema.expect('materialized view', name);
    const plan = await this.planOf(new Schema(version), name, view.materialized.view);
    const backlog = new Backlog(view, plan, version, runner.views.expiry, plan.site.context.functions);
    const situation = { plan, backlog, isManual: true };
    return explainRefresh(firstAttempt(request, situation), situation, view.materialized.view.minMaxRepair);
  }

  async cancel({ task: id }: Bound<'cancelTask'>): Promise<Remainder> {
    const task = this.runner.views.tasks.find((candidate) => candidate.id === id);
    if (task === undefined)
      throw new SqlError('QUERY_VALIDATION', `No task ${id} is pending or running in this process`);
    task.cancel(new SqlError('CANCELLED', `Task ${id} was canceled`));
    await this.runner.waitFor(task.ended);
    return {};
  }

  private planOf(schema: Schema, name: string, view: ViewTable['materialized']['view']): Promise<ViewPlan> {
    const { runner } = this;
    const snapshot = new Snapshot(schema, runner, view.settings.timeZone);
    runner.atEnd(snapshot.release);
    return bindAnswering(runner, snapshot, () => analyze(runner, snapshot, name, view));
  }

  /** The statement's timeout counts from its own start, and cancels the task. */
  private async runTask(order: Omit<TaskOrder, 'settings'>): Promise<TaskRecord> {
    const { runner } = this;
    if (runner.isInTransaction) {
      throw new SqlError('QUERY_VALIDATION', 'A materialized view cannot be refreshed inside a transaction', {
        hint:
          order.trigger === 'CREATE'
            ? 'Create it with BUILD DEFERRED, and refresh it after the commit.'
            : undefined,
      });
    }
    runner.checkInterrupted();
    const task = runner.views.submit({ ...order, settings: { ...runner.settings, timeoutMs: 0 } });
    if (!(await runner.waitFor(task.ended)))
      task.cancel(new SqlError('CANCELLED', 'Its statement was cancelled or timed out'));
    const { record, error, followUps } = await task.ended;
    if (error === undefined) await runner.waitFor(allSettled(followUps));
    else if (record.status === 'CANCELED') {
      runner.checkInterrupted();
      throw error;
    } else if (order.trigger === 'CREATE' && error.code === 'CONFLICT') throw error;
    else {
      const message = `The refresh of "${order.view.name}" failed: ${error.message}`;
      throw new SqlError('REFRESH_FAILED', message, { cause: error, hint: error.hint });
    }
    return record;
  }
}
