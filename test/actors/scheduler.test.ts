/** Whole queries on the seeded host, where a deadlock is an error and a bad order is a seed that replays. */
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { prepareStages } from '../../operators/instance.ts';
import { type Database, open } from '../../runtime/index.ts';
import { inspectEngine } from '../../runtime/inspect.ts';
import { expectNoLeak } from '../support/leaks.ts';

vi.mock('../../operators/instance.ts', async (original) => {
  const real = await original<{ prepareStages: typeof prepareStages }>();
  return { ...real, prepareStages: vi.fn(real.prepareStages) };
});

const ROWS = 300_000;
const KEPT = Array.from({ length: ROWS / 1000 }, (_, index) => index * 1000);
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

/** `t` has a few rows from each of many morsels. */
const WITH = `WITH t AS (SELECT range::INT AS n FROM range(${ROWS}) WHERE range % 1000 = 0)`;

const QUERIES: [name: string, text: string, expected: unknown[]][] = [
  ['a scan', 'FROM t', KEPT],
  ['a limit', 'FROM t LIMIT 150 OFFSET 3', KEPT.slice(3, 153)],
  ['a union', 'FROM t UNION ALL SELECT n + 1 FROM t', [...KEPT, ...KEPT.map((n) => n + 1)]],
  ['a union that is cut short', '(FROM t UNION ALL FROM t) LIMIT 7', KEPT.slice(0, 7)],
  ['a sort', 'FROM t ORDER BY n DESC', KEPT.toReversed()],
  ['a top-N', 'FROM t ORDER BY n DESC LIMIT 3', KEPT.toReversed().slice(0, 3)],
  ['groups', 'SELECT count(*)::INT FROM t GROUP BY n // 1000 % 100', upTo(100).map(() => 3)],
  ['a limit over groups', 'SELECT count(*)::INT FROM t GROUP BY n LIMIT 5', [1, 1, 1, 1, 1]],
  ['distinct counts', "SELECT count(DISTINCT 'a rather long text ' || n % 7)::INT FROM t", [7]],
  ['a join', 'SELECT a.n FROM t a JOIN t b ON a.n = 2 * b.n ORDER BY 1', KEPT.filter((n) => n % 2000 === 0)],
  ['a full join', 'SELECT count(*)::INT FROM t a FULL JOIN t b ON a.n = b.n + 5000', [305]],
  ['a join with nothing', 'SELECT count(*)::INT FROM t a JOIN t b ON a.n = b.n WHERE b.n % 2 = 1', [0]],
  [
    'a limit over a join of groups',
    `SELECT (a.c + b.c)::INT FROM (SELECT n, count(*) c FROM t GROUP BY n) a
     JOIN (SELECT n, count(*) c FROM t GROUP BY n) b USING (n) LIMIT 2`,
    [2, 2],
  ],
  [
    'a limit over a union of groups',
    '(SELECT count(*)::INT FROM t GROUP BY n UNION ALL SELECT 1 FROM t) LIMIT 20',
    upTo(20).map(() => 1),
  ],
  ['a limit over a sorted subquery', 'FROM (FROM t ORDER BY n) WHERE n % 2000 = 0 LIMIT 2', [0, 2000]],
];

const schedules = fc.record({
  scheduleSeed: fc.integer(),
  threads: fc.integer({ min: 1, max: 5 }),
  mailboxCapacity: fc.constantFrom(1, 1, 2),
  blockRows: fc.constantFrom(3, 16, 8192),
});
const SEEDED = { seed: 1, numRuns: 8 };

let db: Database;

beforeAll(async () => {
  db = await open(undefined, { threads: 5, scheduleSeed: 0 });
});

afterAll(() => db.close());

async function firstColumn(text: string, settings: object) {
  const { rows } = await db.query(`${WITH} ${text}`, settings);
  expectNoLeak();
  return rows.map((row) => Object.values(row)[0]);
}

test.each(QUERIES)('%s gives the same rows and ends under any schedule', async (_, text, expected) => {
  const property = fc.asyncProperty(schedules, async (settings) => {
    expect(await firstColumn(text, settings)).toEqual(expected);
  });
  await fc.assert(property, SEEDED);
});

test('an error in one actor ends them all under any schedule', async () => {
  const text = "SELECT sum(CASE WHEN a.n = 200000 THEN 'x' ELSE '1' END::INT) FROM t a JOIN t b USING (n)";
  const property = fc.asyncProperty(schedules, async (settings) => {
    await expect(firstColumn(text, settings)).rejects.toMatchObject({ code: 'DATA_ERROR' });
    expectNoLeak();
  });
  await fc.assert(property, SEEDED);
});

test('a seed replays its order, and other seeds give other orders', async () => {
  const orders = new Set<string>();
  const property = fc.asyncProperty(fc.integer(), async (scheduleSeed) => {
    const settings = { scheduleSeed, threads: 4, mailboxCapacity: 1, blockRows: 8 };
    const run = () => firstColumn('SELECT n FROM t GROUP BY n', settings);
    const order = await run();
    expect(await run()).toEqual(order);
    orders.add(order.join());
  });
  await fc.assert(property, SEEDED);
  expect(orders.size).toBeGreaterThan(1);
});

test('a stream that is closed while its readers load still ends', async () => {
  let finishLoading = () => {};
  vi.mocked(prepareStages).mockReturnValueOnce(new Promise<void>((resolve) => (finishLoading = resolve)));
  const stream = db.stream(`${WITH} FROM t`);
  await stream.columns();
  const closing = stream.close();
  for (const _ of upTo(3)) await setImmediate();
  expect(inspectEngine().pagesInUse).toBeGreaterThan(0);
  finishLoading();
  await closing;
  expectNoLeak();
});
