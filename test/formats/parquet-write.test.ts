import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { crc32 } from 'node:zlib';
import { DuckDBInstance, type DuckDBConnection } from '@duckdb/node-api';
import fc from 'fast-check';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { ParquetWriter, writeParquetFile } from '../../operators/formats/parquet/write/index.ts';
import { arena, type Chunk, type Unpacked, VERSION, type Work, Workspace } from '../../operators/index.ts';
import * as sql from '../../planner/index.ts';
import { type Database, open } from '../../runtime/index.ts';
import { type DuckDB, expectSameAsDuckDB, openOracle } from '../support/oracle.ts';
import {
  anyColumn,
  anyTable,
  anyType,
  type Column,
  held,
  SCALARS,
  times,
  vectorOf,
} from './random-columns.ts';

type SqlType = sql.SqlType;

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'bobbin-parquet-write-'));
const owner = arena().openOwner(2 ** 30);
const inputs = new Workspace(owner);
const workspace = new Workspace(owner);
let files = 0;
let duck: DuckDBConnection;
let oracle: DuckDB;
let db: Database;

beforeAll(async () => {
  duck = await (await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' })).connect();
  [oracle, db] = await Promise.all([openOracle(), open()]);
});
afterEach(() => {
  vi.restoreAllMocks();
  inputs.close();
  workspace.close();
});
afterAll(async () => {
  await db.close();
  oracle.close();
  duck.closeSync();
  arena().closeOwner(owner);
  fs.rmSync(folder, { recursive: true });
});

const newPath = () => path.join(folder, `${files++}.parquet`);
const named = (columns: readonly Column[]) =>
  columns.map(({ type }, at) => ({ id: 7 * at + 3, name: `c${at}`, type }));
const scatter = (row: number) => BigInt.asUintN(64, BigInt(row + 1) ** 3n * 0x9e37_79b9_7f4a_7c15n);

const chunkOf = (columns: readonly Column[]): Chunk => ({
  rows: columns[0].values.length,
  vectors: columns.map((column) => vectorOf(column, inputs)),
});

function run<T>(work: Work<T>): T {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

const write = (columns: readonly Column[], file = newPath()) =>
  run(writeParquetFile(file, named(columns), chunkOf(columns), workspace));
const rowsOf = async (query: string) => (await duck.runAndReadAll(query)).getRows();

async function expectReadBack(columns: readonly Column[], file = write(columns).path) {
  const read = (await duck.runAndReadAll(`FROM '${file}'`)).getColumns();
  for (const [at, { type, values }] of columns.entries()) {
    const actual = read[at].map((value) => held(value, type));
    expect(actual.length).toBe(values.length);
    const wrong = actual.findIndex((value, row) => !isDeepStrictEqual(value, values[row]));
    if (wrong >= 0) expect(actual[wrong], `${sql.typeName(type)}, row ${wrong}`).toStrictEqual(values[wrong]);
  }
  return file;
}

const RUNS = {
  seed: Number(process.env.SEED ?? 5),
  numRuns: Number(process.env.RUNS ?? 40),
  endOnFailure: true,
};

describe('DuckDB reads what is written', () => {
  test('values of any type', async () => {
    await fc.assert(
      fc.asyncProperty(anyTable(anyType), async (columns) => {
        await expectReadBack(columns);
        inputs.close();
      }),
      RUNS,
    );
  }, 600_000);

  test('from addresses that are negative as 32-bit integers', async () => {
    vi.spyOn(arena(), 'allocate').mockImplementation((taker, bytes) => arena().allocateLasting(taker, bytes));
    const types = [...SCALARS, sql.INTERVAL, sql.mapOf(sql.VARCHAR, sql.listOf(sql.BLOB))];
    await expectReadBack(types.map((type) => fc.sample(anyColumn(type, 300), { seed: 1, numRuns: 1 })[0]));
  });

  test('types, names and ids', async () => {
    const point = sql.structOf([{ name: 'x', type: sql.listOf(sql.DOUBLE) }]);
    const types = [...SCALARS, sql.JSON_TYPE, sql.listOf(point), sql.mapOf(sql.VARCHAR, point)];
    const columns = types.map((type) => ({ type, values: [null, null] }));
    const file = await expectReadBack(columns);
    const described = await rowsOf(`SELECT column_name, column_type FROM (DESCRIBE FROM '${file}')`);
    expect(described).toEqual(named(columns).map(({ name, type }) => [name, sql.typeName(type)]));
    const ids = await rowsOf(
      `SELECT name, field_id::INT FROM parquet_schema('${file}') WHERE field_id IS NOT NULL`,
    );
    expect(ids).toEqual(named(columns).map(({ name, id }) => [name, id]));
    const pairs = await rowsOf(`SELECT decode(key), decode(value) FROM parquet_kv_metadata('${file}')`);
    expect(pairs).toContainEqual(['bobbin.types', JSON.stringify(types)]);
  });

  test('the NULL type, at any depth', async () => {
    await expectReadBack([
      { type: sql.NULL, values: [null, null, null] },
      { type: sql.listOf(sql.NULL), values: [[null, null], [], null] },
      { type: sql.mapOf(sql.NULL, sql.NULL), values: [[], null, []] },
      { type: sql.listOf(sql.structOf([{ name: 'a', type: sql.NULL }])), values: [[null, [null]], [], null] },
    ]);
  });

  test('UHUGEINT, in 17 bytes', async () => {
    const numbers = [0n, 5n, 2n ** 127n, 2n ** 128n - 1n];
    const { path: file } = write([
      { type: sql.UHUGEINT, values: numbers.map((number) => number - sql.UNSIGNED_BIAS) },
    ]);
    expect((await rowsOf(`FROM '${file}'`)).flat()).toEqual(numbers.map(Number));
    expect(await rowsOf(`FROM '${file}' WHERE c0 BETWEEN 1 AND 9`)).toEqual([[5]]);
    expect(fs.readFileSync(file, 'hex')).toContain(
      numbers.map((number) => number.toString(16).padStart(34, '0')).join(''),
    );
  });

  test('differences of every width, where the sign bit changes too', async () => {
    const around = (type: SqlType, middle: bigint, bits: number): Column => ({
      type,
      values: times(514 + (bits % 2), (row) => middle + BigInt.asIntN(bits, scatter(row) >> 3n)).concat(
        bits % 2 ? [] : [middle],
      ),
    });
    const columns = [
      ...times(58, (bits) => around(sql.BIGINT, -7n, bits + 6)),
      ...[9, 29, 30, 31].flatMap((bits) => [
        around(sql.INTEGER, 0n, bits),
        around(sql.unsigned(32), 2n ** 31n, bits),
      ]),
      ...[9, 55].map((bits) => around(sql.unsigned(64), 2n ** 63n, bits)),
      { type: sql.BIGINT, values: times(515, (row) => BigInt(-3 * row)) },
    ];
    await expectSameAsDuckDB(db, oracle, `FROM '${await expectReadBack(columns)}'`);
  });

  test('full row groups, in the encodings that pay', async () => {
    const column = (type: SqlType, make: (row: number) => Unpacked) => ({ type, values: times(65536, make) });
    const file = await expectReadBack([
      column(sql.BIGINT, (row) => BigInt(row)),
      column(sql.VARCHAR, (row) => (row % 9 === 0 ? null : `a string that repeats ${row % 5}`)),
      column(sql.VARCHAR, (row) => (row % 9 === 0 ? null : `a string of its own ${row}`)),
      column(sql.BIGINT, (row) => BigInt.asIntN(64, scatter(row))),
      column(sql.DOUBLE, (row) => Math.sin(Number(scatter(row) % 16001n))),
    ]);
    const chunks = await rowsOf(
      `SELECT encodings, compression, stats_null_count::INT FROM parquet_metadata('${file}')`,
    );
    expect(chunks).toEqual([
      ['RLE, DELTA_BINARY_PACKED', 'UNCOMPRESSED', 0],
      ['RLE, PLAIN, RLE_DICTIONARY', 'UNCOMPRESSED', 7282],
      ['RLE, PLAIN', 'SNAPPY', 7282],
      ['RLE, PLAIN', 'UNCOMPRESSED', 0],
      ['RLE, PLAIN, RLE_DICTIONARY', 'UNCOMPRESSED', 0],
    ]);
    const sums =
      'min(c0), max(c0), count(c1), max(c1), max(c2), sum(length(c2)), sum(c3), min(c3), count(DISTINCT c4)';
    await expectSameAsDuckDB(db, oracle, `SELECT ${sums} FROM '${file}'`);
  });

  test('lists that fill several pages, some of them with no value', async () => {
    const lists = (type: SqlType, make: (at: number) => Unpacked) => ({
      type: sql.listOf(type),
      values: [times(66000, make), times(66000, () => null), [], null, [make(1)]],
    });
    await expectReadBack([
      lists(sql.INTEGER, BigInt),
      lists(sql.SMALLINT, (at) => BigInt(at % 3)),
      lists(sql.BOOLEAN, (at) => at % 3 === 0),
      { type: sql.listOf(sql.VARCHAR), values: times(5, (row) => [`${row}\0`.repeat(100_000), '']) },
    ]);
  });

  test('nesting too deep for levels of a byte', async () => {
    const nest = <T>(depth: number, core: T, wrap: (inner: T) => T): T =>
      depth === 0 ? core : wrap(nest(depth - 1, core, wrap));
    const type = nest<SqlType>(130, sql.INTEGER, sql.listOf);
    const values = [nest<Unpacked>(129, [1n, null], (inner) => [inner, []]), null];
    const { path: file } = write([{ type, values }]);
    const { parquetReadObjects } = await import('hyparquet');
    const read = await parquetReadObjects({ file: new Uint8Array(fs.readFileSync(file)).buffer });
    expect(JSON.stringify(read.map(({ c0 }) => c0))).toBe(
      JSON.stringify(values, (_, part) => (part === 1n ? 1 : part)),
    );
  });

  test('many row groups, or none', async () => {
    const groups = [[1n, null], [], [3n]].map((values) => [{ type: sql.INTEGER, values }]);
    const file = newPath();
    const writer = new ParquetWriter(file, named(groups[0]), workspace);
    for (const group of groups) run(writer.addRowGroup(chunkOf(group)));
    writer.finish();
    writer.close();
    expect(await rowsOf(`FROM '${file}'`)).toEqual([[1], [null], [3]]);
    expect(await rowsOf(`FROM '${write(groups[1]).path}'`)).toEqual([]);
  });

  test('exact statistics', async () => {
    const types = fc.constantFrom(
      ...SCALARS.filter((type) => sql.rangeOfType(type) && type.kind !== 'timestamp'),
    );
    await fc.assert(
      fc.asyncProperty(anyTable(types), async (columns) => {
        const file = write(columns).path;
        const stated = await rowsOf(
          `SELECT stats_min_value, stats_max_value, stats_null_count FROM parquet_metadata('${file}')`,
        );
        const facts = columns.map(
          (_, at) => `min(c${at})::TEXT, max(c${at})::TEXT, count(*) - count(c${at})`,
        );
        expect(stated.flat()).toEqual(
          (await rowsOf(`SELECT ${facts.join()} FROM (FROM '${file}' LIMIT 1000)`))[0],
        );
      }),
      { ...RUNS, numRuns: RUNS.numRuns / 2 },
    );
  }, 600_000);
});

test('Bobbin reads flat columns back', async () => {
  const columns = SCALARS.map((type) => fc.sample(anyColumn(type, 200), { seed: RUNS.seed, numRuns: 1 })[0]);
  await expectSameAsDuckDB(db, oracle, `FROM '${await expectReadBack(columns)}'`);
});

test('COPY names its version, and writes bounds that hold and are of their type', async () => {
  const file = newPath();
  const bounded = [
    ['0::DOUBLE', '-0.0', '0.0'],
    ["'NaN'::DOUBLE", null, null],
    ["'a' || repeat('é', 200)", `a${'é'.repeat(127)}`, `a${'é'.repeat(126)}ê`],
    ['to_json([1])', '[1]', '[1]'],
    ["to_json(repeat('a', 300))", null, null],
  ];
  await db.exec(`COPY (SELECT ${bounded.map(([value], at) => `${value} AS c${at}`).join()}) TO '${file}'`);
  expect(await rowsOf(`SELECT created_by FROM parquet_file_metadata('${file}')`)).toEqual([
    [`bobbin version ${VERSION}`],
  ]);
  expect(await rowsOf(`SELECT stats_min_value, stats_max_value FROM parquet_metadata('${file}')`)).toEqual(
    bounded.map(([, ...bounds]) => bounds),
  );
  // NaN would pass this test, so it prunes only if the file counts them.
  expect((await db.query(`FROM '${file}' WHERE c0 > 2`)).stats.segmentsPruned).toBe(1);
});

describe('the file', () => {
  const large = [
    { type: sql.VARCHAR, values: times(8, (row) => times(20_000, (at) => scatter(at + row)).join()) },
  ];

  test('is described by its size and the checksum of its footer', () => {
    const written = write(large);
    const bytes = fs.readFileSync(written.path);
    const footer = bytes.subarray(-8 - bytes.readUInt32LE(bytes.length - 8), -8);
    expect(written).toEqual({ path: written.path, bytes: bytes.length, checksum: crc32(footer) });
  });

  test('has checksums on its pages', async () => {
    const { path: file } = write([{ type: sql.VARCHAR, values: ['intact'] }]);
    fs.writeFileSync(file, fs.readFileSync(file, 'latin1').replace('intact', 'broken'), 'latin1');
    await expect(db.query(`FROM '${file}'`)).rejects.toThrow(/checksum/);
  });

  test('never replaces another', () => {
    const file = newPath();
    fs.writeFileSync(file, 'precious');
    expect(() => write(large, file)).toThrow(expect.objectContaining({ code: 'FILE_ERROR' }));
    expect(fs.readFileSync(file, 'utf8')).toBe('precious');
  });

  test('is closed at every pause, and leaves no memory taken', () => {
    const chunk = chunkOf(large);
    const before = arena().heldBytes(owner);
    const [opened, closed] = [vi.spyOn(fs, 'openSync'), vi.spyOn(fs, 'closeSync')];
    let pauses = 0;
    const file = newPath();
    for (const _ of writeParquetFile(file, named(large), chunk, workspace)) {
      expect(closed.mock.calls.length).toBe(opened.mock.calls.length);
      pauses++;
    }
    expect(pauses).toBeGreaterThanOrEqual(Math.floor(fs.statSync(file).size / 2 ** 20));
    expect(arena().heldBytes(owner)).toBe(before);
  });

  test('survives short writes, and is removed when the disk is full', async () => {
    const { writeSync } = fs;
    let room = Infinity;
    const cramped = (
      descriptor: number,
      bytes: Uint8Array,
      offset: number,
      length: number,
      position: number,
    ) => {
      if (position > room) throw new Error('ENOSPC: no space left on device, write');
      return writeSync(descriptor, bytes, offset, Math.min(length, 50_000), position);
    };
    vi.spyOn(fs, 'writeSync').mockImplementation(cramped as typeof writeSync);
    await expectReadBack(large);
    room = 400_000;
    const file = newPath();
    const [opened, closed] = [vi.spyOn(fs, 'openSync'), vi.spyOn(fs, 'closeSync')];
    const message = `Cannot write ${file}: ENOSPC: no space left on device, write`;
    expect(() => write(large, file)).toThrow(expect.objectContaining({ code: 'FILE_ERROR', message }));
    expect(closed.mock.calls.length).toBe(opened.mock.calls.length);
    expect(fs.existsSync(file)).toBe(false);
  });
});
