/** Brings a page's body from the file into the arena. */
import { crc32 } from 'node:zlib';
import { arena, type Workspace } from '../../memory/index.ts';
import { after, bytesOf, type Codec, Decompressor, type Span } from '../codecs/index.ts';
import type { OpenFile } from '../files/file.ts';
import type { ColumnChunk } from './description.ts';
import type { PageHeader } from './page-header.ts';
import { Problem, unsupported, verify } from '../files/problems.ts';
import type { Scratch } from '../scratch.ts';

export const CUT_SHORT = 'a page ends before its values do';

const MAX_PAGE_BYTES = 2 ** 30;
/** The most that one stored byte can stand for. A size beyond it is refused before memory is taken for it. */
const MOST_EXPANSION: Record<Codec, number> = {
  snappy: 22,
  lz4: 255,
  'hadoop lz4': 255,
  gzip: 1032,
  zstd: 2 ** 15,
  brotli: MAX_PAGE_BYTES,
};

/** For a page in any form: as stored, decompressed or decoded. */
export function checkedPageSize(bytes: number): number {
  if (bytes <= MAX_PAGE_BYTES) return bytes;
  throw new Problem(`a page takes ${bytes} bytes, and the limit is 1 GiB`, 'LIMIT_EXCEEDED');
}

export class PageLoader {
  private readonly decompressor: Decompressor;

  /** Compressed bytes pass through `staging`. */
  constructor(
    workspace: Workspace,
    private readonly staging: Scratch,
  ) {
    this.decompressor = new Decompressor(workspace);
  }

  /** Gives the decompressed body, in `target`. */
  load(file: OpenFile, codec: ColumnChunk['codec'], header: PageHeader, target: Scratch): Span {
    const { content } = header;
    if (codec === 'none' || (content.kind === 'dataV2' && !content.isCompressed)) {
      verify(header.bytes === header.storedBytes, 'a page header is damaged');
      return readStored(file, header, target);
    }
    if (codec === 'lzo' || codec === 'unknown') throw unsupported(`${codec} compression`);
    const isPossible = header.bytes <= header.storedBytes * MOST_EXPANSION[codec];
    verify(isPossible, `a page claims more bytes than its ${codec} data can hold`);
    const stored = readStored(file, header, this.staging);
    const body = target.take(checkedPageSize(header.bytes));
    const levelBytes = content.kind === 'dataV2' ? content.repetitionBytes + content.definitionBytes : 0;
    verify(levelBytes <= Math.min(stored.bytes, body.bytes), CUT_SHORT);
    arena().bytes.copyWithin(body.address, stored.address, stored.address + levelBytes);
    const isSound =
      levelBytes === body.bytes ||
      this.decompressor.decompress(codec, after(stored, levelBytes), after(body, levelBytes));
    verify(isSound, `a page is not valid ${codec} data`);
    return body;
  }
}

function readStored(file: OpenFile, { start, storedBytes, checksum }: PageHeader, target: Scratch): Span {
  const stored = target.take(checkedPageSize(storedBytes));
  file.read(bytesOf(stored), start);
  verify(checksum === undefined || crc32(bytesOf(stored)) === checksum >>> 0, 'a page fails its checksum');
  return stored;
}

/** Splits off as many bytes as the four at the start say. */
export function splitPrefixed(span: Span): [head: Span, rest: Span] {
  const bytes = arena().view.getUint32(span.address, true);
  verify(4 + bytes <= span.bytes, CUT_SHORT);
  return [{ address: span.address + 4, bytes }, after(span, 4 + bytes)];
}
