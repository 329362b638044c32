/** The reader on its own, over files that DuckDB writes, and over pages that only other writers make. */
import fs from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { widthOf } from '../../operators/index.ts';
import {
  INT32,
  dataPage,
  dictionaryPage,
  everyType,
  expectAsDuckDB,
  expectDamageContained,
  failure,
  folder,
  framed,
  little,
  newPath,
  open,
  page,
  prefixed,
  read,
  reading,
  saved,
  thrift,
  written,
  zigzag,
} from '../support/parquet-files.ts';

describe('files from DuckDB', () => {
  test.each([
    ['plain', 4200, 'i', 'false', 'DICTIONARY_SIZE_LIMIT 0'],
    ['plain with NULLs', 4200, 'i', 'hash(i, 1) % 3 = 0', 'DICTIONARY_SIZE_LIMIT 0, ROW_GROUP_SIZE 2048'],
    ['dictionaries with runs', 4200, 'if(i % 900 < 400, 1, i % 37)', 'i % 1000 < 90 OR i % 77 = 0', ''],
    ['deltas and split streams', 4200, 'i', 'i % 11 = 0', 'PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 0'],
    ['a row group of NULLs', 2100, 'i', 'i < 2048', 'PARQUET_VERSION v2, ROW_GROUP_SIZE 2048'],
    ['one row', 1, 'i', 'false', 'PARQUET_VERSION v2'],
    ['no rows', 0, 'i', 'false', ''],
    ...['uncompressed', 'gzip', 'zstd', 'brotli', 'lz4'].map((codec) => [
      codec,
      300,
      'i',
      'i = 5',
      `CODEC ${codec}`,
    ]),
  ])('every type: %s', async (_, rows, seed, isNull, options) => {
    await expectAsDuckDB(await written(everyType(rows, seed, isNull), options));
  });

  test('dictionaries of many bit widths', async () => {
    const columns = Array.from({ length: 13 }, (_, bits) => `hash(i) % ${2 ** bits + 1} AS c${bits}`);
    const query = `SELECT ${columns.join()} FROM range(9001) t(i)`;
    await expectAsDuckDB(await written(query, 'DICTIONARY_SIZE_LIMIT 100000'));
  });

  test('nanoseconds round down, and infinity is refused in any unit', async () => {
    const id = '00112233-4455-6677-8899-aabbccddeeff';
    const path = await written(
      `SELECT '1969-12-31 23:59:59.9999999'::TIMESTAMP_NS, '${id}'::UUID, NULL,
        'infinity'::TIMESTAMP_MS, '-infinity'::TIMESTAMP_NS`,
    );
    const source = open(path);
    expect(await read(source, [0, 1, 2])).toEqual([['1969-12-31 23:59:59.999999', id, null]]);
    expect([3, 4].map((column) => source.shape(column).range.min)).toEqual([2n ** 63n - 1n, 1n - 2n ** 63n]);
    for (const column of [3, 4]) await expect(read(source, [column])).rejects.toThrow(/infinite/);
  });

  test('columns of other types are named, and do not hinder the rest', async () => {
    const source = open(await written(`SELECT 1::VARIANT a, [1] b, TIME '01:02' c, 'z'::BLOB d, 5 e`));
    const types = source.columns.map((column) => column.unsupportedType);
    expect(types).toEqual(['VARIANT', undefined, undefined, undefined, undefined]);
    expect(await read(source)).toEqual([['[1]', '01:02:00', 'z', '5']]);
    expect(await read(source, [])).toEqual([[]]);
    expect(() => source.plan([0])).toThrow(/"a" is VARIANT/);
  });

  test('bytes are read as text on request, at any depth', async () => {
    const path = await written(`SELECT 'z'::BLOB a, {x: [MAP {'k'::BLOB: encode('é')}]} b`);
    await expectAsDuckDB(path, { binary_as_string: true });
  });

  test('statistics give narrow shapes and fair estimates', async () => {
    const query = `SELECT i, i // 10 sorted, hash(i) % 50 * 1000 few, 'k' || hash(i) % 900 word, nullif(i % 9, 0) holes
      FROM range(40960) t(i)`;
    const source = open(await written(query, 'ROW_GROUP_SIZE 10240'));
    expect(source.morsels).toBe(4);
    expect(source.columns.map((_, column) => widthOf(source.shape(column)))).toEqual([4, 2, 4, 16, 1]);
    expect(source.columns.map(({ statistics }) => statistics.nullable)).toEqual([
      false,
      false,
      false,
      false,
      true,
    ]);
    expect(source.columns.map(({ statistics }) => statistics.distinct)).toEqual([40960, 4096, 50, 900, 8]);
  });
});

