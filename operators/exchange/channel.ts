/** The two ends of an edge, as operators see them. What lies between is the business of the layer above. */
import type { Wait, Work } from '../pipeline/step.ts';
import type { Block } from './block.ts';

export interface Inlet {
  /** The next block, which the caller must release, or undefined at the end. The first call starts the senders. */
  take(): Block | Wait | undefined;
  /** Drops the rest of this instance's share. The senders stop once every instance has quit. */
  quit(): void;
}

export interface Outlet {
  /** Hands the block over, waiting for room. An exchange that does not split rows has one partition. */
  deliver(partition: number, block: Block): Work;
  /** Promises that no block with a lower sequence will follow. */
  advance(sequence: number): void;
}
