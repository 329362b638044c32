/** Reads the metadata at the end of a file. */
import { isDeepStrictEqual } from 'node:util';
import { type FileVersion, OpenFile } from '../files/file.ts';
import { located, Problem, unsupported, verify } from '../files/problems.ts';
import type { Hint } from './annotations.ts';
import {
  type ChunkFacts,
  chunkOf,
  DATA_START,
  factsOf,
  hasTrueBounds,
  isEmpty,
  withRoomForHeader,
} from './chunk-facts.ts';
import { type Leaf, leavesOf, type Node } from './description.ts';
import { FooterCache } from './footer-cache.ts';
import { nodeOf, type Schema, schemaOf } from './schema.ts';
import { FILE, GROUP, MAGIC, OWN_KEYS, PROPERTY } from './spec.ts';
import { Struct } from './thrift.ts';

const ENCRYPTED_MAGIC = Buffer.from('PARE');
/** The footer's length, then the magic. */
const TAIL_BYTES = 8;
const LIKELY_FOOTER_BYTES = 2 ** 16;
const MAX_FOOTER_BYTES = 2 ** 28;

export interface RowGroup {
  readonly rows: number;
  readonly firstRow: number;
  /** By the leaf's index, with holes for the fields that cannot be read. */
  readonly leaves: readonly ChunkFacts[];
}

export interface Field {
  readonly name: string;
  /** A string names a type that cannot be read. */
  readonly node: Node | string;
}

/** A footer of which only the outline has been looked at. */
export interface Outline {
  readonly metadata: Struct;
  readonly schema: Schema;
  /** None is empty, and each has a chunk for every leaf. */
  readonly groups: readonly { readonly rows: number; readonly chunks: readonly Struct[] }[];
  /** Where the footer begins. */
  readonly dataEnd: number;
}

export interface Footer {
  readonly file: FileVersion;
  readonly fields: readonly Field[];
  /** None is empty. */
  readonly groups: readonly RowGroup[];
}

/** It holds no `FileVersion`, whose copy and mirror last for one statement only. */
const cache = new FooterCache<Omit<Footer, 'file'> & { readonly dataEnd: number }>(2 ** 24);

/** A footer is read every time, since a file can change and keep its size and time, but parsed only once. */
export function footerOf(version: FileVersion): Footer {
  const { path } = version;
  try {
    return OpenFile.with(version, (file) => {
      const { bytes, start } = readFooter(file);
      const known = cache.get(path, bytes);
      const { fields, groups } =
        known?.dataEnd === start
          ? known
          : cache.set(path, bytes, { ...parseFooter(outlineOf(bytes, start)), dataEnd: start });
      return { file: version, fields, groups };
    });
  } catch (error) {
    throw located(error, path);
  }
}

export function outlineOf(bytes: Buffer, dataEnd: number): Outline {
  const metadata = Struct.parse(bytes)?.struct;
  verify(metadata !== undefined, `its footer, from byte ${dataEnd} on, is damaged`);
  if (metadata.has(FILE.encryption)) throw unsupported('encryption');
  const schema = schemaOf(metadata.list(FILE.schema));
  const groups = metadata
    .list(FILE.rowGroups)
    .map((group) => ({ rows: group.count(GROUP.rows), chunks: group.list(GROUP.columns) }))
    .filter(({ rows, chunks }) => rows > 0 || !chunks.every(isEmpty));
  for (const { chunks } of groups)
    verify(chunks.length === schema.leaves, 'a row group does not match its schema');
  return { metadata, schema, groups, dataEnd };
}

/** The JSON array that our writer put under this key. It is empty if there is none. */
export function listedUnder({ metadata }: Outline, key: string): readonly unknown[] {
  try {
    const property = metadata.list(FILE.properties).find((pair) => pair.text(PROPERTY.key) === key);
    const listed: unknown = JSON.parse(property?.text(PROPERTY.value) ?? '[]');
    return Array.isArray(listed) ? listed : [];
  } catch {
    return [];
  }
}

function parseFooter(outline: Outline): Omit<Footer, 'file'> {
  const declared = listedUnder(outline, OWN_KEYS.types) as readonly (Hint | undefined)[];
  const fields = outline.schema.columns.map((column, index) => {
    // Another tool may have changed the schema and kept the key.
    const hinted = nodeOf(column, declared[index]);
    const agrees = typeof hinted !== 'string' && isDeepStrictEqual(hinted.type, declared[index]);
    return { name: column.name, node: agrees || declared[index] === undefined ? hinted : nodeOf(column) };
  });
  const leaves = fields.flatMap(({ node }) => (typeof node === 'string' ? [] : leavesOf(node)));
  return { fields, groups: groupsOf(outline, leaves) };
}

/** Gives the Thrift bytes, and where they lie. */
export function readFooter(file: OpenFile): { bytes: Buffer; start: number } {
  const { size, mirror } = file.version;
  verify(size > 0, 'it is empty');
  // Most footers then come with the tail.
  file.require([{ start: Math.max(0, size - LIKELY_FOOTER_BYTES), end: size }]);
  const tail = file.bytes(Math.max(0, size - TAIL_BYTES), TAIL_BYTES);
  const endsWell = tail.subarray(4).equals(MAGIC);
  if (!endsWell || mirror === undefined) verifyHead(file);
  verify(endsWell, 'it has no footer, so it was cut short or is still being written');
  const start = size - TAIL_BYTES - tail.readUInt32LE();
  verify(start >= DATA_START, 'its footer is damaged: it claims to be longer than the file');
  if (tail.readUInt32LE() > MAX_FOOTER_BYTES)
    throw new Problem('its footer is larger than 256 MiB', 'LIMIT_EXCEEDED');
  return { bytes: file.bytes(start, size - TAIL_BYTES - start), start };
}

function verifyHead(file: OpenFile): void {
  const head = file.bytes(0, MAGIC.length);
  if (head.equals(ENCRYPTED_MAGIC)) throw unsupported('encryption');
  verify(head.equals(MAGIC), 'it is not a Parquet file');
}

function groupsOf({ metadata, groups, dataEnd }: Outline, readable: readonly Leaf[]): RowGroup[] {
  const writer = metadata.bytes(FILE.writer)?.toString() ?? '';
  const orders = metadata.has(FILE.orders) ? metadata.list(FILE.orders) : [];
  const trusted = readable.map((leaf) => hasTrueBounds(leaf, writer, orders.at(leaf.index)));
  let nextRow = 0;
  return groups.map(({ rows, chunks }) => {
    const leaves: ChunkFacts[] = [];
    for (const [at, leaf] of readable.entries()) {
      const column = chunks[leaf.index];
      const chunk = withRoomForHeader(chunkOf(column, leaf, rows, dataEnd), writer, dataEnd);
      leaves[leaf.index] = factsOf(column, chunk, dataEnd, trusted[at]);
    }
    nextRow += rows;
    return { rows, firstRow: nextRow - rows, leaves };
  });
}
