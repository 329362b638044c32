/** A database that format 1 wrote, against the same statements run in memory. */
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Database, open } from '../../runtime/index.ts';
import { listChanges } from '../../runtime/storage/disk/records/changes.ts';
import { newFolder } from './scratch.ts';
import { openReader, tableIn } from './versions.ts';

const FIXTURE = fileURLToPath(new URL('../fixtures/format-1', import.meta.url));
const TABLES = [
  'types',
  'events',
  'residues',
  'users',
  'followed',
  'vacant',
  'tags',
  'late',
  'sales',
  'stock',
];
const VIEWS = ['daily', 'flagged', 'lowest', 'matched', 'ranked', 'measured', 'by_site', 'unbuilt', 'zoned'];
const ROWS = [...TABLES, ...VIEWS, 'failing'].map((name) => `FROM ${name}`);
const QUERIES = [
  ...ROWS,
  'SELECT is_set, count(*) FROM flags GROUP BY ALL',
  'FROM information_schema.table_layouts',
  ...VIEWS.map((name) => `SHOW CREATE MATERIALIZED VIEW ${name}`),
  'SELECT table_name, column_name, data_type, is_nullable, column_default FROM information_schema.columns',
  "SELECT MvName, Status, Trigger, ErrorMsg, IvmRefreshMethod, IvmFallbackReason FROM tasks('mv')",
  'SELECT mv_name, is_stale, last_method, consecutive_failures, fallback_count FROM information_schema.ivm_mv_status',
  // These find their rows only if keys still fall in the buckets where they were stored.
  ...[-11, -1, 0, 3, 6, 7].map((user) => `FROM events WHERE user_id = ${user} AND tag = 'tag 1'`),
  'FROM residues WHERE k = -7',
];

let model: Database;
beforeAll(async () => {
  model = await open();
  await model.exec(readFileSync(`${FIXTURE}.sql`, 'utf8'));
});
afterAll(() => model.close());

function copy() {
  const path = newFolder();
  cpSync(FIXTURE, path, { recursive: true });
  return path;
}

async function expectAllRows(db: Database, queries = QUERIES) {
  for (const query of queries) {
    const [found, expected] = await Promise.all(
      [db, model].map((each) =>
        each.query(query.replace(/^(?!SHOW).*/, '$& ORDER BY ALL'), { types: { bigint: 'bigint' } }),
      ),
    );
    expect([found.columns, found.rows], query).toEqual([expected.columns, expected.rows]);
  }
}

test('it holds every row, also after a checkpoint', async () => {
  const db = await open(copy());
  await expectAllRows(db);
  await db.exec('CHECKPOINT');
  await expectAllRows(db);
  await db.close();
});

test('its keys and defaults hold', async () => {
  const db = await open(copy());
  for (const row of ["(2, 'other')", "(5000, '2@example.org')"])
    await expect(db.exec(`INSERT INTO users (id, address) VALUES ${row}`)).rejects.toThrow(/Two rows/);
  const { rows } = await db.query('INSERT INTO users (id) VALUES (3) RETURNING *');
  expect(rows).toEqual([{ id: 3, address: null, city: 'Oslo', score: 0.5 }]);
  await db.close();
});

test('it holds the changes that a follower has not read', async () => {
  const store = await openReader(copy());
  const counts = listChanges(tableIn(store.latest(), 'followed').changes).map(({ added, deleted }) =>
    [added, deleted].map((selections) => selections.reduce((sum, { rows }) => sum + rows.count, 0)),
  );
  expect(counts.join(' ')).toBe('1,0 1,0 3000,0 0,10 2,0');
  await store.close();
});

test('its materialized view carries on from its layers and the changes that it has not read', async () => {
  // Those changes are as old as the fixture.
  const db = await open(copy(), { changeLogRetention: Infinity });
  const { rows: tasks } = await db.query('REFRESH MATERIALIZED VIEW daily INCREMENTAL');
  expect(tasks).toMatchObject([
    { IvmRefreshMethod: 'MIXED', IvmFallbackReason: null, IvmRebuiltPartitions: 1 },
  ]);
  expect((await db.query('FROM daily ORDER BY day', { rowMode: 'array' })).rows).toEqual([
    [0, 5, 3, 15],
    [1, 7, -5, 140 / 11],
    [2, 1, 60, 60],
  ]);
  await db.close();
});

test('its export imports', async () => {
  await using db = await open();
  await db.exec(`IMPORT DATABASE '${FIXTURE.replace(/format-1$/, 'export-1')}'`);
  await expectAllRows(db, [...ROWS.slice(0, -1), 'FROM information_schema.table_layouts']);
});

test('the fixtures hold every field that a record can have', () => {
  const sources = [
    ...readdirSync('runtime/storage/disk/records').map((name) => `runtime/storage/disk/records/${name}`),
    ...['materialized', 'task-journal'].map((name) => `runtime/storage/${name}.ts`),
    'planner/plan/catalog.ts',
  ].map((path) => readFileSync(path, 'utf8'));
  const stored =
    /^(?:export )?(?:interface|type) (?:\w+Json|Materialized(?:View)?|Baseline|Task\w+|Refresh\w+|\w+Definition|Distribution|View|Meaning)\b[^]*?\n\n/gm;
  const fields = sources
    .join('\n')
    .match(stored)
    .join()
    .match(/(?<=readonly )\w+(?=\??:)/g);
  const records = readdirSync('test/fixtures', { recursive: true })
    .filter((name) => /\.(log|manifest)$/.test(name))
    .map((name) => readFileSync(join('test/fixtures', name), 'latin1'))
    .join();
  expect(fields.length).toBeGreaterThan(100);
  expect(fields.filter((field) => !records.includes(`"${field}":`))).toEqual([]);
});

// It changes the model, and so comes last.
test('each view is refreshed as it would have been, by the same method', async () => {
  await using db = await open(copy(), { changeLogRetention: Infinity });
  for (const each of [db, model])
    await each.exec(
      `DELETE FROM stock WHERE n = 100; ${VIEWS.map((name) => `REFRESH MATERIALIZED VIEW ${name}`).join(';')}`,
    );
  await expectAllRows(db);
});
