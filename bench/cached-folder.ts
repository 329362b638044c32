import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

/** An empty folder, for the caller to remove. The system's temporary folder may be in memory, where writes cost nothing. */
export function scratchFolder(name: string): string {
  mkdirSync('.cache', { recursive: true });
  return mkdtempSync(resolve('.cache', `${name}-`));
}

/**
 * Makes a folder unless it is there. `fill` gets an empty one, inside a scratch folder that is removed afterwards.
 * The folder appears whole or not at all, so an interrupted run leaves nothing to trust.
 */
export async function makeOnce(
  folder: string,
  fill: (staged: string, scratch: string) => Promise<void>,
): Promise<void> {
  if (existsSync(folder)) return;
  mkdirSync(dirname(folder), { recursive: true });
  const scratch = mkdtempSync(join(dirname(folder), 'partial-'));
  const staged = join(scratch, 'staged');
  try {
    mkdirSync(staged);
    await fill(staged, scratch);
    if (!existsSync(folder)) renameSync(staged, folder);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
