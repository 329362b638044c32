/** How soon the engine answers, how soon it stops, and whether an unread stream holds memory flat. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Database, open, SqlError } from 'bobbin-sql';
import { type Figures, measured, type Measurement, median, type Options, selected } from '../suite.ts';

/** None of these can end soon, and no rewrite can skip their work. */
const ENDLESS = {
  scan: 'SELECT count(*) FROM range(1000000000000) t(i) WHERE i % 1000003 = i % 999983',
  aggregate: 'SELECT i * 7919 % 20000003 AS k, sum(i) FROM range(1000000000000) t(i) GROUP BY k',
  sort: 'SELECT i FROM range(100000000) t(i) ORDER BY i * 7919 % 1000003, i',
  'cross-join': `SELECT count(*) FROM range(1000000) a(i), range(1000000) b(j)
    WHERE (i * j + i) % 1000003 = (i + j) % 7`,
};
/** Each run stops its query a little later, so that the runs meet it at different points. */
const FIRST_STOP_MS = 150;
const STOP_STEP_MS = 67;
const STREAM_SECONDS = 3;

export async function* run(options: Options): AsyncIterable<Measurement> {
  const probes = [
    // This goes first: pages that the other probes had touched would hide its growth.
    { name: 'unread-stream', measure: unreadStream },
    { name: 'select-1', measure: selectOne },
    ...Object.entries(ENDLESS).flatMap(([name, query]) => [
      { name: `cancel-${name}`, measure: (db: Database) => settling(options, (ms) => cancel(db, query, ms)) },
      {
        name: `timeout-${name}`,
        measure: (db: Database) => settling(options, (ms) => timeOut(db, query, ms)),
      },
    ]),
  ];
  const db = await open(undefined, { threads: options.threads, ...options.set });
  try {
    for (const { name, measure } of selected(probes, options)) {
      yield await measured(name, measure(db));
    }
  } finally {
    await db.close();
  }
}

function spread(times: readonly number[]): Figures {
  return { 'median ms': median(times), 'worst ms': Math.max(...times) };
}

async function selectOne(db: Database): Promise<Figures> {
  const times: number[] = [];
  for (let turn = 0; turn < 400; turn++) {
    const start = performance.now();
    const { rows } = await db.query<[number]>('SELECT 1', { rowMode: 'array' });
    times.push(performance.now() - start);
    if (rows.length !== 1 || rows[0][0] !== 1) throw new Error('Wrong answer');
  }
  return spread(times.slice(times.length / 2));
}

async function settling(options: Options, stopAfter: (ms: number) => Promise<number>): Promise<Figures> {
  const times: number[] = [];
  for (let turn = 0; turn < options.runs; turn++)
    times.push(await stopAfter(FIRST_STOP_MS + turn * STOP_STEP_MS));
  return spread(times);
}

function cancel(db: Database, query: string, afterMs: number): Promise<number> {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), afterMs);
  return lateness(() => db.query(query, { signal: controller.signal }), afterMs, 'CANCELLED');
}

function timeOut(db: Database, query: string, timeoutMs: number): Promise<number> {
  return lateness(() => db.query(query, { timeoutMs }), timeoutMs, 'TIMEOUT');
}

/** Counts from when the stop was due, so a main thread too busy to fire its timer counts against us. */
async function lateness(query: () => Promise<unknown>, dueMs: number, code: string): Promise<number> {
  const start = performance.now();
  try {
    await query();
  } catch (error) {
    if (!(error instanceof SqlError) || error.code !== code) throw error;
    return Math.max(0, performance.now() - start - dueMs);
  }
  throw new Error('The query ended before it could be stopped');
}

async function unreadStream(db: Database): Promise<Figures> {
  const residentMegabytes = (): number => process.memoryUsage.rss() / 2 ** 20;
  await db.query('SELECT sum(i) FROM range(1000000) t(i)');
  const before = residentMegabytes();
  const samples: number[] = [];
  // Taking one row starts the query; nothing reads the rest.
  for await (const _ of db.stream('SELECT * FROM range(10000000000)')) {
    for (let tick = 0; tick < STREAM_SECONDS * 4; tick++) {
      await sleep(250);
      samples.push(residentMegabytes());
    }
    break;
  }
  const peak = Math.max(...samples);
  return { 'peak MB': peak, 'at rest MB': before, 'growth MB': peak - samples[0] };
}
