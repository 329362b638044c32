/**
 * The loop that finds each row's group, adding a row for a group that is new. Groups lie one after another
 * in a `RowStore`, and a `GroupIndex` leads to them.
 */
import type { Assignment } from '../../../planner/index.ts';
import { emitExpression } from '../../expressions/index.ts';
import { POINTER_BYTES } from '../../memory/index.ts';
import { type StageCompiler, stateOf, stateWord, wordsAt } from '../../pipeline/compiler.ts';
import type { LoopSpec } from '../../pipeline/context.ts';
import { type Flow, forEachRow } from '../../pipeline/flow.ts';
import type { Field, RowLayout } from '../../pipeline/row-layout.ts';
import { type Emitter, hashValues, isWide, type Value } from '../../values/index.ts';
import { I32, type I64, i32, select, V128 } from '../../wasm/index.ts';
import {
  type GroupIndexSpec,
  INDEX_ADDRESS,
  INDEX_BYTES,
  INDEX_SHIFT,
  INDEX_USE,
  SLOT_BYTES,
  SLOT_ROW,
  USE,
} from './group-index.ts';
import { type Keys, keysInLoop, keysInShares } from './keys.ts';
import { mayHaveTwins, onTwin } from './twins.ts';

/** More keys than this must be plain columns. */
export const MAX_KEYS_IN_LOOP = 32;
const MAX_BYTES_ZEROED_INLINE = 512;

export interface FindGroupsSpec extends GroupIndexSpec {
  /** Takes a selection, the address for new groups and their heap. Gives how many it added. */
  readonly loop: LoopSpec;
  /** Set where many groups are expected. It hashes a selection, and fetches the slots and the rows that will be needed. */
  readonly lookAhead?: LoopSpec;
}

export interface GroupsToFind {
  readonly groups: readonly Assignment[];
  /** Holds the states already. The keys are added after them. */
  readonly layout: RowLayout;
  /** The array of the state that gets each row's group. */
  readonly into: number;
  readonly maxDirectSlots: number;
  readonly areMany?: boolean;
}

export function compileFindGroups(
  c: StageCompiler,
  input: Flow,
  { groups, layout, into, maxDirectSlots, areMany = false }: GroupsToFind,
): { spec: FindGroupsSpec; keyFields: readonly Field[] } {
  const index = c.reserve(INDEX_BYTES);
  const looksAhead =
    areMany && groups.length <= MAX_KEYS_IN_LOOP && groups.every(({ expr }) => expr.kind === 'column');
  const made = c.reserve(4);
  const stateBytes = layout.bytes;
  let keyFields: readonly Field[] = [];
  let directSlots: number | undefined;
  const loop = c.loop('findGroups', (e, selection, count, free, heap) => {
    const { f } = e;
    const added = f.let(i32(0));
    forEachRow(e, input, { selection, count }, (scope, position, at) => {
      const keys =
        groups.length <= MAX_KEYS_IN_LOOP
          ? keysInLoop(scope, groups, layout)
          : keysInShares(c, { e, input, position }, groups, layout);
      keyFields = keys.fields;
      const addGroup = (): I32 => {
        const row = f.let(free);
        if (stateBytes > MAX_BYTES_ZEROED_INLINE) f.fill(row, 0, stateBytes);
        else
          for (let offset = 0; offset < stateBytes; offset += 16) f.storeV128(row, V128.splat(4, 0), offset);
        keys.store(row, heap);
        free.set(free.add(layout.bytes));
        added.set(added.add(1));
        return row;
      };
      const combinations =
        keys.values?.reduce((product, key) => product * possibleValues(key), 1) ?? Infinity;
      directSlots = combinations <= maxDirectSlots ? combinations : undefined;
      const { values } = keys;
      const found = wordsAt(e, into);
      f.block((done) => {
        if (values !== undefined && mayHaveTwins(groups, values)) {
          onTwin(c, e, { input, groups, made, selection, at, keys: values }, (twin) => {
            found.set(at, found.get(twin));
            done.jump();
          });
        }
        if (directSlots !== undefined && values !== undefined)
          return found.set(at, findDirect(e, index, values, addGroup));
        found.set(at, findHashed(e, index, keys, addGroup, looksAhead ? found.get(at) : undefined));
      });
    });
    f.store32(stateOf(e), stateOf(e).loadI32(made).add(added), made);
    return added;
  });
  const lookAhead =
    looksAhead && directSlots === undefined ? compileLookAhead(c, input, groups, index, into) : undefined;
  return { spec: { loop, lookAhead, index, directSlots }, keyFields };
}

