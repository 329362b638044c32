/** The server as the two usual drivers for Node see it. */
import Cursor from 'pg-cursor';
import postgres from 'postgres';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { inspectEngine } from '../../runtime/inspect.ts';
import { ENDLESS, host, served } from './served.ts';

let server;
let client;
let sql;

beforeAll(async () => {
  server = await served();
  client = await server.client();
  sql = postgres({ host, port: server.port, max: 1, onnotice: () => {} });
  await client.query(`CREATE TABLE items (id INT PRIMARY KEY, name TEXT NOT NULL, price DECIMAL(6,2), tags TEXT[], data BLOB);
    INSERT INTO items VALUES (1, 'bolt', 1.01, ['a'], NULL), (2, 'nut', 0.5, [], NULL)`);
});
afterAll(async () => {
  await Promise.all([client.end(), sql.end()]);
  await server[Symbol.asyncDispose]();
});

const first = async (text, values = []) => (await client.query({ text, values, rowMode: 'array' })).rows[0];

const EVERY_TYPE = `SELECT true AS a, -3::TINYINT AS b, 9007199254740993 AS c, -0.05 AS d, 'inf'::DOUBLE AS e, 'é' AS f,
  '\\x00\\xFF'::BLOB AS g, TIMESTAMPTZ '2024-02-29 08:30:00.5+01' AS h, ['a"b', NULL, 'NULL', ''] AS i,
  {'k': [[1], []]} AS j, NULL AS k`;
const EVERY_VALUE = {
  a: true,
  b: -3,
  c: '9007199254740993',
  d: '-0.05',
  e: Infinity,
  f: 'é',
  g: Buffer.of(0, 255),
  h: new Date('2024-02-29T07:30:00.5Z'),
  i: ['a"b', null, 'NULL', ''],
  j: { k: [[1], []] },
  k: null,
};

