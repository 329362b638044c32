/** V8 ends the process when its heap is full, so a result that is collected whole must stop before that. */
import { getHeapStatistics } from 'node:v8';
import { SqlError } from '../../planner/index.ts';

const FULL = 0.85;
/** Garbage counts as used, so a result is blamed only if the heap has grown by this share during it. */
const GROWN = 0.25;
/** Part of the limit, but no place for rows that last. */
const YOUNG_BYTES = 48 * 2 ** 20;
/** An array that grows is copied into one of half as many pointers again. */
const GROWTH_BYTES_A_ROW = 12;
/** V8 also ends the process if an array cannot grow, which happens past 112 million. */
const MAX_ROWS = 100_000_000;

/** The function is called as `rows` grows. */
export function heapGuard(rows: readonly unknown[]): () => void {
  let least = Infinity;
  return () => {
    const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
    least = Math.min(least, used);
    const [needed, room] = [used + rows.length * GROWTH_BYTES_A_ROW, limit - YOUNG_BYTES];
    if (rows.length <= MAX_ROWS && (needed < FULL * room || needed - least < GROWN * room)) return;
    const message = `The result does not fit in JavaScript's heap, after ${rows.length} rows`;
    throw new SqlError('OUT_OF_MEMORY', message, {
      hint: 'Read it with db.stream, or write it to a file with COPY.',
    });
  };
}
