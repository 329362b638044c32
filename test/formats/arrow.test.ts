import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import * as arrow from 'apache-arrow';
import { afterAll, describe, expect, test } from 'vitest';
import { scalar, structs, table } from '../../operators/formats/arrow/write/flatbuffer.ts';
import { open } from '../../runtime/index.ts';
import { newFolder } from '../storage/scratch.ts';
import {
  type Handmade,
  inUnit,
  int32s,
  int64s,
  integers,
  NONE,
  saved,
  streamOf,
  strings,
} from './arrow-files.ts';

const db = await open(undefined, { threads: 2 });
afterAll(() => db.close());

const rows = async (sql: string) => (await db.query<unknown[]>(sql, { rowMode: 'array' })).rows;
/** The type of the column `x`, and then its values as text. */
async function read(bytes: Uint8Array, options = '') {
  const found = await rows(`SELECT typeof(x), x::VARCHAR FROM read_arrow(${saved(bytes)}${options})`);
  return [found[0][0], ...found.map(([, value]) => value)];
}
const refusal = (message: string, code = 'FILE_ERROR') => ({
  code,
  message: expect.stringContaining(message),
});
const tableOf = (values: unknown[], type: arrow.DataType) =>
  new arrow.Table({ x: arrow.vectorFromArray(values, type) });
const field = (name: string, type: arrow.DataType) => new arrow.Field(name, type, true);
const sequence = (length: number) => Int32Array.from({ length }, (_, at) => at);

const LONG = 'longer than twelve bytes, é';
const POINT = new arrow.Struct([field('a', new arrow.Int8()), field('b', new arrow.Utf8())]);

