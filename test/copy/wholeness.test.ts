/** A file has each row once and in order, or does not appear, whatever befalls the query. */
import { spawn } from 'node:child_process';
import { chmodSync, readlinkSync, statSync, symlinkSync } from 'node:fs';
import { text as textOf } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { open, type QueryOptions } from '../../runtime/index.ts';
import { injectFault } from '../../runtime/inspect.ts';
import { failing, inFolder } from './rig.ts';

/** Three morsels. */
const ROWS = 150_000;
const db = await open(undefined, { threads: 2 });
afterAll(() => db.close());
await db.exec(`CREATE TABLE t AS SELECT range AS n, 'tag ' || range % 3 AS tag FROM range(${ROWS})`);

/** How many rows the file has, and how many of them are where they belong. */
const inPlace = (file: string, place: string) =>
  `SELECT count(*), count(*) FILTER (line = ${place} AND tag = 'tag ' || n % 3)
   FROM '~/${file}' POSITIONAL JOIN range(${ROWS}) r (line)`;

describe('order', () => {
  const { run, rows } = inFolder(db);

  test.each(['csv', 'json', 'parquet', 'arrow'])('is kept in %s', async (format) => {
    await run(`COPY t TO '~/table.${format}'`);
    expect(await rows(inPlace(`table.${format}`, 'n'))).toEqual([[ROWS, ROWS]]);
    await run(`COPY (FROM t ORDER BY n DESC) TO '~/sorted.${format}'`, { scheduleSeed: 1 });
    expect(await rows(inPlace(`sorted.${format}`, `${ROWS - 1} - n`))).toEqual([[ROWS, ROWS]]);
  });

  test.each<QueryOptions>([
    { executionMode: 'pipeline', maxConcurrentStages: 2 },
    { executionMode: 'grouped' },
    { executionMode: 'staged' },
    { faultTolerance: true },
  ])('is kept with %o', async (options) => {
    await run(`COPY t TO '~/out.parquet'`, options);
    await run(`COPY (FROM '~/out.parquet') TO '~/out.csv'`, options);
    expect(await rows(inPlace('out.csv', 'n'))).toEqual([[ROWS, ROWS]]);
  });
});

describe('a file far larger than the memory that it takes', () => {
  const WIDE = `SELECT range AS n, range || repeat('x', 400) AS s FROM range(50000)`;
  beforeAll(() => db.exec(`CREATE TABLE wide AS ${WIDE}`));

  test.each([
    ['csv', 'wide'],
    ['parquet', 'wide'],
    ['parquet', `(${WIDE})`],
    ['arrow', `(${WIDE})`],
  ])('is written as %s from %s', async (format, source) => {
    const { run, rows, path } = inFolder(db);
    const copy = `COPY ${source} TO '~/out.${format}' (COMPRESSION uncompressed)`;
    await run(copy, { memoryLimit: '10MB', executionMode: 'pipeline' });
    expect(statSync(path(`out.${format}`)).size).toBeGreaterThan(20e6);
    const back = `SELECT count(*) FROM '~/out.${format}' POSITIONAL JOIN range(50000) WHERE n = range`;
    expect(await rows(back)).toEqual([[50000]]);
  });
});

describe.each<QueryOptions>([{}, { faultTolerance: true }])('a lost thread with %o', (settings) => {
  test.each([
    ['out.csv', '', 'out.csv'],
    ['out.parquet', '(ROW_GROUP_SIZE 1000)', 'out.parquet'],
    ['out', '(PARTITION_BY (tag), OVERWRITE)', 'out/*/*.csv'],
  ])('repeats no row in %s %s', async (name, options, pattern) => {
    const { run, rows, names } = inFolder(db);
    const copy = () =>
      run(`COPY (FROM t WHERE n % 10 = 0) TO '~/${name}' ${options}`, { ...settings, scheduleSeed: 1 });
    const whole = injectFault();
    await copy();
    const expected = names();
    // By then most rows are in the file.
    injectFault({ kind: 'lostThread', step: whole.steps - 2 });
    expect(await copy()).toMatchObject({ rowCount: ROWS / 10, stats: { retries: 1 } });
    expect(await rows(`SELECT count(*), count(DISTINCT n) FROM '~/${pattern}'`)).toEqual([
      [ROWS / 10, ROWS / 10],
    ]);
    expect(names()).toEqual(expected);
  });
});

