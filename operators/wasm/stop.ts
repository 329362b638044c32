/**
 * JavaScript looks at a query's stop flag between batches. That is too seldom where one value may be huge, or
 * every row of a batch may share one, so such code looks for itself.
 */
import type { FunctionBuilder } from './function-builder.ts';
import { DATA_BASE } from './module-builder.ts';
import { hostRoutine } from './routine.ts';

/** A module's data begins with the flag, alone on its cache line. A kernel has no data, and reads the 0 at address 0. */
export const STOP_FLAG = 0;
export const STOP_FLAG_BYTES = 64;

/** Unwinds code that has seen the flag. Whoever set the flag reports the reason. */
export class Stopped extends Error {}

const raiseStopped = hostRoutine('raiseStopped', [], [], () => {
  throw new Stopped();
});

/** Costs a load and a branch. */
export function leaveIfStopped(f: FunctionBuilder): void {
  f.if(DATA_BASE.loadI32(STOP_FLAG), () => {
    f.call(raiseStopped);
    f.unreachable();
  });
}
