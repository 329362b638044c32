/** Our side of Trino's client protocol, against a server that follows a script. `npm run test:trino` has a real one. */
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type RequestListener } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { inspect } from 'node:util';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { type OpenOptions, open } from '../../runtime/index.ts';
import { selfSigned } from '../support/certificate.ts';

/** A page, a status, a body as it is, a broken connection or silence. */
type Reply =
  | { data?: unknown[] | null; error?: object | null; nextUri?: string | null; last?: boolean }
  | number
  | { raw: string }
  | 'break'
  | 'hang';

async function served(
  script: Reply[],
  trino: Partial<OpenOptions['trino']> = {},
  tls?: { cert: string; key: string },
  prefix = '',
) {
  const requests: string[] = [];
  const authorizations = new Set<string | undefined>();
  const headers: IncomingHttpHeaders[] = [];
  const logged: string[] = [];
  const answer: RequestListener = (request, response) => {
    requests.push(`${request.method} ${request.url}`);
    authorizations.add(request.headers.authorization);
    headers.push(request.headers);
    const reply =
      request.method === 'DELETE' ? 204 : request.method === 'HEAD' ? 405 : (script.shift() ?? 'break');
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
  const url = `http${tls ? 's' : ''}://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`;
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
  return { db, requests, authorizations, headers, logged };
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
  ['an error without a name', [SOME, { error: {}, last: true }], 'REMOTE_ERROR'],
  ['a failure without an error', [SOME, { raw: '{"id":"q1","stats":{"state":"FAILED"}}' }], 'REMOTE_ERROR'],
  ['a link that is none', [{ nextUri: 'http://' }], 'REMOTE_ERROR'],
  ['a row that is none', [{ data: [null], last: true }], 'REMOTE_ERROR'],
  ['a row with more columns', [{ data: [['1', '2']], last: true }], 'REMOTE_ERROR'],
  ['a value of another type', [{ data: [['x']], last: true }], 'REMOTE_ERROR'],
])('%s is an error, and never a short result', async (_, script, code) => {
  const { db } = await served(script);
  await expect(db.query(QUERY)).rejects.toMatchObject({ code });
});

test('a field that is null is absent', async () => {
  const { db } = await served([
    { data: null, error: null },
    { ...SOME, nextUri: null },
  ]);
  expect((await db.query(QUERY)).rows).toEqual([{ range: 0 }]);
});

test('values are read as Trino encodes them, and in no other form', async () => {
  const values: [sql: string, sent: unknown, read: unknown, wrong: unknown][] = [
    ['range::DOUBLE', '-Infinity', -Infinity, 'much'],
    ['range::DECIMAL(30,10)', '1E-10', '0.0000000001', true],
    ["encode('' || range)", 'AP8=', new Uint8Array([0, 255]), []],
    ["DATE '2024-01-01' + range::INT", -1, '1969-12-31', '2024-01-01'],
    ['to_days(range::INT)', [0, 2, '0'], '2 days', [0, 2, 'x']],
    ["{'a': [range], 'b': range > 0}", [['1', null], true], { a: [1, null], b: true }, [['1'], true, 3]],
  ];
  const { db } = await served(
    values.flatMap(([, sent, , wrong]) => [sent, wrong].map((value) => ({ data: [[value]], last: true }))),
  );
  for (const [sql, , read] of values) {
    const query = () => db.query(`SELECT ${sql} AS v ${QUERY}`);
    expect((await query()).rows).toEqual([{ v: read }]);
    await expect(query(), sql).rejects.toMatchObject({ code: 'REMOTE_ERROR' });
  }
});

test("every request stays under a proxy's path, whether or not Trino knows of it", async () => {
  const links = ['/v1/statement/queued/1', '/trino/v1/statement/executing/2'];
  const script = links.map((path) => ({ nextUri: `http://inner.invalid${path}` }));
  const session = { query_max_memory: '1 GB,+' };
  const { db, requests, headers } = await served(
    [...script, { last: true }],
    { session },
    undefined,
    '/trino/',
  );
  await db.query(QUERY);
  expect(requests).toEqual(['POST /trino/v1/statement', `GET /trino${links[0]}`, `GET ${links[1]}`]);
  expect(headers[0]).toMatchObject({
    'content-type': 'text/plain; charset=utf-8',
    'x-trino-user': 'bobbin',
    'x-trino-session': 'query_max_memory=1%20GB%2C%2B,hive.timestamp_precision=MICROSECONDS',
  });
});

test('a slow reader keeps its query alive, and loses nothing where Trino refuses that', async () => {
  const { db, requests } = await served([SOME, { ...SOME, last: true }]);
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  let rows = 0;
  for await (const _ of db.stream(QUERY)) {
    vi.advanceTimersByTime(30_000);
    while (requests.length < 2) await setImmediate();
    rows++;
  }
  expect([rows, vi.getTimerCount()]).toEqual([2, 0]);
  expect(requests).toEqual(['POST /v1/statement', 'HEAD /page/1', 'GET /page/1']);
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
  [{ user: 'app', password: 'hush-hüsh' }, `Basic ${btoa('app:hush-hüsh')}`],
  [{ token: () => Promise.resolve('hush-hush') }, 'Bearer hush-hush'],
])('a secret goes over TLS to a server that is trusted, and nowhere else: %j', async (secret, header) => {
  const tls = selfSigned();
  const stranger = await served([], secret, tls);
  await expect(stranger.db.query(QUERY)).rejects.toThrow(/certificate/);
  expect(stranger.requests).toEqual([]);

  const { db, authorizations, headers, logged } = await served([SOME, 401], { ...secret, ca: tls.cert }, tls);
  const error = await db.query(QUERY).catch((thrown: unknown) => thrown);
  expect(error).toMatchObject({ message: expect.stringContaining('401') });
  expect([...authorizations]).toEqual([header]);
  expect(headers[0]['x-trino-user']).toBe('user' in secret ? secret.user : undefined);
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
