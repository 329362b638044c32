/**
 * Snappy's raw format: the length of the result, then literals and matches, each opened by a tag byte.
 * Most are short, and which kind comes next cannot be predicted, so one branch-free path copies both.
 * Tags are taken apart beforehand, sixteen bytes at a time, as if every byte of a window of the input were one.
 */
import { arena, kernels, type Workspace } from '../../memory/index.ts';
import {
  type FunctionBuilder,
  I32,
  i32,
  type Label,
  type Local,
  routine,
  select,
  V128,
} from '../../wasm/index.ts';
import { copyLiteral } from './copies.ts';
import type { Span } from './span.ts';
import { readVarint } from './varint.ts';

const LITERAL = 0;
const NEAR_MATCH = 1;
const FAR_MATCH = 3;
/** From here on, a literal's tag tells how many bytes its length takes. */
const LONG_LITERAL = 60;
const LONGEST_MATCH = 64;

const SHORT = 16;
const SHORTS_A_ROUND = 4;
/** The most that a round of short elements takes of the input, or gives of the output. */
const ROUND_BYTES = SHORTS_A_ROUND * (SHORT + 1);

/** For each distance below 16, the swizzle that repeats so many bytes, and the one that carries them on. */
const PATTERN_BYTES = 32;
const PATTERNS = Uint8Array.from(
  { length: SHORT * PATTERN_BYTES },
  (_, at) => (at % PATTERN_BYTES) % (at >> 5),
);

/** After the patterns, arrays with an entry for each byte of the window. */
const WINDOW_BYTES = 1024;
/** What the element takes of the input, or 0 unless it is short: a match must not overlap itself, either. */
const SIZES = WINDOW_BYTES;
const LENGTHS = 2 * WINDOW_BYTES;
/** Two bytes each, and 0 for a literal. */
const DISTANCES = 3 * WINDOW_BYTES;
const SCRATCH_BYTES = PATTERNS.length + 5 * WINDOW_BYTES;

const INTERLEAVED = [0, 8].map((first) =>
  Array.from({ length: 16 }, (_, at) => first + (at >> 1) + 16 * (at & 1)),
);

interface Decoding {
  readonly scratch: I32;
  readonly input: Local<I32>;
  readonly inputEnd: I32;
  readonly outputStart: I32;
  readonly output: Local<I32>;
  readonly outputEnd: I32;
}

function failIf(f: FunctionBuilder, condition: I32): void {
  f.if(condition, () => f.return(i32(0)));
}

/** Reads up to 17 bytes more. */
function fillWindow(f: FunctionBuilder, window: I32, input: I32, bytes: I32): void {
  const [zero, one, three, seven, short] = [0, 1, 3, 7, SHORT].map((byte) => f.let(V128.splat(1, byte)));
  const takeApart = (at: I32): void => {
    const [tags, first, second] = [0, 1, 2].map((offset) => f.let(input.add(at).loadV128(offset)));
    const [kinds, rest] = [f.let(tags.and(three)), f.let(tags.shrU8(2))];
    const [isLiteral, isNear] = [f.let(kinds.eq(1, zero)), f.let(kinds.eq(1, one))];
    const lengths = f.let(rest.and(seven).add(1, three).and(isNear).or(rest.andNot(isNear)).add(1, one));
    const low = f.let(first.andNot(isLiteral));
    const high = f.let(
      tags
        .shrU8(5)
        .and(isNear)
        .or(second.and(kinds.gt(1, one))),
    );
    const overlaps = low.ltU8(lengths).and(high.eq(1, zero)).andNot(isLiteral);
    const isSlow = lengths.gt(1, short).or(kinds.eq(1, three)).or(overlaps);
    const target = f.let(window.add(at));
    f.storeV128(target, tags);
    // A match's kind is also the number of bytes after its tag.
    f.storeV128(target, kinds.add(1, isLiteral.and(lengths)).add(1, one).andNot(isSlow), SIZES);
    f.storeV128(target, lengths, LENGTHS);
    for (const [half, order] of INTERLEAVED.entries())
      f.storeV128(target.add(at), low.shuffle(high, order), DISTANCES + 16 * half);
  };
  f.for(0, bytes, takeApart, 16);
}

/** Leaves through `exit`, having done nothing, unless the element at `cursor` in the window is short and sound. */
function decodeShort(
  f: FunctionBuilder,
  { outputStart, output }: Decoding,
  window: I32,
  cursor: Local<I32>,
  exit: Label,
): void {
  const [size, length] = [f.let(cursor.loadU8(SIZES)), f.let(cursor.loadU8(LENGTHS))];
  const distance = f.let(cursor.add(cursor).sub(window).loadU16(DISTANCES));
  // No target lies in the first 64 KiB, so this cannot wrap round.
  const source = f.let(output.sub(distance));
  exit.jumpIf(size.isZero());
  exit.jumpIf(source.ltU(outputStart));
  f.storeV128(output, select(distance, source, cursor.add(1)).loadV128());
  output.set(output.add(length));
  cursor.set(cursor.add(size));
}

