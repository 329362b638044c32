/** Sort keys as code: a 64-bit prefix that settles most comparisons, and the full comparison for the rest. */
import { internalError, type SortKey } from '../../../planner/index.ts';
import { codeWidth, dictionaryEntries } from '../../memory/index.ts';
import {
  anyNull,
  decoded,
  type Emitter,
  type ExactValue,
  expect,
  floatOrderKey,
  hashValues,
  intervalLength,
  loadPadded,
  nullFlag,
  order,
  type Value,
} from '../../values/index.ts';
import { type I32, type I64, i32, i64, select } from '../../wasm/index.ts';

const SIGN_BIT = 1n << 63n;
/** A range of so many bits is only a bound, as that of a sum is, and most values are far smaller. */
const LOOSE_BITS = 62;
const BIG_ENDIAN = [7, 6, 5, 4, 3, 2, 1, 0, 8, 9, 10, 11, 12, 13, 14, 15];

export interface Key extends SortKey {
  /** Equal values must only come together, in whatever order is cheapest. */
  readonly onlyGroups?: boolean;
}

/** An unsigned number of so many bits that never falls as the value rises. */
interface Rank {
  readonly word: I64;
  readonly bits: number;
  /** Equal words mean equal values. */
  readonly isComplete: boolean;
}

/** Packs as much of the keys as fits, the first in the highest bits. Compare prefixes unsigned. */
export function sortPrefix(e: Emitter, keys: readonly Key[], values: readonly Value[]): Rank {
  let prefix = i64(0);
  let used = 0;
  for (const [index, key] of keys.entries()) {
    for (const { word, bits, isComplete } of ranksOf(e, key, values[index], 64 - used)) {
      const taken = Math.min(bits, 64 - used);
      if (taken > 0) prefix = prefix.shl(taken % 64).or(word.shrU(bits - taken));
      used += taken;
      if (taken < bits || !isComplete) return { word: e.f.let(prefix), bits: used, isComplete: false };
    }
  }
  return { word: e.f.let(prefix), bits: used, isComplete: true };
}

function ranksOf(
  e: Emitter,
  { descending, nullsFirst, onlyGroups }: Key,
  value: Value,
  room: number,
): Rank[] {
  const whole = onlyGroups ? groupingRank(e, value) : ascendingRank(e, value);
  const isLoose = value.kind === 'exact' && !onlyGroups && whole.bits >= LOOSE_BITS && room < LOOSE_BITS;
  const rank = isLoose ? magnitudeRank(e, value) : whole;
  const word = descending ? rank.word.xor((1n << BigInt(rank.bits)) - 1n) : rank.word;
  if (value.isNull === undefined) return [{ ...rank, word }];
  return [
    { word: (nullsFirst ? value.isNull.isZero() : value.isNull).toI64U(), bits: 1, isComplete: true },
    { ...rank, word: select(value.isNull, i64(0), word) },
  ];
}

/** A code is shorter than its text, and a hash tells apart texts that begin alike. */
function groupingRank(e: Emitter, value: Value): Rank {
  if (value.kind === 'text') return { word: hashValues(e.f, [value]), bits: 64, isComplete: false };
  if (value.kind !== 'coded') return ascendingRank(e, value);
  return { word: value.code.toI64U(), bits: 32 - Math.clz32(value.dictionary.size), isComplete: true };
}

function ascendingRank(e: Emitter, value: Value): Rank {
  switch (value.kind) {
    case 'boolean':
      return { word: value.bit.toI64U(), bits: 1, isComplete: true };
    case 'exact':
      return exactRank(value);
    case 'float':
      return { word: floatOrderKey(e.f, value.number).xor(SIGN_BIT), bits: 64, isComplete: true };
    case 'interval':
      return exactRank(intervalLength(e.f, value));
    case 'coded': {
      if (codeWidth(value.dictionary) > 1) return ascendingRank(e, decoded(e, value));
      const entries = dictionaryEntries(value.dictionary).map((text) => Buffer.from(text));
      const sorted = entries.toSorted((a, b) => a.compare(b));
      const ranks = e.bytes(Uint8Array.from(entries, (entry) => sorted.indexOf(entry)));
      return {
        word: ranks.add(value.code).loadU8().toI64U(),
        bits: 32 - Math.clz32(entries.length),
        isComplete: true,
      };
    }
    case 'text': {
      const { pointer, length } = expect('text', value);
      const bytes = e.f.let(loadPadded(pointer, select(length.ltU(8), length, i32(8))));
      return { word: bytes.shuffle(bytes, BIG_ENDIAN).lane64(0), bits: 64, isComplete: false };
    }
    case 'tuple':
      throw internalError('Tuples have no order');
  }
}

/** The top bits of small numbers are all alike, but not those of their doubles. */
function magnitudeRank(e: Emitter, { low, high }: ExactValue): Rank {
  const clamped =
    high === undefined ? low : select(high.eq(low.shr(63)), low, high.shr(63).xor(SIGN_BIT - 1n));
  return { word: floatOrderKey(e.f, clamped.toF64()).xor(SIGN_BIT), bits: 64, isComplete: false };
}

function exactRank({ range, low, high }: ExactValue): Rank {
  if (high === undefined) {
    return { word: low.sub(range.min), bits: (range.max - range.min).toString(2).length, isComplete: true };
  }
  // Values that need the high half all get the least or the greatest word.
  const word = select(high.eq(low.shr(63)), low.xor(SIGN_BIT), high.shr(63).xor(-1));
  return { word, bits: 64, isComplete: false };
}

/** Whether row `a` sorts strictly before row `b`. A key is read only if those before it are equal. */
export function comesBefore(
  e: Emitter,
  keys: readonly SortKey[],
  a: (key: SortKey) => Value,
  b: (key: SortKey) => Value,
): I32 {
  const { f } = e;
  const sign = f.let(i32(0));
  f.block((decided) => {
    for (const key of keys) {
      const [x, y] = [a(key), b(key)];
      sign.set(key.descending ? order(e, y, x) : order(e, x, y));
      const eitherNull = anyNull([x, y]);
      const byNulls = key.nullsFirst ? nullFlag(y).sub(nullFlag(x)) : nullFlag(x).sub(nullFlag(y));
      if (eitherNull !== undefined) sign.set(select(eitherNull, byNulls, sign));
      decided.jumpIf(sign);
    }
  });
  return sign.lt(0);
}
