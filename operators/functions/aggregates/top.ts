/** The best `n` rows of a group: a binary heap of the addresses of their records, with the worst on top. */
import { listOf, type SqlType } from '../../../planner/index.ts';
import { emitAllocate } from '../../memory/index.ts';
import type { Emitter, TextValue, Value } from '../../values/index.ts';
import { type I32, i32, select } from '../../wasm/index.ts';
import type { Accumulator, AggregateFunction, Slot } from '../definition.ts';
import { aggregate, howMany, takesAny } from './aggregate.ts';
import type { Beats } from './extremes.ts';
import { listOfEntries } from './list-result.ts';
import { setWord, WORD, wordOf } from './pile.ts';
import { byAddress, Entries } from './quicksort.ts';
import { RecordFormat } from './records.ts';
import { Task } from './task.ts';

const FIRST_CAPACITY = 4;

/** Its fields are the heap's address and its size. The room doubles whenever the size is a power of two. */
export class BestRows implements Accumulator {
  readonly isBounded = true;

  constructor(
    readonly name: string,
    readonly format: RecordFormat,
    private readonly limit: number,
    private readonly beats: Beats,
  ) {}

  fields(): (typeof WORD)[] {
    return [WORD, WORD];
  }

  update(e: Emitter, state: readonly Slot[], row: readonly Value[]): void {
    this.offer(e, state, row);
  }

  protected offer(e: Emitter, state: readonly Slot[], row: readonly Value[]): void {
    const size = e.f.let(wordOf(state[1].get()));
    e.f.if(
      size.ltU(this.limit),
      () => this.add(e, state, size, row),
      () => this.replaceWorst(e, state[0], row),
    );
  }

  merge(e: Emitter, state: readonly Slot[], other: readonly Value[]): void {
    const offer = (row: readonly Value[]): void => this.offer(e, state, row);
    if (other[0].kind === 'text') this.format.forEach(new Task(e), other, offer);
    else this.forEachRecord(new Task(e), other, (record) => offer(this.format.read(e, record)));
  }

  flatten(e: Emitter, state: readonly Value[]): TextValue {
    const { format } = this;
    const length = e.f.let(i32(0));
    const task = new Task(e);
    this.forEachRecord(task, state, (record) => length.set(length.add(format.bytes(format.read(e, record)))));
    const pointer = e.allocate(length);
    const at = e.f.let(pointer);
    this.forEachRecord(task, state, (record) => format.write(e, at, format.read(e, record)));
    return { kind: 'text', pointer, length, pinned: false };
  }

  size(state: readonly Value[]): I32 {
    return wordOf(state[1]);
  }

  forEachRecord(task: Task, state: readonly Value[], visit: (record: I32) => void): void {
    const index = task.keep(i32(0));
    task.repeat(index.ltU(this.size(state)), () => {
      visit(task.e.f.let(wordOf(state[0]).at(index, 4).loadI32()));
      index.set(index.add(1));
      return i32(8);
    });
  }

  private add(e: Emitter, [address, size]: readonly Slot[], count: I32, row: readonly Value[]): void {
    const { f } = e;
    const array = f.let(wordOf(address.get()));
    f.if(count.isZero().or(count.geU(FIRST_CAPACITY).and(count.popcnt().eq(1))), () => {
      const larger = emitAllocate(
        f,
        address.heap,
        f.let(select(count, count.shl(3), i32(4 * FIRST_CAPACITY))),
      );
      f.for(0, count, (index) => f.store32(larger.at(index, 4), array.at(index, 4).loadI32()));
      array.set(larger);
      setWord(address, larger);
    });
    setWord(size, count.add(1));
    const hole = f.let(count);
    f.while(hole, (placed) => {
      const parent = f.let(hole.sub(1).shrU(1));
      const record = f.let(array.at(parent, 4).loadI32());
      placed.jumpIf(this.beats(e, row, this.format.read(e, record)));
      f.store32(array.at(hole, 4), record);
      hole.set(parent);
    });
    f.store32(array.at(hole, 4), this.write(e, address.heap, row));
  }

  private replaceWorst(e: Emitter, address: Slot, row: readonly Value[]): void {
    const { f } = e;
    const array = f.let(wordOf(address.get()));
    const rowAt = (index: I32): Value[] => this.format.read(e, array.at(index, 4).loadI32());
    f.if(this.beats(e, row, rowAt(i32(0))), () => {
      const record = this.write(e, address.heap, row, this.format.isFixed ? array.loadI32() : undefined);
      const hole = f.let(i32(0));
      f.loop((placed) => {
        const child = f.let(hole.shl(1).add(1));
        placed.jumpIf(child.geU(this.limit));
        f.if(child.add(1).ltU(this.limit), () =>
          child.set(child.add(this.beats(e, rowAt(child), rowAt(child.add(1))))),
        );
        placed.jumpIf(this.beats(e, row, rowAt(child)).isZero());
        f.store32(array.at(hole, 4), array.at(child, 4).loadI32());
        hole.set(child);
      });
      f.store32(array.at(hole, 4), record);
    });
  }

  private write(e: Emitter, heap: I32, row: readonly Value[], reused?: I32): I32 {
    const record = e.f.let(reused ?? emitAllocate(e.f, heap, e.f.let(this.format.bytes(row))));
    this.format.write(e, e.f.let(record), row);
    return record;
  }
}

/** Adds the form that takes a constant `n` after the `arity` arguments, and gives a list. */
export function withTopForm(single: AggregateFunction, arity: number, beats: Beats): AggregateFunction {
  const fn: AggregateFunction = {
    ...single,
    forms: [...single.forms, single.forms[0].replace(')', ', n BIGINT)')],
    specialize: (args, valueOf) =>
      args.length === arity + 1
        ? { fn: top(fn, arity, howMany(fn.name, valueOf(args[arity])), beats), args: args.slice(0, arity) }
        : { fn, args },
  };
  return fn;
}

function top(single: AggregateFunction, arity: number, limit: number, beats: Beats): AggregateFunction {
  const { forms, keepsNulls } = single;
  const name = `${single.name}[${limit}]`;
  const accumulatorFor = (types: readonly SqlType[]): BestRows =>
    new BestRows(name, new RecordFormat(types, keepsNulls), limit, beats);
  return aggregate({
    name,
    forms,
    keepsNulls,
    accumulatorFor,
    resolve: takesAny(arity, ([type]) => listOf(type)),
    result(e, state, _count, { args }, task = new Task(e)) {
      const rows = accumulatorFor(args);
      const read = (record: I32): Value[] => rows.format.read(e, record);
      const entries = new Entries(
        task,
        byAddress((_, a, b) => beats(e, read(a), read(b))),
        rows.size(state),
      );
      rows.forEachRecord(task, state, (record) => entries.push([record.toI64U()]));
      entries.sort();
      return listOfEntries(task, entries, args[0], ([record]) => read(record.toI32())[0]);
    },
  });
}
