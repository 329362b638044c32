/** The memory in which a reader makes one chunk, and the limit that keeps chunks small whatever their rows hold. */
import { alignUp, allocateInHeap, rewindHeap, type Workspace } from '../../memory/index.ts';
import { TARGET_SLACK } from '../codecs/index.ts';
import { Problem } from '../files/problems.ts';
import { Scratch } from '../scratch.ts';

export const MAX_CHUNK_ROWS = 2 ** 14;
/** A chunk of this size stays in cache. A wide one gets more, since each column costs it a read. */
const CHUNK_BYTES = 2 ** 20;
const COLUMN_BYTES = 2 ** 14;
/** Only a single row may take more than this many times as much. */
const MAX_OVERRUN = 4;
const MAX_ROW_BYTES = 2 ** 30;
const HOLDING_BYTES = 2 ** 25;

/** Made once, since a stack trace costs more than a small chunk does. */
const OVERRUN = new Error('The rows are too large for one chunk');

export function chunkBytesFor(columns: number): number {
  return Math.max(CHUNK_BYTES, columns * COLUMN_BYTES);
}

export class Bench {
  readonly heap: number;
  /** For compressed bytes, on their way to a decoder. */
  readonly staging: Scratch;
  /** What is left for plain buffers that are held whole, only to spare many small reads. */
  holdingBytes = HOLDING_BYTES;
  private readonly chunkBytes: number;
  private limit = 0;
  private spent = 0;

  constructor(
    readonly workspace: Workspace,
    columns: number,
  ) {
    this.heap = workspace.heap();
    this.staging = new Scratch(workspace);
    this.chunkBytes = chunkBytesFor(columns);
  }

  /** Memory that lasts until the next chunk. Kernels may write a little past it. */
  take(bytes: number): number {
    this.spend(bytes);
    return this.borrow(bytes);
  }

  /** The same, for memory that has been counted, or that fewer rows would not save. */
  borrow(bytes: number): number {
    return allocateInHeap(this.heap, alignUp(bytes + TARGET_SLACK, 16));
  }

  /** Counts memory that the chunk takes elsewhere. Call it before that is taken. */
  spend(bytes: number): void {
    this.spent += bytes;
    if (this.spent <= this.limit) return;
    if (this.limit < MAX_ROW_BYTES) throw OVERRUN;
    throw new Problem('one row needs more than 1 GiB', 'LIMIT_EXCEEDED');
  }

  /**
   * Makes a chunk of up to `most` rows. `make` is called again with fewer if they turn out to be too large, so it must
   * change nothing that it would then miss.
   */
  chunk<Made>(pace: Pace, most: number, make: (rows: number) => Made): Made {
    for (let rows = Math.min(most, pace.rows); ; rows = Math.ceil(rows / MAX_OVERRUN)) {
      rewindHeap(this.heap);
      this.spent = 0;
      this.limit = rows === 1 ? MAX_ROW_BYTES : Math.min(MAX_ROW_BYTES - 1, MAX_OVERRUN * this.chunkBytes);
      try {
        const made = make(rows);
        const fitting = Math.ceil((rows * this.chunkBytes) / Math.max(1, this.spent));
        pace.rows = Math.min(MAX_CHUNK_ROWS, fitting, 2 * Math.max(rows, rows === most ? pace.rows : 0));
        return made;
      } catch (error) {
        if (error !== OVERRUN) throw error;
      }
    }
  }
}

/** How many rows the next chunk of some arrays should have, judging by the last. */
export class Pace {
  rows = 2048;
}
