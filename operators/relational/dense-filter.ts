/**
 * A scan's first filter sees whole batches of narrow columns, so it tests sixteen rows at a time.
 * Each test gives a byte a row, set where the row fails.
 */
import {
  type ColumnId,
  type Datum,
  type Expr,
  rangeIntersection,
  underlyingColumn,
} from '../../planner/index.ts';
import { codeWidth, dictionaryEntries, widthOf } from '../memory/index.ts';
import { type StageCompiler, stateWord } from '../pipeline/compiler.ts';
import type { LoopSpec } from '../pipeline/context.ts';
import { type Mask, maskInLoop, narrowMask } from '../pipeline/mask.ts';
import type { VectorSlot } from '../pipeline/vectors.ts';
import type { Emitter } from '../values/index.ts';
import { type I32, type Lane, V128 } from '../wasm/index.ts';
import { comparedBounds } from './bounds.ts';

const MAX_LISTED = 8;

export interface DenseTest {
  /** They have one width. */
  readonly operands: readonly VectorSlot[];
  /** Sets the lanes that fail. `splat` gives a constant in every lane. */
  fails(lane: Lane, values: readonly V128[], splat: (value: bigint) => V128): V128;
}

type Slots = ReadonlyMap<ColumnId, VectorSlot>;

/** Undefined if the predicate needs ordinary code. */
export function denseTest(predicate: Expr, slots: Slots): DenseTest | undefined {
  return rangeTest(predicate, slots) ?? listTest(predicate, slots) ?? columnsTest(predicate, slots);
}

function narrowSlot(operand: Expr, slots: Slots): VectorSlot | undefined {
  const column = underlyingColumn(operand);
  const slot = column && slots.get(column.id);
  return slot !== undefined && widthOf(slot.shape) <= 4 ? slot : undefined;
}

function rangeTest(predicate: Expr, slots: Slots): DenseTest | undefined {
  const bounds = comparedBounds(predicate);
  const slot = bounds && narrowSlot(bounds.column, slots);
  if (bounds === undefined || slot?.shape.kind !== 'exact') return undefined;
  const held = slot.shape.range;
  const range = rangeIntersection(held, bounds.range);
  return {
    operands: [slot],
    fails(lane, [values], splat) {
      if (range === undefined) return splat(-1n);
      if (range.min === held.min) return values.gt(lane, splat(range.max));
      const below = values.lt(lane, splat(range.min));
      return range.max === held.max ? below : below.or(values.gt(lane, splat(range.max)));
    },
  };
}

/** `=`, `<>` or IN against a few constants, which for text are looked up in its dictionary now. */
function listTest(predicate: Expr, slots: Slots): DenseTest | undefined {
  const [operand, other] = predicate.args;
  const isEquality = predicate.kind === 'compare' && (predicate.op === '=' || predicate.op === '<>');
  const constants =
    predicate.kind === 'in' ? predicate.values : isEquality && other.kind === 'constant' && [other.value];
  if (!constants || constants.length > MAX_LISTED || constants.includes(null)) return undefined;
  const slot = narrowSlot(operand, slots);
  const listed = slot && storedForms(constants, slot);
  if (slot === undefined || listed === undefined) return undefined;
  return {
    operands: [slot],
    fails(lane, [values], splat) {
      const matches = listed.map((value) => values.eq(lane, splat(value)));
      const isListed = matches.length === 0 ? splat(0n) : matches.reduce((a, b) => a.or(b));
      return isEquality && predicate.op === '<>' ? isListed : isListed.not();
    },
  };
}

/** Leaves out the constants that the column cannot hold. */
function storedForms(constants: readonly Datum[], { shape }: VectorSlot): bigint[] | undefined {
  if (shape.kind === 'exact') {
    const { min, max } = shape.range;
    return constants
      .filter((value) => typeof value === 'bigint')
      .filter((value) => min <= value && value <= max);
  }
  if (shape.kind !== 'coded' || codeWidth(shape.dictionary) !== 1) return undefined;
  return dictionaryEntries(shape.dictionary).flatMap((text, code) =>
    constants.includes(text) ? BigInt(code) : [],
  );
}

function columnsTest(predicate: Expr, slots: Slots): DenseTest | undefined {
  if (predicate.kind !== 'compare' || predicate.op === 'is' || predicate.op === 'is not') return undefined;
  const [left, right] = predicate.args.map((arg) => narrowSlot(arg, slots));
  if (left?.shape.kind !== 'exact' || right?.shape.kind !== 'exact') return undefined;
  if (widthOf(left.shape) !== widthOf(right.shape)) return undefined;
  const { op } = predicate;
  return {
    operands: [left, right],
    fails: (lane, [a, b]) =>
      ({
        '=': a.eq(lane, b).not(),
        '<>': a.eq(lane, b),
        '<': a.lt(lane, b).not(),
        '<=': a.gt(lane, b),
        '>': a.gt(lane, b).not(),
        '>=': a.lt(lane, b),
      })[op],
  };
}

/** The loop ignores its selection: it must be given a whole batch. */
export function compileDenseFilter(c: StageCompiler, tests: readonly DenseTest[], mask: Mask): LoopSpec {
  return c.loop('denseFilter', (e, _selection, count) =>
    narrowMask(e.f, maskInLoop(e, mask), count, (first) =>
      tests
        .map((test) => failingRows(e, test, first))
        .reduce((a, b) => a.or(b))
        .bitmask(1)
        .xor(0xffff),
    ),
  );
}

function failingRows(e: Emitter, test: DenseTest, first: I32): V128 {
  const { f } = e;
  const lane = widthOf(test.operands[0].shape) as Lane;
  const constants = new Map<bigint, V128>();
  const splat = (value: bigint): V128 => {
    // It lies in the data, as an address does, so that the code serves other constants too.
    const vector = constants.get(value) ?? f.onEntry(V128.splat(lane, e.address(Number(value))));
    constants.set(value, vector);
    return vector;
  };
  const starts = test.operands.map(({ data }) => f.let(stateWord(e, data).at(first, lane)));
  const [a, b, c, d] = Array.from({ length: lane }, (_, part) =>
    test.fails(
      lane,
      starts.map((start) => f.let(start.loadV128(part * 16))),
      splat,
    ),
  );
  const failed = lane === 1 ? a : lane === 2 ? a.narrow(2, b) : a.narrow(4, b).narrow(2, c.narrow(4, d));
  return test.operands
    .filter(({ shape }) => shape.nullable)
    .reduce((sum, { nulls }) => sum.or(stateWord(e, nulls).add(first).loadV128().gt(1, splat(0n))), failed);
}
