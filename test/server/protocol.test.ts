/** The protocol message by message, and clients that break it. */
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { inspectEngine } from '../../runtime/inspect.ts';
import { ENDLESS, RawClient, served } from './served.ts';

let server;
beforeAll(async () => {
  server = await served();
  await server.db.exec('CREATE TABLE t (id INT PRIMARY KEY)');
});
afterAll(() => server[Symbol.asyncDispose]());

async function withClient(work) {
  const client = await RawClient.started(server.port);
  try {
    return await work(client);
  } finally {
    client.socket.destroy();
  }
}

const query = (client, text) => client.say('Q', (out) => out.string(text));
const count = async () => (await server.db.query('SELECT count(*) AS n FROM t')).rows[0].n;
const actors = () => expect.poll(() => inspectEngine().liveActors);

// The bytes are those that PostgreSQL 15 sends for these values.
test.each([
  ['true', 16, '01'],
  ['(-2)::int2', 21, 'fffe'],
  ['(-9007199254740993)::int8', 20, 'ffdfffffffffffff'],
  ['0.1::float4', 700, '3dcccccd'],
  ['1e300::float8', 701, '7e37e43c8800759c'],
  ['-12345.00670', 1700, '0003000140000005000109290043'],
  ['0.00001', 1700, '0001fffe0000000503e8'],
  ['10000::numeric(9,0)', 1700, '00010001000000000001'],
  ['0.00', 1700, '0000000000000002'],
  ["'é'::text", 25, 'c3a9'],
  ["'1999-12-31'::date", 1082, 'ffffffff'],
  ["'23:59:59.5'::time", 1083, '000000141dcfbee0'],
  ["'1969-07-20 20:17:40.000001'::timestamp", 1114, 'fffc96188bae6101'],
  ["'2024-02-29 08:30:00+01'::timestamptz", 1184, '0002b57efedfae00'],
  ["'14 months -2 days 3 seconds'::interval", 1186, '00000000002dc6c0fffffffe0000000e'],
  ["'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid", 2950, 'a0eebc999c0b4ef8bb6d6bb9bd380a11'],
  ['ARRAY[1, NULL]', 1007, '00000001000000010000001700000002000000010000000400000001ffffffff'],
  ['ARRAY[]::text[]', 1009, '000000000000000000000019'],
])('%s is the same in binary both ways', (literal, oid, hex) =>
  withClient(async (client) => {
    client.parse(`SELECT ${literal}, $1, $1 IS NOT DISTINCT FROM ${literal}`, [oid]);
    const replies = await client
      .bind([Buffer.from(hex, 'hex')])
      .execute()
      .say('S')
      .exchange();
    const { fields } = replies.find(({ type }) => type === 'D');
    expect(fields.list(() => fields.value().toString('hex'))).toEqual([hex, hex, '01']);
  }),
);

test('portals take turns within a transaction, and end with it', () =>
  withClient(async (client) => {
    await query(client, 'BEGIN').exchange();
    client.parse('FROM range(3)').bind([], 'a').bind([], 'b').execute(2, 'a').execute(1, 'b');
    expect(await client.say('S').replies()).toBe('1 2 2 D D s D s Z');
    expect(await client.execute(0, 'a').say('S').replies()).toBe('D C Z');
    await query(client, 'COMMIT').exchange();
    expect(await client.execute(0, 'b').say('S').replies()).toBe('34000 Z');
  }));

test('an error skips all up to Sync, and undoes what came since the last', () =>
  withClient(async (client) => {
    const one = [Buffer.of(0, 0, 0, 1)];
    client
      .parse('INSERT INTO t VALUES ($1)', [23])
      .bind(one)
      .execute()
      .bind(one)
      .execute()
      .bind(one)
      .execute();
    expect([await client.say('S').replies(), await count()]).toEqual(['1 2 C 2 23505 Z', 0]);
    expect(
      await client
        .bind([Buffer.of(1)])
        .say('S')
        .replies(),
    ).toBe('22P03 Z');
    expect(await client.bind().say('S').replies()).toBe('08P01 Z');
    expect(await query(client, ' ; -- nothing').replies()).toBe('I Z');
    expect(await client.say('Q', (out) => out.bytes(Buffer.of(0xff, 0))).replies()).toBe('22021 Z');
  }));

test('a portal that has changed rows does not change them again', () =>
  withClient(async (client) => {
    client.parse('INSERT INTO t VALUES (1), (2) RETURNING id').bind().execute(1).execute(0).execute(0);
    expect([await client.say('S').replies(), await count()]).toEqual(['1 2 D s D C C Z', 2]);
    await server.db.exec('DELETE FROM t');
  }));

