/** Sort keys as code: a 64-bit prefix that settles most comparisons, and the full comparison for the rest. */
import type { SortKey } from '../../../planner/index.ts';
import { codeWidth, dictionaryEntries } from '../../memory/index.ts';
import {
  anyNull,
  type CodedValue,
  type Emitter,
  type ExactValue,
  floatOrderKey,
  hashValues,
  nullFlag,
  order,
  type Value,
} from '../../values/index.ts';
import { type I32, type I64, i32, i64, select } from '../../wasm/index.ts';
import { orderWord } from './order-word.ts';

const SIGN_BIT = 1n << 63n;
/** A range of so many bits is only a bound, as that of a sum is, and most values are far smaller. */
const LOOSE_BITS = 62;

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

/** What is known of a column may make its rank shorter than a word. */
function ascendingRank(e: Emitter, value: Value): Rank {
  if (value.kind === 'boolean') return { word: value.bit.toI64U(), bits: 1, isComplete: true };
  if (value.kind === 'exact' && value.high === undefined) {
    const { min, max } = value.range;
    return { word: value.low.sub(min), bits: (max - min).toString(2).length, isComplete: true };
  }
  if (value.kind === 'coded' && codeWidth(value.dictionary) === 1) return rankOfCode(e, value);
  const { word, isExact } = orderWord(e, value);
  return { word, bits: 64, isComplete: isExact };
}

function rankOfCode(e: Emitter, { code, dictionary }: CodedValue): Rank {
  const entries = dictionaryEntries(dictionary).map((text) => Buffer.from(text));
  const sorted = entries.toSorted((a, b) => a.compare(b));
  const ranks = e.bytes(Uint8Array.from(entries, (entry) => sorted.indexOf(entry)));
  return { word: ranks.add(code).loadU8().toI64U(), bits: 32 - Math.clz32(entries.length), isComplete: true };
}

/** The top bits of small numbers are all alike, but not those of their doubles. */
function magnitudeRank(e: Emitter, { low, high }: ExactValue): Rank {
  const clamped =
    high === undefined ? low : select(high.eq(low.shr(63)), low, high.shr(63).xor(SIGN_BIT - 1n));
  return { word: floatOrderKey(e.f, clamped.toF64()).xor(SIGN_BIT), bits: 64, isComplete: false };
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
