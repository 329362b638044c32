import type { OpenFile } from '../files/file.ts';
import { Problem, unsupported, verify } from '../files/problems.ts';
import { DATA, DATA_V2, DICTIONARY, ENCODINGS, HEADER, PAGE_TYPES } from './spec.ts';
import { Struct } from './thrift.ts';

export function unsupportedEncoding(encoding: number, use: string): Problem {
  const name = Object.entries(ENCODINGS).find(([, code]) => code === encoding)?.[0];
  return unsupported(`encoding ${name?.replace(/[A-Z]/g, '_$&').toUpperCase() ?? encoding} for ${use}`);
}

export function isDictionaryEncoding(encoding: number): boolean {
  return encoding === ENCODINGS.plainDictionary || encoding === ENCODINGS.rleDictionary;
}

/** A header does not tell its length. This is enough unless it holds long statistics. */
const LIKELY_HEADER_BYTES = 512;
const MAX_HEADER_BYTES = 2 ** 25;

export type PageContent =
  | { readonly kind: 'index' }
  | { readonly kind: 'dictionary'; readonly values: number; readonly encoding: number }
  | {
      readonly kind: 'data';
      readonly values: number;
      readonly encoding: number;
      readonly definitionEncoding: number | undefined;
      readonly repetitionEncoding: number | undefined;
    }
  | {
      readonly kind: 'dataV2';
      readonly values: number;
      readonly encoding: number;
      /** The levels come first, and are never compressed. */
      readonly repetitionBytes: number;
      readonly definitionBytes: number;
      readonly isCompressed: boolean;
    };

export interface PageHeader {
  readonly content: PageContent;
  /** The header's own bytes. */
  readonly encoded: Buffer;
  /** Where the page's body lies in the file. */
  readonly start: number;
  readonly storedBytes: number;
  /** Once decompressed. */
  readonly bytes: number;
  readonly checksum: number | undefined;
}

/** Reads the header at `position`, of a page that must end by `end`. */
export function readPageHeader(file: OpenFile, position: number, end: number): PageHeader {
  verify(position < end, 'it has fewer values than its row group has rows');
  for (let length = LIKELY_HEADER_BYTES; ; length *= 16) {
    const head = file.bytes(position, Math.min(length, end - position));
    const parsed = Struct.parse(head);
    if (parsed === undefined) {
      verify(position + length < end, 'a page header is damaged');
      if (length >= MAX_HEADER_BYTES)
        throw new Problem('a page header is larger than 32 MiB', 'LIMIT_EXCEEDED');
      continue;
    }
    const { struct } = parsed;
    const start = position + parsed.length;
    const [storedBytes, bytes] = [struct.count(HEADER.storedBytes), struct.count(HEADER.bytes)];
    verify(start + storedBytes <= end, 'a page runs past the end of its column');
    return {
      content: contentOf(struct),
      encoded: head.subarray(0, parsed.length),
      start,
      storedBytes,
      bytes,
      checksum: struct.integer(HEADER.checksum),
    };
  }
}

function contentOf(header: Struct): PageContent {
  switch (header.count(HEADER.type)) {
    case PAGE_TYPES.dictionary: {
      const page = header.struct(HEADER.dictionary);
      return {
        kind: 'dictionary',
        values: page.count(DICTIONARY.values),
        encoding: page.count(DICTIONARY.encoding),
      };
    }
    case PAGE_TYPES.data: {
      const page = header.struct(HEADER.data);
      return {
        kind: 'data',
        values: page.count(DATA.values),
        encoding: page.count(DATA.encoding),
        definitionEncoding: page.integer(DATA.definitionEncoding),
        repetitionEncoding: page.integer(DATA.repetitionEncoding),
      };
    }
    case PAGE_TYPES.dataV2: {
      const page = header.struct(HEADER.dataV2);
      return {
        kind: 'dataV2',
        values: page.count(DATA_V2.values),
        encoding: page.count(DATA_V2.encoding),
        repetitionBytes: page.count(DATA_V2.repetitionBytes),
        definitionBytes: page.count(DATA_V2.definitionBytes),
        isCompressed: page.flag(DATA_V2.isCompressed) ?? true,
      };
    }
    default:
      return { kind: 'index' };
  }
}
