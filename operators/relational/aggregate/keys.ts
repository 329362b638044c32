/**
 * Hashing, comparing and storing a group's keys. V8's compile time grows faster than a function does, so
 * hundreds of keys are dealt with a share at a time, in functions that the loop calls.
 */
import type { Assignment } from '../../../planner/index.ts';
import { emitExpression, type Scope } from '../../expressions/index.ts';
import { inLoopSizedShares, type StageCompiler, stateOf } from '../../pipeline/compiler.ts';
import { type Flow, rowAt } from '../../pipeline/flow.ts';
import { type Field, loadField, placeInRow, type RowLayout } from '../../pipeline/row-layout.ts';
import { Emitter, GOLDEN, hashValues, notDistinct, shapeOf, store, type Value } from '../../values/index.ts';
import { I32, I64, i32, i64, routine } from '../../wasm/index.ts';

/** The keys of the current input row. */
export interface Keys {
  readonly fields: readonly Field[];
  /** Absent when there are too many to hold at once. */
  readonly values?: readonly Value[];
  hash(): I64;
  match(row: I32): I32;
  store(row: I32, heap: I32): void;
}

export function keysInLoop(scope: Scope, groups: readonly Assignment[], layout: RowLayout): Keys {
  const values = groups.map(({ expr }) => emitExpression(scope, expr));
  return keysOf(
    scope.e,
    values,
    values.map((value) => layout.add(shapeOf(value))),
  );
}

function keysOf(e: Emitter, values: readonly Value[], fields: readonly Field[]): Keys {
  return {
    fields,
    values,
    hash: () => hashValues(e.f, values),
    match: (row) =>
      values
        .map((key, index) => notDistinct(e, key, loadField(e, fields[index], row)))
        .reduce((a, b) => a.and(b)),
    store: (row, heap) => values.forEach((key, index) => store(e, placeInRow(fields[index], row), key, heap)),
  };
}

/** Each function reads its keys anew, so they must be plain columns. */
export function keysInShares(
  c: StageCompiler,
  { e, input, position }: { e: Emitter; input: Flow; position: I32 },
  groups: readonly Assignment[],
  layout: RowLayout,
): Keys {
  const { f } = e;
  const shares = inLoopSizedShares(groups);
  const fields: (readonly Field[])[] = [];
  const callShare = (
    share: number,
    row: I32,
    heap: I32,
    body: (keys: Keys, row: I32, heap: I32) => I64,
  ): I64 => {
    const callee = routine('keys', [I32, I32, I32, I32], [I64], (inner, _state, at, ownRow, ownHeap) => {
      // The state is the first parameter there too, so the same addresses hold.
      const scope = rowAt(new Emitter(inner, c.query.data, e.instance, e.timeZone), input, at);
      const values = shares[share].map(({ expr }) => emitExpression(scope, expr));
      fields[share] ??= values.map((value) => layout.add(shapeOf(value)));
      return [body(keysOf(scope.e, values, fields[share]), ownRow, ownHeap)];
    });
    return f.call(callee, stateOf(e), position, row, heap)[0];
  };
  const hash = f.let(i64(0));
  for (const share of shares.keys()) {
    const part = callShare(share, i32(0), i32(0), (keys) => keys.hash());
    hash.set(hash.rotl(23).xor(part).mul(GOLDEN));
  }
  return {
    fields: fields.flat(),
    hash: () => hash,
    match(row) {
      const same = f.let(i32(0));
      f.block((differs) => {
        for (const share of shares.keys())
          differs.jumpIf(callShare(share, row, i32(0), (keys, other) => keys.match(other).toI64U()).isZero());
        same.set(i32(1));
      });
      return same;
    },
    store(row, heap) {
      for (const share of shares.keys()) {
        callShare(share, row, heap, (keys, ownRow, ownHeap) => {
          keys.store(ownRow, ownHeap);
          return i64(0);
        });
      }
    },
  };
}