// The replies are those of PostgreSQL 18, but for the code of the function call.
test.each([
  [
    'a simple query ends the unnamed statement',
    (client) => query(client.parse('SELECT 1'), 'SELECT 2').bind().say('S'),
    ['1 T D C Z', '26000 Z'],
  ],
  [
    'so does a Parse that fails',
    (client) => client.parse('SELECT 1').parse('SELEC').say('S').bind().say('S'),
    ['1 42601 Z', '26000 Z'],
  ],
  [
    'a portal without rows runs once',
    (client) => client.parse('DELETE FROM t').bind().execute().execute().say('S'),
    ['1 2 C 55000 Z'],
  ],
  [
    'ROLLBACK without BEGIN warns',
    (client) => query(client, 'INSERT INTO t VALUES (1); ROLLBACK; FROM t'),
    ['C N C T C Z'],
  ],
  [
    'a function call fails alone',
    (client) =>
      query(
        client.say('F', (out) => out.int32(1).int32(0).int16(0)),
        '',
      ),
    ['0A000 Z', 'I Z'],
  ],
  [
    'so does a Describe of neither kind',
    (client) => client.say('D', (out) => out.text('X').string('')).say('S'),
    ['08P01 Z'],
  ],
])('%s', (_, speak, expected) =>
  withClient(async (client) => {
    speak(client);
    for (const replies of expected) expect(await client.replies()).toBe(replies);
  }),
);

test('there is one format for all columns, or one for each', () =>
  withClient(async (client) => {
    client
      .parse('SELECT 1, 2, 3')
      .say('B', (out) => out.string('').string('').int32(0).int16(2).int16(0).int16(1));
    expect(await client.execute().say('S').replies()).toBe('1 2 08P01 Z');
  }));

test('an empty query commits what came before it, as its ReadyForQuery says', () =>
  withClient(async (client) => {
    query(client.parse('INSERT INTO t VALUES (1)').bind().execute(), '');
    expect([await client.replies(), await count()]).toEqual(['1 2 C I Z', 1]);
    await server.db.exec('DELETE FROM t');
  }));

test('a client that does not read holds its query back, and can still cancel it with its key alone', () =>
  withClient(async (client) => {
    const cancel = (key) => {
      const other = new RawClient(server.port);
      other.out.counted(() => other.out.int32(80877102).bytes(key), 4);
      return other.replies();
    };
    query(client, "SELECT repeat('x', 1000) FROM range(1000000000000)").send();
    client.socket.pause();
    await actors().toBeGreaterThan(0);
    await cancel(client.key.map((byte, at) => (at === 7 ? byte ^ 1 : byte)));
    await sleep(300);
    expect(inspectEngine().liveActors).toBeGreaterThan(0);
    await cancel(client.key);
    await actors().toBe(0);
    client.socket.resume();
    const replies = await client.replies();
    // No more than the sockets' buffers hold.
    expect([replies.slice(-9), replies.length / 2 < 30_000]).toEqual(['D 57014 Z', true]);
  }));

test('a client that vanishes loses its query and its transaction', async () => {
  await withClient(async (client) => {
    query(client, `BEGIN; INSERT INTO t VALUES (1); ${ENDLESS}`).send();
    await expect.poll(async () => (await sleep(100), inspectEngine().liveActors)).toBeGreaterThan(0);
  });
  await actors().toBe(0);
  expect(await count()).toBe(0);
});

test.each([
  ['an unknown type', (client) => client.say('?'), '08P01'],
  ['a string without its end', (client) => client.say('Q', (out) => out.text('SELECT 1')), '08P01'],
  ['a negative length', (client) => client.out.text('Q').int32(-5), '08P01'],
  ['too great a length', (client) => client.out.text('Q').int32(2 ** 20 + 1), '54000'],
])('%s ends the connection', (_, misbehave, code) =>
  withClient(async (client) => {
    misbehave(client);
    expect(await client.replies()).toBe(code);
  }),
);

test('HTTP, or a later version of the protocol, gets a plain answer', async () => {
  const browser = new RawClient(server.port);
  browser.out.text('GET / HTTP/1.1\r\n\r\n');
  expect(await browser.replies()).toBe('54000');
  const newer = new RawClient(server.port);
  newer.out.counted(() => newer.out.int32((3 << 16) + 2).string(''), 4);
  expect(await newer.replies()).toMatch(/^v R (K |S )+Z$/);
  newer.socket.destroy();
});

test('random messages and values harm no other client, and are never our bug', async () => {
  const bystander = await server.client();
  const bytes = fc.uint8Array({ maxLength: 24 }).map((array) => Buffer.from(array));
  const text = fc.string({ unit: fc.constantFrom(...'{}",\\1-. x'.split('')) });
  const oid = fc.constantFrom(
    0,
    16,
    17,
    20,
    21,
    114,
    700,
    1007,
    1009,
    1082,
    1083,
    1114,
    1186,
    1231,
    1700,
    2950,
  );
  const step = fc.oneof(
    fc.tuple(fc.constantFrom(...'QPBDECHd'.split('')), bytes).map(
      ([type, body]) =>
        (client) =>
          client.say(type, (out) => out.bytes(body)),
    ),
    fc.tuple(oid, bytes).map(
      ([type, value]) =>
        (client) =>
          client.parse('SELECT $1', [type]).bind([value]).execute(),
    ),
    fc.tuple(oid, text).map(([type, value]) => (client) => {
      client.parse('SELECT $1', [type]);
      client
        .say(
          'B',
          (out) => (
            out
              .int32(0)
              .int16(1)
              .counted(() => out.text(value)),
            out.int16(0)
          ),
        )
        .execute();
    }),
  );
  const property = fc.asyncProperty(step, (misbehave) =>
    withClient(async (client) => {
      misbehave(client);
      expect(await client.say('S').replies()).not.toContain('XX000');
    }),
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
  expect((await bystander.query('SELECT 1 AS n')).rows).toEqual([{ n: 1 }]);
  await bystander.end();
});
