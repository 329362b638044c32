/**
 * `approx_count_distinct`. A value is reduced to a 32-bit mark: 26 bits of its hash, and a rank, which is one more
 * than the count of trailing zeros in the rest. A small group keeps a hash set of marks, and so is nearly always
 * exact. A large one keeps HyperLogLog's registers: the greatest rank for each value of a mark's top 12 bits.
 */
import { BIGINT } from '../../../planner/index.ts';
import { emitAllocate } from '../../memory/index.ts';
import { type Emitter, exact, GOLDEN, hashValues } from '../../values/index.ts';
import { F64, type FunctionBuilder, f64, I32, i32, i64, routine, select } from '../../wasm/index.ts';
import type { Accumulator, Slot } from '../definition.ts';
import { aggregate, takesAny } from './aggregate.ts';
import { setWord, WORD, wordOf } from './pile.ts';

const REGISTER_BITS = 12;
const REGISTERS = 2 ** REGISTER_BITS;
const RANK_BITS = 6;
const RANK_MASK = 2 ** RANK_BITS - 1;
const FIRST_BYTES = 16;

/** Adds a mark to a sketch of that many bytes. Gives 1 if a set has grown by it. */
const addMark = routine('addMark', [I32, I32, I32], [I32], (f, sketch, bytes, mark) => {
  f.if(bytes.eq(REGISTERS), () => {
    raise(f, sketch.add(mark.shrU(32 - REGISTER_BITS)), mark.and(RANK_MASK));
    f.return(i32(0));
  });
  const offset = f.let(mark.shrU(RANK_BITS).shl(2));
  f.loop(() => {
    const slot = f.let(sketch.add(offset.and(bytes.sub(1))));
    f.if(slot.loadI32().eq(mark), () => f.return(i32(0)));
    f.if(slot.loadI32().isZero(), () => {
      f.store32(slot, mark);
      f.return(i32(1));
    });
    offset.set(offset.add(4));
  });
});

function raise(f: FunctionBuilder, address: I32, rank: I32): void {
  const register = f.let(address);
  f.store8(register, select(register.loadU8().gtU(rank), register.loadU8(), rank));
}

function forEachMark(f: FunctionBuilder, set: I32, bytes: I32, visit: (mark: I32) => void): void {
  f.for(0, bytes, (offset) => f.if(set.add(offset).loadI32(), () => visit(set.add(offset).loadI32())), 4);
}

/** Gives a larger sketch that holds the same marks. */
const enlarge = routine('enlargeSketch', [I32, I32, I32, I32], [I32], (f, heap, set, bytes, newBytes) => {
  const sketch = emitAllocate(f, heap, newBytes);
  f.fill(sketch, 0, newBytes);
  forEachMark(f, set, bytes, (mark) => f.call(addMark, sketch, newBytes, mark));
  return [sketch];
});

function resize({ f }: Emitter, [sketch, bytes]: readonly Slot[], newBytes: I32): void {
  setWord(sketch, f.call(enlarge, sketch.heap, wordOf(sketch.get()), wordOf(bytes.get()), newBytes)[0]);
  setWord(bytes, newBytes);
}

function add(e: Emitter, state: readonly Slot[], mark: I32): void {
  const { f } = e;
  const [sketch, bytes, marks] = state;
  const [size, count] = [f.let(wordOf(bytes.get())), f.let(wordOf(marks.get()))];
  // A set is at most three quarters full. The count stands still once there are registers.
  f.if(count.mul(16).geU(size.mul(3)), () => {
    size.set(select(size, size.shl(1), i32(FIRST_BYTES)));
    resize(e, state, size);
  });
  setWord(marks, count.add(f.call(addMark, wordOf(sketch.get()), size, mark)[0]));
}

/** The fields are the sketch's address, its size, and how many marks it holds while it is a set. */
const SKETCH: Accumulator = {
  name: 'hyperloglog',
  isBounded: true,
  fields: () => [WORD, WORD, WORD],
  update(e, state, args) {
    const hash = e.f.let(hashValues(e.f, args));
    for (const shift of [32, 29]) hash.set(hash.xor(hash.shrU(shift)).mul(GOLDEN));
    hash.set(hash.xor(hash.shrU(32)));
    const rank = hash
      .or(i64(2n ** 38n))
      .ctz()
      .toI32()
      .add(1);
    add(e, state, e.f.let(hash.shrU(32).toI32().and(~RANK_MASK).or(rank)));
  },
  merge(e, state, other) {
    const { f } = e;
    const [first] = other;
    const [theirs, bytes] = first.kind === 'text' ? [first.pointer, first.length] : other.map(wordOf);
    const mergeRegisters = (): void => {
      f.if(wordOf(state[1].get()).ne(REGISTERS), () => resize(e, state, i32(REGISTERS)));
      const own = f.let(wordOf(state[0].get()));
      f.for(
        0,
        REGISTERS,
        (at) => f.storeV128(own.add(at), own.add(at).loadV128().max(1, theirs.add(at).loadV128())),
        16,
      );
    };
    f.if(bytes.eq(REGISTERS), mergeRegisters, () =>
      forEachMark(f, theirs, bytes, (mark) => add(e, state, f.let(mark))),
    );
  },
  flatten: ({ f }, [sketch, bytes]) => ({
    kind: 'text',
    pointer: f.let(wordOf(sketch)),
    length: f.let(wordOf(bytes)),
    pinned: false,
  }),
};

/** Ertl's estimator, whose series for the empty registers does away with tables of bias. */
const estimate = routine('estimateDistinct', [I32], [F64], (f, registers) => {
  const [sum, empty] = [f.let(f64(0)), f.let(i32(0))];
  f.for(0, REGISTERS, (index) => {
    const rank = f.let(registers.add(index).loadU8());
    empty.set(empty.add(rank.isZero()));
    sum.set(sum.add(select(rank, i64(1023).sub(rank.toI64U()).shl(52).bitsAsF64(), f64(0))));
  });
  const [power, weight] = [f.let(empty.toF64().div(REGISTERS)), f.let(f64(1))];
  const series = f.let(power);
  f.for(0, 24, () => {
    power.set(power.mul(power));
    series.set(series.add(power.mul(weight)));
    weight.set(weight.add(weight));
  });
  return [f64(REGISTERS ** 2 / (2 * Math.LN2)).div(sum.add(series.mul(REGISTERS)))];
});

export const APPROX_COUNT_DISTINCT = aggregate({
  name: 'approx_count_distinct',
  forms: ['approx_count_distinct(ANY)'],
  about:
    'An estimate of the number of distinct values, by HyperLogLog. It is nearly always exact up to 380, and beyond that has a standard error of 1.6%, in 8 kB a group.',
  example: ['approx_count_distinct(range % 100) FROM range(1000)', '100'],
  overNothing: 0n,
  ignoresDuplicates: true,
  accumulator: SKETCH,
  resolve: takesAny(1, () => BIGINT),
  result({ f }, state) {
    const [sketch, bytes, marks] = state.map(wordOf);
    const count = f.let(marks.toI64U());
    f.if(bytes.eq(REGISTERS), () => count.set(f.call(estimate, sketch)[0].nearest().toI64()));
    return exact({ min: 0n, max: 2n ** 63n - 1n }, count);
  },
});