describe('several files', () => {
  test('columns are matched by name, and their types widened', async () => {
    const paths = [
      await written(`SELECT 1 a, 2.5 b, DATE '2024-02-29' t, 7 f, 0.5::FLOAT g, NULL n`),
      await written(`SELECT 3.14159 B, 'new' c, 5000000000 a, TIMESTAMP '2001-01-01 01:02:03' t, 0.25::DOUBLE f,
        0.1::DOUBLE g, 'x' n`),
    ];
    await expectAsDuckDB(paths, { union_by_name: true, filename: true, file_row_number: true });
    expect((await read(open(paths), [0, 1]))[1]).toEqual(['5000000000', '3.14159']);
    expect(() => open(paths.toReversed())).toThrow(/has no column "c"/);
    const clash = open([paths[0], await written(`SELECT 'one' a`)], { union_by_name: true });
    expect(clash.columns[0].unsupportedType).toMatch(/INTEGER mixed with VARCHAR/);
  });

  test('folders named key=value are columns', async () => {
    const query = `SELECT i, i % 2 - 1 n, DATE '2024-02-28' + (i % 2)::INT d, ['a/b c', NULL, 'é'][i % 3 + 1] s,
      '0' || i % 2 code, TIMESTAMP '2020-01-01 10:00:00.5' t FROM range(12) t(i)`;
    const root = await written(query, 'PARTITION_BY (n, d, s, code, t)', join(folder, 'hive'));
    const names = fs.readdirSync(root, { recursive: true }).filter((name) => name.endsWith('.parquet'));
    const paths = names.map((name) => join(root, name));
    await expectAsDuckDB(paths);
    await expectAsDuckDB(paths, { hive_partitioning: false });
    const hour = join(folder, 'hour=2020-01-01 10:00:00');
    fs.mkdirSync(hour);
    await expectAsDuckDB(await written('SELECT 1 i', '', join(hour, 'data.parquet')));
  });

  test('options are checked', async () => {
    const path = await written('SELECT 1 AS filename');
    expect(() => open(path, { filenames: true })).toThrow(/no option filenames/);
    expect(() => open(path, { filename: 'maybe' })).toThrow(/true or false/);
    expect(() => open(path, { filename: true })).toThrow(/already have a column/);
  });
});

/** A file of one column. `element` holds the fields of its schema element. */
function built(
  element: object,
  rows: number,
  pages: number[],
  statistics?: object,
  writer = 'test',
  metadata = {},
  file: object = { 7: [{ 1: {} }] },
) {
  const schema = [
    { 4: Buffer.from('root'), 5: 1 },
    { 3: 0, 4: Buffer.from('x'), ...element },
  ];
  const chunk = { 3: { 4: 0, 5: rows, 7: pages.length, 9: 4, 12: statistics, ...metadata } };
  return framed(
    pages,
    thrift({ 2: schema, 3: rows, 4: [{ 1: [chunk], 3: rows }], 6: Buffer.from(writer), ...file })[1],
  );
}

/** DELTA_BINARY_PACKED, for up to 33 numbers whose steps are from -128 to 127. */
function deltas(...values: number[]) {
  const steps = Array.from({ length: 32 }, (_, at) => (values[at + 1] ?? 0) - (values[at] ?? 0) + 128);
  return [128, 1, 4, values.length, ...zigzag(values[0]), ...zigzag(-128), 8, 0, 0, 0, ...steps];
}

const STRING = { 1: 6, 6: 0 };
const OPTIONAL = { 3: 1 };
const DECIMAL = { 6: 5, 7: 2, 8: 9 };
const bounds = (min: number, max: number) => ({
  5: Buffer.from(little(4, max)),
  6: Buffer.from(little(4, min)),
});
const PREFIXED_STRINGS = [...deltas(0, 2, 2), ...deltas(3, 1, 1), ...Buffer.from('é123')];
const PAGE_V2 = page({ 1: 3, 8: { 1: 3, 4: 0, 5: 2, 6: 0 } }, [3, 0b101, ...little(4, 7, -9)]);