describe('what apache-arrow writes', () => {
  test.each<[arrow.DataType, unknown[], string, string[]]>([
    [new arrow.Bool(), [true, false], 'BOOLEAN', ['true', 'false']],
    [new arrow.Int8(), [-128], 'TINYINT', ['-128']],
    [new arrow.Uint32(), [2 ** 32 - 1], 'UINTEGER', ['4294967295']],
    [new arrow.Uint64(), [2n ** 64n - 1n], 'UBIGINT', ['18446744073709551615']],
    [new arrow.Float16(), [-1.5, Infinity], 'FLOAT', ['-1.5', 'inf']],
    [new arrow.Float64(), [0.1, NaN], 'DOUBLE', ['0.1', 'nan']],
    [new arrow.Decimal(2, 9, 128), [Uint32Array.of(-150, -1, -1, -1)], 'DECIMAL(9,2)', ['-1.50']],
    [new arrow.LargeUtf8(), ['', LONG], 'VARCHAR', ['', LONG]],
    [new arrow.Utf8View(), ['short', LONG], 'VARCHAR', ['short', LONG]],
    [new arrow.FixedSizeBinary(2), [Uint8Array.of(0, 255)], 'BLOB', ['\\x00\\xFF']],
    [new arrow.DateMillisecond(), [new Date('1969-12-31')], 'DATE', ['1969-12-31']],
    [new arrow.TimeSecond(), [3661], 'TIME', ['01:01:01']],
    [
      new arrow.TimestampMillisecond('Asia/Tokyo'),
      [1500],
      'TIMESTAMP WITH TIME ZONE',
      ['1970-01-01 00:00:01.5+00'],
    ],
    [new arrow.DurationSecond(), [-90n], 'INTERVAL', ['-00:01:30']],
    [
      new arrow.Dictionary(new arrow.Utf8(), new arrow.Uint8()),
      [LONG, 'b', LONG],
      'VARCHAR',
      [LONG, 'b', LONG],
    ],
    [new arrow.FixedSizeList(2, field('', new arrow.Int16())), [[1, 2]], 'SMALLINT[]', ['[1, 2]']],
    [
      new arrow.List(field('', POINT)),
      [[], [{ a: 1, b: null }, null]],
      'STRUCT(a TINYINT, b VARCHAR)[]',
      ['[]', "[{'a': 1, 'b': NULL}, NULL]"],
    ],
  ])('%s', async (type, values, name, texts) => {
    for (const form of ['file', 'stream'] as const)
      expect(await read(arrow.tableToIPC(tableOf([...values, null], type), form))).toEqual([
        name,
        ...texts,
        null,
      ]);
  });

  const coded = new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32());
  const words = (...values: (string | null)[]) => arrow.vectorFromArray(values, new arrow.Utf8());
  const batchOf = (dictionary: arrow.Vector<arrow.Utf8>, ...codes: number[]) =>
    new arrow.RecordBatch({ x: arrow.makeData({ type: coded, data: Int32Array.from(codes), dictionary }) });
  const asStream = (...batches: arrow.RecordBatch[]) =>
    arrow.RecordBatchStreamWriter.writeAll(batches).toUint8Array(true);

  test('a dictionary that grows, or is replaced', async () => {
    const first = words('a', LONG);
    const grown = [batchOf(first, 1, 0), batchOf(first.concat(words(null, 'c')), 3, 2, 0)];
    const expected = ['VARCHAR', LONG, 'a', 'c', null, 'a'];
    expect(await read(arrow.RecordBatchFileWriter.writeAll(grown).toUint8Array(true))).toEqual(expected);
    expect(await read(asStream(...grown, batchOf(words('new'), 0)))).toEqual([...expected, 'new']);
  });

  test('each thread finds the dictionary of its own batches', async () => {
    const batches = Array.from({ length: 300 }, (_, at) => batchOf(words(`word ${at}`), 0));
    expect(await read(asStream(...batches))).toEqual(['VARCHAR', ...batches.map((_, at) => `word ${at}`)]);
  });

  test.each([2, -1])('the code %i is not in a dictionary of two', async (code) => {
    await expect(read(asStream(batchOf(words('a', 'b'), 0, code)))).rejects.toMatchObject(
      refusal('a code is not in its dictionary'),
    );
  });

  test('one large batch is shared out, and its bitmaps are read from any bit', async () => {
    const length = 300_007;
    const nullBitmap = new Uint8Array(Math.ceil(length / 8)).fill(0b1111_1101);
    const x = arrow.makeData({
      type: new arrow.Int32(),
      data: sequence(length),
      nullBitmap,
      nullCount: 37_501,
    });
    const file = saved(arrow.tableToIPC(new arrow.Table(new arrow.RecordBatch({ x })), 'file'));
    expect(await rows(`SELECT count(*), count(x), count(*) FILTER (x % 8 = 1), max(x) FROM ${file}`)).toEqual(
      [[length, length - 37_501, 0, length - 1]],
    );
  });

  test('many files, in folders, with different columns', async () => {
    const folder = newFolder();
    const files = {
      'year=2023/a.arrow': arrow.tableToIPC(arrow.tableFromArrays({ n: Int8Array.of(1) }), 'file'),
      'year=2024/b.arrows': arrow.tableToIPC(arrow.tableFromArrays({ s: ['x'], N: Int32Array.of(1000) })),
      'year=2024/c.feather.gz': gzipSync(arrow.tableToIPC(arrow.tableFromArrays({ s: ['y', 'z'] }), 'file')),
    };
    for (const [name, bytes] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), bytes);
    }
    const all = `read_arrow('${folder}/*/*', union_by_name = true, filename = true)`;
    const paths = Object.keys(files).map((name) => join(folder, name));
    expect(await rows(`SELECT n, s, year, filename FROM ${all}`)).toEqual([
      [1, null, 2023, paths[0]],
      [1000, 'x', 2024, paths[1]],
      [null, 'y', 2024, paths[2]],
      [null, 'z', 2024, paths[2]],
    ]);
    expect((await db.query(`SELECT n FROM ${all} WHERE year = 2023`)).stats.rowsScanned).toBe(1);
    await expect(rows(`FROM read_arrow('${folder}')`)).rejects.toMatchObject(refusal('has no column "n"'));
  });
});

