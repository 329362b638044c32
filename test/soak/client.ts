/** One session, which does one thing after another. A failure that nothing excuses is a finding. */
import { deepStrictEqual } from 'node:assert';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type Connection, type Database, type ErrorCode, type QueryOptions, SqlError, sql } from 'bobbin-sql';
import type { Chance } from '../support/chance.ts';
import { checkNoneLost, type Ledger } from './ledger.ts';
import type { Mischief } from './mischief.ts';
import { changesOf, entriesOf, FACTS, isTransfer, MARKS, type Marks } from './model.ts';
import {
  checkAnswer,
  checkRows,
  EVERY_ENTRY,
  LARGE_QUESTIONS,
  marksInView,
  QUESTIONS,
  type Row,
  VIEWS,
  viewNamed,
} from './questions.ts';

export interface World {
  readonly db: Database;
  readonly ledger: Ledger;
  readonly mischief: Mischief;
  /** For the files that clients write. */
  readonly scratch: string;
  readonly count: (what: string) => void;
}

const [ON_COMMIT, SCHEDULED] = ['on_commit', 'weighed'].map(viewNamed);

const MODES: readonly QueryOptions[] = [
  {},
  {},
  { executionMode: 'pipeline' },
  { executionMode: 'grouped' },
  { executionMode: 'staged' },
  { faultTolerance: true },
  { maxConcurrentStages: 2 },
  { threads: 1 },
  { mailboxCapacity: 1, blockRows: 500 },
  { useSpools: 'off', joinOrder: 'as_written' },
];

/** Each is a method, with how often it is chosen. */
const DEEDS = {
  commit: 30,
  rollBack: 2,
  readOwnRows: 12,
  askSnapshot: 14,
  askLarge: 3,
  readView: 8,
  refreshView: 5,
  streamWhole: 3,
  abandonStream: 6,
  copyOutAndIn: 2,
  makeAndDrop: 2,
  reconnect: 2,
  checkpoint: 1,
};
const DRAW = Object.entries(DEEDS).flatMap(
  ([deed, weight]) => Array(weight).fill(deed) as (keyof typeof DEEDS)[],
);

export class Client {
  /** What it is doing, for the report of a finding. */
  doing = '';
  private session: Connection;
  /** Those of the current deed. */
  private options: QueryOptions = {};
  private excuses: ErrorCode[] = [];
  /** Whether a try at its next commit may be on disk, though it failed. A later failure does not settle that. */
  private isInDoubt = false;

  constructor(
    private readonly world: World,
    private readonly id: number,
    private commits: number,
    private readonly chance: Chance,
  ) {
    this.session = world.db.connect();
  }

  async doOneThing(): Promise<void> {
    const { mischief, count } = this.world;
    const deed = this.chance.pick(DRAW);
    const began = performance.now();
    this.drawHardships();
    this.doing = `Client ${this.id}: ${deed} with ${JSON.stringify(this.options)}`;
    try {
      await this[deed]();
      count(deed);
    } catch (error) {
      const cause = error instanceof SqlError && error.code === 'REFRESH_FAILED' ? error.cause : error;
      if (
        !(
          cause instanceof SqlError && [...this.excuses, ...mischief.excusesSince(began)].includes(cause.code)
        )
      )
        throw error;
      count(cause.code);
    }
    if (this.session.isInTransaction) await this.session.exec('ROLLBACK');
  }

  /** For when the others rest and nothing fails: only then must a commit's refresh succeed. */
  async checkRefreshOnCommit(): Promise<void> {
    this.options = { rowMode: 'array' };
    await this.commit();
    checkNoneLost(await this.readView(ON_COMMIT), this.world.ledger.acknowledged, 'the view on commit');
  }

  /** It never settles if the schedule has stopped. */
  async untilScheduledRefresh(): Promise<void> {
    this.options = { rowMode: 'array' };
    const { acknowledged } = this.world.ledger;
    while (!isDeepStrictEqual(await this.readView(SCHEDULED), acknowledged)) await sleep(200);
  }

  private drawHardships(): void {
    const { chance } = this;
    const options = { ...chance.pick(MODES), rowMode: 'array' } as const;
    const afterMs = chance.below(chance.pick([10, 200, 3000]));
    const hardships: [QueryOptions, ErrorCode][] = [
      [{ timeoutMs: 1 + afterMs }, 'TIMEOUT'],
      [{ signal: AbortSignal.timeout(afterMs) }, 'CANCELLED'],
      [{ memoryLimit: chance.pick(['2MB', '12MB', '24MB']) }, 'OUT_OF_MEMORY'],
    ];
    const drawn = hardships.filter(() => chance.of(0.1));
    this.options = Object.assign(options, ...drawn.map(([option]) => option));
    this.excuses = drawn.map(([, code]) => code);
  }

  private async rows(text: string, options = this.options): Promise<Row[]> {
    return (await this.session.query<Row>(text, options)).rows;
  }

  /** Begins a transaction, and says which commits it sees. */
  private async snapshot(): Promise<Marks> {
    const { acknowledged } = this.world.ledger;
    await this.session.exec('BEGIN READ ONLY');
    const marks = (await this.rows(MARKS)).map(([commits]) => Number(commits));
    checkNoneLost(marks, acknowledged, 'a snapshot');
    return marks;
  }

  private async change(): Promise<void> {
    const { rowMode: _, ...options } = this.options;
    await this.session.exec('BEGIN');
    for (const step of changesOf(this.id, this.commits + 1)) await step(this.session, options);
  }

