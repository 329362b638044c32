import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { arena, exactWidth, formatDatum, Workspace, writeDatum } from '../operators/index.ts';
import {
  BIGINT,
  BOOLEAN,
  DATE,
  DOUBLE,
  decimal,
  HUGEINT,
  INTEGER,
  INTERVAL,
  TIMESTAMP,
  TIMESTAMPTZ,
  unsigned,
  VARCHAR,
} from '../planner/index.ts';
import { open } from '../runtime/index.ts';
import { arrowBuilder, loadArrow } from '../runtime/results/arrow.ts';
import { rowReader } from '../runtime/results/rows.ts';

const SEEDED = { seed: 1, numRuns: 200 };
const owner = arena().openOwner(2 ** 30);
const workspace = new Workspace(owner);
const heap = workspace.heap();
// At the top of the arena, where an address is negative as a 32-bit integer.
const high = arena().allocateLasting(owner, 2 ** 20);
afterAll(() => arena().closeOwner(owner));

/** A chunk of one column, as narrow as its values allow. */
function chunkOf(type, data, at = high) {
  const exact = data.filter((datum) => typeof datum === 'bigint');
  const widths = exact.map((value) => exactWidth({ min: value, max: value }));
  const width = { boolean: 1, float: 8, varchar: 16, interval: 16 }[type.kind] ?? Math.max(1, ...widths);
  const vector = { data: at, nulls: data.includes(null) ? at + 2 ** 17 : 0, width };
  data.forEach((datum, row) => writeDatum(vector, row, datum, heap));
  return { rows: data.length, vectors: [vector] };
}

function read(type, chunk, types = {}) {
  const rows = [];
  rowReader([{ name: 'c', type }], { rowMode: 'array', types })(chunk, rows);
  return rows.flat();
}

const convert = (type, data, types) => read(type, chunkOf(type, data), types);

async function arrowColumn(type, chunk) {
  const builder = arrowBuilder(await loadArrow(), [{ name: 'c', type }]);
  builder.append(chunk);
  return builder.finish().getChild('c');
}

const columnOf = (values) => fc.array(fc.option(values), { minLength: 1, maxLength: 20 });
const integers = (bits) =>
  fc
    .integer({ min: 1, max: bits - 1 })
    .chain((size) => columnOf(fc.bigInt(-(2n ** BigInt(size)), 2n ** BigInt(size) - 1n)));
const texts = columnOf(fc.oneof(fc.string({ maxLength: 80, size: 'max' }), fc.string({ unit: 'binary' })));
const mapValues = (data, change) => data.map((datum) => (datum === null ? null : change(datum)));

describe('rows', () => {
  test('integers of every width are exact', () => {
    const property = fc.property(integers(128), (data) => {
      expect(convert(HUGEINT, data, { bigint: 'bigint' })).toEqual(data);
      expect(convert(HUGEINT, data, { bigint: 'string' })).toEqual(mapValues(data, String));
    });
    fc.assert(property, SEEDED);
  });

  test('an integer that a number would round is an error that names the option', () => {
    expect(convert(BIGINT, [2n ** 53n - 1n, 1n - 2n ** 53n])).toEqual([2 ** 53 - 1, 1 - 2 ** 53]);
    expect(() => convert(BIGINT, [2n ** 53n])).toThrow(/9007199254740992.*bigint: 'bigint'/);
    expect(() => convert(BIGINT, [-(2n ** 53n)])).toThrow(expect.objectContaining({ code: 'DATA_ERROR' }));
    expect(convert(INTEGER, [1n], { bigint: 'bigint' })).toEqual([1]);
  });

  test('decimals are exact text, or the nearest number', () => {
    const property = fc.property(integers(120), fc.oneof(fc.nat(4), fc.nat(37)), (data, scale) => {
      const type = decimal(38, scale);
      const expected = mapValues(data, (datum) => formatDatum(datum, type));
      expect(convert(type, data)).toEqual(expected);
      expect(convert(type, data, { decimal: 'number' })).toEqual(mapValues(expected, Number));
    });
    fc.assert(property, SEEDED);
  });

  test('dates and timestamps agree with their casts to text', () => {
    const dates = fc.property(integers(24), (data) => {
      expect(convert(DATE, data)).toEqual(mapValues(data, (day) => formatDatum(day, DATE)));
    });
    const timestamps = fc.property(integers(56), (data) => {
      const expected = mapValues(data, (micros) => formatDatum(micros, TIMESTAMP).replace(/ (?=\d\d:)/, 'T'));
      expect(convert(TIMESTAMP, data)).toEqual(expected);
    });
    fc.assert(dates, SEEDED);
    fc.assert(timestamps, SEEDED);
  });

  test('a zoned timestamp ends in Z, and a Date rounds down', () => {
    expect(convert(TIMESTAMPTZ, [-1n, 500_000n])).toEqual([
      '1969-12-31T23:59:59.999999Z',
      '1970-01-01T00:00:00.5Z',
    ]);
    expect(convert(TIMESTAMP, [-1n, 1999n], { timestamp: 'date' })).toEqual([new Date(-1), new Date(1)]);
    expect(() => convert(TIMESTAMP, [9n * 10n ** 18n], { timestamp: 'date' })).toThrow(
      'does not fit in a Date',
    );
  });

  test('text comes back whole', () => {
    fc.assert(
      fc.property(texts, (data) => {
        expect(convert(VARCHAR, data)).toEqual(data);
      }),
      SEEDED,
    );
    expect(convert(VARCHAR, ['\ufeff', '\0'])).toEqual(['\ufeff', '\0']);
  });

  test('booleans, doubles and intervals', () => {
    expect(convert(BOOLEAN, [true, null, false])).toEqual([true, null, false]);
    expect(convert(DOUBLE, [-0, Number.NaN, null, Infinity])).toEqual([-0, Number.NaN, null, Infinity]);
    expect(convert(INTERVAL, [{ months: 13, days: 2, micros: 0n }, null])).toEqual([
      '1 year 1 month 2 days',
      null,
    ]);
  });

  // Long results are assembled by generated code, and short ones are not.
  test.each([3, 1000])('any name is a key of its own, in %i rows', (count) => {
    const names = ['a', 'a', 'a_1', '__proto__', '"}); throw 1; //', ''];
    const [vector] = chunkOf(
      INTEGER,
      Array.from({ length: count }, (_, row) => BigInt(row)),
    ).vectors;
    const columns = names.map((name) => ({ name, type: INTEGER }));
    const rows = [];
    rowReader(columns, { rowMode: 'object', types: {} })(
      { rows: count, vectors: names.map(() => vector) },
      rows,
    );
    expect(rows).toHaveLength(count);
    expect(Object.entries(rows[2])).toEqual(['a', 'a_2', ...names.slice(2)].map((key) => [key, 2]));
    expect(Object.getPrototypeOf(rows[2])).toBe(Object.prototype);
  });
});

