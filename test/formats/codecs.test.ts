import zlib from 'node:zlib';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  bytesOf,
  type Codec,
  Decompressor,
  prepareCodecs,
  TARGET_SLACK,
} from '../../operators/formats/codecs/index.ts';
import { arena, Workspace } from '../../operators/memory/index.ts';

const ROOM = 2 ** 20;
const GUARD = Buffer.alloc(256, 0xa5);
const owner = arena().openOwner(2 ** 26);
const workspace = new Workspace(owner);
const decompressor = new Decompressor(workspace);
// Up here addresses are negative as 32-bit integers.
const [input, output] = [0, 1].map(() => arena().allocateLasting(owner, ROOM));

beforeAll(() => prepareCodecs(['zstd']));
afterAll(() => arena().closeOwner(owner));

/** Undefined if the input is refused. Either way, nothing outside the target may change. */
function decompress(codec: Codec, compressed: ArrayLike<number>, bytes: number) {
  const source = { address: input, bytes: compressed.length };
  const target = { address: output + GUARD.length, bytes };
  const guards = [output, target.address + bytes + TARGET_SLACK].map((at) => arena().slice(at, GUARD.length));
  for (const guard of guards) guard.set(GUARD);
  bytesOf(source).set(compressed);
  const isSound = decompressor.decompress(codec, source, target);
  expect(guards.every((guard) => guard.equals(GUARD))).toBe(true);
  return isSound ? Buffer.from(bytesOf(target)) : undefined;
}

const little = (value: number, bytes: number) =>
  Array.from({ length: bytes }, (_, at) => (value >>> (8 * at)) & 255);
const varint = (value: number): number[] =>
  value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)];

interface Step {
  literal: number[];
  distance: number;
  length: number;
  form: number;
}

/** Literals and matches, with the bytes that they stand for. */
const scripts = (shortest: number, longest: number) =>
  fc
    .array(
      fc.record({
        literal: fc.oneof(fc.uint8Array({ maxLength: 4 }), fc.uint8Array({ maxLength: 300, size: 'max' })),
        distance: fc.oneof(fc.nat(20), fc.nat(5000)),
        length: fc.oneof(fc.integer({ min: shortest, max: 17 }), fc.integer({ min: shortest, max: longest })),
        form: fc.nat(3),
      }),
      { minLength: 1, maxLength: 80, size: 'max' },
    )
    .map((raw) => {
      const plain: number[] = [];
      const steps = raw.map((step): Step => {
        const literal = plain.length === 0 ? [7, ...step.literal] : [...step.literal];
        plain.push(...literal);
        const distance = 1 + (step.distance % plain.length);
        for (let at = 0; at < step.length; at++) plain.push(plain[plain.length - distance]);
        return { ...step, literal, distance };
      });
      return { steps, plain: Buffer.from(plain) };
    });

function snappyElements({ literal, distance, length, form }: Step): number[] {
  const last = literal.length - 1;
  const lengthBytes = last < 256 ? 1 + form : Math.max(2, 1 + form);
  const tag = last < 60 && form < 3 ? [last << 2] : [(59 + lengthBytes) << 2, ...little(last, lengthBytes)];
  const head = last < 0 ? [] : [...tag, ...literal];
  if (form === 3) return [...head, ((length - 1) << 2) | 3, ...little(distance, 4)];
  if (form === 2 || length < 4 || length > 11 || distance > 2047) {
    return [...head, ((length - 1) << 2) | 2, ...little(distance, 2)];
  }
  return [...head, ((distance >> 8) << 5) | ((length - 4) << 2) | 1, distance & 255];
}

function lz4Sequence({ literal, distance, length }: Step): number[] {
  const more = (n: number) =>
    n < 15 ? [] : [...Array(Math.floor((n - 15) / 255)).fill(255), (n - 15) % 255];
  const token = (Math.min(15, literal.length) << 4) | Math.min(15, length - 4);
  return [token, ...more(literal.length), ...literal, ...little(distance, 2), ...more(length - 4)];
}

const lz4Blocks = scripts(4, 600).map(({ steps, plain }) => ({
  plain,
  packed: [...steps.flatMap(lz4Sequence), 0],
}));
const SAMPLES = {
  snappy: scripts(1, 64).map(({ steps, plain }) => ({
    plain,
    packed: [...varint(plain.length), ...steps.flatMap(snappyElements)],
  })),
  lz4: lz4Blocks,
  'hadoop lz4': fc.array(lz4Blocks, { minLength: 1, maxLength: 2 }).map((blocks) => ({
    plain: Buffer.concat(blocks.map(({ plain }) => plain)),
    packed: blocks.flatMap(({ plain, packed }) => [
      ...little(plain.length, 4).reverse(),
      ...little(packed.length, 4).reverse(),
      ...packed,
    ]),
  })),
};

describe.each(['snappy', 'lz4', 'hadoop lz4'] as const)('%s', (codec) => {
  const runs = { seed: 7, numRuns: 60 };

  test('decodes every form of literal and match, and only to the size promised', () => {
    fc.assert(
      fc.property(SAMPLES[codec], ({ plain, packed }) => {
        expect(decompress(codec, packed, plain.length)?.equals(plain)).toBe(true);
        expect(decompress(codec, packed, plain.length + 1)).toBeUndefined();
        expect(decompress(codec, packed, plain.length - 1)).toBeUndefined();
        expect(decompress(codec, packed.slice(0, -1), plain.length)).toBeUndefined();
      }),
      runs,
    );
  });

  test('stays inside its target whatever is damaged', () => {
    const damages = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 20, maxLength: 20 });
    fc.assert(
      fc.property(SAMPLES[codec], damages, ({ plain, packed }, damage) => {
        for (const [at, byte] of damage)
          decompress(codec, packed.with(at % packed.length, byte), plain.length);
      }),
      runs,
    );
  });
});

test('snappy refuses a match that starts before the output, at the start of a block or within it', () => {
  const filler = Array(100).fill([0, 1]).flat();
  for (const distance of [0, 2]) {
    expect(decompress('snappy', [5, 0, 1, 1, distance], 5)).toBeUndefined();
    expect(decompress('snappy', [105, 0, 1, 1, distance, ...filler], 105)).toBeUndefined();
  }
  expect(decompress('snappy', [105, 0, 1, 1, 1, ...filler], 105)).toEqual(Buffer.alloc(105, 1));
});

const TEXT = Buffer.from('spool '.repeat(40));
/** A frame that states its size and holds one raw block. */
const ZSTD_FRAME = [0x28, 0xb5, 0x2f, 0xfd, 0x20, TEXT.length, ...little((TEXT.length << 3) | 1, 3), ...TEXT];

test.each([
  ['gzip', [...zlib.gzipSync(TEXT)]],
  ['gzip', [...zlib.gzipSync(TEXT.subarray(0, 9)), ...zlib.gzipSync(TEXT.subarray(9))]],
  ['brotli', [...zlib.brotliCompressSync(TEXT)]],
  ['zstd', ZSTD_FRAME],
] as const)('%s gives exactly the size promised, or nothing', (codec, packed) => {
  expect(decompress(codec, packed, TEXT.length + 1)).toBeUndefined();
  expect(decompress(codec, packed, TEXT.length - 1)).toBeUndefined();
  expect(decompress(codec, packed.slice(0, -3), TEXT.length)).toBeUndefined();
  expect(decompress(codec, packed, TEXT.length)).toEqual(TEXT);
});