describe('pg', () => {
  test('reads every kind of value', async () => {
    expect((await client.query(EVERY_TYPE)).rows).toEqual([EVERY_VALUE]);
    const [interval] = await first("SELECT INTERVAL '14 months -2 days 3 seconds'");
    expect({ ...interval }).toEqual({ years: 1, months: 2, days: -2, seconds: 3 });
  });

  test('gets text as PostgreSQL writes it', async () => {
    const text = `SELECT INTERVAL '1 month -2 days 1 hour', TIMESTAMP '0044-03-15 (BC) 12:00:00', 2e0, 'nan'::FLOAT`;
    const { rows } = await client.query({ text, rowMode: 'array', types: { getTypeParser: () => String } });
    expect(rows).toEqual([['1 mon -2 days +01:00:00', '0044-03-15 12:00:00 BC', '2', 'NaN']]);
  });

  test.each([
    ['SELECT $1 + 1, $2', [41, "'; DROP TABLE items"], [42, "'; DROP TABLE items"]],
    ['SELECT count(*) FROM items WHERE price > $1', [1.005], ['1']],
    ['SELECT name FROM items WHERE id = ANY($1) ORDER BY id LIMIT $2 OFFSET $3', [[2, 1, 9], 1, 1], ['nut']],
    ['SELECT count(*) FROM items WHERE name = ANY($1)', [[]], ['0']],
    ['SELECT len($1::INT[][]), $2::BLOB', [[[1], [2]], Buffer.of(92, 0)], ['2', Buffer.of(92, 0)]],
    ['SELECT $1::DATE::TEXT, NOT $2', ['2024-02-29 +09', 'off'], ['2024-02-29', true]],
    ['SELECT year($1::DATE)::INT', ['0044-03-15 BC +00'], [-43]],
    ['SELECT sum(range) FROM range($1)', [4], ['6']],
    ['SELECT date_part($1, $2::DATE), $3::INT IS NULL', ['year', '2024-01-01', null], ['2024', true]],
  ])('gives parameters the types that their places want: %s', async (text, values, row) => {
    expect(await first(text, values)).toEqual(row);
  });

  test('changes rows, and is told how many', async () => {
    const values = [3, 'washer', 0.125, ['x,y', null], Buffer.of(1, 2)];
    const inserted = await client.query('INSERT INTO items VALUES ($1, $2, $3, $4, $5) RETURNING *', values);
    expect(inserted).toMatchObject({ command: 'INSERT', rowCount: 1 });
    expect(Object.values(inserted.rows[0])).toEqual(values.with(2, '0.13'));
    expect(await client.query('DELETE FROM items WHERE id > $1', [2])).toMatchObject({
      command: 'DELETE',
      rowCount: 1,
    });
  });

  test.each([
    ['SELEC 1', '42601'],
    ['FROM nope', '42P01'],
    ['SELECT nope FROM items', '42703'],
    ['SELECT nope(1)', '42883'],
    ['SELECT id FROM items a, items b', '42702'],
    ['CREATE TABLE items (a INT)', '42P07'],
    ["INSERT INTO items (id, name) VALUES (1, 'again')", '23505'],
    ['INSERT INTO items (id) VALUES (9)', '23502'],
    ['SELECT 1 // (id - 1) FROM items', '22012'],
    ['SELECT name::INT FROM items', '22P02'],
    ['SELECT 2147483647 + id FROM items', '22003'],
    ['SELECT (SELECT id FROM items)', '21000'],
    ['SET nope = 1', '42704'],
    ['CREATE TABLE twice (a INT, a INT)', '42701'],
    ['SELECT id, count(*) FROM items', '42803'],
    ['SELECT other.id FROM items', '42P01'],
    ['FROM other.items', '3F000'],
    ['SELECT 1::nope', '42704'],
    ['SELECT $1', '42P02'],
    ['SELECT name::JSON FROM items', '22P02'],
    ["SELECT name ~ '(' FROM items", '2201B'],
    ["SET client_encoding = 'LATIN1'", '0A000'],
    ['SET TRANSACTION ISOLATION LEVEL SERIALIZABLE', '0A000'],
    ["COPY (SELECT 1 AS stdout) TO 'out.csv'", '42501'],
    ['COPY items TO STDOUT', '0A000'],
    ['COPY items FROM STDIN', '0A000'],
  ])('%s fails with %s', async (text, code) => {
    await expect(client.query(text)).rejects.toMatchObject({ code });
  });

  test('is shown where an error lies', async () => {
    await expect(client.query("SELECT '😀';\nSELECT\n nme FROM items")).rejects.toMatchObject({
      position: '21',
      hint: 'Did you mean "name"?',
    });
    await expect(client.query('FROM items WHERE id > $1', [1.5])).rejects.toMatchObject({ code: '22P02' });
  });

  test('after an error a transaction takes only its end, and statements sent together fail together', async () => {
    await client.query('BEGIN; DELETE FROM items');
    await expect(client.query('SELECT nope')).rejects.toThrow();
    await expect(client.query('SELECT 1')).rejects.toMatchObject({ code: '25P02' });
    expect((await client.query('COMMIT')).command).toBe('ROLLBACK');
    await expect(client.query('DELETE FROM items; SELECT nope')).rejects.toThrow();
    expect(await first('SELECT count(*) FROM items')).toEqual(['2']);
  });

  test('the later of two competing transactions fails as clients expect', async () => {
    await client.query('BEGIN ISOLATION LEVEL REPEATABLE READ; UPDATE items SET name = name');
    await server.db.exec('UPDATE items SET name = name');
    await expect(client.query('COMMIT')).rejects.toMatchObject({ code: '40001' });
    expect(await first('SELECT 1')).toEqual([1]);
  });

  test('a cursor takes the first rows of an endless result, and closing it ends the query', async () => {
    const cursor = client.query(new Cursor('SELECT range::INT AS n FROM range(2000000000)'));
    expect([await cursor.read(2), await cursor.read(1)]).toEqual([[{ n: 0 }, { n: 1 }], [{ n: 2 }]]);
    await cursor.close();
    expect(inspectEngine().liveActors).toBe(0);
  });

  test('settings come from the start and from SET, and DISCARD ALL goes back to the start', async () => {
    const own = await server.client({ options: '-c TimeZone=Asia/Tokyo', statement_timeout: 60_000 });
    await own.query("CREATE TEMP TABLE mine (a INT); SET statement_timeout = '20ms'");
    await expect(own.query(ENDLESS)).rejects.toMatchObject({ code: '57014' });
    await own.query('DISCARD ALL');
    await expect(own.query('FROM mine')).rejects.toMatchObject({ code: '42P01' });
    const results = await own.query(
      "SHOW statement_timeout; SELECT hour(TIMESTAMPTZ '2024-01-01 00:00+00')::INT AS h",
    );
    expect(results.map(({ rows }) => rows)).toEqual([[{ statement_timeout: '60000' }], [{ h: 9 }]]);
    await own.end();
  });

  test('RESET goes back to what the client gave at the start', async () => {
    const own = await server.client({ options: '-c TimeZone=Asia/Tokyo', application_name: 'first' });
    const results = await own.query(`SET TIME ZONE 'UTC'; SET application_name = 'second';
      SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED;
      RESET time_zone; SET application_name TO DEFAULT; SHOW TIME ZONE; SHOW application_name`);
    expect(results.map(({ command, rows }) => rows[0] ?? command).slice(2)).toEqual([
      'SET',
      'RESET',
      'SET',
      { TimeZone: 'Asia/Tokyo' },
      { application_name: 'first' },
    ]);
    await own.end();
  });

  test("a name that begins like the catalog's changes no string", async () => {
    const results = await client.query(`CREATE TEMP TABLE films AS SELECT 1 AS pg_rating, 'x' AS notes;
      UPDATE films SET pg_rating = 13, notes = '{}' RETURNING notes`);
    expect(results[1].rows).toEqual([{ notes: '{}' }]);
    await client.query('DROP TABLE films');
  });

  test('lists columns through the catalog', async () => {
    const { rows } = await client.query(
      `SELECT attname, pg_catalog.format_type(atttypid, atttypmod) AS type, attrelid::regclass AS of
       FROM pg_catalog.pg_attribute WHERE attrelid = $1::regclass AND attnum IN (3, 4) ORDER BY attnum`,
      ['items'],
    );
    expect(rows).toEqual([
      { attname: 'price', type: 'numeric(6,2)', of: 'items' },
      { attname: 'tags', type: 'text[]', of: 'items' },
    ]);
  });
});

