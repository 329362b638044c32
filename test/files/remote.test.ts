import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { open } from '../../runtime/index.ts';
import { newFolder } from '../storage/scratch.ts';
import { Server } from './server.ts';

const ROWS = 60_000;
const SUM = (ROWS * (ROWS - 1)) / 2;
const KEYS = { accessKeyId: 'AKID', secretAccessKey: 'hush' };
const server = new Server();
let db;
let tempDirectory;

const rowsOf = async (sql, options?) =>
  (await db.query(sql.replaceAll('URL', server.url), { rowMode: 'array', ...options })).rows;
const failure = (sql, options?) => rowsOf(sql, options).then(expect.unreachable, (error) => error);
const put = (name, content) => server.objects.set(name, Buffer.from(content));
const isLaterRange = ({ headers }) => !headers.range?.startsWith('bytes=0-');

beforeAll(async () => {
  await server.start();
  tempDirectory = newFolder();
  db = await open(undefined, { threads: 2, tempDirectory, s3: { endpoint: server.url, ...KEYS } });
  const folder = newFolder();
  await db.exec(`CREATE TABLE t AS SELECT range AS id,
    right(repeat('0', 96) || hash(range) || hash(-range) || hash(range / 3) || hash(range / 7), 96) AS note FROM range(${ROWS})`);
  for (const name of ['t.csv', 't.parquet', 't.ndjson', 't.arrow', 't.arrows']) {
    await db.exec(`COPY t TO '${join(folder, name)}'`);
    put(name, readFileSync(join(folder, name)));
  }
});

afterEach(() => {
  server.reset();
  vi.unstubAllEnvs();
  expect(readdirSync(tempDirectory)).toEqual([]);
});

afterAll(() => Promise.all([db.close(), server.stop()]));

