/** Sound files to damage: a random table, as Bobbin, DuckDB or apache-arrow writes it. */
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Dictionary, Int16, Table, tableToIPC, Utf8, vectorFromArray } from 'apache-arrow';
import { type DuckDB, quoted } from '../../../bench/duckdb.ts';
import type { Database } from '../../../runtime/index.ts';
import type { Chance } from '../../support/chance.ts';

export const FORMATS = ['csv', 'json', 'parquet', 'arrow'] as const;
export type Format = (typeof FORMATS)[number];

export interface Original {
  readonly extension: string;
  readonly bytes: Buffer;
}

/** Each is an expression of the row's number. */
const COLUMNS = [
  'i',
  'i % 3 = 0',
  '(i % 100)::TINYINT',
  '(i * 7919 % 65536 - 30000)::INTEGER',
  '(i * 1234567890123)::UBIGINT',
  'i / 7',
  '(i / 3)::FLOAT',
  '(i * 1.25)::DECIMAL(9, 2)',
  '(i * 123456.789)::DECIMAL(18, 3)',
  '(i * 9876543210.5)::DECIMAL(30, 4)',
  "DATE '1999-12-25' + i::INTEGER",
  "TIMESTAMP '2020-02-28 23:00:00' + to_seconds(i * 977)",
  "TIME '08:30:00' + to_seconds(i)",
  'to_days(i::INTEGER)',
  'md5(i::VARCHAR)::UUID',
  "['red', 'green', 'a colour with a long name', ''][i % 4 + 1]",
  'md5(i::VARCHAR)',
  `repeat('é"😀,' || chr(10), i % 9)`,
  'encode(i::VARCHAR)',
  'range(i % 4)',
  "[[i::VARCHAR, NULL], [], NULL, ['a string that is not short']]",
  "{'n': i, 'inner': {'s': i::VARCHAR, 'l': [i / 2]}}",
  "[{'k': i % 5}, NULL]",
  "MAP {'a': i, 'b': NULL}",
];

const ROW_COUNTS = [1, 3, 20, 20, 200, 200, 5000];

/** For COPY: the extension, and the options. Most are not compressed, since a codec would catch the damage. */
const OURS: Record<Format, readonly (readonly [string, string])[]> = {
  csv: [
    ['csv', 'HEADER'],
    ['tsv', 'HEADER'],
    ['csv', "DELIMITER ';', HEADER false"],
    ['csv.zst', 'HEADER'],
  ],
  json: [
    ['ndjson', 'FORMAT json'],
    ['json', 'ARRAY true'],
    ['json.zst', 'FORMAT json'],
  ],
  parquet: [
    ['parquet', "COMPRESSION 'uncompressed'"],
    ['parquet', 'ROW_GROUP_SIZE 1000'],
  ],
  arrow: [
    ['arrow', 'FORMAT arrow'],
    ['arrows', 'FORMAT arrow'],
  ],
};
const DUCKDBS: typeof OURS = {
  csv: [
    ['csv', 'FORCE_QUOTE *'],
    ['csv', "ESCAPE '\\', NEW_LINE '\\r\\n'"],
    ['csv.gz', 'HEADER'],
  ],
  json: [
    ['ndjson', 'FORMAT json'],
    ['json', 'ARRAY true'],
    ['json.gz', 'FORMAT json'],
  ],
  parquet: ['V1', 'V2'].flatMap((version) =>
    ['uncompressed', 'uncompressed', 'uncompressed', 'snappy', 'snappy', 'zstd', 'gzip', 'lz4', 'brotli'].map(
      (codec) =>
        ['parquet', `COMPRESSION '${codec}', PARQUET_VERSION ${version}, ROW_GROUP_SIZE 2048`] as const,
    ),
  ),
  arrow: [],
};

export async function makeOriginal(
  format: Format,
  chance: Chance,
  db: Database,
  duckdb: DuckDB,
  folder: string,
): Promise<Original> {
  const columns = Array.from({ length: 1 + chance.below(5) }, (_, index) => {
    const value = chance.pick(COLUMNS);
    return `${chance.below(2) === 0 ? value : `CASE WHEN i % 5 <> ${index} THEN ${value} END`} AS c${index}`;
  });
  const query = `SELECT ${columns.join(', ')} FROM range(${chance.pick(ROW_COUNTS)}) t(i)`;
  const isOurs = chance.below(3) === 0;
  if (!isOurs && format === 'arrow') return asArrowWrites(await db.arrow(query), chance);
  const [extension, options] = chance.pick((isOurs ? OURS : DUCKDBS)[format]);
  const path = join(folder, `original.${extension}`);
  await (isOurs ? db : duckdb).exec(`COPY (${query}) TO ${quoted(path)} (${options})`);
  const bytes = readFileSync(path);
  rmSync(path);
  return { extension, bytes: extension === 'json' && chance.below(2) === 0 ? indented(bytes) : bytes };
}

function asArrowWrites(table: Table, chance: Chance): Original {
  const words = Array.from({ length: table.numRows }, (_, row) =>
    row % 7 === 0 ? null : `word ${row % 11}`,
  );
  const coded = new Table({ word: vectorFromArray(words, new Dictionary(new Utf8(), new Int16())) });
  const [extension, framing] = chance.pick([
    ['arrow', 'file'],
    ['arrows', 'stream'],
  ] as const);
  return {
    extension,
    bytes: Buffer.from(tableToIPC(chance.below(3) === 0 ? table.assign(coded) : table, framing)),
  };
}

function indented(json: Buffer): Buffer {
  return Buffer.from(JSON.stringify(JSON.parse(json.toString()), undefined, 2));
}
