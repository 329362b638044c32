import { afterAll, beforeAll, expect, test } from 'vitest';
import { Timeline } from '../../actors/timeline.ts';
import { drawProfile, open } from '../../runtime/index.ts';

const HOSTILE = '</text><img src=x> "] %%{init}%% `';
const SELF_JOIN = 'SELECT count(*) FROM t a JOIN t b USING (v)';
let db;

beforeAll(async () => {
  db = await open(undefined, { threads: 2, joinOrder: 'as_written', spoolFallback: 'buffer' });
  await db.exec(`CREATE TABLE t AS SELECT i % 8 AS k, i AS v FROM range(100000) r(i);
    CREATE TABLE b DISTRIBUTED BY MODULO (k) BUCKETS 8 AS FROM t LIMIT 80`);
});
afterAll(() => db.close());

const explained = async (options, sql) =>
  (await db.query(`EXPLAIN (${options}) ${sql}`)).rows.map(({ plan }) => plan).join('\n');

test('as JSON, a run has the rows of each operator and the time of each actor', async () => {
  const { stages, run } = JSON.parse(
    await explained('ANALYZE, FORMAT json', 'SELECT k, sum(v) FROM t WHERE v < 10 GROUP BY k'),
  );
  expect(stages[0].operators.at(-1)).toMatchObject({ kind: 'scan', rows: 10 });
  expect(new Set(run.actors.map(({ stage }) => stage)).size).toBe(stages.length);
  for (const { id, times } of stages) {
    const spans = run.actors.filter(({ stage }) => stage === id).flatMap(({ spans }) => spans);
    expect(spans.reduce((sum, { busyMs }) => sum + busyMs, 0)).toBeCloseTo(times.busyMs, 0);
  }
});

test('a plan that is not run has its pruned classes and its rejected spools', async () => {
  const pruned = JSON.parse(
    await explained('FORMAT json, ANALYZE false', 'FROM b x JOIN b y USING (k) WHERE k IN (1, 6)'),
  );
  expect([pruned.run, pruned.stages[0].classes]).toEqual([undefined, { kept: [1, 6], modulus: 8 }]);
  const { spools } = JSON.parse(await explained('FORMAT json', SELF_JOIN));
  expect(spools).toMatchObject([{ isRejectedByGuard: true, reason: expect.stringContaining('cycle') }]);
});

test('any statement can keep its profile, which is plain data', async () => {
  const { stats } = await db.query('CREATE TABLE u AS FROM t WHERE k = 1', { profile: true });
  expect(await drawProfile(structuredClone(stats.profile), 'text')).toContain('[12,500 rows of');
  expect((await db.query('FROM u LIMIT 1')).stats).not.toHaveProperty('profile');
});

test('names and values stay text in a page and in Mermaid', async () => {
  const sql = `SELECT 1 FROM (SELECT v::VARCHAR AS s FROM t) WHERE '${HOSTILE}' < s`;
  const [page, chart] = [await explained('FORMAT html', sql), await explained('FORMAT mermaid', sql)];
  expect([page.includes('<img'), page.includes('&#60;img src=x&#62;')]).toEqual([false, true]);
  expect(chart).toMatch(
    /^flowchart BT\n {2}s0\(\[result\]\)\n {2}s1\["[^"%`]*#60;[^"%`]*"\]\n {2}s1 -->\|"gather in order"\| s0$/,
  );
});

test('Mermaid is given no `direction TB`, for which it would drop the box', async () => {
  await db.exec('CREATE TABLE "direction TB" AS SELECT 1 AS a');
  expect(await explained('FORMAT mermaid', 'FROM "direction TB"')).toContain('direction#32;TB');
});

test('a long timeline is merged into few spans, and loses no time', () => {
  const timeline = new Timeline();
  for (let step = 0; step < 10_000; step++) timeline.noteStep(4 * step, 4 * step + 1, 'rows');
  const { spans } = timeline;
  expect([spans.length > 64, spans.length <= 256]).toEqual([true, true]);
  expect(spans.reduce((sum, { busyMs }) => sum + busyMs, 0)).toBe(10_000);
  expect(spans.every(({ start }, at) => at === 0 || start === spans[at - 1].end)).toBe(true);
});

test.each([
  ['FORMAT xml', 'SQL_SYNTAX'],
  ['BUFFERS', 'NOT_SUPPORTED'],
])('EXPLAIN (%s) is refused', (options, code) =>
  expect(explained(options, 'SELECT 1')).rejects.toMatchObject({ code }),
);
