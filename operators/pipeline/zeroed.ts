import { type Workspace, zero } from '../memory/index.ts';
import { NO_ROWS, type Work } from './step.ts';

/** Untouched pages take about a millisecond a megabyte to fill, and a fill cannot be interrupted. */
const BYTES_BETWEEN_PAUSES = 2 * 2 ** 20;

export function* allocateZeroed(workspace: Workspace, bytes: number): Work<number> {
  const address = workspace.allocate(bytes);
  for (let done = 0; done < bytes; done += BYTES_BETWEEN_PAUSES) {
    if (done > 0) yield NO_ROWS;
    zero(address + done, Math.min(BYTES_BETWEEN_PAUSES, bytes - done));
  }
  return address;
}
