/** Histograms whose bins are given. A group keeps an array with a count for each bin, and one for all else. */
import { hash } from 'node:crypto';
import {
  type Constant,
  castTo,
  commonType,
  type Datum,
  DOUBLE,
  type Expr,
  listOf,
  mapOf,
  rangeOfType,
  SqlError,
  type SqlType,
  typeName,
} from '../../../planner/index.ts';
import { emitAllocate } from '../../memory/index.ts';
import {
  type Emitter,
  emitUnpack,
  equals,
  less,
  pack,
  type TextValue,
  unpack,
  type Value,
} from '../../values/index.ts';
import { type I32, type I64, i32, select } from '../../wasm/index.ts';
import type { Accumulator, AggregateFunction, Slot } from '../definition.ts';
import { badArgument } from '../overloads.ts';
import { DATE_RANGE, TIMESTAMP_RANGE } from '../time/calendar.ts';
import { aggregate } from './aggregate.ts';
import { COUNT_TYPE, countsResult } from './list-result.ts';
import { setWord, WORD, wordOf } from './pile.ts';
import { Task } from './task.ts';

/** A bin takes the values up to its key, or those equal to it. */
type Keys = 'bounds' | 'values';

/** The key of what falls in no bin. */
function overflowKey(type: SqlType): Datum {
  if (type.kind === 'float') return Infinity;
  if (type.kind === 'varchar') return '';
  if (type.kind === 'date') return DATE_RANGE.max;
  if (type.kind === 'timestamp') return TIMESTAMP_RANGE.max;
  const range = rangeOfType(type);
  if (range === undefined)
    throw new SqlError('NOT_SUPPORTED', `A histogram cannot have bins of ${typeName(type)}`);
  return range.max;
}

class Bins implements Accumulator {
  readonly isBounded = true;
  readonly name: string;
  readonly count: number;
  /** The keys as packed elements, and where each begins. */
  private readonly packed: Uint8Array;
  private readonly offsets: Uint8Array;

  constructor(
    given: readonly Datum[],
    private readonly type: SqlType,
    private readonly keys: Keys,
  ) {
    const packedKey = (key: Datum): Buffer => Buffer.from(pack([key], listOf(type)) as Uint8Array);
    const distinct = new Set(given.map((key) => packedKey(key).toString('hex')));
    const sorted = [
      ...[...distinct].toSorted().map((hex) => Buffer.from(hex, 'hex')),
      packedKey(overflowKey(type)),
    ];
    let end = 0;
    this.offsets = new Uint8Array(Uint32Array.from(sorted, ({ length }) => (end += length) - length).buffer);
    this.packed = Buffer.concat(sorted);
    this.count = distinct.size;
    this.name = `${keys} ${hash('sha256', this.packed).slice(0, 16)}`;
  }

  fields(): (typeof WORD)[] {
    return [WORD];
  }

  update(e: Emitter, [slot]: readonly Slot[], [value]: readonly Value[]): void {
    const { f } = e;
    const [low, high] = [f.let(i32(0)), f.let(i32(this.count))];
    f.while(low.ltU(high), () => {
      const middle = f.let(low.add(high).shrU(1));
      f.if(
        less(e, this.key(e, middle), value),
        () => low.set(middle.add(1)),
        () => high.set(middle),
      );
    });
    if (this.keys === 'values')
      f.if(equals(e, this.key(e, low), value).isZero(), () => low.set(i32(this.count)));
    const counter = f.let(this.counters(e, slot).at(low, 8));
    f.store64(counter, counter.loadI64().add(1));
  }

  merge(e: Emitter, [slot]: readonly Slot[], [other]: readonly Value[]): void {
    const [own, added] = [this.counters(e, slot), other.kind === 'text' ? other.pointer : wordOf(other)];
    e.f.for(0, this.count + 1, (bin) =>
      e.f.store64(own.at(bin, 8), own.at(bin, 8).loadI64().add(added.at(bin, 8).loadI64())),
    );
  }

  flatten(e: Emitter, [counters]: readonly Value[]): TextValue {
    const pointer = e.f.let(wordOf(counters));
    return {
      kind: 'text',
      pointer,
      length: e.f.let(select(pointer, i32(8 * this.count + 8), i32(0))),
      pinned: false,
    };
  }

  key(e: Emitter, bin: I32): Value {
    const at = e.f.let(e.bytes(this.packed).add(e.bytes(this.offsets).at(bin, 4).loadI32()));
    return { ...emitUnpack(e, at, this.type), isNull: undefined };
  }

  private counters({ f }: Emitter, slot: Slot): I32 {
    const address = f.let(wordOf(slot.get()));
    f.if(address.isZero(), () => {
      address.set(emitAllocate(f, slot.heap, i32(8 * this.count + 8)));
      f.fill(address, 0, 8 * this.count + 8);
      setWord(slot, address);
    });
    return address;
  }
}

/** Specializes `fn` for the bins in its second argument, if it has one. */
export function binned(
  fn: AggregateFunction,
  args: readonly Expr[],
  valueOf: (arg: Expr) => Constant,
  keys: Keys,
): { fn: AggregateFunction; args: readonly Expr[] } {
  if (args.length !== 2 || args[1].type.kind !== 'list') return { fn, args };
  const common = commonType(args[0].type, args[1].type.element);
  if (common === undefined) return { fn, args };
  const type = common.kind === 'decimal' ? DOUBLE : common;
  const given = unpack(valueOf(castTo(args[1], listOf(type))).value, listOf(type)) as Datum[] | null;
  if (given === null || given.includes(null)) throw badArgument(`The bins of ${fn.name} cannot be NULL`);
  const bins = new Bins(given, type, keys);
  const specialized = aggregate({
    name: `${fn.name}[${bins.name}]`,
    forms: fn.forms,
    accumulator: bins,
    resolve: () => ({ parameters: [type], returns: mapOf(type, COUNT_TYPE) }),
    result(e, [counters]) {
      const countIn = (bin: I32): I64 => wordOf(counters).at(bin, 8).loadI64();
      const shown = e.f.let(countIn(i32(bins.count)).ne(0).add(bins.count));
      return countsResult(new Task(e), type, (visit) =>
        e.f.for(0, shown, (bin) => visit(bins.key(e, bin), countIn(bin))),
      );
    },
  });
  return { fn: specialized, args: [args[0]] };
}
