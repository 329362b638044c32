import { afterAll, describe, expect, test, vi } from 'vitest';
import { open } from '../../runtime/index.ts';
import { openOracle } from '../support/oracle.ts';
import { failing, inFolder } from './rig.ts';

const [db, oracle] = await Promise.all([open(), openOracle()]);
afterAll(async () => {
  await db.close();
  oracle.close();
});

test('each key is a level of folders, and leaves the files unless it is asked to stay', async () => {
  const { run, contents } = inFolder(db);
  const copy = `COPY (SELECT 7 AS v, DATE '2024-02-29' AS "a/b", nullif(range, 1) AS k FROM range(2)) TO`;
  expect((await run(`${copy} '~/new/x' (PARTITION_BY (K, "a/b"))`)).rowCount).toBe(2);
  await run(`${copy} '~/y' (PARTITION_BY k, WRITE_PARTITION_COLUMNS, HEADER false, FILENAME_PATTERN 'p{i}')`);
  expect(contents()).toEqual({
    'new/x/k=0/a%2Fb=2024-02-29/data_0.csv': 'v\n7\n',
    'new/x/k=__HIVE_DEFAULT_PARTITION__/a%2Fb=2024-02-29/data_0.csv': 'v\n7\n',
    'y/k=0/p0.csv': '7,2024-02-29,0\n',
    'y/k=__HIVE_DEFAULT_PARTITION__/p0.csv': '7,2024-02-29,\n',
  });
});

test('odd values stay inside the folder, and come back as they were', async () => {
  const keys = [null, '', 'NULL', 'null', '__HIVE_DEFAULT_PARTITION__', '..', '../up', 'a\\b', 'a=b', '%41'];
  keys.push('*', '[x]', "it's", ' ', 'a+b', 'a\nb', '日本😀');
  const { run, rows, placed, contents } = inFolder(db);
  await run(
    `COPY (SELECT k, n FROM unnest($1) WITH ORDINALITY u (k, n)) TO '~/out' (FORMAT parquet, PARTITION_BY (k))`,
    { params: [keys] },
  );
  const names = Object.keys(contents());
  expect(names.filter((name) => /^out\/k=[\w%.-]*(?<!\.)\/data_0\.parquet$/.test(name))).toHaveLength(
    keys.length,
  );
  const back = `SELECT k FROM '~/out/*/*.parquet' ORDER BY n`;
  expect((await rows(back)).flat()).toEqual(keys);
  expect((await oracle.answer(placed(back))).rows.flat()).toEqual(keys);
});

test('a value too long for a name fails, and leaves nothing', async () => {
  const { run, names } = inFolder(db);
  const copy = `COPY (SELECT repeat('x', range * 300) AS k, 1 FROM range(2)) TO '~/out' (PARTITION_BY (k))`;
  await expect(run(copy)).rejects.toMatchObject(failing('FILE_ERROR', 'too long'));
  expect(names()).toEqual([]);
});

test.each(['csv', 'parquet'])('%s takes more partitions than fit in memory at once', async (format) => {
  const { run, placed } = inFolder(db);
  const copy = `COPY (SELECT range AS n, range % 150 AS k FROM range(90000))
    TO '~/out' (FORMAT ${format}, PARTITION_BY (k))`;
  await run(copy, { memoryLimit: '8MB' });
  const back = `SELECT count(*), count(DISTINCT n), count(*) FILTER (n % 150 = k) FROM '~/out/*/*.${format}'`;
  expect((await oracle.answer(placed(back))).rows).toEqual([['90000', '90000', '90000']]);
});

test('without rows there is no partition, but PER_THREAD_OUTPUT has a file', async () => {
  const { run, names } = inFolder(db);
  await run(`COPY (SELECT 1 AS k, 2 AS v LIMIT 0) TO '~/a' (PARTITION_BY (k))`);
  await run(`COPY (SELECT 1 AS k, 2 AS v LIMIT 0) TO '~/b' (PER_THREAD_OUTPUT, COMPRESSION gzip)`);
  expect(names()).toEqual(['a', 'b', 'b/data_0.csv.gz']);
});

describe('a folder that has files', () => {
  const OLDER = {
    'k=0/data_0.csv': 'old',
    'k=0/data_1.csv': 'old',
    'k=0/notes': 'old',
    'k=5/data_0.csv': 'old',
  };
  const NEW = { 'k=0/data_0.csv': 'v\n7\n', 'k=1/data_0.csv': 'v\n7\n' };
  const copy = (option, value = '7') =>
    `COPY (SELECT range AS k, ${value} AS v FROM range(2)) TO '~' (PARTITION_BY (k) ${option})`;

  test('is refused', async () => {
    const { run, contents } = inFolder(db, OLDER);
    await expect(run(copy(''))).rejects.toMatchObject({ hint: expect.stringContaining('OVERWRITE') });
    expect(contents()).toEqual(OLDER);
  });

  test.each([
    ['OVERWRITE', NEW],
    ['OVERWRITE_OR_IGNORE', { ...NEW, 'k=0/notes': 'old', 'k=5/data_0.csv': 'old' }],
  ])('changes with %s, but only if the query succeeds', async (option, expected) => {
    const { run, contents } = inFolder(db, OLDER);
    await expect(run(copy(`, ${option}`, "('x' || range)::INT"))).rejects.toMatchObject({
      code: 'DATA_ERROR',
    });
    expect(contents()).toEqual(OLDER);
    await run(copy(`, ${option}`));
    expect(contents()).toEqual(expected);
  });

  test('is safe from OVERWRITE if it holds the working directory', async () => {
    const { run, path, contents } = inFolder(db, OLDER);
    using _ = vi.spyOn(process, 'cwd').mockReturnValue(path('k=5'));
    await expect(run(copy(', OVERWRITE'))).rejects.toMatchObject(failing('FILE_ERROR', 'working directory'));
    expect(contents()).toEqual(OLDER);
  });

  test('grows with APPEND, and can be rewritten from itself', async () => {
    const { run, rows } = inFolder(db);
    await Promise.all([run(copy(', APPEND')), run(copy(', APPEND'))]);
    await run(
      `COPY (SELECT k, sum(v) AS v FROM '~/*/*.csv' GROUP BY k) TO '~' (PARTITION_BY (k), OVERWRITE)`,
    );
    expect(await rows(`SELECT v FROM '~/*/*.csv'`)).toEqual([[14], [14]]);
  });

  test('is as it was if one partition cannot take its place', async () => {
    const blocked = { ...OLDER, 'k=1': 'a file' };
    const { run, contents } = inFolder(db, blocked);
    await expect(run(copy(', OVERWRITE_OR_IGNORE'))).rejects.toMatchObject({ code: 'FILE_ERROR' });
    expect(contents()).toEqual(blocked);
  });
});