const listViews = (offsets: ArrayLike<number>, sizes: ArrayLike<number>, elements: Handmade): Handmade => ({
  type: 'ListView',
  length: offsets.length,
  buffers: [NONE, integers(offsets).buffers[1], integers(sizes).buffers[1]],
  children: [elements],
});
const runs = (length: number, ends: number[], values: Handmade): Handmade => ({
  type: 'RunEndEncoded',
  length,
  buffers: [],
  children: [integers(ends), values],
});
const decimals = (precision: number, scale: number, value: number): Handmade => ({
  type: 'Decimal',
  parameters: { 0: scalar(4, precision), 1: scalar(4, scale >>> 0), 2: scalar(4, 256) },
  length: 1,
  buffers: [NONE, int64s(value, 0, 0, 0)],
});

/** Two lists of one element, of which the first is NULL. */
const SECOND_OF_TWO = { length: 2, nulls: 1, buffers: [Buffer.of(0b10), int32s(0, 1, 2)] };

describe('what other writers write', () => {
  test.each<[string, Handmade, unknown[]]>([
    ['runs', runs(4, [1, 4], strings([0, 1, 3], 'abc')), ['VARCHAR', 'a', 'bc', 'bc', 'bc']],
    [
      'list views that overlap',
      listViews([1, 0, 3], [2, 2, 0], integers([7, 8, 9])),
      ['INTEGER[]', '[8, 9]', '[7, 8]', '[]'],
    ],
    ['offsets that start late', strings([2, 3], '\xff\xffa'), ['VARCHAR', 'a']],
    ['a negative scale', decimals(3, -2, 123), ['DECIMAL(5,0)', '12300']],
    ['nanoseconds', inUnit('Timestamp', 3, -1), ['TIMESTAMP', '1969-12-31 23:59:59.999999']],
    [
      'integers of 128 bits',
      { ...integers([0]), parameters: { 0: scalar(4, 128) }, buffers: [NONE, int64s(-1, -1)] },
      ['UHUGEINT', String(2n ** 128n - 1n)],
    ],
    [
      'anything under a NULL',
      {
        ...strings([], ''),
        length: 2,
        nulls: 1,
        buffers: [Buffer.of(0b10), int32s(0, 1, 2), Buffer.of(255, 97)],
      },
      ['VARCHAR', null, 'a'],
    ],
    [
      'anything in a NULL list',
      { ...SECOND_OF_TWO, type: 'List', children: [strings([0, 1, 2], '\xffa')] },
      ['VARCHAR[]', null, '[a]'],
    ],
    [
      'anything in a NULL map',
      {
        ...SECOND_OF_TWO,
        type: 'Map',
        children: [
          {
            type: 'Struct',
            length: 2,
            buffers: [NONE],
            children: [
              { ...integers([0, 1]), nulls: 1, buffers: [Buffer.of(0b10), int32s(0, 1)] },
              inUnit('Date', 1, 1, 0),
            ],
          },
        ],
      },
      ['MAP(INTEGER, DATE)', null, '{1=1970-01-01}'],
    ],
    [
      'anything between list views',
      listViews([2, 0], [1, 1], strings([0, 1, 2, 3], 'a\xffb')),
      ['VARCHAR[]', '[b]', '[a]'],
    ],
  ])('%s', async (_, column, expected) => {
    expect(await read(streamOf([column]))).toEqual(expected);
  });

  test('list views that lie far apart', async () => {
    const starts = sequence(300).map((row) => (row * 77_773) % 399_998);
    const sizes = starts.map((_, row) => row % 3);
    const file = saved(streamOf([listViews(starts, sizes, integers(sequence(400_000)))]));
    expect(await rows(`FROM ${file}`)).toEqual(
      Array.from(starts, (start, row) => [[start, start + 1].slice(0, sizes[row])]),
    );
  });

  test('a stream needs no mark at its end', async () => {
    expect(await read(streamOf([integers([5])]).subarray(0, -8))).toEqual(['INTEGER', '5']);
  });

  test('columns get names that differ', async () => {
    const file = saved(streamOf(['a', 'A', ''].map((name) => ({ ...integers([1]), name }))));
    expect((await db.query(`FROM ${file}`)).columns.map(({ name }) => name)).toEqual(['a', 'A_1', 'C2']);
  });

  test.each<[Handmade, string, unknown[]]>([
    [inUnit('Date', 1, 1000), 'date64_as_timestamp', ['TIMESTAMP', '1970-01-01 00:00:01']],
    [inUnit('Duration', 3, 1999), 'round_intervals', ['INTERVAL', '00:00:00.000001']],
  ])('a fraction is lost or kept only on request: %#', async (column, option, expected) => {
    const hint = expect.stringContaining(option);
    await expect(read(streamOf([column]))).rejects.toMatchObject({ code: 'DATA_ERROR', hint });
    expect(await read(streamOf([column]), `, ${option} = true`)).toEqual(expected);
  });

  test.each<[string, Handmade]>([
    ['UNION', { type: 'Union', length: 1, buffers: [Buffer.of(0)], children: [integers([1])] }],
    ['DECIMAL(39,5)', decimals(39, 5, 1)],
  ])('%s is refused by name, and the other columns are read', async (name, column) => {
    const file = saved(streamOf([column, { ...integers([4]), name: 'y' }]));
    await expect(rows(`FROM ${file}`)).rejects.toMatchObject(refusal(name, 'NOT_SUPPORTED'));
    expect(await rows(`SELECT y FROM ${file}`)).toEqual([[4]]);
  });
});

