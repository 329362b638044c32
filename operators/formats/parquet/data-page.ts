/** Splits the body of a data page, of either version, into its levels and its values. */
import type { Workspace } from '../../memory/index.ts';
import { after, bytesOf, type Span } from '../codecs/index.ts';
import { verify } from '../files/problems.ts';
import type { Leaf } from './description.ts';
import { type PageContent, unsupportedEncoding } from './page-header.ts';
import { CUT_SHORT, splitPrefixed } from './pages.ts';
import { Scratch } from '../scratch.ts';
import { ENCODINGS } from './spec.ts';

/** Each entry has its levels, which are in the hybrid encoding, and a value if it is defined all the way down. */
export interface DataPage {
  readonly entries: number;
  readonly encoding: number;
  readonly repetitions: Span;
  readonly definitions: Span;
  readonly values: Span;
}

type DataContent = Extract<PageContent, { kind: 'data' | 'dataV2' }>;

const RUN_HEADER_BYTES = 5;

/** A page lasts until the next is split. */
export class PageSplitter {
  private readonly repetitions: Scratch;
  private readonly definitions: Scratch;

  constructor(workspace: Workspace) {
    this.repetitions = new Scratch(workspace);
    this.definitions = new Scratch(workspace);
  }

  split(content: DataContent, page: Span, leaf: Leaf): DataPage {
    const { values: entries, encoding } = content;
    if (content.kind === 'dataV2') {
      const { repetitionBytes, definitionBytes } = content;
      verify(repetitionBytes + definitionBytes <= page.bytes, CUT_SHORT);
      const repetitions = { address: page.address, bytes: repetitionBytes };
      const definitions = { address: page.address + repetitionBytes, bytes: definitionBytes };
      return {
        entries,
        encoding,
        repetitions,
        definitions,
        values: after(page, repetitionBytes + definitionBytes),
      };
    }
    const [repetitions, rest] = splitLevels(
      page,
      entries,
      leaf.repetition,
      content.repetitionEncoding,
      this.repetitions,
    );
    const [definitions, values] = splitLevels(
      rest,
      entries,
      leaf.defined,
      content.definitionEncoding,
      this.definitions,
    );
    return { entries, encoding, repetitions, definitions, values };
  }
}

function splitLevels(
  page: Span,
  entries: number,
  highest: number,
  encoding: number | undefined,
  spare: Scratch,
): [levels: Span, rest: Span] {
  if (highest === 0) return [{ address: page.address, bytes: 0 }, page];
  verify(encoding !== undefined, 'a page header is damaged');
  if (encoding === ENCODINGS.rle) return splitPrefixed(page);
  if (encoding !== ENCODINGS.bitPacked) throw unsupportedEncoding(encoding, 'levels');
  const bits = 32 - Math.clz32(highest);
  const bytes = Math.ceil((entries * bits) / 8);
  verify(bytes <= page.bytes, CUT_SHORT);
  return [asHybridRun({ address: page.address, bytes }, entries, bits, spare), after(page, bytes)];
}

/** BIT_PACKED fills each byte from its highest bit, and a run from its lowest. Only the oldest files have it. */
function asHybridRun(packed: Span, entries: number, bits: number, spare: Scratch): Span {
  const groups = Math.ceil(entries / 8);
  const run = spare.take(RUN_HEADER_BYTES + groups * bits);
  const [source, target] = [bytesOf(packed), bytesOf(run).fill(0)];
  for (let at = 0; at < RUN_HEADER_BYTES; at++) {
    target[at] = (((2 * groups + 1) >>> (7 * at)) & 127) | (at < RUN_HEADER_BYTES - 1 ? 128 : 0);
  }
  for (let from = 0; from < entries * bits; from++) {
    const to = from + bits - 1 - 2 * (from % bits);
    const bit = (source[Math.floor(from / 8)] >> (7 - (from & 7))) & 1;
    target[RUN_HEADER_BYTES + Math.floor(to / 8)] |= bit << (to & 7);
  }
  return run;
}
