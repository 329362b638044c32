/**
 * Snappy's raw format: the length of the result, then literals and matches, each opened by a tag byte.
 * Most are short, and which kind comes next cannot be predicted, so one branch-free path copies both.
 */
import { arena, kernels, type Workspace } from '../../memory/index.ts';
import { type FunctionBuilder, I32, i32, type Label, type Local, routine, select } from '../../wasm/index.ts';
import { copyLiteral } from './copies.ts';
import type { Span } from './span.ts';
import { readVarint } from './varint.ts';

const LITERAL = 0;
const NEAR_MATCH = 1;
const MATCH = 2;
const FAR_MATCH = 3;
/** From here on, a literal's tag tells how many bytes its length takes. */
const LONG_LITERAL = 60;
const LONGEST_MATCH = 64;

const SHORT = 16;
const SHORTS_A_ROUND = 4;

/**
 * What each tag says. A distance is the two bytes after the tag, masked, with `highBits` added. An element
 * is short if its distance reaches `leastDistance`: a literal's is 0, and a match must not overlap itself.
 */
const ENTRY = { length: 0, mask: 2, highBits: 4, leastDistance: 8 };
const ENTRY_BYTES = 16;
/** For each distance below 16, the swizzle that repeats so many bytes, and the one that carries them on. */
const PATTERNS = 256 * ENTRY_BYTES;
const PATTERN_BYTES = 32;

const TABLES = buildTables();

function buildTables(): Buffer {
  const tables = Buffer.alloc(PATTERNS + SHORT * PATTERN_BYTES);
  for (let tag = 0; tag < 256; tag++) {
    const entry = tables.subarray(tag * ENTRY_BYTES);
    const kind = tag & 3;
    const length = kind === NEAR_MATCH ? ((tag >> 2) & 7) + 4 : (tag >> 2) + 1;
    const leastDistance = kind === LITERAL ? 0 : length;
    entry.writeUInt16LE(length, ENTRY.length);
    if (kind === NEAR_MATCH) entry.writeUInt16LE((tag >> 5) << 8, ENTRY.highBits);
    if (kind !== LITERAL) entry.writeUInt16LE(kind === MATCH ? 0xffff : 0xff, ENTRY.mask);
    entry.writeInt32LE(length > SHORT || kind === FAR_MATCH ? -1 : leastDistance, ENTRY.leastDistance);
  }
  for (let distance = 1; distance < SHORT; distance++) {
    for (let at = 0; at < PATTERN_BYTES; at++)
      tables[PATTERNS + distance * PATTERN_BYTES + at] = at % distance;
  }
  return tables;
}

interface Decoding {
  readonly tables: I32;
  readonly input: Local<I32>;
  readonly inputEnd: I32;
  readonly outputStart: I32;
  readonly output: Local<I32>;
  readonly outputEnd: I32;
}

function failIf(f: FunctionBuilder, condition: I32): void {
  f.if(condition, () => f.return(i32(0)));
}

function distanceOf(input: I32, entry: I32): I32 {
  return input.loadU16(1).and(entry.loadU16(ENTRY.mask)).or(entry.loadU16(ENTRY.highBits));
}

/** Leaves through `exit`, having done nothing, unless the element is short and sound. */
function decodeShort(
  f: FunctionBuilder,
  { tables, input, outputStart, output }: Decoding,
  exit: Label,
): void {
  const tag = f.let(input.loadU8());
  const entry = f.let(tables.at(tag, ENTRY_BYTES));
  const distance = f.let(distanceOf(input, entry));
  exit.jumpIf(distance.ltU(entry.loadI32(ENTRY.leastDistance)));
  exit.jumpIf(distance.gtU(output.sub(outputStart)));
  // A match's kind is also the number of bytes after its tag.
  const kind = f.let(tag.and(3));
  const length = f.let(entry.loadU16(ENTRY.length));
  input.set(input.add(1));
  f.storeV128(output, select(kind, output.sub(distance), input).loadV128());
  output.set(output.add(length));
  input.set(input.add(select(kind, kind, tag.shrU(2).add(1))));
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
  const { tables, input, outputStart, output, outputEnd } = decoding;
  const kind = f.let(tag.and(3));
  const entry = f.let(tables.at(tag, ENTRY_BYTES));
  const length = f.let(entry.loadU16(ENTRY.length));
  const distance = f.let(select(kind.eq(FAR_MATCH), input.loadI32(1), distanceOf(input, entry)));
  failIf(f, distance.sub(1).geU(output.sub(outputStart)));
  failIf(f, length.gtU(outputEnd.sub(output)));
  const source = f.let(output.sub(distance));
  f.if(
    distance.ltU(SHORT),
    () => {
      const swizzles = f.let(tables.at(distance, PATTERN_BYTES));
      const onward = f.let(swizzles.loadV128(PATTERNS + SHORT));
      const pattern = f.let(source.loadV128().swizzle(swizzles.loadV128(PATTERNS)));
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
  (f, tables, input, inputBytes, outputStart, outputBytes) => {
    const inputEnd = f.let(input.add(inputBytes));
    const output = f.let(outputStart);
    const outputEnd = f.let(output.add(outputBytes));
    const decoding = { tables, input, inputEnd, outputStart, output, outputEnd };
    failIf(f, readVarint(f, input).ne(outputBytes.toI64U()));
    // A round of short elements that starts below these marks stops short of both ends.
    const roundBytes = SHORTS_A_ROUND * (SHORT + 1);
    const [inputMark, outputMark] = [f.let(inputEnd.sub(roundBytes)), f.let(outputEnd.sub(roundBytes))];
    f.while(input.ltU(inputEnd), () => {
      f.loop((exit) => {
        exit.jumpIf(input.geU(inputMark));
        exit.jumpIf(output.geU(outputMark));
        for (let element = 0; element < SHORTS_A_ROUND; element++) decodeShort(f, decoding, exit);
      });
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
  const tables = workspace.reserve(TABLES.length);
  arena().slice(tables, TABLES.length).set(TABLES);
  return (source, target) =>
    snappyKernels().decodeSnappy(tables, source.address, source.bytes, target.address, target.bytes) === 1;
}
