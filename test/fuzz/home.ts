/** Where a script's database lives: in memory or, if the script opens it anew, in a folder of its own. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Database, open } from '../../runtime/index.ts';
import type { Script } from './script.ts';
import { MOST_THREADS } from './trials.ts';
import { withUserFunctions } from './user-functions.ts';

export class Home {
  private readonly folder: string | undefined;

  constructor(script: Script) {
    const isOnDisk = script.some(({ reopens }) => reopens);
    this.folder = isOnDisk ? mkdtempSync(join(tmpdir(), 'bobbin-fuzz-')) : undefined;
  }

  async open(): Promise<Database> {
    return withUserFunctions(await open(this.folder, { threads: MOST_THREADS }));
  }

  remove(): void {
    if (this.folder !== undefined) rmSync(this.folder, { recursive: true, force: true });
  }
}