/**
 * A search branches on what it loads, so its cache misses come one after another. These loops have no such branch,
 * and theirs overlap. The hashes wait in the array that will get the groups.
 */
function compileLookAhead(
  c: StageCompiler,
  input: Flow,
  groups: readonly Assignment[],
  index: number,
  into: number,
): LoopSpec {
  return c.loop('lookAhead', (e, selection, count) => {
    const { f } = e;
    const hashes = wordsAt(e, into);
    forEachRow(e, input, { selection, count }, (scope, _position, at) => {
      const keys = groups.map(({ expr }) => emitExpression(scope, expr));
      hashes.set(at, topHalf(hashValues(f, keys)));
    });
    const [table, shift] = [stateWord(e, index + INDEX_ADDRESS), stateWord(e, index + INDEX_SHIFT)];
    const sum = f.let(i32(0));
    // An empty slot leads to the page of zeros.
    const rowOf = (at: I32): I32 => table.at(hashes.get(at).shrU(shift), SLOT_BYTES).loadI32(SLOT_ROW);
    f.for(0, count, (at) => sum.set(sum.add(rowOf(at))));
    f.for(0, count, (at) => sum.set(sum.add(rowOf(at).loadI32())));
    return sum;
  });
}

function topHalf(hash: I64): I32 {
  return hash.shrU(32).toI32();
}

function possibleValues(key: Value): number {
  const nulls = key.isNull === undefined ? 0 : 1;
  if (key.kind === 'boolean') return 2 + nulls;
  if (key.kind === 'coded') return key.dictionary.size + nulls;
  return key.kind === 'exact' && !isWide(key.range)
    ? Number(key.range.max - key.range.min) + 1 + nulls
    : Infinity;
}

/** Counts from 0, with NULL last. */
function ordinal(key: Value): I32 {
  let number = i32(0);
  if (key.kind === 'boolean') number = key.bit;
  if (key.kind === 'coded') number = key.code;
  if (key.kind === 'exact') number = key.low.sub(key.range.min).toI32();
  return key.isNull === undefined ? number : select(key.isNull, i32(possibleValues(key) - 1), number);
}

function findDirect(e: Emitter, index: number, keys: readonly Value[], addGroup: () => I32): I32 {
  const { f } = e;
  const packed = keys
    .slice(1)
    .reduce((sum, key) => sum.mul(possibleValues(key)).add(ordinal(key)), ordinal(keys[0]));
  const slot = f.let(stateWord(e, index + INDEX_ADDRESS).at(packed, POINTER_BYTES));
  const row = f.let(slot.loadI32());
  f.if(row.isZero(), () => {
    row.set(addGroup());
    f.store32(slot, row);
  });
  return row;
}

function findHashed(e: Emitter, index: number, keys: Keys, addGroup: () => I32, known: I32 | undefined): I32 {
  const { f } = e;
  const [shift, use] = [stateWord(e, index + INDEX_SHIFT), stateWord(e, index + INDEX_USE)];
  const hash = f.local(I32);
  const compute = (): void => hash.set(topHalf(keys.hash()));
  if (known === undefined) compute();
  else f.if(use.eq(USE.plain), compute, () => hash.set(known));
  // Without an index, all go to one slot that stays empty.
  const isIndexed = f.onEntry(i32(0).sub(use.ne(USE.none)));
  const at = f.let(hash.shrU(shift).and(isIndexed));
  const row = f.local(I32);
  f.loop((found) => {
    const slot = f.let(stateWord(e, index + INDEX_ADDRESS).at(at, SLOT_BYTES));
    row.set(slot.loadI32(SLOT_ROW));
    f.if(row.isZero(), () => {
      row.set(addGroup());
      f.store32(slot, hash);
      f.store32(slot, row.and(isIndexed), SLOT_ROW);
      found.jump();
    });
    f.if(slot.loadI32().eq(hash), () => found.jumpIf(keys.match(row)));
    at.set(at.add(1).and(i32(-1).shrU(shift)));
  });
  return row;
}