describe('postgres.js', () => {
  test('reads every kind of value, also once the statement is prepared', async () => {
    for (let run = 0; run < 3; run++)
      expect([...(await sql.unsafe(`${EVERY_TYPE} WHERE 1 = $1`, [1], { prepare: true }))]).toEqual([
        EVERY_VALUE,
      ]);
  });

  test('sends values by the types that it is told', async () => {
    const item = { id: 4, name: 'pin', price: '2.00', tags: ['{', 'b'], data: Buffer.of(7) };
    const when = new Date('2024-02-29T08:30:00Z');
    await sql.begin(async (sql) => {
      expect([...(await sql`INSERT INTO items ${sql(item)} RETURNING *`)]).toEqual([item]);
      const [row] =
        await sql`SELECT ${when}::TIMESTAMPTZ AS at, NOT ${false} AS yes, ${5n} AS big, ${sql.json({ a: 1 })} AS doc, count(*) AS n
        FROM items WHERE id IN ${sql([1, 4])} AND name = ANY(${['pin', 'bolt']})`;
      expect(row).toEqual({ at: when, yes: true, big: '5', doc: { a: 1 }, n: '2' });
      expect((await sql`DELETE FROM items WHERE id = ${4}`).count).toBe(1);
    });
  });

  test('prepares a statement again when its table has changed', async () => {
    const read = async () => [...(await sql`SELECT * FROM changing WHERE ${true}`)];
    await sql`CREATE TABLE changing AS SELECT 1 AS a`;
    expect(await read()).toEqual([{ a: 1 }]);
    await sql`CREATE OR REPLACE TABLE changing AS SELECT 'x' AS a`;
    expect(await read()).toEqual([{ a: 'x' }]);
  });

  test('cancels a query, and goes on', async () => {
    const query = sql.unsafe(ENDLESS).execute();
    const failure = query.catch((error) => error);
    await expect.poll(() => inspectEngine().liveActors).toBeGreaterThan(0);
    query.cancel();
    expect(await failure).toMatchObject({ code: '57014' });
    const sizes = [];
    for await (const rows of sql`FROM range(5)`.cursor(2)) sizes.push(rows.length);
    expect(sizes).toEqual([2, 2, 1]);
  });
});
