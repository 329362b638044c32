/** Other processes: writers that are killed, that compete, and that work beside a reader. */
import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'bobbin-sql';
import { REAL_DISK, replaceDisk } from 'bobbin-sql/inspect';
import { beforeAll, expect, test } from 'vitest';
import { bundle, ROOT } from '../../scripts/bundle.mjs';
import { checkKills, Victim } from '../fuzz/crashes/kills.ts';
import { countWholeCommits, SCHEMA } from '../fuzz/crashes/workload.ts';
import { newFolder } from './scratch.ts';

const BUILD = join(ROOT, '.cache/build/crashes');
const VICTIM = join(BUILD, 'victim.js');
beforeAll(() => bundle({ victim: 'test/fuzz/crashes/victim.ts' }, BUILD));

async function make(path: string, script: string) {
  const db = await open(path);
  await db.exec(script);
  await db.close();
}

test('kill -9 loses no acknowledged commit, and shows no part of one', async () => {
  expect((await checkKills(VICTIM, 1, 3)).commits).toBeGreaterThan(0);
});

test('a reader sees each commit of another process whole, and a second writer waits for its death', async () => {
  const path = join(newFolder(), 'long'.repeat(40));
  await make(path, SCHEMA);
  const reader = await open(path, { readOnly: true });
  const writer = new Victim(VICTIM);
  let hasEnded = false;
  void writer.ended.then(() => (hasEnded = true));
  try {
    await Promise.race([
      writer.ended,
      new Promise<void>((resolve) => writer.start({ path, checkpointEvery: 2 }, resolve)),
    ]);
    for (let seen = 0; seen < 7 && !hasEnded; ) {
      const least = Math.max(seen, writer.acknowledged);
      seen = await countWholeCommits(reader);
      expect(seen).toBeGreaterThanOrEqual(least);
    }
    await expect(open(path)).rejects.toMatchObject({ code: 'CONFLICT' });
  } finally {
    await Promise.all([writer.kill(), reader.close()]);
  }
  await (await open(path)).close();
  expect(readdirSync(path, { recursive: true }).join()).not.toMatch(/lock|reader|retired/);
});

test('a writer whose lock was removed writes nothing more, so the next one loses nothing', async () => {
  const path = newFolder();
  const first = await open(path);
  await first.exec('CREATE TABLE t AS SELECT 1 AS n');
  rmSync(join(path, 'bobbin.lock'), { recursive: true });
  await make(path, 'INSERT INTO t VALUES (2)');
  for (const statement of ['INSERT INTO t VALUES (3)', 'DROP TABLE t', 'CHECKPOINT'])
    await expect(first.exec(statement)).rejects.toMatchObject({ code: 'CONFLICT' });
  await first.close();
  await using db = await open(path);
  expect((await db.query('FROM t')).rows).toEqual([{ n: 1 }, { n: 2 }]);
});

test.each(['INSERT INTO t FROM range(5000)', 'CHECKPOINT'])(
  'a writer that loses its lock during a sync of %s harms nothing',
  async (statement) => {
    const path = newFolder();
    await make(path, 'CREATE TABLE t AS SELECT 1 AS n');
    let intrude;
    const intruded = (sync) => async () => {
      const intrusion = intrude;
      intrude = undefined;
      await intrusion?.();
      return sync();
    };
    replaceDisk({
      ...REAL_DISK,
      open(name, how) {
        const file = REAL_DISK.open(name, how);
        return { ...file, sync: intruded(() => file.sync()) };
      },
    });
    const first = await open(path).finally(() => replaceDisk());
    intrude = () => {
      rmSync(join(path, 'bobbin.lock'), { recursive: true });
      return make(path, 'INSERT INTO t VALUES (2); CHECKPOINT');
    };
    await expect(first.exec(statement)).rejects.toThrow(/lock .*was removed/);
    await first.close();
    await using db = await open(path);
    expect((await db.query('FROM t')).rows).toEqual([{ n: 1 }, { n: 2 }]);
  },
);

test('a writer and a reader that are never closed let their process end', async () => {
  const path = newFolder();
  const script = `import { open } from 'bobbin-sql';
    await (await open(process.argv[1])).exec('CREATE TABLE t AS SELECT 7 AS n');
    await open(process.argv[1], { readOnly: true });`;
  execFileSync(process.execPath, ['--input-type=module', '--eval', script, path], { timeout: 30_000 });
  const db = await open(path);
  expect((await db.query('FROM t')).rows).toEqual([{ n: 7 }]);
  await db.close();
});

test('a reader follows a database that is rebuilt under it', async () => {
  const path = newFolder();
  const build = (factor: number) =>
    make(path, `CREATE TABLE t AS SELECT range * ${factor} AS n FROM range(5000)`);
  await build(1);
  const reader = await open(path, { readOnly: true });
  const total = async () => (await reader.query('SELECT sum(n) AS n FROM t')).rows;
  for (let scan = 0; scan < 3; scan++) expect(await total()).toEqual([{ n: 12_497_500 }]);
  rmSync(path, { recursive: true });
  await build(2);
  expect(await total()).toEqual([{ n: 24_995_000 }]);
  await reader.close();
});
