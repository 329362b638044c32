import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CLI, program } from './programs.ts';

const env = { ...process.env, BOBBIN_PASSWORD: 'secret', PGPASSWORD: 'secret', PGCLIENTENCODING: 'UTF8' };
let server;
let url;

const argumentsFor = (commands) => [url, '-X', ...commands.flatMap((command) => ['-c', command])];

function psql(...commands) {
  const { stdout, stderr } = spawnSync(program('psql'), argumentsFor(commands), { env, encoding: 'utf8' });
  return (stdout + stderr).replace(/ +$/gm, '');
}

beforeAll(async () => {
  server = spawn(process.execPath, [CLI, 'serve', '--pg', '0'], { env });
  [url] = /postgresql:\S+/.exec(String(await once(server.stdout, 'data')));
  psql(`CREATE TABLE orders (id BIGINT PRIMARY KEY, "Total" DECIMAL(8,2) DEFAULT 0, tags TEXT[]);
    CREATE VIEW large AS FROM orders WHERE total > 100; INSERT INTO orders VALUES (1, 250, ['a b'])`);
});
afterAll(() => server.kill());

test('prints a result', () => {
  expect(psql('FROM large')).toContain(
    ' id | Total  |  tags\n----+--------+---------\n  1 | 250.00 | {"a b"}\n(1 row)',
  );
});

test('\\dt lists the tables, and \\d the views too', () => {
  expect(psql('\\dt')).toMatch(/main +\| orders \| table \| bobbin\n\(1 row\)/);
  expect(psql('\\d')).toMatch(/large +\| view .*\n.*orders \| table/);
});

test('\\d describes a table', () => {
  expect(psql('\\d orders')).toContain(`
 id     | bigint       |           | not null |
 Total  | numeric(8,2) |           |          | 0
 tags   | text[]       |           |          |
Indexes:
    "orders_id_pkey" PRIMARY KEY`);
  expect(psql('\\d+ large')).toContain('View definition:\nFROM orders WHERE total > 100');
});

test.each(['\\d+ orders', '\\dt+', '\\dv', '\\dm', '\\di', '\\dn', '\\l', '\\d orders_id_pkey'])(
  '%s works',
  (command) => {
    expect(psql(command)).not.toMatch(/error/i);
  },
);

test('points at an error', () => {
  expect(psql('SELECT idd FROM orders')).toContain(
    'LINE 1: SELECT idd FROM orders\n               ^\nHINT:  Did you mean "id"?',
  );
});

test('Ctrl-C cancels a query', async () => {
  const commands = ['SELECT 1', 'SELECT max(i % 7) FROM range(1000000000000) t(i)'];
  const child = spawn(program('psql'), argumentsFor(commands), { env });
  await once(child.stdout, 'data');
  setTimeout(() => child.kill('SIGINT'), 500);
  expect(await text(child.stderr)).toContain('ERROR:  The query was cancelled');
});
