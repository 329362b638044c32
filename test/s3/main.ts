/** `npm run test:s3`: reads and writes `s3://` on a real SeaweedFS, which checks our signatures. It is on loopback. */
import assert from 'node:assert/strict';
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import aws4 from 'aws4';
import { type Database, open } from 'bobbin-sql';
import { freePorts } from '../support/ports.ts';

const KEYS = { accessKeyId: 'bobbin', secretAccessKey: 'not/a+secret' };
const SERVICES = ['master', 'volume', 'filer', 's3'];
const ROWS = 600_000;
const TABLE = `SELECT range AS id, sha256(range::VARCHAR) AS note FROM range(${ROWS})`;

function weedProgram(): string {
  const prefix = resolve('.cache', 'seaweedfs');
  const program = process.env.WEED ?? join(prefix, 'bin', 'weed');
  if (!existsSync(program))
    execFileSync('micromamba', ['create', '-yq', '-p', prefix, '-c', 'conda-forge', 'seaweedfs'], {
      stdio: 'inherit',
    });
  return program;
}

async function startWeed(folder: string): Promise<{ weed: ChildProcess; endpoint: string }> {
  const credentials = [{ accessKey: KEYS.accessKeyId, secretKey: KEYS.secretAccessKey }];
  const identities = [{ name: 'bobbin', credentials, actions: ['Admin', 'Read', 'Write', 'List'] }];
  writeFileSync(join(folder, 's3.json'), JSON.stringify({ identities }));
  const ports = await freePorts(2 * SERVICES.length);
  const flags = [
    '-s3',
    '-ip=127.0.0.1',
    '-ip.bind=127.0.0.1',
    `-dir=${folder}`,
    `-s3.config=${join(folder, 's3.json')}`,
    '-master.volumeSizeLimitMB=256',
    '-master.telemetry=false',
    '-volume.max=20',
    '-s3.port.iceberg=0',
    '-s3.localSocket=s3.sock',
    '-filer.localSocket=filer.sock',
    ...SERVICES.flatMap((name, index) => [
      `-${name}.port=${ports[2 * index]}`,
      `-${name}.port.grpc=${ports[2 * index + 1]}`,
    ]),
  ];
  const weed = spawn(weedProgram(), ['server', ...flags], { cwd: folder, stdio: 'ignore' });
  return { weed, endpoint: `http://127.0.0.1:${ports.at(-2)}` };
}

async function makeBucket(endpoint: string): Promise<void> {
  for (let second = 0; second < 90; second++) {
    const request = { service: 's3', method: 'PUT', host: new URL(endpoint).host, path: '/data' };
    const headers = aws4.sign(request, KEYS).headers as Record<string, string>;
    const made = await fetch(`${endpoint}/data`, { method: 'PUT', headers }).catch(() => undefined);
    if (made?.ok) return;
    await setTimeout(1000);
  }
  throw new Error('SeaweedFS did not start');
}

async function check(db: Database, endpoint: string): Promise<void> {
  const rowsOf = async (sql: string): Promise<unknown[]> => (await db.query(sql, { rowMode: 'array' })).rows;
  for (const name of [
    't.csv',
    't.csv.gz',
    't.ndjson.zst',
    't.parquet',
    't.arrow',
    "a b+c&d=é%20(!').parquet",
  ]) {
    const url = `'s3://data/whole/${name.replaceAll("'", "''")}'`;
    await db.exec(`COPY (${TABLE}) TO ${url}`);
    assert.deepEqual(await rowsOf(`SELECT count(*) FROM ${url} JOIN (${TABLE}) USING (id, note)`), [[ROWS]]);
    console.log(`ok  ${name}`);
  }

  const copy = (parts: number, options = ''): Promise<void> =>
    db.exec(`COPY (SELECT range AS id, 'k/' || range AS part FROM range(${parts}))
      TO 's3://data/parts' (FORMAT parquet, PARTITION_BY (part) ${options})`);
  const summary = `SELECT count(*), max(part) FROM 's3://data/parts/*/*.parquet'`;
  await copy(1100);
  assert.deepEqual(await rowsOf(summary), [[1100, 'k/999']]);
  await assert.rejects(copy(2), { code: 'FILE_ERROR' });
  await copy(3, ', OVERWRITE');
  await copy(2, ', APPEND');
  assert.deepEqual(await rowsOf(summary), [[5, 'k/2']]);
  console.log('ok  partitions, in more than one page of keys');

  await assert.rejects(rowsOf(`FROM 's3://data/none.csv'`), /NoSuchKey/);
  const stranger = await open(undefined, { s3: { ...KEYS, secretAccessKey: 'wrong', endpoint } });
  await assert.rejects(stranger.query(`FROM 's3://data/whole/t.csv'`), /SignatureDoesNotMatch/);
  await stranger.close();
  console.log('ok  a missing object and a wrong key');
}

const folder = mkdtempSync(join(tmpdir(), 'bobbin-weed-'));
const { weed, endpoint } = await startWeed(folder);
const exited = once(weed, 'exit');
try {
  await makeBucket(endpoint);
  const db = await open(undefined, { s3: { ...KEYS, endpoint } });
  await check(db, endpoint).finally(() => db.close());
} finally {
  weed.kill('SIGKILL');
  await exited;
  rmSync(folder, { recursive: true, force: true });
}
