/** Who may connect, what they may touch, and how the server ends. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import pg from 'pg';
import postgres from 'postgres';
import { expect, test } from 'vitest';
import { open } from '../../runtime/index.ts';
import { newFolder } from '../storage/scratch.ts';
import { selfSigned } from '../support/certificate.ts';
import { ENDLESS, host, RawClient, served } from './served.ts';

/** SASLprep changes its last three characters, and only some drivers apply that. */
const password = 'pässword½\u00ad\u1680';

test('a password is checked with SCRAM, over TLS if that is required', async () => {
  const tls = selfSigned();
  await using server = await served({ password, tls, requiresTls: true });
  const ssl = { ca: tls.cert, checkServerIdentity: () => undefined };
  await expect(server.client({ password })).rejects.toMatchObject({ code: '28000' });
  await expect(server.client({ password: 'wrong', ssl })).rejects.toMatchObject({ code: '28P01' });
  const client = await server.client({ password, ssl });
  expect((await client.query("SELECT repeat('x', 1000) FROM range(5000)")).rowCount).toBe(5000);
  const sql = postgres({ host, port: server.port, password, ssl });
  expect([...(await sql`SELECT 1 AS n`)]).toEqual([{ n: 1 }]);
  await sql.end();

  const smuggler = new RawClient(server.port);
  smuggler.out.int32(8).int32(80877103).text('more');
  expect(await smuggler.replies()).toBe('08P01');
});

test('no statement is taken in place of the password', async () => {
  await using server = await served({ password });
  const client = new RawClient(server.port);
  client.out.counted(() => client.out.int32(3 << 16).string(''), 4);
  // Without its first message, SCRAM begins with an empty challenge.
  client.say('p', (out) => out.string('SCRAM-SHA-256').int32(-1)).say('p', (out) => out.text('n,,n=,r=abc'));
  expect(await client.say('Q', (out) => out.string('CREATE TABLE t (a INT)')).replies()).toBe('R R R 08P01');
});

test('a client reads and writes only within the allowed folders', async () => {
  const root = newFolder();
  const [inside, outside] = [join(root, 'inside'), join(root, 'outside')];
  for (const folder of [inside, outside]) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'a.csv'), 'n\n1\n');
  }
  symlinkSync(outside, join(inside, 'link'));
  await using server = await served({}, [inside]);
  const client = await server.client();
  expect((await client.query('FROM read_csv($1)', [`${inside}/a.csv`])).rows).toEqual([{ n: '1' }]);
  for (const folder of [outside, `${inside}/../outside`, `${inside}/link`])
    for (const text of [
      `FROM '${folder}/a.csv'`,
      `COPY (SELECT 1) TO '${folder}/b.csv'`,
      `SET tempDirectory = '${folder}'`,
    ])
      await expect(client.query(text), text).rejects.toMatchObject({ code: '42501' });
  expect(readdirSync(outside)).toEqual(['a.csv']);
});

test('connections are counted', async () => {
  await using server = await served({ maxConnections: 1 });
  const client = await server.client();
  await expect(server.client()).rejects.toMatchObject({ code: '53300' });
  await client.end();
  await expect.poll(() => server.client()).toBeInstanceOf(pg.Client);
});

test('metrics need the password if there is one, and keep a name as text', async () => {
  await using server = await served({ password });
  await server.db.exec(
    'CREATE TABLE t (a INT); CREATE MATERIALIZED VIEW "v""} 1\nx" AS SELECT count(*) FROM t',
  );
  const fetched = (path, headers = {}) => fetch(`http://${host}:${server.http}${path}`, { headers });
  expect([(await fetched('/health')).status, (await fetched('/metrics')).status]).toEqual([200, 401]);
  const authorization = `Basic ${Buffer.from(`any:${password}`).toString('base64')}`;
  expect(await (await fetched('/metrics', { authorization })).text()).toContain('="v\\"} 1\\nx"');
});

test('without a password, metrics are only for loopback by name too', async () => {
  await using server = await served();
  const [response] = await once(
    get({ host, port: server.http, path: '/metrics', headers: { host: 'other.test' } }),
    'response',
  );
  expect(response.resume().statusCode).toBe(403);
});

test('the command allows no file, and at SIGTERM lets a transaction end, cuts off a query and exits', async () => {
  const folder = newFolder();
  const args = ['dist/cli.js', 'serve', '--db', folder, '--pg', '0', '--drain-seconds', '1'];
  const child = spawn(process.execPath, args, { env: { ...process.env, BOBBIN_PASSWORD: password } });
  const exited = once(child, 'exit');
  const port = Number(/:(\d+)\n/.exec(String(await once(child.stdout, 'data')))[1]);
  const [idle, writing, busy] = [1, 2, 3].map(() =>
    new pg.Client({ host, port, password, user: 'tester' }).on('error', () => {}),
  );
  await Promise.all([idle, writing, busy].map((client) => client.connect()));
  await expect(idle.query("FROM 'package.json'")).rejects.toMatchObject({ code: '42501' });
  const endless = busy.query(ENDLESS).catch((error) => error);
  await writing.query('BEGIN; CREATE TABLE t AS SELECT 1 AS a');
  child.kill('SIGTERM');
  expect(await once(idle, 'error')).toMatchObject([{ code: '57P01' }]);
  await writing.query('COMMIT');
  expect([await endless, await exited]).toMatchObject([{ code: '57P01' }, [0, null]]);
  await using db = await open(folder);
  expect((await db.query('FROM t')).rows).toEqual([{ a: 1 }]);
});
