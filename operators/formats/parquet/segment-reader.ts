/** Reads a table's segment on a worker. The manifest says what the file must hold, and anything else is CORRUPT. */
import { crc32 } from 'node:zlib';
import { type SqlType, sameType, typeName } from '../../../planner/index.ts';
import { type Chunk, type Owner, type Shape, Workspace } from '../../memory/index.ts';
import type { SegmentFile } from '../../tables/segment-file.ts';
import { ALL_NULL, type ColumnChunk, leavesOf, type Morsel, type Part } from './description.ts';
import { OpenFile } from '../files/file.ts';
import { chunkOf } from './chunk-facts.ts';
import { listedUnder, type Outline, outlineOf, readFooter } from './footer.ts';
import { FooterCache } from './footer-cache.ts';
import { readPageHeader } from './page-header.ts';
import { locatedInSegment, verify } from '../files/problems.ts';
import { ParquetReader } from './reader.ts';
import { nodeOf } from './schema.ts';
import { OWN_KEYS } from './spec.ts';

export interface WantedColumn {
  readonly id: number;
  readonly type: SqlType;
  /** Never coded. Every value is held to its range and nullability. */
  readonly shape: Shape;
}

interface SegmentFooter extends Outline {
  /** For each leaf, the CRC-32 of its page headers, which the pages' own checksums leave out. */
  readonly headerChecksums: readonly unknown[];
}

const cache = new FooterCache<SegmentFooter>(2 ** 19);

export class SegmentReader {
  private readonly workspace: Workspace;
  private readonly reader: ParquetReader;

  /** `owner` owns the reader's buffers until it is closed. */
  constructor(file: SegmentFile, rows: number, columns: readonly WantedColumn[], owner: Owner) {
    const morsels = [morselOf(file, rows, columns)];
    const planned = columns.map(({ id, type, shape }) => ({ name: `#${id}`, type, shape }));
    this.workspace = new Workspace(owner);
    try {
      this.reader = new ParquetReader({ columns: planned, morsels }, this.workspace, true);
      this.reader.open(0);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** More rows, perhaps none, or undefined at the end. The chunk and its strings last until the next call. */
  next(): Chunk | undefined {
    return this.reader.next();
  }

  close(): void {
    this.reader?.close();
    this.workspace.close();
  }
}

function morselOf(segment: SegmentFile, rows: number, columns: readonly WantedColumn[]): Morsel {
  const version = { path: segment.path, size: segment.bytes };
  try {
    return OpenFile.with(version, (file) => {
      const footer = segmentFooter(file, segment);
      verify(footer.groups.length === 1 && footer.groups[0].rows === rows, `it does not have ${rows} rows`);
      return { file: version, rows, parts: columns.map((column) => partOf(file, footer, column)) };
    });
  } catch (error) {
    throw locatedInSegment(error, segment.path);
  }
}

function segmentFooter(file: OpenFile, segment: SegmentFile): SegmentFooter {
  const { size } = file.stats();
  verify(size === segment.bytes, `it has ${size} bytes instead of ${segment.bytes}`);
  const { bytes, start } = readFooter(file);
  verify(crc32(bytes) === segment.checksum, 'its footer fails its checksum');
  const known = cache.get(segment.path, bytes);
  if (known?.dataEnd === start) return known;
  const outline = outlineOf(bytes, start);
  return cache.set(segment.path, bytes, {
    ...outline,
    headerChecksums: listedUnder(outline, OWN_KEYS.headers),
  });
}

function partOf(file: OpenFile, footer: SegmentFooter, { id, type }: WantedColumn): Part {
  const column = footer.schema.columns.find((element) => element.id === id);
  verify(column !== undefined, `it has no column #${id}`);
  const root = nodeOf(column, type);
  verify(typeof root !== 'string' && sameType(root.type, type), `its column #${id} is not ${typeName(type)}`);
  if (type.kind === 'null') return ALL_NULL;
  const [group] = footer.groups;
  const chunks = leavesOf(root).map((leaf) => {
    const chunk = chunkOf(group.chunks[leaf.index], leaf, group.rows, footer.dataEnd);
    const expected = footer.headerChecksums[leaf.index];
    verify(headerChecksum(file, chunk) === expected, 'a page header fails its checksum');
    return chunk;
  });
  return root.kind === 'leaf' ? chunks[0] : { kind: 'nested', root, chunks };
}

function headerChecksum(file: OpenFile, { start, end }: ColumnChunk): number {
  let checksum = 0;
  for (let position = start; position < end; ) {
    const header = readPageHeader(file, position, end);
    checksum = crc32(header.encoded, checksum);
    position = header.start + header.storedBytes;
  }
  return checksum;
}
