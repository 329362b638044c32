/** Finds the rows of one row's frame. */
import { type Frame, type FrameBound, required } from '../../../planner/index.ts';
import { type Emitter, expect, less, nullFlag, type Value } from '../../values/index.ts';
import { I32, type I64, i32, i64, select } from '../../wasm/index.ts';
import { clamped, greater, lesser, type Span, type WindowCompiler } from './compiler.ts';

/** More than a window can have rows, and little enough to add to an index. */
const FAR = 2 ** 30;

export interface FrameRows extends Span {
  /** What EXCLUDE takes out. It lies within the frame. */
  readonly hole?: Span;
  /** What EXCLUDE TIES puts back: the current row, if the frame had it. */
  readonly kept?: Span;
}

type OffsetBound = Extract<FrameBound, { offset: unknown }>;
type Side = keyof Span;

/** The frame's rows in order, as spans that may be empty. */
export function piecesOf({ start, end, hole, kept }: FrameRows): Span[] {
  if (hole === undefined) return [{ start, end }];
  return [{ start, end: hole.start }, ...(kept ? [kept] : []), { start: hole.end, end }];
}

export function emitFrame(w: WindowCompiler, e: Emitter, frame: Frame, row: I32): FrameRows {
  const partition = w.partitions.around(e, row);
  const itself = { start: row, end: row.add(1) };
  const boundAt = (side: Side): I32 => {
    const bound = frame[side];
    if (bound.kind === 'unbounded') return partition[side];
    if (!('offset' in bound)) return frame.unit === 'rows' ? itself[side] : w.peers.around(e, row)[side];
    if (frame.unit === 'range') return rangeBound(w, e, { bound, side, row, partition });
    const steps = signedSteps(e, frame, bound, w.value(e, row, bound.offset));
    if (frame.unit === 'rows') return clamped(e, e.f.let(itself[side].add(steps)), partition);
    const groups = {
      start: w.peers.numberOf(e, partition.start),
      end: w.peers.numberOf(e, partition.end.sub(1)).add(1),
    };
    const group = w.peers.numberOf(e, row).add(side === 'end' ? 1 : 0);
    return w.peers.startOf(e, clamped(e, e.f.let(group.add(steps)), groups));
  };
  const start = e.f.let(boundAt('start'));
  const all = { start, end: e.f.let(greater(start, boundAt('end'))) };
  const within = (span: Span): Span => ({
    start: clamped(e, span.start, all),
    end: clamped(e, span.end, all),
  });
  if (frame.exclude === 'none') return all;
  if (frame.exclude === 'current row') return { ...all, hole: within(itself) };
  const hole = within(w.peers.around(e, row));
  return frame.exclude === 'group' ? { ...all, hole } : { ...all, hole, kept: within(itself) };
}

/** A BIGINT as a distance between rows. */
export function narrowed(e: Emitter, count: I64): I32 {
  return e.f.let(select(count.gt(FAR), i64(FAR), select(count.lt(-FAR), i64(-FAR), count)).toI32());
}

function signedSteps(e: Emitter, { unit }: Frame, { kind }: OffsetBound, offset: Value): I32 {
  const { low, isNull } = expect('exact', offset);
  const subject = `The offset of ${unit.toUpperCase()} … ${kind.toUpperCase()}`;
  if (isNull !== undefined && unit === 'rows') e.f.if(isNull, () => e.fail(`${subject} cannot be NULL`));
  const steps = narrowed(e, select(nullFlag(offset), i64(0), low));
  e.f.if(steps.lt(0), () => e.fail(`${subject} cannot be negative`));
  return kind === 'preceding' ? i32(0).sub(steps) : steps;
}

interface RangeSearch {
  readonly bound: OffsetBound;
  readonly side: Side;
  readonly row: I32;
  readonly partition: Span;
}

/** Where the key or the offset is NULL, the bound is that of the row's peers. */
function rangeBound(w: WindowCompiler, e: Emitter, { bound, side, row, partition }: RangeSearch): I32 {
  const { f } = e;
  const [{ descending, nullsFirst }] = w.order;
  const keyAt = (index: I32): Value => w.value(e, index, required(bound.key, 'range key'));
  const precedes = (a: Value, b: Value): I32 => (descending ? less(e, b, a) : less(e, a, b));
  const [key, limit] = [keyAt(row), w.value(e, row, bound.offset)];
  // It keeps the bound of the row before, which is seldom far off.
  const found = f.local(I32);
  const search = (): void => {
    f.if(bound.kind === 'preceding' ? precedes(key, limit) : precedes(limit, key), () =>
      e.fail(`The offset of RANGE … ${bound.kind.toUpperCase()} cannot be negative`),
    );
    const isBefore = (index: I32): I32 => {
      const other = keyAt(index);
      const byValue = side === 'start' ? precedes(other, limit) : precedes(limit, other).isZero();
      return other.isNull === undefined ? byValue : select(other.isNull, i32(nullsFirst ? 1 : 0), byValue);
    };
    found.set(gallop(e, partition, found, isBefore));
  };
  if (key.isNull === undefined && limit.isNull === undefined) search();
  else f.if(nullFlag(key).or(nullFlag(limit)), () => found.set(w.peers.around(e, row)[side]), search);
  return found;
}

/** The first row that is not before a bound, in time logarithmic in its distance from `guess`. */
function gallop(e: Emitter, span: Span, guess: I32, isBefore: (index: I32) => I32): I32 {
  const { f } = e;
  const [low, high] = [f.let(span.start), f.let(span.end)];
  const probe = f.let(greater(low, f.let(lesser(guess, high.sub(1)))));
  const stride = f.let(i32(1));
  f.while(low.lt(high), () => {
    f.if(
      isBefore(probe),
      () => {
        low.set(probe.add(1));
        probe.set(probe.add(stride));
      },
      () => {
        high.set(probe);
        probe.set(probe.sub(stride));
      },
    );
    stride.set(lesser(stride.shl(1), i32(FAR / 2)));
    // Once a stride has passed the bound, this is a binary search.
    f.if(probe.lt(low).or(probe.ge(high)), () => probe.set(low.add(high).shrU(1)));
  });
  return low;
}
