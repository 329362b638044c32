/** A database under test, with the few questions that tests of refreshes keep asking. */
import { expect, onTestFinished } from 'vitest';
import { sessionOf } from '../../runtime/connection.ts';
import { type Database, type OpenOptions, open, type RefreshTask } from '../../runtime/index.ts';
import { listChanges } from '../../runtime/storage/disk/records/changes.ts';
import type { TableState } from '../../runtime/storage/model.ts';
import { changed, openWriter, tableIn } from '../storage/versions.ts';

export const SALES = `
  CREATE TABLE sales (day INTEGER, shop INTEGER, amount INTEGER) PARTITION BY (day);
  INSERT INTO sales VALUES (1, 1, 10), (1, 2, 20), (2, 1, 30), (2, 2, 40), (3, 1, 50);`;
export const DAILY = 'SELECT day, min(amount) AS low, sum(amount) AS total FROM sales GROUP BY day';

export class Rig {
  /** The tasks that have ended since it was first opened. */
  readonly ended: RefreshTask[] = [];
  db!: Database;
  private counted = new Map<string, number>();

  private constructor(
    private readonly path: string | undefined,
    private readonly options: OpenOptions,
  ) {}

  /** It is closed when the test ends. */
  static async open(script: string, options: OpenOptions = {}, path?: string): Promise<Rig> {
    const rig = new Rig(path, options);
    await rig.start();
    onTestFinished(() => rig.db.close());
    await rig.exec(script);
    return rig;
  }

  async reopen(options: OpenOptions = {}): Promise<void> {
    await this.db.close();
    await this.start(options);
  }

  /** Changes a table on disk as no statement could. */
  async tamper(key: string, edit: (table: TableState) => TableState): Promise<void> {
    await this.db.close();
    const store = await openWriter(this.path!);
    await store.save(changed(store.latest(), { [key]: edit(tableIn(store.latest(), key)) }));
    await store.close();
    await this.start();
  }

  private async start(options: OpenOptions = {}): Promise<void> {
    this.db = await open(this.path, { threads: 1, ...this.options, ...options });
    this.db.on('refresh', (task) => this.ended.push(task));
    this.counted = new Map();
  }

  exec(script: string): Promise<unknown> {
    return this.db.exec(script);
  }

  async rows(query: string): Promise<unknown[]> {
    return (await this.db.query(query, { rowMode: 'array' })).rows;
  }

  /** Gives the task's status and method, and then its reason for giving up and for failing, if it has those. */
  async refresh(request = '', view = 'v'): Promise<string> {
    const { length } = this.ended;
    const failure = await this.exec(`REFRESH MATERIALIZED VIEW ${view} ${request}`).then(
      () => undefined,
      (error: { code: string }) => error.code,
    );
    const task = this.ended.slice(length).find(({ Trigger }) => Trigger === 'MANUAL');
    expect(failure).toBe(task?.Status === 'SUCCESS' ? undefined : 'REFRESH_FAILED');
    return outcomeOf(task!);
  }

  async expectFresh(query: string, view = 'v'): Promise<void> {
    expect(await this.rows(`FROM ${view} ORDER BY ALL`)).toEqual(
      await this.rows(`FROM (${query}) ORDER BY ALL`),
    );
  }

  async status(view = 'v'): Promise<Record<string, unknown>> {
    return (await this.db.query(`FROM information_schema.ivm_mv_status WHERE mv_name = '${view}'`)).rows[0];
  }

  /** By names such as `refresh_tasks_total{success,complete}`. */
  async series(): Promise<Map<string, number>> {
    const lines = (await this.db.metrics()).matchAll(/^bobbin_ivm_(\S+) (\S+)$/gm);
    return new Map([...lines].map(([, name, value]) => [name.replace(/\w+=|"/g, ''), Number(value)]));
  }

  /** A counter's name once for each time that it has counted since the last call. Run times are left out. */
  async moved(): Promise<string[]> {
    const [before, after] = [this.counted, await this.series()];
    this.counted = after;
    return [...after]
      .filter(([name]) => /(?<!seconds)_total/.test(name))
      .flatMap(([name, value]) =>
        Array<string>(value - (before.get(name) ?? 0)).fill(name.replace(/^refresh_|_total/g, '')),
      );
  }

  /** Makes the view's refreshes wait just before they commit, until the function returned is called. */
  hold(view = 'v'): () => void {
    return this.engine.turns.ask([`commit ${view}`]).pass;
  }

  /** Settles once just so many tasks are pending or running. */
  async untilTasks(count: number): Promise<void> {
    await expect.poll(() => this.engine.views.tasks.length, { interval: 1, timeout: 30_000 }).toBe(count);
  }

  get engine() {
    return sessionOf(this.db).engine;
  }

  table(key: string): TableState {
    return tableIn(this.engine.storage.timeline.tip, key);
  }

  /** How many commits its log holds. */
  logged(key: string): number {
    return listChanges(this.table(key).changes).length;
  }
}

export function outcomeOf({
  Status,
  IvmRefreshMethod,
  IvmFallbackReason,
  IvmFailureReason,
}: RefreshTask): string {
  const reasons = [IvmFallbackReason, IvmFailureReason].filter((reason) => reason !== null);
  return [Status, IvmRefreshMethod ?? 'NULL', ...new Set(reasons)].join(' ');
}

export function refusal(code: string, message: RegExp | string = '') {
  return { code, message: expect.stringMatching(message) as string };
}