describe('compression', () => {
  const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');
  /** One string, of which only the bytes are compressed. */
  function compressed(codec: number, length: number, frame: Buffer) {
    const buffers = [
      NONE,
      Buffer.concat([int64s(-1), int32s(0, length)]),
      Buffer.concat([int64s(length), frame]),
    ];
    return streamOf([{ type: 'Utf8', length: 1, buffers }], { batch: { 3: table({ 0: scalar(1, codec) }) } });
  }
  const linked = (distance: string) =>
    hex(`04224d18 4040c0 03000080 616263 05000000 02${distance}1021 00000000`);
  const checked = (text: string) => hex(`04224d18 6440a7 03000080 ${text} 00000000 ff53d132`);
  /** One block, which is a byte five times. */
  const ZSTD = hex('28b52ffd 2005 2b0000 7a');

  test.each([
    ['LZ4 whose blocks refer to each other', compressed(0, 10, linked('0300')), 'abcabcabc!'],
    ['LZ4 with a checksum', compressed(0, 3, checked('616263')), 'abc'],
    ['zstd', compressed(1, 5, ZSTD), 'zzzzz'],
  ])('%s', async (_, bytes, text) => {
    expect(await read(bytes)).toEqual(['VARCHAR', text]);
  });

  test.each([
    ['a match before the start', compressed(0, 10, linked('0400')), 'its compressed data is damaged'],
    ['more LZ4 than is declared', compressed(0, 9, linked('0300')), 'its compressed data is damaged'],
    ['less LZ4 than is declared', compressed(0, 11, linked('0300')), 'its compressed data is damaged'],
    ['a changed byte', compressed(0, 3, checked('616264')), 'fails its checksum'],
    ['more zstd than is declared', compressed(1, 4, ZSTD), 'its compressed data is damaged'],
    ['less zstd than is declared', compressed(1, 6, ZSTD), 'its compressed data is damaged'],
    ['an impossible length', compressed(1, 2 ** 29, ZSTD), 'cannot hold the 536870912'],
  ])('%s', async (_, bytes, problem) => {
    await expect(read(bytes)).rejects.toMatchObject(refusal(problem));
  });
});

