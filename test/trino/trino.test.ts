/** `npm run test:trino`. With TRINO_URL, it uses a server on this machine that is already running. */
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { tpchData } from '../../bench/tpch-data.ts';
import { open, splitStatements } from '../../runtime/index.ts';
import { TrinoClient } from '../../runtime/trino/client.ts';
import { newFolder } from '../storage/scratch.ts';
import { FEATURES, TYPED_TABLES } from '../support/every-feature.ts';
import { startCluster } from './cluster.ts';
import { AGGREGATES, EDGES, FAILING, SCALARS, STATEMENTS, WINDOWS } from './edges.ts';
import { compareEngines, fuzz } from './fuzzed.ts';

const cluster = process.env.TRINO_URL === undefined ? await startCluster(newFolder()) : undefined;
const server = { url: cluster?.url ?? process.env.TRINO_URL ?? '', catalog: 'hive' };
const inSchema = (name: string) => ({ ...server, schema: `${name}_${Date.now()}` });
const ask = (sql: string, schema = 'default') =>
  new TrinoClient({ ...server, schema }).rows(sql, new AbortController().signal);

afterAll(() => cluster?.stop());

async function published(name: string, script: string) {
  const [trino, folder] = [inSchema(name), newFolder()];
  const db = await open(undefined, { trino });
  await db.exec(script);
  await db.query('PUBLISH DATABASE $1', { params: [folder] });
  return { db, folder, schema: trino.schema };
}

describe('TPC-H', async () => {
  const data = await tpchData(0.01);
  let ready: ReturnType<typeof published> | undefined;
  afterAll(async () => (await ready)?.db.close());

  test.each(data.queries.map((sql, at) => [at + 1, sql] as const))('Q%i', async (_, sql) => {
    const { db } = await (ready ??= published('tpch', data.setup('tables').join(';')));
    expect(await compareEngines(db, sql)).toBeUndefined();
  });
});

describe('on values at the edges', () => {
  let ready: ReturnType<typeof published> | undefined;
  const edges = async () => (await (ready ??= published('edges', EDGES))).db;
  afterAll(async () => (await ready)?.db.close());

  test.concurrent.each([
    ...SCALARS.map((values) => `SELECT id, ${values} FROM edges ORDER BY id`),
    ...AGGREGATES.map((calls) => `SELECT i, ${calls} FROM edges GROUP BY ROLLUP (i)`),
    ...WINDOWS.map(
      (calls) => `SELECT id, ${calls} FROM edges WINDOW w AS (PARTITION BY b ORDER BY id) ORDER BY id`,
    ),
    ...STATEMENTS,
  ])('%s', async (sql) => expect(await compareEngines(await edges(), sql)).toBeUndefined());

  test.concurrent.each(FAILING)('%s fails in both', async (value) => {
    for (const engine of ['local', 'trino'] as const)
      await expect((await edges()).query(`SELECT ${value} FROM edges`, { engine })).rejects.toMatchObject({
        code: 'DATA_ERROR',
      });
  });
});

test('every type comes back as it is here, or is refused by name', async () => {
  const { db } = await published('types', TYPED_TABLES.map(({ sql }) => sql).join(';'));
  const refused: string[] = [];
  for (const { type, name } of TYPED_TABLES) {
    const sql = `SELECT v, rank() OVER (ORDER BY v) FROM ${name} ORDER BY n`;
    const [local, remote] = await Promise.allSettled([
      db.query(sql, { types: { bigint: 'string' } }),
      db.query(sql, { engine: 'trino', types: { bigint: 'string' } }),
    ]);
    if (remote.status === 'rejected' && remote.reason.code === 'NOT_SUPPORTED') refused.push(type);
    else
      expect(remote, type).toMatchObject({
        value: local.status === 'fulfilled' && { rows: local.value.rows, columns: local.value.columns },
      });
  }
  expect(refused).toEqual(['UHUGEINT', 'HUGEINT', 'DATE', 'TIMESTAMPTZ', expect.stringContaining('"a b"')]);
  await db.close();
});

