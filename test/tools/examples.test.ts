/** The programs in examples/, and the README's code, as a user would run them. */
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from 'vitest';
import { open } from '../../runtime/index.ts';
import { newFolder } from '../storage/scratch.ts';

const cwd = newFolder();
const node = async (...args) => (await promisify(execFile)(process.execPath, args, { cwd })).stdout;
const example = (name) => resolve('examples', name);

beforeAll(async () => {
  mkdirSync(join(cwd, 'node_modules'), { recursive: true });
  mkdirSync(join(cwd, 'flights'));
  symlinkSync(resolve('.'), join(cwd, 'node_modules/bobbin-sql'), 'junction');
  writeFileSync(join(cwd, 'airports.csv'), 'iata,state\nSFO,CA\nLAX,CA\n');
  await using db = await open(undefined, { threads: 1 });
  await db.exec(`COPY (SELECT 'SFO' AS origin, 12 AS delay, 2500 AS distance) TO '${cwd}/flights/1.parquet'`);
});

describe.concurrent('runs', () => {
  test('log analysis', async () => {
    const lines = [200, 500, 503].map((status, id) =>
      JSON.stringify({ path: `/users/${id}?a`, status, ms: id }),
    );
    writeFileSync(join(cwd, 'a.ndjson.gz'), gzipSync(lines.join('\n')));
    expect(await node(example('log-analysis.mjs'), '*.ndjson.gz')).toMatch(
      /'\/users\/:id' +│ 3 +│ 2 +│ 2 +│/,
    );
  });

  test('CSV to Parquet', async () => {
    expect(await node(example('csv-to-parquet.mjs'), 'airports.csv', "it's.parquet")).toBe(
      '2 rows written\n',
    );
    expect(readFileSync(join(cwd, "it's.parquet"), 'latin1')).toMatch(/^PAR1/);
  });

  test('the live dashboard', async ({ onTestFinished }) => {
    const child = spawn(process.execPath, [example('live-dashboard.mjs'), '0']);
    onTestFinished(() => void child.kill());
    const url = String(await once(child.stdout, 'data')).trim();
    const events = (await fetch(`${url}/totals`)).body.pipeThrough(new TextDecoderStream()).getReader();
    const sell = (sale) => fetch(`${url}/sales`, { method: 'POST', body: JSON.stringify([sale, sale]) });
    expect((await events.read()).value).toBe('data: []\n\n');
    expect((await sell({ product: 'tea' })).status).toBe(400);
    await sell({ product: 'tea', amount: 3.5 });
    expect((await events.read()).value).toBe('data: [{"product":"tea","revenue":"7.00"}]\n\n');
    await events.cancel();
  });

  test("the README's code", async () => {
    const readme = readFileSync('README.md', 'utf8');
    writeFileSync(join(cwd, 'readme.mjs'), /```ts\n(.*?)```/s.exec(readme)[1]);
    expect(await node('readme.mjs')).toContain("{ iata: 'LAX', state: 'CA' }");
    expect(await node(resolve('dist/cli.js'), /^bobbin "(.*?)"/m.exec(readme)[1])).toContain('CA,2');
  });
});
