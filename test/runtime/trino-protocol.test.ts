/** Our side of Trino's client protocol, against a server that follows a script. `npm run test:trino` has a real one. */
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { inspect } from 'node:util';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { type OpenOptions, open } from '../../runtime/index.ts';
import { selfSigned } from '../support/certificate.ts';

/** A page, a status, a body as it is, a broken connection or silence. */
type Reply =
  { data?: unknown[][]; error?: object; last?: boolean } | number | { raw: string } | 'break' | 'hang';

async function served(
  script: Reply[],
  trino: Partial<OpenOptions['trino']> = {},
  tls?: { cert: string; key: string },
) {
  const requests: string[] = [];
  const authorizations = new Set<string | undefined>();
  const logged: string[] = [];
  const answer: RequestListener = (request, response) => {
    requests.push(`${request.method} ${request.url}`);
    authorizations.add(request.headers.authorization);
    const reply = request.method === 'DELETE' ? 204 : (script.shift() ?? 'break');
    if (reply === 'break') return void request.socket.destroy();
    if (reply === 'hang') return;
    if (typeof reply === 'number') return void response.writeHead(reply).end();
    if ('raw' in reply) return void response.end(reply.raw);
    // As behind a proxy, it names itself otherwise than the client does.
    const nextUri = reply.last ? undefined : `http://inner.invalid/page/${requests.length}`;
    response.end(
      JSON.stringify({ id: 'q1', stats: { state: 'RUNNING', progressPercentage: 50 }, nextUri, ...reply }),
    );
  };
  const server = (tls ? createSecureServer(tls, answer) : createServer(answer)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http${tls ? 's' : ''}://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const logger = pino({ level: 'debug' }, { write: (line) => void logged.push(line) });
  const db = await open(undefined, {
    engine: 'trino',
    logger,
    trino: { url, catalog: 'hive', schema: 's', ...trino },
  });
  onTestFinished(async () => {
    await db.close();
    server.close().closeAllConnections();
  });
  return { db, requests, authorizations, logged };
}

const QUERY = 'FROM range(3)';
const SOME = { data: [['0']] };

test('empty pages, busy replies and a broken connection lose and repeat no row', async () => {
  const { db, requests } = await served([
    503,
    {},
    429,
    502,
    SOME,
    504,
    'break',
    {},
    { data: [['9007199254740993']], last: true },
  ]);
  const { rows } = await db.query(QUERY, { types: { bigint: 'bigint' } });
  expect(rows).toEqual([{ range: 0n }, { range: 9007199254740993n }]);
  expect(requests.map((request) => request.split('/').at(-1)).join()).toBe(
    'statement,statement,2,2,2,5,5,5,8',
  );
});

test.each<[string, Reply[], string]>([
  ['an error in a 200 reply', [SOME, { error: { errorName: 'DIVISION_BY_ZERO' }, last: true }], 'DATA_ERROR'],
  ['a lost worker', [SOME, { error: { errorName: 'REMOTE_HOST_GONE' }, last: true }], 'REMOTE_ERROR'],
  ['a server that dies', [SOME], 'REMOTE_ERROR'],
  ['one that has forgotten the query', [SOME, 404], 'REMOTE_ERROR'],
  ['half a page', [SOME, { raw: '{"id":"q1","stats":{"state":"RUNNING"},"data":[["1"]' }], 'REMOTE_ERROR'],
  ["a proxy's page", [SOME, { raw: '{}' }], 'REMOTE_ERROR'],
  ['a value of another type', [{ data: [['x']], last: true }], 'REMOTE_ERROR'],
])('%s is an error, and never a short result', async (_, script, code) => {
  const { db } = await served(script);
  await expect(db.query(QUERY)).rejects.toMatchObject({ code });
});

test('a statement whose connection breaks is not sent twice', async () => {
  const { db, requests } = await served(['break']);
  await expect(db.query(QUERY)).rejects.toThrow(/^Trino at http:\/\/127.0.0.1:\d+ gave no answer/);
  expect(requests).toEqual(['POST /v1/statement']);
});

test('a stream asks for no page ahead, and leaving it deletes the query', async () => {
  const { db, requests } = await served([{}, SOME, SOME]);
  for await (const _ of db.stream(QUERY)) break;
  expect(requests).toEqual(['POST /v1/statement', 'GET /page/1', 'DELETE /page/2']);
});

test('progress is reported, and a cancellation and a timeout each delete the query', async () => {
  const { db, requests } = await served([{}, 'hang', {}, 'hang']);
  const controller = new AbortController();
  const onProgress = ({ fraction }: { fraction: number }) => fraction === 0.5 && controller.abort();
  await expect(db.query(QUERY, { signal: controller.signal, onProgress })).rejects.toMatchObject({
    code: 'CANCELLED',
  });
  await expect(db.query(QUERY, { timeoutMs: 300 })).rejects.toMatchObject({ code: 'TIMEOUT' });
  expect(requests.filter((request) => request.startsWith('DELETE'))).toHaveLength(2);
});

test.each([
  [{ user: 'app', password: 'hush-hush' }, `Basic ${btoa('app:hush-hush')}`],
  [{ token: () => Promise.resolve('hush-hush') }, 'Bearer hush-hush'],
])('a secret goes over TLS to a server that is trusted, and nowhere else: %j', async (secret, header) => {
  const tls = selfSigned();
  const stranger = await served([], secret, tls);
  await expect(stranger.db.query(QUERY)).rejects.toThrow(/certificate/);
  expect(stranger.requests).toEqual([]);

  const { db, authorizations, logged } = await served([SOME, 401], { ...secret, ca: tls.cert }, tls);
  const error = await db.query(QUERY).catch((thrown: unknown) => thrown);
  expect(error).toMatchObject({ message: expect.stringContaining('401') });
  expect([...authorizations]).toEqual([header]);
  expect(inspect([error, db, logged], { depth: 20 })).not.toMatch(new RegExp(`hush|${header.slice(7, 20)}`));
  await expect(served([], secret)).rejects.toThrow('needs an https URL');
});

test.each([
  ['WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) FROM r', 'A recursive query'],
  ["SELECT jaccard(range::TEXT, '1') FROM range(3)", 'The function jaccard(VARCHAR, VARCHAR)'],
  ['SELECT mine(range) FROM range(3)', 'The JavaScript function mine'],
  ['FROM passing', '"passing", which is temporary'],
])('%s is refused by name, before anything is sent', async (sql, construct) => {
  const { db, requests } = await served([]);
  await db
    .function('mine', { args: ['BIGINT'], returns: 'BIGINT' }, (n) => n)
    .exec('CREATE TEMP TABLE passing AS FROM range(9)');
  await expect(db.query(sql)).rejects.toMatchObject({
    code: 'NOT_SUPPORTED',
    message: expect.stringContaining(construct),
  });
  expect(requests).toEqual([]);
});

test('EXPLAIN gives the SQL, in which names and values are quoted text', async () => {
  const { db } = await served([]);
  await db.exec(`CREATE TABLE "x"" --" AS SELECT 'a' AS "y"" --" FROM range(2)`);
  const { rows } = await db.query<{ plan: string }>('EXPLAIN FROM "x"" --" WHERE "y"" --" > $1', {
    params: ["'\n--"],
  });
  expect(rows.map(({ plan }) => plan).join('\n')).toMatch(
    /SELECT "bobbin_y\w+" AS c\d+ FROM "bobbin_x\w+"\) WHERE \(c\d+ > U&'''\\000a--'\)/,
  );
});
