import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { type Database, type OpenOptions, open } from '../runtime/index.ts';
import { newFolder } from './storage/scratch.ts';
import { FEATURES, TYPED_TABLES } from './support/every-feature.ts';
import { openOracle } from './support/oracle.ts';

async function database(script = '', path?: string, options?: OpenOptions) {
  const db = await open(path, options);
  onTestFinished(() => db.close());
  await db.exec(script);
  return db;
}

const rowsOf = async (db: Database, sql: string, ...params: string[]) =>
  (await db.query<unknown[]>(sql, { params, rowMode: 'array', types: { bigint: 'string' }, timeZone: 'UTC' }))
    .rows;

async function contentsOf(db: Database) {
  const contents = [];
  for (const [name] of await rowsOf(db, 'SHOW TABLES')) {
    const quoted = `"${String(name).replaceAll('"', '""')}"`;
    contents.push(
      await rowsOf(db, `SHOW CREATE TABLE ${quoted}`),
      await rowsOf(db, `FROM ${quoted} ORDER BY ALL`),
    );
  }
  return contents;
}

const filesIn = (folder: string) =>
  fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.parquet'));

test('every type and feature comes back unchanged, in any time zone', async () => {
  const folder = newFolder();
  const script = [...TYPED_TABLES.map(({ sql }) => sql), FEATURES].join(';');
  const before = await database(script, undefined, { timeZone: 'America/New_York' });
  const expected = await contentsOf(before);
  await before.exec('CREATE TEMP TABLE passing (a INT)');
  await rowsOf(before, 'EXPORT DATABASE $1', folder);
  const path = newFolder();
  await database(`IMPORT DATABASE '${folder}'`, path, { timeZone: 'Asia/Kolkata' }).then((db) => db.close());
  const after = await database('', path);
  expect(await contentsOf(after)).toEqual(expected);

  await expect(after.exec("INSERT INTO sales (id, day) VALUES (2, '2024-05-05')")).rejects.toThrow(/key/i);
  await after.exec(
    "INSERT INTO sales (id, day, amount) VALUES (-1, '2024-05-05', 8); REFRESH MATERIALIZED VIEW by_day AUTO",
  );
  await after.exec(
    "INSERT INTO sales (id, day, amount) VALUES (-2, '2024-05-05', 4); REFRESH MATERIALIZED VIEW by_day INCREMENTAL",
  );
  expect(await rowsOf(after, "SELECT mean, n FROM by_day, live WHERE day = '2024-05-05'")).toEqual([
    [6, '2702'],
  ]);
});

describe('an export', () => {
  const EVENTS = `CREATE TABLE events (id INT, day DATE) PARTITION BY (day); CREATE TABLE other AS SELECT 1 AS a;
    INSERT INTO events SELECT i, DATE '2024-01-01' + (i % 2)::INT FROM range(10000) r(i)`;

  test('is written again only where rows have changed, also after a reopening', async () => {
    const [path, folder] = [newFolder(), newFolder()];
    const written = async (db: Database) =>
      (await rowsOf(db, 'EXPORT DATABASE $1', folder))
        .map((row) => `${String(row[0])} ${String(row[3])}`)
        .sort();
    const first = await database(EVENTS, path);
    expect(await written(first)).toEqual(['events 2', 'other 1']);
    await first.close();
    const db = await database('', path);
    expect(await written(db)).toEqual(['events 0', 'other 0']);
    await db.exec('DELETE FROM events WHERE id = 3; DROP TABLE other');
    expect(await written(db)).toEqual(['events 1']);
    expect(
      filesIn(folder)
        .map((name) => name.split('/').slice(0, 3).join('/'))
        .sort(),
    ).toEqual(['tables/events/day=2024-01-01', 'tables/events/day=2024-01-02']);
    const oracle = await openOracle();
    expect((await oracle.answer(`SELECT count(*) FROM '${folder}/tables/events/*/*.parquet'`)).rows).toEqual([
      ['9999'],
    ]);
    oracle.close();
  });

  test('of another database with the same ids keeps no file of the first', async () => {
    const folder = newFolder();
    for (const start of [0, 5000])
      await database(`CREATE TABLE t AS FROM range(${start}, ${start + 5000}); EXPORT DATABASE '${folder}'`);
    expect(await rowsOf(await database(`IMPORT DATABASE '${folder}'`), 'SELECT min(range) FROM t')).toEqual([
      ['5000'],
    ]);
  });

  test('is of one moment, and one that is cancelled leaves the last whole', async () => {
    const folder = newFolder();
    const db = await database(EVENTS);
    await Promise.all([
      db.exec(`EXPORT DATABASE '${folder}'`),
      db.connect().exec('BEGIN; DELETE FROM events; DELETE FROM other; COMMIT'),
    ]);
    await db.exec('INSERT INTO other FROM range(3000000)');
    await expect(db.exec(`EXPORT DATABASE '${folder}'`, { timeoutMs: 2 })).rejects.toMatchObject({
      code: 'TIMEOUT',
    });
    const copy = await database(`IMPORT DATABASE '${folder}'`);
    expect(await rowsOf(copy, 'SELECT count(*), (FROM other) FROM events')).toEqual([['10000', 1]]);
  });

  test.each([
    [
      'a changed file',
      'CORRUPT',
      (folder: string) => fs.appendFileSync(join(folder, filesIn(folder)[0]), 'x'),
    ],
    ['a missing file', 'CORRUPT', (folder: string) => fs.rmSync(join(folder, filesIn(folder)[0]))],
    ['an edited manifest', 'CORRUPT', (folder: string) => edit(folder, 'INTEGER', 'TINYINT')],
    ['a newer format', 'NOT_SUPPORTED', (folder: string) => edit(folder, '"format": 1', '"format": 2')],
    ['no manifest', 'FILE_ERROR', (folder: string) => fs.rmSync(join(folder, 'bobbin-export.json'))],
  ])('with %s imports nothing', async (_, code, damage) => {
    const folder = newFolder();
    await database(`${EVENTS}; EXPORT DATABASE '${folder}'`);
    damage(folder);
    const db = await database();
    await expect(db.exec(`IMPORT DATABASE '${folder}'`)).rejects.toMatchObject({ code });
    expect(await rowsOf(db, 'SHOW TABLES')).toEqual([]);
  });

  test('replaces no table, and no folder of other things', async () => {
    const [folder, taken] = [newFolder(), newFolder()];
    const db = await database(`${EVENTS}; EXPORT DATABASE '${folder}'; DROP TABLE events`);
    await expect(db.exec(`IMPORT DATABASE '${folder}'`)).rejects.toThrow('"other", which already exists');
    expect(await rowsOf(db, 'SHOW TABLES')).toEqual([['other']]);
    fs.writeFileSync(join(taken, 'schema.sql'), 'mine');
    await expect(db.exec(`EXPORT DATABASE '${taken}'`)).rejects.toMatchObject({ code: 'FILE_ERROR' });
    expect(fs.readdirSync(taken)).toEqual(['schema.sql']);
    const confined = await database('', undefined, { allowedDirectories: [taken] });
    for (const verb of ['EXPORT', 'IMPORT'])
      await expect(confined.exec(`${verb} DATABASE '${folder}'`)).rejects.toThrow('allowedDirectories');
  });
});

function edit(folder: string, from: string, to: string) {
  const path = join(folder, 'bobbin-export.json');
  fs.writeFileSync(path, fs.readFileSync(path, 'utf8').replace(from, to));
}
