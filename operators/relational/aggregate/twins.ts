/**
 * Text keys are slow to hash and compare, and where there are few groups, most rows have a twin earlier in their
 * batch: one whose keys are the same bits, as views into one dictionary are. A row takes its twin's group.
 */
import type { Assignment } from '../../../planner/index.ts';
import { emitExpression } from '../../expressions/index.ts';
import { positionsAt, type StageCompiler, stateWord } from '../../pipeline/compiler.ts';
import { type Flow, rowAt } from '../../pipeline/flow.ts';
import { type Emitter, GOLDEN, keyWord, notDistinct, nullFlag, type Value } from '../../values/index.ts';
import { type I32, type I64, i64, select } from '../../wasm/index.ts';

const MAX_KEYS = 4;
/** With more, too many rows are the first of their kind. */
const MAX_GROUPS = 128;
const SLOT_BITS = 11;

export interface TwinSearch {
  readonly input: Flow;
  readonly groups: readonly Assignment[];
  /** The word of the state that counts the groups made so far. */
  readonly made: number;
  readonly selection: I32;
  /** The current row's place in the selection, and its keys. */
  readonly at: I32;
  readonly keys: readonly Value[];
}

export function mayHaveTwins(groups: readonly Assignment[], keys: readonly Value[]): boolean {
  return (
    keys.length <= MAX_KEYS &&
    groups.every(({ expr }) => expr.kind === 'column') &&
    keys.some((key) => key.kind === 'text') &&
    keys.every((key) => key.kind !== 'text' || key.view !== undefined)
  );
}

/** Runs `use` with the twin's place in the selection, if one is found. */
export function onTwin(
  c: StageCompiler,
  e: Emitter,
  { input, groups, made, selection, at, keys }: TwinSearch,
  use: (twin: I32) => void,
): void {
  const { f } = e;
  // What earlier batches left here is harmless, since each entry is only a row to compare with.
  const latest = positionsAt(e, c.reserve(2 << SLOT_BITS));
  f.if(stateWord(e, made).leU(MAX_GROUPS), () => {
    const mixed = keys.map((key) => bitsOf(e, key)).reduce((hash, bits) => hash.rotl(19).xor(bits));
    const slot = f.let(
      mixed
        .mul(GOLDEN)
        .shrU(64 - SLOT_BITS)
        .toI32(),
    );
    const twin = f.let(latest.get(slot));
    f.if(twin.ltU(at), () => {
      const scope = rowAt(e, input, f.let(selection.at(twin, 2).loadU16()));
      const same = groups.map(({ expr }, index) => sameBits(e, keys[index], emitExpression(scope, expr)));
      f.if(
        same.reduce((a, b) => a.and(b)),
        () => use(twin),
      );
    });
    latest.set(slot, at);
  });
}

function viewOf(key: Value): I32 | undefined {
  return key.kind === 'text' ? key.view : undefined;
}

function bitsOf(e: Emitter, key: Value): I64 {
  const view = viewOf(key);
  const bits = view === undefined ? keyWord(e.f, key) : view.loadI64().add(view.loadI64(8).rotl(7));
  return key.isNull === undefined ? bits : select(key.isNull, i64(0), bits);
}

function sameBits(e: Emitter, a: Value, b: Value): I32 {
  const [x, y] = [viewOf(a), viewOf(b)];
  if (x === undefined || y === undefined) return notDistinct(e, a, b);
  const same = x.loadV128().eq(1, y.loadV128()).bitmask(1).eq(0xffff);
  if (a.isNull === undefined) return same;
  return select(nullFlag(a).or(nullFlag(b)), nullFlag(a).and(nullFlag(b)), same);
}
