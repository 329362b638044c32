/**
 * Sorts an array in place, or only the parts that hold wanted positions, which takes linear time.
 * It partitions without branches and a slice at a time, so its task can pause anywhere.
 */
import { type Emitter, GOLDEN } from '../../values/index.ts';
import { type FunctionBuilder, type I32, type I64, i32, select } from '../../wasm/index.ts';
import type { Task } from './task.ts';

/** An element of the array, as 64-bit words. */
export type Entry = readonly I64[];

export interface Ranking {
  readonly words: number;
  /** 0 or 1. */
  before(e: Emitter, a: Entry, b: Entry): I32;
}

/** Whether any position from `first` up to `end` must get its entry. */
export type Wanted = (first: I32, end: I32) => I32;

const FEW_ENTRIES = 12;
const SLICE_ENTRIES = 16384;
/** The larger part waits while the smaller is sorted, so at most one waits for each bit of the count. */
const STACK_BYTES = 32 * 8;

export class Entries {
  readonly width: number;
  private readonly e: Emitter;
  private readonly f: FunctionBuilder;
  private readonly base: I32;
  /** Where the entries that have been pushed end. */
  private readonly end;

  constructor(
    private readonly task: Task,
    private readonly ranking: Ranking,
    capacity: I32,
  ) {
    this.e = task.e;
    this.f = task.e.f;
    this.width = 8 * ranking.words;
    this.f.if(capacity.gtU(2 ** 31 / this.width), () => this.e.fail('A group has too many values to sort'));
    this.base = task.borrow(capacity.mul(this.width));
    this.end = task.keep(this.base);
  }

  get count(): I32 {
    return this.positionOf(this.end);
  }

  push(entry: Entry): void {
    this.store(this.end, entry);
    this.end.set(this.end.add(this.width));
  }

  get(position: I32): Entry {
    return this.load(this.f.let(this.base.at(position, this.width)));
  }

  /** Visits the first `count` entries. What `visit` gives takes the entry's place. */
  forEach(visit: (entry: Entry) => Entry | void, count = this.count): void {
    const end = this.f.let(this.base.at(count, this.width));
    const at = this.task.keep(this.base);
    this.task.repeat(at.ltU(end), () => {
      const replacement = visit(this.load(at));
      if (replacement) this.store(at, replacement);
      at.set(at.add(this.width));
      return i32(8);
    });
  }

  sort(wanted?: Wanted): void {
    const { f, task, width } = this;
    const stack = this.e.instance.reserve(STACK_BYTES);
    const [low, high, top] = [task.keep(this.base), task.keep(this.end), task.keep(stack)];
    // While a part is being split: the next entry to look at, and the first that is not below the pivot.
    const [scan, split] = [task.keep(i32(0)), task.keep(i32(0))];
    const work = f.let(i32(0));

    const begin = (): void => {
      const isWanted = f.let(wanted?.(this.positionOf(low), this.positionOf(high)) ?? i32(1));
      const isFew = f.let(high.sub(low).leU(FEW_ENTRIES * width));
      f.if(isWanted.and(isFew), () => this.insertionSort(low, high));
      f.if(
        isWanted.gtU(isFew),
        () => {
          this.swap(low, this.choosePivot(low, high));
          scan.set(low.add(width));
          split.set(scan);
        },
        () => low.set(high),
      );
    };
    const postpone = (start: I32, end: I32): void => {
      f.store32(top, start);
      f.store32(top, end, 4);
      top.set(top.add(8));
    };
    const advance = (): void => {
      const pivot = this.load(low);
      const stop = f.let(
        select(high.sub(scan).gtU(SLICE_ENTRIES * width), scan.add(SLICE_ENTRIES * width), high),
      );
      work.set(stop.sub(scan).shrU(3));
      // Nothing here is below the entry before. If the pivot equals that, all its equals are set aside at once.
      const isLeast = f.let(low.ne(this.base));
      f.if(isLeast, () => isLeast.set(this.before(this.load(f.let(low.sub(width))), pivot).isZero()));
      const partition = (goesLeft: (entry: Entry) => I32) => (): void =>
        f.while(scan.ltU(stop), () => {
          const entry = this.load(scan);
          this.store(scan, this.load(split));
          this.store(split, entry);
          split.set(split.at(f.let(goesLeft(entry)), width));
          scan.set(scan.add(width));
        });
      f.if(
        isLeast,
        partition((entry) => this.before(pivot, entry).isZero()),
        partition((entry) => this.before(entry, pivot)),
      );
      f.if(scan.eq(high), () => {
        const middle = f.let(split.sub(width));
        this.swap(low, middle);
        scan.set(i32(0));
        f.if(isLeast, () => low.set(middle));
        const leftIsSmaller = f.let(middle.sub(low).ltU(high.sub(split)));
        postpone(select(leftIsSmaller, split, low), select(leftIsSmaller, high, middle));
        low.set(select(leftIsSmaller, low, split));
        high.set(select(leftIsSmaller, middle, high));
      });
    };

    task.repeat(low.ne(high).or(top.ne(stack)), () => {
      f.if(low.eq(high), () => {
        top.set(top.sub(8));
        low.set(top.loadI32());
        high.set(top.loadI32(4));
      });
      work.set(i32(32));
      f.if(scan.isZero(), begin);
      f.if(scan, advance);
      return work;
    });
  }

  /** The median of three entries picked as if at random, so that no pattern in the data is slow. */
  private choosePivot(low: I32, high: I32): I32 {
    const { f, width } = this;
    const count = f.let(high.sub(low).divU(width).toI64U());
    const seed = f.let(low.sub(this.base).toI64U().shl(32).or(count));
    const [a, b, c] = [0, 1, 2].map(() => {
      seed.set(seed.xor(seed.shrU(29)).mul(GOLDEN));
      return f.let(low.at(seed.shrU(32).mul(count).shrU(32).toI32(), width));
    });
    const [x, y, z] = [a, b, c].map((address) => this.load(address));
    const [xy, yz, xz] = [f.let(this.before(x, y)), f.let(this.before(y, z)), f.let(this.before(x, z))];
    return f.let(select(xy.eq(yz), b, select(xy.eq(xz), c, a)));
  }

  private insertionSort(low: I32, high: I32): void {
    const { f, width } = this;
    const insert = (next: I32): void => {
      const entry = this.load(next);
      const at = f.let(next);
      f.while(at.gtU(low), (placed) => {
        const previous = this.load(f.let(at.sub(width)));
        placed.jumpIf(this.before(entry, previous).isZero());
        this.store(at, previous);
        at.set(at.sub(width));
      });
      this.store(at, entry);
    };
    f.for(low.add(width), high, insert, width);
  }

  private before(a: Entry, b: Entry): I32 {
    return this.ranking.before(this.e, a, b);
  }

  private positionOf(address: I32): I32 {
    return this.f.let(address.sub(this.base).divU(this.width));
  }

  private load(address: I32): Entry {
    return Array.from({ length: this.ranking.words }, (_, word) => this.f.let(address.loadI64(8 * word)));
  }

  private store(address: I32, entry: Entry): void {
    for (const [word, value] of entry.entries()) this.f.store64(address, value, 8 * word);
  }

  private swap(a: I32, b: I32): void {
    const [first, second] = [this.load(a), this.load(b)];
    this.store(a, second);
    this.store(b, first);
  }
}

/** For entries that are the addresses of records. */
export function byAddress(before: (e: Emitter, a: I32, b: I32) => I32): Ranking {
  return { words: 1, before: (e, [a], [b]) => before(e, a.toI32(), b.toI32()) };
}
