import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { manifestText } from '../runtime/export/manifest.ts';
import { type Database, type OpenOptions, open } from '../runtime/index.ts';
import { REAL_DISK } from '../runtime/storage/disk/disk.ts';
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

describe('a manifest that another program wrote, checksum and all', () => {
  const SCRIPT = `CREATE TABLE t AS SELECT 1 AS a, 2 AS b; CREATE VIEW v AS FROM t;
    CREATE MATERIALIZED VIEW m ON SCHEDULE EVERY 1 DAY PARTITION BY (a) AS FROM t`;

  test('imports nothing unless all of it is sound', async () => {
    const folder = newFolder();
    await database(`${SCRIPT}; EXPORT DATABASE '${folder}'`);
    const path = join(folder, 'bobbin-export.json');
    const sound = JSON.stringify(JSON.parse(fs.readFileSync(path, 'utf8')).contents);
    const [file] = /\{"path":"tables\/t\/.*?\}/.exec(sound) ?? [];
    const db = await database();
    const importWith = (from: string | RegExp, to: string) => {
      expect(sound).toMatch(from);
      fs.writeFileSync(path, manifestText(JSON.parse(sound.replace(from, to))));
      return db.exec(`IMPORT DATABASE '${folder}'`);
    };
    const edits: [from: string | RegExp, to: string, problem: string][] = [
      [/^.*$/, 'null', 'contents is not valid'],
      ['"views":', '"sights":', 'contents.views is'],
      ['"path":"tables/t/', '"path":"tables/../tables/t/', 'files[0].path'],
      ['"path":"tables/t/', '"path":"tables/t\\\\..\\\\t/', 'files[0].path'],
      ['"rows":1', '"rows":2', 'another number of rows'],
      [String(file), `${file},${file}`, 'a file twice'],
      ['"name":"v"', '"name":"T"', '"t" twice'],
      ['"name":"v"', '"name":7', 'views[0].name'],
      [/"name":"v","sql":"FROM t"/, '"name":"v","sql":"DROP TABLE t"', '"v" is not a query'],
      [/"CREATE TABLE t .*?"/, '";"', 'without its definition'],
      [/"CREATE TABLE t .*?"/, '"CREATE TABLE t AS SELECT 1"', 'without its definition'],
      [/"CREATE TABLE t .*?"/, '"CREATE TABLE t (a INT"', 'without its definition'],
      [/"CREATE TABLE t .*?"/, '"CREATE TABLE t (b INT)"', 'other columns'],
      [/"CREATE TABLE t .*?"/, '"CREATE TABLE t (b INT, a INT)"', 'other columns'],
      [/"view":\{.*?"UTC"\}\}/, '"view":{}', 'materialized.view.sql'],
      ['"view":{"sql":"FROM t"', '"view":{"sql":"FROM"', '"m" is not a query'],
      ['"everyMs":86400000', '"everyMs":0', 'view.trigger.everyMs'],
      ['"method":"auto"', '"method":"eager"', 'view.request.method'],
      ['"UTC"', '"Mars/Olympus"', 'view.settings.timeZone'],
      ['"minMaxRepair"', '"baseline":1,"minMaxRepair"', 'view.baseline'],
      ['"partitionBy":"a"', '"partitionBy":"b"', 'not one that its view could have'],
      ['"reads":["t"]', '"reads":"t"', 'materialized.reads'],
    ];
    for (const [from, to, problem] of edits) {
      const refusal = { code: 'CORRUPT', message: expect.stringContaining(problem) };
      await expect(importWith(from, to), to).rejects.toMatchObject(refusal);
    }
    await expect(importWith('INTEGER', 'INTGER')).rejects.toThrow(/^In the export's CREATE TABLE \w: /);
    expect(await rowsOf(db, 'SHOW TABLES')).toEqual([]);

    // A query that no longer suits its rows is what a changed table leaves too.
    await importWith('"view":{"sql":"FROM t"', '"view":{"sql":"SELECT b::TEXT AS c, a FROM t"');
    await db.exec('REFRESH MATERIALIZED VIEW m');
    expect(await rowsOf(db, 'FROM m')).toEqual([['2', 1]]);
  });
});

describe('on Windows and macOS', () => {
  test('no name is one that they refuse, and their litter is no obstacle', async () => {
    const folder = join(newFolder(), 'back up [1] 100%');
    fs.mkdirSync(folder);
    fs.writeFileSync(join(folder, '.DS_Store'), '');
    const before =
      await database(`CREATE TABLE "Con" PARTITION BY (k) AS FROM (VALUES ('a:b*'), ('..'), ('c. '), ('')) v(k);
      CREATE TABLE "a\\b?." AS SELECT 1 AS nul; EXPORT DATABASE '${folder}'`);
    const names = filesIn(folder).flatMap((path) => path.split('/'));
    expect(names.filter((name) => /^con$|[\\:*?]|[. ]$/i.test(name))).toEqual([]);
    expect(fs.readFileSync(join(folder, 'trino.sql'), 'utf8')).toContain(`'file://${folder}/tables/`);
    expect(await contentsOf(await database(`IMPORT DATABASE '${folder}'`))).toEqual(await contentsOf(before));
  });

  test.each([
    ['ignore', ignoreCase],
    ['heed', () => {}],
  ])('where names %s case, a partition may change only its case', async (_, setUp) => {
    const folder = newFolder();
    setUp();
    const db =
      await database(`CREATE TABLE t PARTITION BY (city) AS SELECT 'Rome' AS city; EXPORT DATABASE '${folder}';
      UPDATE t SET city = 'rome'; EXPORT DATABASE '${folder}'`);
    expect(fs.readdirSync(join(folder, 'tables/t'))).toEqual(['city=rome']);
    expect(await contentsOf(await database(`IMPORT DATABASE '${folder}'`))).toEqual(await contentsOf(db));
  });
});

/** A new folder or file goes into whatever folder has that name in any case. */
function ignoreCase() {
  const asStored = (path: string): string => {
    if (fs.existsSync(path)) return path;
    const parent = asStored(dirname(path));
    const names = fs.existsSync(parent) ? fs.readdirSync(parent) : [];
    return join(
      parent,
      names.find((name) => name.toLowerCase() === basename(path).toLowerCase()) ?? basename(path),
    );
  };
  const { mkdir, rename } = fs.promises;
  vi.spyOn(fs.promises, 'mkdir').mockImplementation((path, options) =>
    mkdir(asStored(String(path)), options),
  );
  vi.spyOn(fs.promises, 'rename').mockImplementation((from, to) =>
    rename(from, join(asStored(dirname(String(to))), basename(String(to)))),
  );
  const syncFolder = REAL_DISK.syncFolder.bind(REAL_DISK);
  vi.spyOn(REAL_DISK, 'syncFolder').mockImplementation((path) => syncFolder(asStored(path)));
  onTestFinished(() => void vi.restoreAllMocks());
}

function edit(folder: string, from: string, to: string) {
  const path = join(folder, 'bobbin-export.json');
  fs.writeFileSync(path, fs.readFileSync(path, 'utf8').replace(from, to));
}