describe('over HTTP', () => {
  test.each(['csv', 'parquet', 'ndjson', 'arrow', 'arrows'])(
    'a %s file is read in ranges',
    async (extension) => {
      // A mode changes how a reader waits, which one format of text and one with a footer show.
      const modes = ['csv', 'parquet'].includes(extension)
        ? [{ scheduleSeed: 3 }, { executionMode: 'staged' }]
        : [];
      for (const options of [{}, ...modes]) {
        const sql = `SELECT sum(id), sum(length(note)) FROM 'URL/t.${extension}?v=1'`;
        expect(await rowsOf(sql, options)).toEqual([[SUM, ROWS * 96]]);
      }
      expect(server.requests.every(({ headers }) => headers.range !== undefined)).toBe(true);
      expect(server.bytesSent).toBe((1 + modes.length) * server.objects.get(`t.${extension}`).length);
    },
  );

  test('only the columns that are needed are fetched', async () => {
    expect(await rowsOf(`SELECT sum(id) FROM 'URL/t.parquet'`)).toEqual([[SUM]]);
    expect(server.bytesSent).toBeLessThan(server.objects.get('t.parquet').length / 4);
  });

  test('a URL without an extension goes by its content, also when that is compressed', async () => {
    put('export', gzipSync('{"a": 1}\n{"a": 2}\n'));
    put('empty.csv', '');
    put('large.csv.gz', gzipSync(server.objects.get('t.csv'), { level: 1 }));
    expect(await rowsOf(`FROM 'URL/export'`)).toEqual([[1], [2]]);
    expect(await rowsOf(`FROM 'URL/empty.csv'`)).toEqual([]);
    expect(await rowsOf(`SELECT sum(id) FROM 'URL/large.csv.gz'`)).toEqual([[SUM]]);
  });

  test('a server without ranges, or without a way to notice changes, gives the file in one piece', async () => {
    const bytes = server.objects.get('t.csv');
    server.meddle = (_, response) => response.end(bytes);
    expect(await rowsOf(`SELECT sum(id) FROM 'URL/t.csv'`)).toEqual([[SUM]]);
    server.meddle = ({ headers }, response) =>
      headers.range &&
      response.writeHead(206, { 'content-range': `bytes 0-9/${bytes.length}` }).end(bytes.subarray(0, 10));
    expect(await rowsOf(`SELECT sum(id) FROM 'URL/t.csv'`)).toEqual([[SUM]]);
    expect(server.requests).toHaveLength(3);
  });

  test('busy servers and broken connections are tried again', async () => {
    const troubles = [
      (response) => response.writeHead(503).end(),
      (response) => response.destroy(),
      undefined,
      (response) => response.writeHead(429).end(),
    ];
    server.meddle = (_, response) => troubles.shift()?.(response);
    expect(await rowsOf(`SELECT sum(id) FROM 'URL/t.parquet'`)).toEqual([[SUM]]);
    troubles.push(
      (response) =>
        response.writeHead(200, { 'content-length': 99 }).write('a\n1\n', () => response.destroy()) || true,
    );
    put('small.csv', 'a\n1\n2\n');
    expect(await rowsOf(`FROM 'URL/small.csv'`)).toEqual([[1], [2]]);
  });

  test('retries are bounded, and a missing file has none', async () => {
    expect(await failure(`FROM 'URL/none.csv'`)).toMatchObject({
      code: 'FILE_ERROR',
      message: expect.stringMatching(/none.csv: the server answered 404/),
    });
    expect(server.requests).toHaveLength(1);
    server.meddle = (_, response) => response.writeHead(500).end();
    expect((await failure(`FROM 'URL/t.csv'`)).message).toMatch(/500.*last of 5 tries/);
    expect(server.requests).toHaveLength(6);
  });

  test.each(['t.csv', 't.parquet'])('%s may not change between ranges', async (name) => {
    const bytes = server.objects.get(name);
    for (const obeysConditions of [true, false]) {
      put(`changing-${name}`, bytes);
      server.meddle = (request) => {
        if (!obeysConditions) delete request.headers['if-match'];
        if (isLaterRange(request))
          put(`changing-${name}`, Buffer.from(bytes).fill('1', 2000, 2001).fill('2', 2001, 2002));
      };
      expect((await failure(`SELECT max(note) FROM 'URL/changing-${name}'`)).message).toMatch(
        /changed while it was being read/,
      );
    }
  });

  test('redirects are followed, but not for ever, and errors show no password', async () => {
    server.meddle = ({ url }, response) =>
      url !== '/t.parquet' &&
      response.writeHead(302, { location: url === '/moved.parquet' ? '/t.parquet' : url }).end();
    expect(await rowsOf(`SELECT sum(id) FROM 'URL/moved.parquet'`)).toEqual([[SUM]]);
    const { message } = await failure(`FROM '${server.url.replace('//', '//me:hush@')}/loop.csv'`);
    expect(message).toMatch(/redirects more than/);
    expect(message).not.toContain('hush');
    expect(server.requests.at(-1).headers.authorization).toMatch(/^Basic /);
  });

  test('nor does the error for a URL that is refused', async () => {
    const url = server.url.replace('//', '//me:hush@');
    expect((await failure(`COPY t TO '${url}/a.csv'`)).message).toBe(
      `COPY cannot write to ${server.url}/a.csv`,
    );
    expect((await failure(`FROM '${url}x/a.csv'`)).message).toBe(`${server.url}x/a.csv is not a valid URL`);
  });

  test('a timeout ends the wait for a silent server, in binding and in reading', async () => {
    await rowsOf(`DESCRIBE FROM 'URL/t.parquet'`);
    for (const answered of [0, server.requests.length]) {
      server.reset();
      server.meddle = () => server.requests.length > answered;
      expect(
        (await failure(`SELECT count(DISTINCT note) FROM 'URL/t.parquet'`, { timeoutMs: 150 })).code,
      ).toBe('TIMEOUT');
    }
  });
});