describe('pages from other writers', () => {
  test.each([
    ['version 2', { ...INT32, ...OPTIONAL }, PAGE_V2, ['7', null, '-9']],
    [
      'BIT_PACKED levels',
      { ...INT32, ...OPTIONAL },
      page({ 1: 0, 5: { 1: 9, 2: 0, 3: 4 } }, [0b1100_0001, 0b1000_0000, ...little(4, 1, 2, 3, 4)]),
      ['1', '2', null, null, null, null, null, '3', '4'],
    ],
    ['RLE booleans', { 1: 0 }, dataPage(3, 3, prefixed([4, 1, 2, 0])), ['true', 'true', 'false']],
    ['shared prefixes', STRING, dataPage(3, 7, PREFIXED_STRINGS), ['é1', 'é2', 'é3']],
    [
      'shared prefixes of one length',
      { 1: 7, 2: 3, 6: 0 },
      dataPage(3, 7, PREFIXED_STRINGS),
      ['é1', 'é2', 'é3'],
    ],
    [
      'a dictionary that is given up',
      STRING,
      [
        ...dictionaryPage(2, prefixed('a', 'b')),
        ...dataPage(2, 8, [1, 3, 0b01]),
        ...dataPage(1, 0, prefixed('c')),
      ],
      ['b', 'a', 'c'],
    ],
    [
      'codes of 31 bits, without padding',
      INT32,
      [
        ...dictionaryPage(2, little(4, 5, 6)),
        ...dataPage(9, 8, [31, 5, ...little(35, (1n << 217n) | (1n << 31n))]),
      ],
      ['5', '6', '5', '5', '5', '5', '5', '6', '5'],
    ],
    [
      'INT96',
      { 1: 3 },
      dataPage(1, 0, [...little(8, 3_600_000_001_999), ...little(4, 2_440_587)]),
      ['1969-12-31 01:00:00.000001'],
    ],
    [
      'decimals of any length',
      { 1: 6, ...DECIMAL },
      dataPage(3, 0, prefixed([0xff], [1, 0], [...Array(19).fill(0xff), 0x85])),
      ['-0.01', '2.56', '-1.23'],
    ],
    ['split decimals', { 1: 7, 2: 2, ...DECIMAL }, dataPage(2, 9, [0xff, 1, 0xfe, 2]), ['-0.02', '2.58']],
    [
      'half floats',
      { 1: 7, 2: 2, 10: { 15: {} } },
      dataPage(4, 0, little(2, 0xc100, 0x0200, 0xfc00, 0x7e00)),
      ['-2.5', '3.0517578e-05', '-inf', 'nan'],
    ],
    [
      'JSON',
      { 1: 6, 6: 19 },
      dataPage(2, 0, prefixed('[1]', '{"a long key": "é"}')),
      ['[1]', '{"a long key": "é"}'],
    ],
    ['a checksum', INT32, dataPage(1, 0, [1, 0, 0, 0], { 4: crc32(Buffer.of(1, 0, 0, 0)) | 0 }), ['1']],
    [
      'an annotation that does not suit its bytes',
      { ...INT32, 10: { 14: {} } },
      dataPage(1, 0, little(4, 7)),
      ['7'],
    ],
    ['a long header', INT32, dataPage(1, 0, [1, 0, 0, 0], { 20: Buffer.alloc(9000) }), ['1']],
  ])('%s', async (_, element, pages, values) => {
    expect((await reading(built(element, values.length, pages))).flat()).toEqual(values);
  });

  test('a chunk whose size leaves out a page header, as the first writers gave it', async () => {
    const pages = [...dictionaryPage(1, little(4, 5)), ...dataPage(1, 8, [1, 2, 0])];
    const from = (writer) => reading(built(INT32, 1, pages, undefined, writer, { 7: pages.length - 15 }));
    expect(await from('parquet-mr')).toEqual([['5']]);
    await expect(from('parquet-mr version 1.12.0')).rejects.toMatchObject({ code: 'FILE_ERROR' });
  });

  test.each([
    ['a bare block', [0x80, ...little(4, 7, 8)]],
    [
      "Hadoop's, in two blocks",
      [0, 0, 0, 8, 0, 0, 0, 5, 0x40, ...little(4, 7), 0, 0, 0, 5, 0x40, ...little(4, 8)],
    ],
  ])('LZ4 as %s', async (_, body) => {
    const path = built(INT32, 2, dataPage(2, 0, body, { 2: 8 }), undefined, 'test', { 4: 5 });
    expect(await reading(path)).toEqual([['7'], ['8']]);
  });

  test('fields that the format may gain are passed over, whatever their type', async () => {
    const [map, emptyMap, uuid] = [
      [11, 60, 1, 0x85, 1, 97, 2],
      [11, 62, 0],
      [13, 64, ...Array(16).fill(9)],
    ];
    const pages = [...map, ...emptyMap, ...uuid, ...dataPage(1, 0, little(4, 7))];
    expect(await reading(built(INT32, 1, pages))).toEqual([['7']]);
  });

  test('an unknown unit of time hinders only its column', () => {
    const path = built({ 1: 2, 10: { 8: { 1: true, 2: { 4: {} } } } }, 1, dataPage(1, 0, little(8, 7)));
    expect(open(path).columns[0].unsupportedType).toMatch(/unknown unit/);
  });

  test.each([
    ['its own order', INT32, [{ 1: {} }], true],
    ['no order, where a signed one is right', INT32, undefined, true],
    ['no order, where a signed one is wrong', { ...INT32, 6: 13 }, undefined, false],
    ['an unknown order', INT32, [{ 9: {} }], false],
    ['the order of an unknown type', { ...INT32, 10: { 40: {} } }, [{ 1: {} }], false],
    ['the order of a type that does not suit', { ...INT32, 10: { 14: {} } }, [{ 1: {} }], false],
  ])('bounds in %s', (_, element, orders, areUsed) => {
    const path = built(element, 1, dataPage(1, 0, little(4, 7)), bounds(7, 7), 'test', {}, { 7: orders });
    expect(open(path).columns[0].statistics.range).toEqual(areUsed ? { min: 7n, max: 7n } : undefined);
  });

  test('statistics in a wrong order are left aside', async () => {
    const older = { 1: Buffer.from(little(4, 1)), 2: Buffer.from(little(4, -1)) };
    const unsigned = built({ ...INT32, 6: 13 }, 2, dataPage(2, 0, little(4, -1, 1)), older);
    expect(await reading(unsigned)).toEqual([['4294967295'], ['1']]);
    const misordered = built(
      { ...INT32, 6: 13 },
      2,
      dataPage(2, 0, little(4, -1, 1)),
      bounds(1, 1),
      'parquet-mr version 1.9.0',
    );
    expect(await reading(misordered)).toEqual([['4294967295'], ['1']]);
    const newer = { 5: Buffer.of(1), 6: Buffer.of(1) };
    const decimals = built(
      { 1: 7, 2: 1, ...DECIMAL },
      2,
      dataPage(2, 0, [1, 255]),
      newer,
      'parquet-cpp version 1.5.1',
    );
    expect(await reading(decimals)).toEqual([['0.01'], ['-0.01']]);
  });
});

