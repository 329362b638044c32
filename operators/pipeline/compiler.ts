/** What operators need while they generate code: the module, the instance's state and the shared data. */
import {
  type Colocation,
  instancesInAll,
  isStored,
  type Plan,
  required,
  type StageGraph,
} from '../../planner/index.ts';
import type { BlockLayout } from '../exchange/block.ts';
import { alignUp, HEAP_RECORD_BYTES } from '../memory/index.ts';
import { DataBlock, Emitter } from '../values/index.ts';
import { I32, i32, type Local, ModuleBuilder, routine } from '../wasm/index.ts';
import type { LoopSpec } from './context.ts';
import type { Flow } from './flow.ts';
import { CLASS_DATA, Sharing } from './sharing.ts';
import { BATCH_ROWS, WIDE_BATCH_ROWS } from './step.ts';
import { storeCheck } from './store-check.ts';

export interface CompileOptions {
  readonly blockRows: number;
  readonly memoryLimit: number;
  readonly timeZone: string;
  /** An operator that could hold more rows than this gets the code to spill them. Without it, none does. */
  readonly spillsAboveRows?: number;
  /** For tests, whose inputs are too small for the code that large ones get. */
  readonly isAllLarge?: boolean;
}

/** Loops may write this many entries past the end of an array, rather than handle a tail. */
const ARRAY_SLACK = 16;
/** V8's compile time grows faster than a function does, and it has few registers for pointers. */
const COLUMNS_A_LOOP = 8;
/** Fewer rows take less time than it takes to generate faster code for them, or to clear its state. */
const LARGE_ROWS = 2 ** 17;

export class QueryCompiler {
  readonly module = new ModuleBuilder(storeCheck());
  readonly data = new DataBlock();
  /** By edge. A sender is compiled before its receiver. */
  readonly blocks = new Map<number, { readonly layout: BlockLayout; readonly maxRows: bigint }>();
  /** Whether any of its rows may come back from a file. */
  readonly usesFiles: boolean;
  private readonly shared = new Map<string, number>();
  private readonly classData = new Map<Colocation, DataBlock>();

  constructor(
    readonly graph: StageGraph,
    readonly options: CompileOptions,
  ) {
    this.data.add(EVERY_ROW);
    this.usesFiles = options.spillsAboveRows !== undefined || graph.edges.some(isStored);
  }

  /** The offset of something that several operators name, made when first asked for. */
  named(name: string, make: () => number): number {
    if (!this.shared.has(name)) this.shared.set(name, make());
    return required(this.shared.get(name), name);
  }

  /** The layout of what each class has to itself, in all the stages of a group. */
  dataOfClass(group: Colocation): DataBlock {
    const data = this.classData.get(group) ?? new DataBlock();
    this.classData.set(group, data);
    return data;
  }

  estimate(plan: Plan): number {
    return this.graph.estimates.get(plan) ?? 0;
  }

  isLarge(rows: number): boolean {
    return rows >= this.threshold(LARGE_ROWS, 0);
  }

  /** A size at which a way of working begins to pay. Under `isAllLarge` it is one that a few rows reach. */
  threshold(usual: number, forFewRows: number): number {
    return this.options.isAllLarge ? forFewRows : usual;
  }
}

const EVERY_ROW = new Uint8Array(Uint16Array.from({ length: WIDE_BATCH_ROWS }, (_, row) => row).buffer);

type LoopBody = (e: Emitter, a: Local<I32>, b: Local<I32>, c: Local<I32>, d: Local<I32>) => I32 | void;

export class StageCompiler {
  stateBytes = 0;
  private loops = 0;

  constructor(
    readonly query: QueryCompiler,
    readonly id: number,
    readonly instances: number,
    readonly colocation?: Colocation,
    /** The most rows that a batch may have. */
    readonly batchRows = BATCH_ROWS,
  ) {
    if (colocation !== undefined) this.reserve(CLASS_DATA + 4);
  }

  sharing(isPerClass = false): Sharing {
    if (!isPerClass) return new Sharing(this.query.data, false, this.instances);
    const group = required(this.colocation, 'colocation');
    return new Sharing(this.query.dataOfClass(group), true, group.width);
  }

  /** No more than so many ever run, at once or one after another. */
  get mostInstances(): number {
    const { runsAsTasks, stages } = this.query.graph;
    return runsAsTasks ? 2 * instancesInAll(stages[this.id - 1]) : this.instances;
  }

  /** Whether an operator that holds the rows of this flow must be able to spill. */
  maySpill({ maxRows }: Pick<Flow, 'maxRows'>): boolean {
    return maxRows > (this.query.options.spillsAboveRows ?? Infinity);
  }

  /** The offset of zeroed bytes in each instance's state. */
  reserve(bytes: number): number {
    const offset = this.stateBytes;
    this.stateBytes = alignUp(offset + bytes, 16);
    return offset;
  }

  /** An array in the state, with an entry for each position of a batch. */
  array(width: number): number {
    return this.reserve((this.batchRows + ARRAY_SLACK) * width);
  }

  /** Generates a function now, so that the caller can go on with what its body learned. */
  loop(purpose: string, body: LoopBody): LoopSpec {
    const name = `stage${this.id}.${++this.loops}.${purpose}`;
    let scratch: number | undefined;
    this.query.module.export(
      routine(name, [I32, I32, I32, I32, I32], [I32], (f, state, ...args) => {
        const e = new Emitter(
          f,
          this.query.data,
          {
            scratchHeap: () => state.add((scratch ??= this.reserve(HEAP_RECORD_BYTES))),
            reserve: (bytes) => state.add(this.reserve(bytes)),
          },
          this.query.options.timeZone,
        );
        return [body(e, ...args) ?? i32(0)];
      }),
    );
    return { name, scratch };
  }
}

/** Splits work on many columns into shares, each for a loop of its own. */
export function inLoopSizedShares<T>(columns: readonly T[]): T[][] {
  return Array.from({ length: Math.ceil(columns.length / COLUMNS_A_LOOP) }, (_, share) =>
    columns.slice(share * COLUMNS_A_LOOP, (share + 1) * COLUMNS_A_LOOP),
  );
}

export function stateOf(e: Emitter): I32 {
  return e.f.parameters[0] as Local<I32>;
}

/** A word of the state that does not change while the loop runs. */
export function stateWord(e: Emitter, offset: number): I32 {
  return e.f.onEntry(stateOf(e).loadI32(offset));
}

/** An array of 16-bit positions in the state. */
export function positionsAt(e: Emitter, offset: number): StateArray {
  const entry = (index: I32): I32 => stateOf(e).at(index, 2);
  return {
    get: (index) => entry(index).loadU16(offset),
    set: (index, to) => e.f.store16(entry(index), to, offset),
  };
}

/** An array of 32-bit words in the state. */
export function wordsAt(e: Emitter, offset: number): StateArray {
  const entry = (index: I32): I32 => stateOf(e).at(index, 4);
  return {
    get: (index) => entry(index).loadI32(offset),
    set: (index, to) => e.f.store32(entry(index), to, offset),
  };
}

export interface StateArray {
  get(index: I32): I32;
  set(index: I32, to: I32): void;
}
