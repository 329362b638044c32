import type { Place } from '../../../planner/index.ts';
import type { AppendSpec } from '../../exchange/append.ts';
import type { Block } from '../../exchange/block.ts';
import type { Work } from '../../pipeline/step.ts';

export const ONLY_PLACE: Place = { bucket: 0, partition: [] };

/** What turns blocks into segments, or into pieces of files. */
export interface Destination {
  /** All the block's rows have that place. It is released. */
  write(block: Block, place: Place): Work;
  /** Says how many rows this instance has yet to write, once it knows. */
  expectLast(rows: number): void;
}

/** How an instance collects rows. */
export interface Collecting extends AppendSpec {
  readonly segmentRows: number;
  /** How many bytes of rows it may hold before it must write some. */
  readonly budget: number;
}