describe.each(['old.csv', 'new.parquet'])('nothing changes, at %s or beside it,', (name) => {
  const ENDLESS = `COPY (FROM range(1000000000000) WHERE range % 1000 = 0) TO '~/${name}'`;
  const { run, names, text } = inFolder(db, { 'old.csv': 'old' });
  const expectFailure = async (running: Promise<unknown>, code: string) => {
    await expect(running).rejects.toMatchObject({ code });
    expect([names(), text('old.csv')]).toEqual([['old.csv'], 'old']);
  };

  test('if a late row fails', () =>
    expectFailure(run(`COPY (SELECT (n // 2)::USMALLINT FROM t) TO '~/${name}'`), 'DATA_ERROR'));

  test('if time runs out', () => expectFailure(run(ENDLESS, { timeoutMs: 30 }), 'TIMEOUT'));

  test('if it is cancelled', () => {
    const controller = new AbortController();
    injectFault({ kind: 'cancel', step: 10, controller });
    return expectFailure(run(ENDLESS, { scheduleSeed: 1, signal: controller.signal }), 'CANCELLED');
  });
});

test('a file may replace the one that it is made from, whose permissions and links stay', async () => {
  const { run, path, text } = inFolder(db, { 'a.csv': 'n\n1\n' });
  chmodSync(path('a.csv'), 0o600);
  symlinkSync('a.csv', path('link.csv'));
  await run(`COPY (SELECT n + 1 AS n FROM '~/a.csv') TO '~/link.csv'`);
  expect([text('a.csv'), statSync(path('a.csv')).mode & 0o777]).toEqual(['n\n2\n', 0o600]);
  expect(readlinkSync(path('link.csv'))).toBe('a.csv');
});

test('a closed standard output fails the statement, and not the process', async () => {
  const program = `const db = await (await import('./dist/index.js')).open(undefined, { threads: 1 });
    await db.exec('COPY (SELECT 1) TO STDOUT').catch(({ code }) => process.stderr.write(code));`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', program]);
  child.stdout.destroy();
  expect(await textOf(child.stderr)).toBe('FILE_ERROR');
});

test('allowedDirectories confines both directions', async () => {
  const { path, placed, contents } = inFolder(db, { 'open/a.csv': 'n\n1\n', 'closed/a.csv': 'n\n2\n' });
  const before = contents();
  symlinkSync(path('closed'), path('open/k=1'));
  symlinkSync(path('closed/a.csv'), path('open/link.csv'));
  await using confined = await open(undefined, { allowedDirectories: [path('open')] });
  await confined.exec(placed(`CREATE TABLE u (n INT, k INT DEFAULT 1); COPY u (n) FROM '~/open/a.csv'`));
  for (const copy of [
    `COPY u TO '~/open/../closed/b.csv'`,
    `COPY u TO '~/open/link.csv'`,
    `COPY u TO '~/open' (PARTITION_BY (k), OVERWRITE_OR_IGNORE)`,
    `COPY u TO STDOUT`,
    `COPY u (n) FROM '~/closed/a.csv'`,
  ])
    await expect(confined.query(placed(copy))).rejects.toMatchObject(
      failing('FILE_ERROR', 'allowedDirectories'),
    );
  expect(contents()).toMatchObject(before);
  expect(Object.keys(contents()).filter((name) => name.startsWith('closed'))).toEqual(['closed/a.csv']);
});

test('a database on disk is safe from OVERWRITE, and with readOnly can be copied but not loaded', async () => {
  const { path, placed, text } = inFolder(db);
  await using writer = await open(path('data'));
  await writer.exec('CREATE TABLE u AS SELECT 1 AS k, 2 AS v');
  for (const folder of ['~', '~/data', '~/data/segments'])
    await expect(
      writer.query(placed(`COPY u TO '${folder}' (PARTITION_BY (k), OVERWRITE)`)),
    ).rejects.toMatchObject(failing('FILE_ERROR', 'files of the database'));
  await using reader = await open(path('data'), { readOnly: true });
  await reader.query(placed(`COPY u TO '~/u.csv'`));
  expect(text('u.csv')).toBe('k,v\n1,2\n');
  await expect(reader.query(placed(`COPY u FROM '~/u.csv'`))).rejects.toMatchObject(
    failing('QUERY_VALIDATION', 'read-only'),
  );
});
