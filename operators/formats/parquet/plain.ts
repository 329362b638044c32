/** Rewrites a page's values as PLAIN, so that one set of converters serves every encoding. */
import { kernels, type Workspace } from '../../memory/index.ts';
import { copyBytes } from '../../values/index.ts';
import { I32, routine } from '../../wasm/index.ts';
import { after, type Span } from '../codecs/index.ts';
import { deltaKernel, stringKernels } from './delta.ts';
import { type Storage, VARIABLE } from './description.ts';
import { unsupportedEncoding } from './page-header.ts';
import { CUT_SHORT, checkedPageSize } from './pages.ts';
import { Problem, verify } from '../files/problems.ts';
import { Scratch } from '../scratch.ts';
import { ENCODINGS } from './spec.ts';

/** BYTE_STREAM_SPLIT holds every value's first byte, then every second byte, and so on. */
const interleave = routine('interleave', [I32, I32, I32, I32], [], (f, source, count, bytes, target) => {
  f.for(0, bytes, (stream) => {
    const cursor = f.let(target.add(stream));
    f.for(0, count, (index) => {
      f.store8(cursor, source.add(index).loadU8());
      cursor.set(cursor.add(bytes));
    });
    source.set(source.add(count));
  });
});

const addLengths = routine('addLengths', [I32, I32, I32, I32], [], (f, source, count, bytes, target) => {
  f.for(0, count, () => {
    f.store32(target, bytes);
    copyBytes(f, target.add(4), source, bytes);
    source.set(source.add(bytes));
    target.set(target.add(bytes).add(4));
  });
});

const plainKernels = kernels(() => ({ interleave, addLengths }));

/** Holds one rewritten page at a time. */
export class PlainPages {
  private readonly decoded: Scratch;
  private readonly spelled: Scratch;

  /** `lengths` is used only during a call, so columns may share it. */
  constructor(
    workspace: Workspace,
    private readonly lengths: Scratch,
  ) {
    this.decoded = new Scratch(workspace);
    this.spelled = new Scratch(workspace);
  }

  /** A page that is PLAIN already comes back as it is. Text always comes back with lengths. */
  rewrite(page: Span, encoding: number, count: number, storage: Storage): Span {
    const { bytes, layout } = storage;
    const plain = this.decode(page, encoding, count, storage);
    verify(count * (bytes === VARIABLE ? 4 : bytes) <= plain.bytes, CUT_SHORT);
    if (layout !== 'text' || bytes === VARIABLE) return plain;
    const text = this.spelled.take(checkedPageSize(count * (4 + bytes)));
    plainKernels().addLengths(plain.address, count, bytes, text.address);
    return text;
  }

  private decode(page: Span, encoding: number, count: number, { bytes }: Storage): Span {
    switch (encoding) {
      case ENCODINGS.plain:
        return page;
      case ENCODINGS.byteStreamSplit: {
        verify(page.bytes === count * bytes, 'a page is not the size of its values');
        const plain = this.decoded.take(page.bytes);
        plainKernels().interleave(page.address, count, bytes, plain.address);
        return plain;
      }
      case ENCODINGS.deltaBinaryPacked: {
        if (bytes !== 4 && bytes !== 8) throw new Problem('a page has an encoding that its type cannot have');
        const plain = this.decoded.take(checkedPageSize(count * bytes));
        decodeDeltas(page, count, bytes, plain.address);
        return plain;
      }
      case ENCODINGS.deltaLengthByteArray:
      case ENCODINGS.deltaByteArray:
        return this.decodeStrings(page, count, bytes, encoding === ENCODINGS.deltaByteArray);
      default:
        throw unsupportedEncoding(encoding, 'these values');
    }
  }

  private decodeStrings(page: Span, count: number, fixedBytes: number, hasPrefixes: boolean): Span {
    const { sumLengths, joinStrings } = stringKernels();
    const suffixes = this.lengths.take(checkedPageSize(2 * 4 * count)).address;
    const prefixes = hasPrefixes ? suffixes + 4 * count : 0;
    const data = decodeDeltas(
      hasPrefixes ? decodeDeltas(page, count, 4, prefixes) : page,
      count,
      4,
      suffixes,
    );
    const suffixBytes = Number(sumLengths(suffixes, count));
    const total = suffixBytes + (hasPrefixes ? Number(sumLengths(prefixes, count)) : 0);
    verify(suffixBytes <= data.bytes, CUT_SHORT);
    const plain = this.decoded.take(checkedPageSize(total + (fixedBytes === VARIABLE ? 4 * count : 0)));
    const isSound = joinStrings(prefixes, suffixes, data.address, count, fixedBytes, plain.address) === 1;
    verify(isSound, 'a page has a string of an impossible length');
    return plain;
  }
}

/** Gives what follows the integers. */
function decodeDeltas(page: Span, count: number, width: 4 | 8, target: number): Span {
  const end = deltaKernel(width)(page.address, page.address + page.bytes, count, target) >>> 0;
  verify(end !== 0, 'a page has damaged deltas');
  return after(page, end - page.address);
}