  async commit(): Promise<void> {
    const { ledger } = this.world;
    const next = this.commits + 1;
    if (isTransfer(next)) this.excuses.push('CONFLICT');
    await this.change();
    ledger.note(this.id, this.commits, next);
    try {
      await this.session.exec('COMMIT', this.options);
    } catch (error) {
      this.isInDoubt ||= error instanceof SqlError && error.hint?.includes('on reopening') === true;
      if (!this.isInDoubt) ledger.note(this.id, this.commits, this.commits);
      throw error;
    }
    this.commits = next;
    this.isInDoubt = false;
    ledger.note(this.id, next, next);
  }

  async rollBack(): Promise<void> {
    await this.change();
    await this.checkOwnRows(this.commits + 1);
    await this.session.exec('ROLLBACK');
  }

  readOwnRows(): Promise<void> {
    return this.checkOwnRows(this.commits);
  }

  private async checkOwnRows(commits: number, source = `entries WHERE client = ${this.id}`): Promise<void> {
    const expected = EVERY_ENTRY.answer(entriesOf(this.id, commits), []);
    checkRows(await this.rows(`FROM ${source}`), expected, `${source}, after ${commits} commits`);
  }

  async askSnapshot(): Promise<void> {
    const question = this.chance.pick(QUESTIONS);
    const marks = await this.snapshot();
    checkAnswer(question, await this.rows(question.text), marks);
  }

  async askLarge(): Promise<void> {
    const question = this.chance.pick(LARGE_QUESTIONS);
    const isTight = this.chance.of(0.5) && this.options.memoryLimit === undefined;
    // Only a pipeline may not spill.
    if (this.options.executionMode === 'pipeline') this.excuses.push('OUT_OF_MEMORY');
    const options = { ...this.options, ...(isTight && { memoryLimit: '24MB' }) };
    const { rows, stats } = await this.session.query<Row>(question.text, options);
    checkAnswer(question, rows, []);
    if (stats.spilledBytes > 0 && stats.executionMode === 'pipeline') this.world.count('spills');
  }

  async readView(view = this.chance.pick(VIEWS)): Promise<Marks> {
    const rows = await this.rows(`FROM ${view.name}`);
    const marks = marksInView(rows, this.world.ledger.acknowledged.length);
    checkAnswer(view, rows, marks);
    return marks;
  }

  async refreshView(): Promise<void> {
    const view = this.chance.pick(VIEWS);
    const { acknowledged } = this.world.ledger;
    const method = this.chance.pick(['', '', '', 'INCREMENTAL FALLBACK', 'PARTITIONS FALLBACK', 'COMPLETE']);
    await this.rows(`REFRESH MATERIALIZED VIEW ${view.name} ${method}`);
    checkNoneLost(await this.readView(view), acknowledged, `the view ${view.name}`);
  }

  async streamWhole(): Promise<void> {
    const marks = await this.snapshot();
    const rows: Row[] = [];
    for await (const row of this.session.stream<Row>(EVERY_ENTRY.text, this.options)) rows.push(row);
    checkAnswer(EVERY_ENTRY, rows, marks);
  }

  /** It is closed, or else left for the garbage collector. */
  async abandonStream(): Promise<void> {
    const stream = this.session.stream<Row>(
      'SELECT n, label FROM facts WHERE n < (SELECT count(*) * 10000 FROM entries)',
      this.options,
    );
    const rows = stream[Symbol.asyncIterator]();
    for (let n = 0, wanted = this.chance.pick([1, 100, FACTS / 20]); n < wanted; n++) {
      const [number, label] = (await rows.next()).value as Row;
      deepStrictEqual(label, `fact number ${Number(number)}`);
    }
    if (this.chance.of(0.8)) await rows.return?.();
  }

  async copyOutAndIn(): Promise<void> {
    const path = join(this.world.scratch, `${this.id}.${this.chance.pick(['parquet', 'arrow'])}`);
    try {
      await this.rows(`COPY (FROM entries WHERE client = ${this.id}) TO '${path}'`);
      await this.checkOwnRows(this.commits, `'${path}'`);
    } finally {
      rmSync(path, { force: true });
    }
  }

  /** What a failure leaves is replaced by the next of its kind. */
  async makeAndDrop(): Promise<void> {
    const [kind, how] = this.chance.pick([
      ['TABLE', ''],
      ['TABLE', 'TEMP'],
      ['MATERIALIZED VIEW', ''],
    ]);
    const name = `own_${this.id}_${how}${kind[0]}`;
    const isView = kind !== 'TABLE';
    await this.rows(`CREATE OR REPLACE ${how} ${kind} ${name} AS FROM entries WHERE client = ${this.id}`);
    try {
      if (!isView)
        await this.session.exec(
          `ALTER TABLE ${name} ADD spare INT DEFAULT 1; ALTER TABLE ${name} DROP spare`,
        );
      await this.checkOwnRows(this.commits, name);
    } finally {
      await this.session.query(sql`DROP ${sql.raw(kind)} IF EXISTS ${sql.identifier(name)}`);
    }
  }

  /** Closing rolls back, and cancels a statement that is running. */
  async reconnect(): Promise<void> {
    await this.change();
    const { session } = this;
    this.session = this.world.db.connect();
    this.excuses.push('CANCELLED');
    const [asked] = await Promise.allSettled([session.query(LARGE_QUESTIONS[0].text), session.close()]);
    if (asked.status === 'rejected') throw asked.reason;
  }

  async checkpoint(): Promise<void> {
    await this.rows('CHECKPOINT');
  }
}
