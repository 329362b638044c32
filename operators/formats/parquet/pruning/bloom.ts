/** Split-block Bloom filters. A value's hash picks a block of eight words, and a bit in each of them. */
import { type SqlType, UNSIGNED_BIAS } from '../../../../planner/index.ts';
import type { OpenFile } from '../../files/file.ts';
import { verify } from '../../files/problems.ts';
import { factorBetween } from '../../files/unified-types.ts';
import { type Storage, VARIABLE } from '../description.ts';
import { Struct } from '../thrift.ts';
import type { Test } from './condition.ts';
import { floatOfKey, type Key, NAN_KEY, nextKey } from './keys.ts';
import { xxHash64 } from './xxhash.ts';

const HEADER = { bytes: 1, algorithm: 2, hash: 3, compression: 4 };
/** Each of the header's three choices has one member so far. */
const ONLY_CHOICE = 1;
export const BLOOM_HEADER_BYTES = 64;
const BLOCK_BYTES = 32;
const SALTS = [
  0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31,
];

/** With more, one is nearly sure to be a false positive. */
const MAX_VALUES = 256;
const MAX_TEXT_BYTES = 4096;

/** For a test that `listsValues`, the hashes of all the stored values that pass, if they can be known. */
export function hashesFor({ keys }: Test, storage: Storage, type: SqlType): bigint[] | undefined {
  const hashes: bigint[] = [];
  for (const { from, to } of keys) {
    for (let key = from; key < to; key = nextKey(key)) {
      const forms = plainForms(key, storage, type);
      if (forms === undefined) return undefined;
      hashes.push(...forms.map(xxHash64));
    }
  }
  return hashes;
}

/** Whether the test lists few values, as `=` and `IN` do. */
export function listsValues({ keys }: Test): boolean {
  let count = 0;
  for (const { from, to } of keys) {
    if (typeof from === 'bigint' && typeof to === 'bigint') count += Number(to - from);
    else count += to === nextKey(from) ? 1 : Infinity;
  }
  return count <= MAX_VALUES;
}

/** False proves that the chunk has no value with any of these hashes. */
export function mayHoldAny(file: OpenFile, position: number, hashes: readonly bigint[]): boolean {
  const { struct, length } = Struct.within(file.bytes(position, BLOOM_HEADER_BYTES));
  if (
    ![HEADER.algorithm, HEADER.hash, HEADER.compression].every((id) => struct.struct(id).has(ONLY_CHOICE))
  ) {
    return true;
  }
  const [first, blocks] = [position + length, struct.count(HEADER.bytes) / BLOCK_BYTES];
  const fits = Number.isInteger(blocks) && blocks > 0 && first + blocks * BLOCK_BYTES <= file.version.size;
  verify(fits, 'a Bloom filter is damaged');
  const starts = hashes.map((hash) => first + BLOCK_BYTES * Number(((hash >> 32n) * BigInt(blocks)) >> 32n));
  file.require(starts.map((start) => ({ start, end: start + BLOCK_BYTES })));
  return hashes.some((hash, at) => {
    const [block, low] = [file.bytes(starts[at], BLOCK_BYTES), Number(BigInt.asIntN(32, hash))];
    return SALTS.every((salt, word) => block.readInt32LE(4 * word) & (1 << (Math.imul(low, salt) >>> 27)));
  });
}

/** Every way in which the value may be stored. A value that the storage cannot hold gets some other's, harmlessly. */
function plainForms(key: Key, storage: Storage, type: SqlType): Buffer[] | undefined {
  const { layout, bytes } = storage;
  if (typeof key === 'string') return key.length <= MAX_TEXT_BYTES ? [Buffer.from(key, 'latin1')] : undefined;
  if (layout === 'float')
    return bytes === 2 || key >= NAN_KEY ? undefined : floatForms(floatOfKey(key), bytes);
  if (type.kind === 'float' || bytes === VARIABLE || bytes > 32) return undefined;
  const value = key / factorBetween(storage.type, type);
  switch (layout) {
    case 'signed':
    case 'unsigned':
      return [bigEndian(value, bytes).reverse()];
    case 'millis':
      return [bigEndian(value / 1000n, bytes).reverse()];
    case 'bigEndian':
      return [bigEndian(value, bytes)];
    case 'uuid':
      return [bigEndian(value + UNSIGNED_BIAS, bytes)];
    default:
      return undefined;
  }
}

function floatForms(value: number, bytes: number): Buffer[] {
  const values = value === 0 ? [0, -0] : [value];
  return values.map((each) => Buffer.from((bytes === 4 ? Float32Array : Float64Array).of(each).buffer));
}

function bigEndian(value: bigint, bytes: number): Buffer {
  return Buffer.from(
    BigInt.asUintN(8 * bytes, value)
      .toString(16)
      .padStart(2 * bytes, '0'),
    'hex',
  );
}
