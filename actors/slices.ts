import { setImmediate } from 'node:timers/promises';
import type { Pausable } from '../planner/index.ts';

/** The main thread is the user's, so its event loop turns about this often. */
export const MAIN_SLICE_MS = 4;

/** Undefined if the work has not ended by then. */
export function until<Result>(
  deadline: number,
  work: Pausable<Result>,
): { readonly result: Result } | undefined {
  while (performance.now() < deadline) {
    const step = work.next();
    if (step.done) return { result: step.value };
  }
  return undefined;
}

/** `onResume` may throw, and the work then meets that error where it had paused. */
export async function inSlices<Result>(
  work: Pausable<Result>,
  onResume?: () => void,
  began = performance.now(),
): Promise<Result> {
  for (let start = began; ; start = performance.now()) {
    const ended = until(start + MAIN_SLICE_MS, work);
    if (ended !== undefined) return ended.result;
    await setImmediate();
    try {
      onResume?.();
    } catch (error) {
      work.throw(error);
      throw error;
    }
  }
}