/** Gives the code that decodes short elements for as long as they come, and stops short of both ends. */
function shortDecoder(f: FunctionBuilder, decoding: Decoding): () => void {
  const { scratch, input, inputEnd, output, outputEnd } = decoding;
  const window = f.let(scratch.add(PATTERNS.length));
  const [windowStart, windowMark] = [f.let(input), f.let(input)];
  const outputMark = f.let(outputEnd.sub(ROUND_BYTES));
  return () => {
    const left = f.let(inputEnd.sub(input));
    f.if(left.gtU(ROUND_BYTES), () => {
      f.if(input.geU(windowMark), () => {
        const bytes = f.let(select(left.ltU(WINDOW_BYTES), left, i32(WINDOW_BYTES)));
        fillWindow(f, window, input, bytes);
        windowStart.set(input);
        windowMark.set(input.add(bytes).sub(ROUND_BYTES));
      });
      const [cursor, mark] = [input, windowMark].map((at) => f.let(window.add(at.sub(windowStart))));
      f.loop((exit) => {
        exit.jumpIf(cursor.geU(mark));
        exit.jumpIf(output.geU(outputMark));
        for (let element = 0; element < SHORTS_A_ROUND; element++)
          decodeShort(f, decoding, window, cursor, exit);
      });
      input.set(windowStart.add(cursor.sub(window)));
    });
  };
}

function decodeLiteral(f: FunctionBuilder, { input, inputEnd, output, outputEnd }: Decoding, tag: I32): void {
  const last = f.let(tag.shrU(2));
  input.set(input.add(1));
  f.if(last.geU(LONG_LITERAL), () => {
    const bytes = f.let(last.sub(LONG_LITERAL - 1));
    last.set(input.loadI32().and(i32(-1).shrU(i32(32).sub(bytes.shl(3)))));
    input.set(input.add(bytes));
    failIf(f, input.gtU(inputEnd));
  });
  failIf(f, last.geU(inputEnd.sub(input)).or(last.geU(outputEnd.sub(output))));
  const length = f.let(last.add(1));
  copyLiteral(f, output, input, length);
  input.set(input.add(length));
  output.set(output.add(length));
}

/** Always copies the longest match there can be, which is quicker than a loop that is mispredicted. */
function decodeMatch(f: FunctionBuilder, decoding: Decoding, tag: I32): void {
  const { scratch, input, outputStart, output, outputEnd } = decoding;
  const kind = f.let(tag.and(3));
  const isNear = f.let(kind.eq(NEAR_MATCH));
  const length = f.let(select(isNear, tag.shrU(2).and(7).add(4), tag.shrU(2).add(1)));
  const far = select(kind.eq(FAR_MATCH), input.loadI32(1), input.loadU16(1));
  const distance = f.let(select(isNear, tag.shrU(5).shl(8).or(input.loadU8(1)), far));
  failIf(f, distance.sub(1).geU(output.sub(outputStart)));
  failIf(f, length.gtU(outputEnd.sub(output)));
  const source = f.let(output.sub(distance));
  f.if(
    distance.ltU(SHORT),
    () => {
      const swizzles = f.let(scratch.at(distance, PATTERN_BYTES));
      const onward = f.let(swizzles.loadV128(SHORT));
      const pattern = f.let(source.loadV128().swizzle(swizzles.loadV128()));
      for (let at = 0; at < LONGEST_MATCH; at += SHORT) {
        f.storeV128(output, pattern, at);
        pattern.set(pattern.swizzle(onward));
      }
    },
    () => {
      for (let at = 0; at < LONGEST_MATCH; at += SHORT) f.storeV128(output, source.loadV128(at), at);
    },
  );
  input.set(input.add(select(kind.eq(FAR_MATCH), i32(4), kind)).add(1));
  output.set(output.add(length));
}

const decodeSnappy = routine(
  'decodeSnappy',
  [I32, I32, I32, I32, I32],
  [I32],
  (f, scratch, input, inputBytes, outputStart, outputBytes) => {
    const inputEnd = f.let(input.add(inputBytes));
    const output = f.let(outputStart);
    const outputEnd = f.let(output.add(outputBytes));
    const decoding = { scratch, input, inputEnd, outputStart, output, outputEnd };
    failIf(f, readVarint(f, input).ne(outputBytes.toI64U()));
    const decodeShorts = shortDecoder(f, decoding);
    f.while(input.ltU(inputEnd), () => {
      decodeShorts();
      const tag = f.let(input.loadU8());
      f.if(
        tag.and(3).eq(LITERAL),
        () => decodeLiteral(f, decoding, tag),
        () => decodeMatch(f, decoding, tag),
      );
    });
    return [input.eq(inputEnd).and(output.eq(outputEnd))];
  },
);

const snappyKernels = kernels(() => ({ decodeSnappy }));

export function snappyDecoder(workspace: Workspace): (source: Span, target: Span) => boolean {
  const scratch = workspace.reserve(SCRATCH_BYTES);
  arena().slice(scratch, PATTERNS.length).set(PATTERNS);
  return (source, target) =>
    snappyKernels().decodeSnappy(scratch, source.address, source.bytes, target.address, target.bytes) === 1;
}