describe('bad input', () => {
  const views = (...words: number[]): Handmade => ({
    type: 'Utf8View',
    length: 1,
    buffers: [NONE, int32s(...words), Buffer.alloc(20, 'a')],
  });
  const list = (element: Handmade, end = 1): Handmade => ({
    type: 'List',
    length: 1,
    buffers: [NONE, int32s(0, end)],
    children: [element],
  });
  const nullKey = { ...integers([1]), nulls: 1, buffers: [Buffer.of(0), int32s(1)] };
  const entries: Handmade = {
    type: 'Struct',
    length: 1,
    buffers: [NONE],
    children: [nullKey, integers([1])],
  };

  test.each<[string, Handmade]>([
    ['a buffer is too short', { ...integers([1, 2]), length: 3 }],
    ['a buffer is too short', { ...integers([1]), nulls: 1 }],
    ['a buffer is too short', views(13, 0, 0, 8)],
    ['a view points outside', views(13, 0, 1, 0)],
    ['a view points outside', views(-1, 0, 0, 0)],
    ['its offsets are out of order', strings([0, 2, 1], 'ab')],
    ['its offsets are out of order', strings([-1, 1], 'ab')],
    ['its offsets are out of order', strings([0, 3], 'ab')],
    ['its offsets are out of order', list(integers([1]), 2)],
    ['its offsets are out of order', listViews([1], [2 ** 31 - 1], integers([1, 2]))],
    ['a string is not valid UTF-8', strings([0, 1], '\xff')],
    ['a string is not valid UTF-8', strings([0, 1, 2], '\xc3\xa9')],
    [
      'a string is not valid UTF-8',
      { ...SECOND_OF_TWO, type: 'List', children: [strings([0, 1, 2], 'a\xff')] },
    ],
    ['its runs are out of order', runs(3, [2, 2], integers([1, 2]))],
    ['an array is shorter than its parent needs', runs(3, [1, 3], integers([1]))],
    ['a map has a NULL key', { ...list(entries), type: 'Map' }],
    ['a value lies outside the range of DECIMAL(3,2)', decimals(3, 2, 1000)],
    ['a value lies outside the range of TIMESTAMP', inUnit('Timestamp', 0, 2n ** 62n)],
  ])('%s (%#)', async (problem, column) => {
    const { message, code } = await read(streamOf([column])).catch((error) => error);
    expect(message).toMatch(/^Cannot read column "x" of .*\d\.arrow, in the batch at byte \d+: /);
    expect({ message, code }).toEqual(refusal(problem));
  });

  const one = [integers([1])];
  const deep = Array.from({ length: 300 }).reduce((inner: Handmade) => list(inner), integers([1]));

  test.each<[string, Uint8Array, string?]>([
    ['it is empty', NONE],
    ['neither an Arrow file nor an Arrow stream', Buffer.from('id,name\n1,a\n')],
    ['it is a Parquet file', Buffer.from('PAR1....PAR1')],
    ['version 1 of Feather', Buffer.from('FEA1....FEA1'), 'NOT_SUPPORTED'],
    ['big-endian', streamOf(one, { schema: { 0: scalar(2, 1) } }), 'NOT_SUPPORTED'],
    ['data follows the end of its stream', Buffer.concat([streamOf(one), streamOf(one)])],
    ['a column is not as long as its batch', streamOf(one, { batch: { 0: scalar(8, 2) } })],
    ['a buffer lies outside its batch', streamOf(one, { batch: { 2: structs(16, [0, 0, 8, 4]) } })],
    ['does not have the buffers of its schema', streamOf(one, { batch: { 2: structs(16, [0, 0]) } })],
    ['2^31 or more', streamOf([{ type: 'Null', length: 2 ** 40, buffers: [] }]), 'LIMIT_EXCEEDED'],
    ['nested more than 256 deep', streamOf([deep]), 'LIMIT_EXCEEDED'],
  ])('%s', async (problem, bytes, code) => {
    await expect(read(bytes)).rejects.toMatchObject(refusal(problem, code));
  });

  test('a file that is cut anywhere is refused, and so is a stream that is cut within a message', async () => {
    const file = arrow.tableToIPC(tableOf([LONG], new arrow.Utf8()), 'file');
    const stream = streamOf([strings([0, 3], 'abc')]);
    for (const whole of [file, stream])
      for (let length = 9; length < whole.length; length += 14)
        await expect(read(whole.subarray(0, length))).rejects.toMatchObject(refusal('cut short'));
  });
});
