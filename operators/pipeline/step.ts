/** What the operators of a pipeline look like while it runs. */
import type { Wait } from '../formats/source.ts';

export type { Wait };

/** Few enough that a batch's vectors stay in cache, and enough to hide the JavaScript between loops. */
export const BATCH_ROWS = 2048;
/** For a large input, of which filters often leave little. Only sources yield so many, and only in some stages. */
export const WIDE_BATCH_ROWS = 8192;

/** Rows on their way from one step to the next. Their values stay where they are; only positions travel. */
export class Batch {
  constructor(
    /** The address of `count` 16-bit positions. */
    readonly selection: number,
    readonly count: number,
  ) {}
}

/** Yielded to let the thread do something else. */
export const NO_ROWS = new Batch(0, 0);

/**
 * Work that can stop and go on. It is resumed only when the steps after it are done with the batch that it
 * yielded, or when its wait is over. It does a few milliseconds' worth at most between yields.
 */
export type Work<Result = void> = Generator<Batch | Wait, Result, void>;

export function* batchesOf(output: Batch | Work): Work {
  if (output instanceof Batch) yield output;
  else yield* output;
}

/** Has each batch of a step's output taken by something else. */
export function* forEachBatch(output: Batch | Work, take: (batch: Batch) => Batch | Work): Work {
  for (const next of batchesOf(output)) {
    if (next instanceof Batch && next.count > 0) yield* batchesOf(take(next));
    else yield next;
  }
}

export interface Step {
  /** Gives the output for this input: one batch, or work that yields any number. */
  push(batch: Batch): Batch | Work;
  /** Called when the input has ended. */
  finish?(): Work;
  /** True once no further input could change the output, as after a LIMIT. */
  isSatisfied?(): boolean;
}

/** The last step of a stage. */
export interface Sink extends Step {
  /** Says where in the source's order the rows from now on belong. The number only rises. */
  beginMorsel(sequence: number): Work;
}
