/** What statistics say of the values in a chunk or a page, and what that makes of a test. */
import { type Datum, type Range, type SqlType, UNSIGNED_BIAS } from '../../../../planner/index.ts';
import { unifiedRange } from '../../files/unified-types.ts';
import type { Leaf, Storage } from '../description.ts';
import { decodeRange } from '../units.ts';
import type { Test } from './condition.ts';
import { everyKey, floatKey, type Key, keyOf, keysStartingWith, NAN_KEY, nextKey, onlyKey } from './keys.ts';
import { covers, overlaps, type Stretch } from './stretches.ts';

/** As a file states them. Any may be missing. */
export interface Claims {
  /** PLAIN, without a length. Text may be cut short, and is then a bound that need not occur. */
  readonly min?: Buffer;
  readonly max?: Buffer;
  readonly isMinExact?: boolean;
  readonly isMaxExact?: boolean;
  readonly nulls?: number;
  readonly nans?: number;
}

export interface Summary {
  /** No value lies outside them. */
  readonly keys: readonly Stretch<Key>[];
  readonly mayBeNull: boolean;
}

export function verdictOn(test: Test, { keys, mayBeNull }: Summary): 'none' | 'some' | 'all' {
  if (!(mayBeNull && test.takesNull) && !keys.some((held) => overlaps(test.keys, held))) return 'none';
  return (!mayBeNull || test.takesNull) && keys.every((held) => covers(test.keys, held)) ? 'all' : 'some';
}

export function summaryOfDatum(datum: Datum, type: SqlType): Summary {
  const key = keyOf(datum);
  if (datum === null) return { keys: [], mayBeNull: true };
  return { keys: [key === undefined ? everyKey(type) : onlyKey(key)], mayBeNull: false };
}

/** `type` is that of the scan's column, which may be wider than the leaf's. `stored` spares decoding the bounds again. */
export function summaryOf(
  claims: Claims,
  rows: number,
  { storage, defined }: Leaf,
  type: SqlType,
  stored = decodeRange(claims.min, claims.max, storage),
): Summary {
  const nulls = defined > 0 ? claims.nulls : 0;
  const bounded = boundedKeys(claims, storage, unifiedRange(stored, storage.type, type));
  const isFloat = storage.layout === 'float';
  const uncounted = rows - (nulls ?? 0) - (isFloat ? (claims.nans ?? 0) : 0);
  const keys = bounded ? [bounded] : uncounted === 0 ? [] : [everyKey(type)];
  // Bounds leave NaN out, though it sorts above every number.
  if (isFloat && claims.nans !== 0 && nulls !== rows) keys.push(onlyKey(NAN_KEY));
  return { keys, mayBeNull: nulls !== 0 };
}

function boundedKeys(
  { min, max, isMaxExact }: Claims,
  storage: Storage,
  range: Range | undefined,
): Stretch<Key> | undefined {
  if (min === undefined || max === undefined) return undefined;
  const [low, high] = range ? [range.min, range.max] : [keyIn(min, storage), keyIn(max, storage)];
  if (low === undefined || high === undefined || low > high) return undefined;
  // A writer should round up a maximum that it cuts. This holds even if it did not.
  const isCut = isMaxExact === false && storage.layout === 'text';
  return { from: low, to: isCut ? keysStartingWith(max).to : nextKey(high) };
}

/** For the layouts that give no range. */
function keyIn(bound: Buffer, { layout, bytes }: Storage): Key | undefined {
  if (layout === 'text') return bound.toString('latin1');
  if (bound.length !== bytes) return undefined;
  if (layout === 'boolean') return BigInt(bound[0] !== 0);
  if (layout === 'uuid') return BigInt(`0x${bound.toString('hex')}`) - UNSIGNED_BIAS;
  if (layout !== 'float') return undefined;
  const value = bytes === 8 ? bound.readDoubleLE() : bytes === 4 ? bound.readFloatLE() : halfIn(bound);
  // Old writers let a NaN spoil their comparisons.
  return Number.isNaN(value) ? undefined : floatKey(value);
}

function halfIn(bound: Buffer): number {
  const half = bound.readInt16LE();
  const [exponent, fraction] = [(half >> 10) & 31, half & 1023];
  const finite = exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25);
  return (half < 0 ? -1 : 1) * (exponent < 31 ? finite : fraction === 0 ? Infinity : NaN);
}
