/** What happens to files, and what a malicious one would hold. */
import type { Chance } from '../../support/chance.ts';

const NUMBERS = [0, 1, 0x7f, 0xff, 0x7fff, 0xffff, 2 ** 24, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 8, 2 ** 32 - 1];
const SCRAPS = [
  ...'" , \n \r \\ \0 { } [ ] : \\u \\ud800 null 1e999 - .'.split(' '),
  '9'.repeat(50),
  '['.repeat(5000),
  '{"a":'.repeat(2000),
  ','.repeat(40_000),
  'x'.repeat(70_000),
].map((text) => Buffer.from(text));
const LONG_VARINT = Buffer.from('feffffff0f', 'hex');

type Damage = (bytes: Buffer, at: number, chance: Chance) => Buffer;

function overwritten(bytes: Buffer, at: number, scrap: Uint8Array): Buffer {
  const copy = Buffer.from(bytes);
  copy.set(scrap.subarray(0, copy.length - at), at);
  return copy;
}

function spliced(bytes: Buffer, at: number, dropped: number, scrap: Uint8Array): Buffer {
  return Buffer.concat([bytes.subarray(0, at), scrap, bytes.subarray(at + dropped)]);
}

function pieceOf(bytes: Buffer, chance: Chance): Buffer {
  const from = chance.below(bytes.length);
  return bytes.subarray(from, from + 2 ** chance.below(9));
}

/** These keep every offset true, so a binary format gets further with them. */
const IN_PLACE: readonly Damage[] = [
  (bytes, at, chance) => overwritten(bytes, at, Buffer.of(bytes[at] ^ (1 << chance.below(8)))),
  (bytes, at, chance) => overwritten(bytes, at, Buffer.of(bytes[at] + chance.pick([-2, -1, 1, 2, 8]))),
  (bytes, at, chance) => overwritten(bytes, at, Buffer.of(chance.below(256))),
  (bytes, at, chance) =>
    overwritten(
      bytes,
      chance.pick([at, at & ~3]),
      new Uint8Array(Uint32Array.of(chance.pick(NUMBERS)).buffer),
    ),
  (bytes, at) => overwritten(bytes, at, LONG_VARINT),
  (bytes, at, chance) => overwritten(bytes, at, Buffer.alloc(2 ** chance.below(7), chance.pick([0, 0xff]))),
  (bytes, at, chance) => overwritten(bytes, at, pieceOf(bytes, chance)),
];

const SHIFTING: readonly Damage[] = [
  (bytes, at) => bytes.subarray(0, at),
  (bytes, at, chance) => spliced(bytes, at, 2 ** chance.below(8), Buffer.of()),
  (bytes, at, chance) => spliced(bytes, at, 0, pieceOf(bytes, chance)),
  (bytes, at, chance) => spliced(bytes, at, chance.below(2), chance.pick(SCRAPS)),
  (bytes, at, chance) => spliced(bytes, at, chance.below(2), chance.pick(SCRAPS)),
];

export function damaged(original: Buffer, isText: boolean, chance: Chance): Buffer {
  let bytes = original;
  for (let times = chance.pick([1, 1, 1, 2, 3, 8]); times > 0 && bytes.length > 0; times--) {
    // Headers and footers have most of the structure.
    const near = chance.below(Math.min(bytes.length, 600));
    const at = chance.pick([
      near,
      bytes.length - 1 - near,
      chance.below(bytes.length),
      chance.below(bytes.length),
    ]);
    bytes = chance.pick(chance.below(isText ? 2 : 12) === 0 ? SHIFTING : IN_PLACE)(bytes, at, chance);
  }
  return bytes;
}
