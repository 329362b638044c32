import { appendFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Bool, Dictionary, Int32, makeData, makeVector, Table, tableToIPC } from 'apache-arrow';
import { Server } from '../files/server.ts';
import { type Handmade, int32s, integers, NONE, streamOf } from '../formats/arrow-files.ts';
import { newFolder } from '../storage/scratch.ts';
import { dataPage, thrift } from '../support/parquet-files.ts';
import { list, nest } from './capped.ts';
import { type Limits, upTo } from './limit.ts';

const MIB = 2 ** 20;
const folder = newFolder();
let files = 0;

export const web = new Server();

/** Gives the path, quoted. A number stands for so many zeros, which take no room on the disk. */
function file(extension: string, ...parts: (string | Uint8Array | number)[]) {
  const path = join(folder, `${files++}.${extension}`);
  let size = 0;
  writeFileSync(path, '');
  for (const part of parts) {
    size += typeof part === 'number' ? part : Buffer.byteLength(part);
    if (typeof part === 'number') truncateSync(path, size);
    else appendFileSync(path, part);
  }
  return `'${path}'`;
}

const count = (from: string) => `SELECT count(*) FROM ${from}`;
const copy = (query: string, extension: string, options = '') =>
  `COPY (${query}) TO ${file(extension)} ${options}`;

function parquet(schema: object[], page: Uint8Array, codec = 0) {
  const chunk = { 3: { 4: codec, 5: 1, 7: page.length, 9: 4 } };
  const root = { 4: Buffer.from('root'), 5: 1 };
  const footer = Buffer.from(thrift({ 2: [root, ...schema], 3: 1, 4: [{ 1: [chunk], 3: 1 }] })[1]);
  return file('parquet', 'PAR1', page, footer, int32s(footer.length), 'PAR1');
}

const INTEGER = { 1: 1, 3: 0, 4: Buffer.from('x') };
const STRUCT = { 3: 0, 4: Buffer.from('x'), 5: 1 };
const SEVEN = Buffer.from(dataPage(1, 0, [7, 0, 0, 0]));

/** A zstd frame of one byte, repeated in blocks of 128 KiB. Its window is 2^`exponent` KiB. */
function zstd(exponent: number, blocks: number) {
  const head = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, exponent << 3]);
  return file('csv.zst', head, Buffer.alloc(4 * blocks, '02001031', 'hex'), Buffer.from('09000031', 'hex'));
}

const arrow = (column: Handmade) => file('arrow', streamOf([column]));
const inStruct = (inner: Handmade): Handmade => ({
  type: 'Struct',
  length: 1,
  buffers: [NONE],
  children: [inner],
});

function dictionaryOfBooleans(length: number) {
  const dictionary = makeVector(
    makeData({ type: new Bool(), length, data: new Uint8Array(Math.ceil(length / 8)) }),
  );
  const type = new Dictionary(new Bool(), new Int32());
  return tableToIPC(
    new Table({ x: makeVector(makeData({ type, length: 1, data: Int32Array.of(0), dictionary })) }),
  );
}

function served(name: string, answer: (request, response) => unknown) {
  web.meddle = (request, response) => answer(request, response) ?? true;
  return `'${web.url}/${name}'`;
}