test('partitions, odd names, views, and what has changed since', async () => {
  const { db, folder, schema } = await published('features', FEATURES);
  for (const from of [
    'sales',
    "sales WHERE day = '2024-01-02'",
    '"Odd ""name""; --/.."',
    'regions',
    'nothing',
    'a_bigger',
    'by_day',
    'live',
  ])
    expect(await compareEngines(db, `FROM ${from}`), from).toBeUndefined();

  await db.exec("SET engine = 'trino'; INSERT INTO regions VALUES ('West'); DROP TABLE nothing");
  await expect(db.query('SELECT count(*) FROM regions')).rejects.toMatchObject({
    code: 'CONFLICT',
    message: expect.stringContaining('"regions" has changed'),
  });
  await db.query('PUBLISH DATABASE $1', { params: [folder] });
  const hostile = "'); DROP TABLE sales; --\\\n\0";
  const { rows } = await db.query('SELECT region, $1 AS echo FROM regions WHERE region > $2 ORDER BY 1', {
    params: [hostile, 'O'],
  });
  expect(rows).toEqual(['West', 'south-1'].map((region) => ({ region, echo: hostile })));
  expect((await db.arrow('FROM sales')).numRows).toBe(2700);
  expect((await ask('SHOW TABLES', schema)).flat()).not.toContain('nothing');

  const byHand = inSchema('by_hand').schema;
  await ask(`CREATE SCHEMA ${byHand}`);
  for (const { text } of splitStatements(readFileSync(join(folder, 'trino.sql'), 'utf8')))
    await ask(text.replace(/;\s*$/, ''), byHand);
  expect(await ask("SELECT count(*) FROM sales WHERE day = DATE '2024-01-01'", byHand)).toEqual([[900]]);
  await db.close();
});

test('the command publishes, and another process queries', async () => {
  const [path, { url, schema }] = [newFolder(), inSchema('command')];
  const bobbin = (...args: string[]) =>
    execFileSync(
      process.execPath,
      ['dist/cli.js', '--db', path, '--trino', `${url}/hive/${schema}`, ...args],
      { encoding: 'utf8' },
    );
  bobbin('CREATE TABLE t AS FROM range(100000); INSERT INTO t VALUES (7); DELETE FROM t WHERE range < 5');
  expect(bobbin('publish', newFolder())).toContain('t,99996');
  expect(bobbin('--set', 'engine=trino', 'SELECT count(*) AS n FROM t WHERE range = 7')).toBe('n\n2\n');
});

test.each(['cancel', 'timeout', 'break'])('%s ends the query in Trino too', async (how) => {
  const db = await open(undefined, { trino: inSchema('ending'), engine: 'trino' });
  const mark = String(Date.now());
  const endless = `FROM range(${mark}) WHERE range % 3 = 1`;
  const states = async () =>
    (await ask(`SELECT state FROM system.runtime.queries WHERE query LIKE 'WITH%${mark}%'`)).flat();
  if (how === 'break')
    for await (const _ of db.stream(`SELECT * FROM (${endless}), (VALUES (1), (2))`)) break;
  else {
    const controller = new AbortController();
    const running = db.query(`SELECT count(*) FROM (${endless})`, {
      signal: controller.signal,
      timeoutMs: how === 'timeout' ? 3000 : 0,
    });
    const ended = expect(running).rejects.toMatchObject({
      code: how === 'timeout' ? 'TIMEOUT' : 'CANCELLED',
    });
    if (how === 'cancel')
      await expect
        .poll(states)
        .toEqual(['RUNNING'])
        .then(() => controller.abort());
    await ended;
  }
  await expect.poll(states).toEqual(['FAILED']);
  await db.close();
});

test('nine in ten fuzzed queries translate, and all of those match', { timeout: 3_600_000 }, async () => {
  const { queries, refusals, differences } = await fuzz(
    inSchema('fuzz'),
    Number(process.env.SEED ?? 1),
    Number(process.env.QUERIES ?? 500),
  );
  console.log(`${queries} queries, ${refusals.length} refused:\n${refusals.sort().join('\n')}`);
  expect(differences.join('\n\n')).toBe('');
  expect(refusals.length).toBeLessThanOrEqual(queries / 10);
});