describe('Arrow', () => {
  test('integers and decimals are widened to their types', async () => {
    const property = fc.asyncProperty(integers(64), integers(120), async (small, large) => {
      expect([...(await arrowColumn(BIGINT, chunkOf(BIGINT, small)))]).toEqual(small);
      const decimals = await arrowColumn(decimal(38, 2), chunkOf(HUGEINT, large));
      expect(mapValues([...decimals], String)).toEqual(mapValues(large, String));
    });
    await fc.assert(property, SEEDED);
  });

  test('unsigned integers are narrowed to theirs', async () => {
    for (const [bits, max] of [
      [8, 255],
      [32, 2 ** 32 - 1],
      [64, 2n ** 64n - 1n],
    ]) {
      const type = unsigned(bits);
      expect([...(await arrowColumn(type, chunkOf(type, [BigInt(max), null])))]).toEqual([max, null]);
    }
  });

  test('text is copied out of the arena', async () => {
    const property = fc.asyncProperty(texts, async (data) => {
      const column = await arrowColumn(VARCHAR, chunkOf(VARCHAR, data));
      arena().slice(high, 1024).fill(0);
      expect([...column]).toEqual(data);
    });
    await fc.assert(property, SEEDED);
  });
});

test('dictionary codes become their text', async () => {
  const entries = ['', 'short', 'longer than twelve bytes'];
  const dictionary = chunkOf(VARCHAR, entries, high + 2 ** 19).vectors[0].data;
  const chunk = {
    rows: 5,
    vectors: [{ ...chunkOf(INTEGER, [2n, null, 0n, 1n, 2n]).vectors[0], dictionary }],
  };
  const expected = [entries[2], null, ...entries];
  expect(read(VARCHAR, chunk)).toEqual(expected);
  expect([...(await arrowColumn(VARCHAR, chunk))]).toEqual(expected);
});

describe('from a database', async () => {
  const db = await open();
  afterAll(() => db.close());
  const query = `SELECT 1::BIGINT AS n, 1.50 AS price, DATE '2024-02-29' AS day,
    TIMESTAMP '2024-02-29 08:30:00' AS moment, true AS flag, 0.5::FLOAT AS half, 'é' AS letter`;
  const usual = { day: '2024-02-29', flag: true, half: 0.5, letter: 'é' };

  test('rows have their default forms', async () => {
    expect((await db.query(query)).rows).toEqual([
      { ...usual, n: 1, price: '1.50', moment: '2024-02-29T08:30:00' },
    ]);
  });

  test('the types option changes them', async () => {
    const { rows } = await db.query(query, {
      types: { bigint: 'bigint', decimal: 'number', timestamp: 'date' },
    });
    expect(rows).toEqual([{ ...usual, n: 1n, price: 1.5, moment: new Date('2024-02-29T08:30:00Z') }]);
  });

  test('a value that cannot be converted fails its query alone', async () => {
    await expect(db.query('SELECT 9007199254740993')).rejects.toMatchObject({ code: 'DATA_ERROR' });
    expect((await db.query('SELECT 1 AS a')).rows).toEqual([{ a: 1 }]);
  });

  test('an Arrow table has its schema even with no rows', async () => {
    const table = await db.arrow(`${query} WHERE false`);
    expect(table.numRows).toBe(0);
    expect(table.schema.fields.map(({ type }) => String(type))).toEqual([
      'Int64',
      'Decimal[3e+2]',
      'Date32<DAY>',
      'Timestamp<MICROSECOND>',
      'Bool',
      'Float32',
      'Utf8',
    ]);
  });

  test('an Arrow table outlives the blocks that it came from', async () => {
    const table = await db.arrow("SELECT i, 'the row numbered ' || i::VARCHAR AS s FROM range(50000) t(i)");
    await db.query("SELECT 'something else ' || i::VARCHAR FROM range(50000) t(i)");
    const numbers = Array.from({ length: 50000 }, (_, row) => row);
    expect(Array.from(table.getChild('i'), Number)).toEqual(numbers);
    expect([...table.getChild('s')]).toEqual(numbers.map((row) => `the row numbered ${row}`));
  });
});
