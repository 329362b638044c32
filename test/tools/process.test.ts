/** The built package, as a separate program meets it. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

async function outputOf(script: string, type = 'module') {
  const args = [`--input-type=${type}`, '--eval', script];
  return (await promisify(execFile)(process.execPath, args, { timeout: 30_000 })).stdout.trim();
}

const OPEN = "import { open } from 'bobbin-sql'; const db = await open();";

test('a script that forgets close() exits', async () => {
  const script = `${OPEN} console.log((await db.query('SELECT count(*) AS n FROM range(999999)', { timeoutMs: 1e6 })).rows)`;
  expect(await outputOf(script)).toBe('[ { n: 999999 } ]');
});

test('so does one that abandons a stream', async () => {
  const script = `${OPEN} console.log((await db.stream('FROM range(10000000000)')[Symbol.asyncIterator]().next()).value)`;
  expect(await outputOf(script)).toBe('{ range: 0 }');
});

test('a write that nobody awaits is finished first', async () => {
  const script = `${OPEN} db.query('CREATE TABLE t AS FROM range(3000000)').then((r) => console.log(r.rowCount))`;
  expect(await outputOf(script)).toBe('3000000');
});

test('require works', async () => {
  const script =
    "require('bobbin-sql').open().then((db) => db.query('SELECT 1 AS a')).then((r) => console.log(r.rows))";
  expect(await outputOf(script, 'commonjs')).toBe('[ { a: 1 } ]');
});

test('the demo answers its questions and shows a plan', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['scripts/run.mjs', 'demo']);
  expect(stdout).toMatch(/New York +│ Los Angeles +│ +4359/);
  expect(stdout).toContain('Hash join');
});