describe('bad files', () => {
  test.each([
    [/outside the range/, { ...INT32, 6: 15 }, 1, dataPage(1, 0, little(4, 128))],
    [/outside the range/, { 1: 2, 6: 9 }, 1, dataPage(1, 0, little(8, 2n ** 62n))],
    [/outside the range/, { 1: 6, ...DECIMAL }, 1, dataPage(1, 0, prefixed([1, ...Array(16).fill(0)]))],
    [
      /code that is out of range/,
      INT32,
      1,
      [...dictionaryPage(1, little(4, 5)), ...dataPage(1, 8, [1, 2, 1])],
    ],
    [/outside the range/, { 1: 7, 2: 12, 6: 21 }, 1, dataPage(1, 0, little(4, 2 ** 31, 0, 0))],
    [/outside the range/, { 1: 7, 2: 12, 6: 21 }, 1, dataPage(1, 0, little(4, 0, 2 ** 31, 0))],
    [/JSON value is malformed/, { 1: 6, 6: 19 }, 2, dataPage(2, 0, prefixed('[1]', '{"a": 1,'))],
    [
      /JSON value is malformed/,
      { 1: 6, 6: 19 },
      1,
      [...dictionaryPage(1, prefixed('{')), ...dataPage(1, 8, [1, 2, 0])],
    ],
    [/dictionary is missing/, INT32, 1, dataPage(1, 8, [1, 2, 0])],
    [/not valid UTF-8/, STRING, 2, dataPage(2, 0, prefixed([0xc3], [0xa9]))],
    [/not valid UTF-8/, STRING, 2, dataPage(2, 0, prefixed([0xc3], 'x'.repeat(0xa9)))],
    [/ends before its values/, STRING, 1, dataPage(1, 0, little(4, -4, 0))],
    [/ends before its values/, INT32, 2, dataPage(2, 0, little(4, 1))],
    [/impossible length/, STRING, 2, dataPage(2, 7, [...deltas(0, 2), ...deltas(1, 0), 97])],
    [/fewer values/, INT32, 2, dataPage(1, 0, little(4, 1))],
    [/more values/, INT32, 1, dataPage(2, 0, little(4, 1, 2))],
    [/in the page at byte 4: a page fails its checksum/, INT32, 1, dataPage(1, 0, little(4, 1), { 4: 1 })],
  ])('%s', async (message, element, rows, pages) => {
    await expect(reading(built(element, rows, pages))).rejects.toMatchObject(failure('FILE_ERROR', message));
  });

  test.each([
    [bounds(-9, 6), /column "x" of .*outside the range/],
    [{ 3: 0 }, /has NULLs/],
  ])('wrong statistics are refused, unless they are switched off', async (statistics, message) => {
    const path = built({ ...INT32, ...OPTIONAL }, 3, PAGE_V2, statistics);
    await expect(reading(path)).rejects.toMatchObject(failure('FILE_ERROR', message));
    expect((await reading(path, { use_statistics: false })).flat()).toEqual(['7', null, '-9']);
  });

  test.each([
    ['FILE_ERROR', /more bytes than its snappy data can hold/, 1, dataPage(1, 0, [0, 0], { 2: 2 ** 29 }), 1],
    ['LIMIT_EXCEEDED', /limit is 1 GiB/, 1, dataPage(1, 0, [0, 0], { 2: 2 ** 30 + 1 }), 4],
    ['LIMIT_EXCEEDED', /limit is 1 GiB/, 2 ** 30, dataPage(2 ** 30, 5, deltas(1)), 0],
    ['NOT_SUPPORTED', /lzo compression/, 1, dataPage(1, 0, [0, 0]), 3],
    ['NOT_SUPPORTED', /encoding ALP/, 1, dataPage(1, 10, [0, 0]), 0],
  ])('%s: %s', async (code, message, rows, pages, codec) => {
    const path = built(INT32, rows, pages, undefined, 'test', { 4: codec });
    await expect(reading(path)).rejects.toMatchObject(failure(code, message));
  });

  test.each([
    [
      'lists in lists, each of 30 million',
      [0x19, ...Array(2000).fill([0xf9, 0x80, 0x80, 0x80, 0x0f]).flat()],
    ],
    ['structs without end', Array(50_000).fill(0x1c)],
    ['a number without end', [0x16, ...Array(50_000).fill(0xff)]],
  ])('a footer of %s', (_, footer) => {
    expect(() => open(framed([], footer))).toThrow(/its footer, from byte 4 on, is damaged/);
  });

  test('missing, foreign and truncated files', async () => {
    const bytes = fs.readFileSync(await written('SELECT 1'));
    const cuts = Array.from({ length: bytes.length }, (_, length) => saved(bytes.subarray(0, length)));
    for (const path of [newPath(), folder, saved(Buffer.from('a,b\n1,2\n3,4\n5,6\n')), ...cuts]) {
      await expect(reading(path)).rejects.toMatchObject({
        code: 'FILE_ERROR',
        message: expect.stringContaining(path),
      });
    }
  });

  test('a file that changes is read anew, even with its old size and time', async () => {
    const path = newPath();
    for (const value of [1, 2]) {
      fs.utimesSync(saved(fs.readFileSync(await written(`SELECT ${value} x`)), path), 1000, 1000);
      expect(await reading(path)).toEqual([[String(value)]]);
    }
    const source = open(path);
    fs.appendFileSync(path, 'more');
    await expect(read(source)).rejects.toMatchObject(failure('FILE_ERROR', /changed/));
    fs.rmSync(path);
    await expect(read(source)).rejects.toMatchObject(failure('FILE_ERROR', /ENOENT/));
  });

  test.each([
    ['i % 5', 'CODEC uncompressed'],
    ['i', 'CODEC uncompressed, PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 0'],
    ['i', 'CODEC snappy'],
    ['i', 'CODEC zstd'],
  ])('damage never breaks a promise or strays in memory: %s, %s', async (seed, options) => {
    await expectDamageContained(await written(everyType(40, seed, 'i % 7 = 0'), options));
  });
});
