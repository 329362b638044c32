/** Text in a file becomes the instant that its cast does. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { open } from '../../runtime/index.ts';
import { newFolder } from '../storage/scratch.ts';

const TEXTS = ['2024-07-01 12:00:00+01', '2024-07-01 12:00:00', '2024-01-01 12:00:00'];
const INSTANTS = ['2024-07-01T11:00:00Z', '2024-07-01T16:00:00Z', '2024-01-01T17:00:00Z'];

test("a TIMESTAMPTZ without an offset is read in the session's zone", async () => {
  const [csv, json] = ['a.csv', 'a.json'].map((name) => join(newFolder(), name));
  writeFileSync(csv, `ts,more\n${TEXTS.map((text) => `${text},[${text}]\n`).join('')}`);
  writeFileSync(json, JSON.stringify(TEXTS.map((ts) => ({ ts, more: [ts] }))));
  await using db = await open(undefined, { timeZone: 'America/New_York' });
  await db.exec(
    `CREATE TABLE t (ts TIMESTAMPTZ, more TIMESTAMPTZ[]); COPY t FROM '${csv}'; COPY t FROM '${json}'`,
  );
  const rows = INSTANTS.map((ts) => ({ ts, more: [ts] }));
  expect((await db.query('FROM t')).rows).toEqual([...rows, ...rows]);
  const columns = "columns = {ts: 'TIMESTAMPTZ', more: 'TIMESTAMPTZ[]'}";
  expect((await db.query(`FROM read_json('${json}', ${columns})`)).rows).toEqual(rows);
  expect((await db.query(`FROM read_csv('${csv}', header = true, ${columns})`)).rows).toEqual(rows);
  expect((await db.query(`SELECT list(ts) AS ts FROM '${csv}'`)).rows).toEqual([{ ts: INSTANTS }]);
  expect((await db.query(`FROM '${csv}' OFFSET 1`, { timeZone: 'UTC' })).rows[0].ts).toBe(
    '2024-07-01T12:00:00Z',
  );
});