export const FILES: Limits = {
  'A row of CSV': {
    past: () =>
      count(`read_csv(${file('csv', 'a,b\n1,2\n3,', 'x'.repeat(16 * MIB - 1), '\n')}, header = true)`),
    says: /longer than 16777216 bytes/,
    within: () => [
      count(`read_csv(${file('csv', 'a,b\n1,2\n3,', 'x'.repeat(16 * MIB - 3), '\n')}, header = true)`),
      2,
    ],
  },
  'Fields in it': {
    past: () => count(file('csv', `${list(32_800, (i) => i, ',')}\n`.repeat(2))),
    says: /32768 fields or more/,
  },
  'A row of JSON': {
    past: () => count(file('ndjson', '{"a":1}\n{"a":"', 'x'.repeat(16 * MIB - 7), '"}\n')),
    says: /larger than 16777216 bytes/,
  },
  'Depth of one': upTo(
    1000,
    /at most 1000 deep/,
    (n) => count(file('ndjson', '{"a":'.repeat(n), '1', '}'.repeat(n))),
    1,
  ),
  '`max_line_size`, `maximum_object_size` and `buffer_size`': {
    past: () => [
      ...['max_line_size', 'buffer_size'].map(
        (name) => `FROM read_csv(${file('csv', '1')}, ${name} = ${256 * MIB + 1})`,
      ),
      ...['maximum_object_size', 'buffer_size'].map(
        (name) => `FROM read_json(${file('json', '1')}, ${name} = ${256 * MIB + 1})`,
      ),
    ],
    says: /from 1 to 268435456/,
    within: () => [`FROM read_csv(${file('csv', 'a\n1')}, max_line_size = ${256 * MIB})`, 1],
  },
  'A delimiter to read': upTo(
    8,
    /at most 8 bytes/,
    (n) =>
      `SELECT b FROM read_csv(${file('csv', 'a|b\n1|2'.replaceAll('|', '|'.repeat(n)))}, delim = '${'|'.repeat(n)}')`,
    2,
  ),
  'A delimiter to write': upTo(
    4,
    /4 bytes/,
    (n) => copy('SELECT 1, 2', 'csv', `(DELIMITER '${'|'.repeat(n)}')`),
    1,
  ),
  '`COMPRESSION_LEVEL`': {
    past: () => [
      copy('SELECT 1', 'csv.gz', '(COMPRESSION_LEVEL 10)'),
      copy('SELECT 1', 'csv.zst', '(COMPRESSION_LEVEL 23)'),
    ],
    says: /to (9|22)/,
    within: () => [copy('SELECT 1', 'csv.gz', '(COMPRESSION_LEVEL 9)'), 1],
  },
  'What a compressed file unpacks to': {
    past: () => `FROM ${zstd(7, 2048)}`,
    says: /more than 250 times its size/,
  },
  'The window of a zstd file': upTo(
    17,
    /more than 128 MiB/,
    (n) => `FROM read_csv(${zstd(n, 0)}, header = false)`,
    1,
  ),
  'A Parquet footer': {
    past: () => `FROM ${file('parquet', 'PAR1', 256 * MIB + 1, int32s(256 * MIB + 1), 'PAR1')}`,
    says: /larger than 256 MiB/,
  },
  'The header of a Parquet page': {
    // A field that no version defines, of 32 MiB.
    past: () =>
      `FROM ${parquet([INTEGER], Buffer.concat([Buffer.from([8, 60, 0x80, 0x80, 0x80, 0x10]), Buffer.alloc(32 * MIB), SEVEN]))}`,
    says: /header is larger than 32 MiB/,
  },
  'A Parquet page, decompressed': {
    past: () => `FROM ${parquet([INTEGER], Buffer.from(dataPage(1, 0, [0, 0], { 2: 2 ** 30 + 1 })), 4)}`,
    says: /limit is 1 GiB/,
  },
  'Depth of a Parquet column that is read': upTo(
    512,
    /more than 512 deep/,
    (n) => `SELECT length(x::VARCHAR) // 7 FROM ${parquet([...Array(n).fill(STRUCT), INTEGER], SEVEN)}`,
  ),
  'Depth of one that is written, or stored on disk': upTo(
    255,
    /nested too deeply/,
    (n) => copy(`SELECT NULL::INT${'[]'.repeat(n)} AS x`, 'parquet'),
    1,
  ),
  'Depth of an Arrow column': upTo(
    256,
    /more than 256 deep/,
    (n) => count(arrow(nest(n, integers([7]), inStruct))),
    1,
  ),
  'An Arrow schema': {
    past: () => `FROM ${arrow({ ...integers([7]), name: 'x'.repeat(32 * MIB) })}`,
    says: /schema is too large/,
  },
  'Metadata of one Arrow message': {
    past: () => `FROM ${file('arrow', int32s(-1, 256 * MIB), 256 * MIB)}`,
    says: /over 256 MiB of metadata/,
  },
  'Rows in an Arrow batch': {
    past: () => `FROM ${arrow({ type: 'Null', length: 2 ** 31, buffers: [] })}`,
    says: /2\^31 or more/,
    within: () => [`FROM ${arrow({ type: 'Null', length: 2 ** 31 - 1, buffers: [] })} LIMIT 1`, null],
  },
  'Values in an Arrow dictionary': {
    past: () => `FROM ${file('arrow', dictionaryOfBooleans(2 ** 26 + 1))}`,
    says: /more than 67108864 values/,
  },
  'One row of Arrow': {
    past() {
      const nulls: Handmade = { type: 'Null', length: 2 ** 30 + 1, buffers: [] };
      return `FROM ${arrow({ type: 'List', length: 1, buffers: [NONE, int32s(0, nulls.length)], children: [nulls] })}`;
    },
    says: /one row needs more than 1 GiB/,
  },
  'A remote file': {
    past: () =>
      `FROM ${served('huge.parquet', ({ headers }, response) => {
        const [first, last] = headers.range.match(/\d+/g).map(Number);
        const range = `bytes ${first}-${last}/${2 ** 43 + 1}`;
        response.writeHead(206, { 'content-range': range, etag: '"1"' }).end(Buffer.alloc(last + 1 - first));
      })}`,
    says: /larger than 8 TiB/,
  },
  Redirects: upTo(
    8,
    /redirects more than 8 times/,
    (n) =>
      `FROM ${served(`${n}.csv`, ({ url }, response) => {
        const left = Number.parseInt(url.slice(1), 10);
        if (left === 0) response.end('a\n8\n');
        else response.writeHead(302, { location: `/${left - 1}.csv` }).end();
      })}`,
  ),
};