describe('on S3', () => {
  beforeAll(() => {
    for (const [index, key] of ['y=1/a b+c&.csv', 'y=2/é.csv', 'y=2/deep/z.csv', 'y=3/a.csv'].entries())
      put(`bucket/logs/${key}`, `n\n${index}\n`);
    put('bucket/logs/_SUCCESS', '');
    put('bucket/logs/y=4/', '');
  });

  test('patterns and folders are listed, a page at a time', async () => {
    expect(await rowsOf(`SELECT n, y FROM 's3://bucket/logs/*/*.csv'`)).toEqual([
      [0, 1],
      [1, 2],
      [3, 3],
    ]);
    expect(await rowsOf(`SELECT n FROM 's3://bucket/**/[ez].csv'`)).toEqual([[2]]);
    expect(await rowsOf(`SELECT n FROM read_csv('s3://bucket/logs/')`)).toEqual([[0], [1], [3], [2]]);
    expect((await failure(`FROM 's3://bucket/none/*.csv'`)).message).toBe(
      'No file matches s3://bucket/none/*.csv',
    );
    expect((await failure(`FROM 's3://bucket/none.csv'`)).message).toMatch(/404 NoSuchKey/);
  });

  test('keys come from the option, else from the environment, else there are none', async () => {
    const headersWith = async (s3) => {
      const other = await open(undefined, { s3 });
      await other.query(`FROM 's3://bucket/logs/y=3/a.csv'`).finally(() => other.close());
      return server.requests.at(-1).headers;
    };
    const env = {
      AWS_ENDPOINT_URL_S3: server.url,
      AWS_REGION: 'eu-west-3',
      AWS_ACCESS_KEY_ID: '',
      AWS_SECRET_ACCESS_KEY: '',
    };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    expect(await headersWith({})).not.toHaveProperty('authorization');
    vi.stubEnv('AWS_ACCESS_KEY_ID', 'FROMENV')
      .stubEnv('AWS_SECRET_ACCESS_KEY', 's')
      .stubEnv('AWS_SESSION_TOKEN', 'token');
    expect(await headersWith({})).toMatchObject({
      authorization: expect.stringMatching(/Credential=FROMENV\/\d+\/eu-west-3\/s3/),
      'x-amz-security-token': 'token',
    });
    const given = await headersWith(KEYS);
    expect(given.authorization).toContain('Credential=AKID/');
    expect(given).not.toHaveProperty('x-amz-security-token');
  });

  test('a large file is written in parts, and none is left behind by a failure', async () => {
    const copy = `COPY (SELECT range AS id, repeat('x', 1000) AS note FROM range(9000)) TO 's3://bucket/out.csv'`;
    server.meddle = ({ url }, response) => url.includes('partNumber=2') && response.writeHead(403).end();
    expect((await failure(copy)).message).toMatch(
      /^Cannot write s3:..bucket.out.csv: the server answered 403/,
    );
    expect([server.objects.has('bucket/out.csv'), server.uploads.size]).toEqual([false, 0]);
    server.reset();
    await rowsOf(copy);
    expect(await rowsOf(`SELECT sum(id), min(length(note)) FROM 's3://bucket/out.csv'`)).toEqual([
      [4500 * 8999, 1000],
    ]);
  });

  test('partitions replace older ones only once all have arrived', async () => {
    const copy = (from, options) => `COPY (SELECT range AS k, 0 AS v FROM range(${from}, ${from + 2}))
      TO 's3://bucket/parts' (FORMAT parquet, PARTITION_BY (k) ${options})`;
    const keys = `SELECT list(k ORDER BY k) FROM read_parquet('s3://bucket/parts/')`;
    await rowsOf(copy(0, ''));
    expect((await failure(copy(5, ''))).message).toMatch(/not empty/);
    server.meddle = ({ url, method }, response) =>
      method === 'PUT' && url.includes('D6') && response.writeHead(403).end();
    expect((await failure(copy(5, ', OVERWRITE'))).code).toBe('FILE_ERROR');
    expect(await rowsOf(keys)).toEqual([[[0, 1]]]);
    await rowsOf(copy(1, ', OVERWRITE'));
    await rowsOf(copy(2, ', APPEND'));
    expect(await rowsOf(keys)).toEqual([[[1, 2, 2, 3]]]);
  });

  test("the bucket's own region is used", async () => {
    server.meddle = ({ headers }, response) =>
      !headers.authorization.includes('/ap-south-1/') &&
      response.writeHead(301, { 'x-amz-bucket-region': 'ap-south-1' }).end();
    expect(await rowsOf(`SELECT n FROM 's3://bucket/logs/y=3/a.csv'`)).toEqual([[3]]);
  });

  test.each([
    { secretAccessKey: 'hush' },
    { secret: 'hush' },
    { endpoint: 'hush' },
    { sessionToken: ['hush'] },
  ])('open refuses %j without showing it', async (s3) => {
    const error = await open(undefined, { s3 }).then(expect.unreachable, (thrown) => thrown);
    expect(error).toMatchObject({ code: 'QUERY_VALIDATION', message: expect.not.stringContaining('hush') });
  });
});
