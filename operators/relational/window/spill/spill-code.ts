/** The code that a window gets if its input may not fit. */
import type { SortKey } from '../../../../planner/index.ts';
import type { LoopSpec } from '../../../pipeline/context.ts';
import { compileRowFile, type RowFileSpec } from '../../../spill/row-file.ts';
import { compileSortedRuns } from '../../sort/sorted-runs.ts';
import type { CompiledCall } from '../calls.ts';
import type { WindowCompiler } from '../compiler.ts';
import type { RowLoopsSpec } from '../row-loops.ts';
import { agree } from '../runs.ts';
import { type CarriedCall, Carrier, type SliceWords } from './carried.ts';
import { compileReach } from './reach.ts';

export interface WindowSpillSpec {
  readonly file: RowFileSpec;
  /** Absent when rows keep their order. */
  readonly tournament?: LoopSpec;
  /** Takes two rows. Absent when all are one partition. */
  readonly samePartition?: LoopSpec;
  readonly slices: SlicesSpec;
}

/** How a partition that does not fit is computed. */
export interface SlicesSpec extends SliceWords {
  /** In the order of the window's calls. One that is not carried is computed as in memory, as far as its reach allows. */
  readonly calls: readonly (CarriedCall | { readonly reach: LoopSpec })[];
  /** It lasts for the partition. */
  readonly state: RowLoopsSpec;
  /** The records of the heaps that lie in it. */
  readonly heaps: readonly number[];
}

export function compileWindowSpill(w: WindowCompiler, compiled: readonly CompiledCall[]): WindowSpillSpec {
  const { stage, stored, partition, order } = w;
  const keys = [...partition, ...order];
  return {
    ...(keys.length === 0 ? { file: compileRowFile(stage, stored) } : compileSortedRuns(stage, keys, stored)),
    samePartition: partition.length === 0 ? undefined : compileSameKeys(w, partition),
    slices: compileSlices(w, compiled),
  };
}

function compileSameKeys({ stage, stored }: WindowCompiler, keys: readonly SortKey[]): LoopSpec {
  return stage.loop('samePartition', (e, a, b) => agree(keys, stored.rowAt(e, a), stored.rowAt(e, b)));
}

function compileSlices(w: WindowCompiler, compiled: readonly CompiledCall[]): SlicesSpec {
  const from = w.stage.stateBytes;
  const carrier = new Carrier(w);
  const calls = compiled.map((one) => carrier.compile(one) ?? { reach: compileReach(w, one.call) });
  const { words, heaps, resultHeaps } = carrier;
  return {
    ...words,
    calls,
    heaps,
    state: { from, to: w.stage.stateBytes, progress: w.progress, resultHeaps },
  };
}
