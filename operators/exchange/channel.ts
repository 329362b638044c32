/** The two ends of an edge, as operators see them. What lies between is the business of the layer above. */
import type { Wait, Work } from '../pipeline/step.ts';
import type { Block } from './block.ts';

export interface Inlet {
  /** The next block, which the caller must release, or undefined at the end. The first call starts the senders. */
  take(): Block | Wait | undefined;
  /** Says that no more is wanted, by any instance of the receiving stage. */
  quit(): void;
}

export interface Outlet {
  /** Hands the block over, waiting for room. An exchange that does not split rows has one partition. */
  deliver(partition: number, block: Block): Work;
  /** Promises that no block with a lower sequence will follow. */
  advance(sequence: number): void;
}
