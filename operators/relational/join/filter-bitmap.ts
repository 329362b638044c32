/**
 * A runtime filter is one bit for each slot of a key map: exact where keys are dense, and otherwise
 * a Bloom filter with one hash.
 * A spool may start a scan before the build has ended, so nothing of a filter is read until it is published.
 */
import { arena } from '../../memory/index.ts';
import type { StageCompiler } from '../../pipeline/compiler.ts';
import type { Shared } from '../../pipeline/sharing.ts';
import { type Emitter, keyWord, type Value } from '../../values/index.ts';
import { type FunctionBuilder, type I32, i32 } from '../../wasm/index.ts';
import { KEY_MAP_BYTES, KeyMapCode, type Sizing } from './key-map.ts';

/** The word after the key map. */
const IS_PUBLISHED = KEY_MAP_BYTES;

/** Where a filter's key map lies. */
export function filterMap(c: StageCompiler, id: number, isPerClass = false): Shared {
  const offset = c.query.named(`runtime filter ${id}`, () => c.sharing(isPerClass).reserve(IS_PUBLISHED + 4));
  return { offset, isPerClass };
}

export function publishFilter(map: number): void {
  Atomics.store(arena().words, (map + IS_PUBLISHED) >>> 2, 1);
}

export function isPublished(map: number): boolean {
  return Atomics.load(arena().words, (map + IS_PUBLISHED) >>> 2) === 1;
}

/** An exact bitmap of a megabyte still fits the second-level cache. Sixteen bits a key let 6% through. */
export function bitmapSizing(keys: number, classes: number): Sizing {
  return {
    maxDirect: Math.min(2 ** 30, Math.max(2 ** 23 / classes, 64 * keys)),
    hashed: Math.min(2 ** 30, Math.max(4096, 16 * keys)),
  };
}

export function emitAddToFilter(e: Emitter, map: KeyMapCode, key: Value, isShared: boolean): void {
  const { f } = e;
  const slot = map.slot(keyWord(f, key));
  const word = f.let(map.slots.at(slot.shrU(5), 4));
  const bit = f.let(i32(1).shl(slot));
  if (isShared) f.if(word.loadI32().and(bit).isZero(), () => f.atomicOr32(word, bit));
  else f.store32(word, word.loadI32().or(bit));
}

export function bitAt(f: FunctionBuilder, bitmap: I32, lane: I32): I32 {
  const slot = f.let(lane);
  return bitmap.at(slot.shrU(5), 4).loadI32().shrU(slot).and(1);
}
