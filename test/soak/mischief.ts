/** Kills threads and fails writes, and knows which errors that excuses. */
import { spawnSync } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import type { ErrorCode } from 'bobbin-sql';
import { type Disk, REAL_DISK, workerThreads } from 'bobbin-sql/inspect';
import type { Chance } from '../support/chance.ts';

type Harm = 'thread' | 'disk';

const MEAN_PAUSE_MS = 4000;
const SHARE_OF_CALLS_FAILED = 0.3;

/** A commit that follows one which could not be saved is a conflict. */
const EXCUSED: Record<Harm, readonly ErrorCode[]> = {
  thread: ['WORKER_LOST'],
  disk: ['FILE_ERROR', 'CONFLICT'],
};

export class Mischief {
  /** When each last ended. It is Infinity while it lasts. */
  private readonly endedAt: Record<Harm, number> = { thread: -Infinity, disk: -Infinity };
  private isDiskFailing = false;

  constructor(
    private readonly chance: Chance,
    private readonly count: (what: string) => void,
  ) {}

  /** The errors that something which began at that time may meet. */
  excusesSince(time: number): ErrorCode[] {
    return (['thread', 'disk'] as const).flatMap((harm) => (this.endedAt[harm] >= time ? EXCUSED[harm] : []));
  }

  /** After a pause, unless that time has come by then. */
  async strikeOnce(deadline: number): Promise<void> {
    await setTimeout(
      Math.min(this.chance.below(2 * MEAN_PAUSE_MS), Math.max(0, deadline - performance.now())),
    );
    if (performance.now() >= deadline) return;
    const [name, harm, strike] = this.chance.pick([
      ['threads killed', 'thread', () => this.killThread()],
      ['spells of a failing disk', 'disk', () => this.failDisk()],
      ['spells of a full disk', 'disk', () => this.limitFiles()],
    ] as const);
    this.endedAt[harm] = Infinity;
    if (await strike()) this.count(name);
    this.endedAt[harm] = performance.now();
  }

  /** For the log and the manifest. A write that fails may have been made in part, and a rename in full. */
  get disk(): Disk {
    const check = (code: string): void => {
      if (this.isDiskFailing && this.chance.of(SHARE_OF_CALLS_FAILED))
        throw Object.assign(new Error(`${code}: the soak's disk failed`), { code });
    };
    return {
      ...REAL_DISK,
      open(path, how) {
        check('EMFILE');
        const file = REAL_DISK.open(path, how);
        return {
          ...file,
          write(bytes, position) {
            const half = bytes.length >> 1;
            file.write(bytes.subarray(0, half), position);
            check('ENOSPC');
            file.write(bytes.subarray(half), position + half);
          },
          truncate(length) {
            check('EIO');
            file.truncate(length);
          },
          sync: () => file.sync().then(() => check('EIO')),
        };
      },
      rename(from, to) {
        check('EIO');
        REAL_DISK.rename(from, to);
        check('EIO');
      },
      remove(path) {
        check('EIO');
        REAL_DISK.remove(path);
      },
      syncFolder: (path) => REAL_DISK.syncFolder(path).then(() => check('EIO')),
    };
  }

  private async killThread(): Promise<boolean> {
    const threads = workerThreads();
    if (threads.length === 0) return false;
    await this.chance.pick(threads).terminate();
    // The pool hears of it through a port, which closes a little later.
    await setTimeout(200);
    return true;
  }

  private async failDisk(): Promise<boolean> {
    this.isDiskFailing = true;
    await setTimeout(this.chance.below(600));
    this.isDiskFailing = false;
    return true;
  }

  /** The system itself refuses these writes, so they reach the threads' segments and spills too. It needs Linux. */
  private async limitFiles(): Promise<boolean> {
    const limit = (bytes: number | string): boolean =>
      spawnSync('prlimit', [`--pid=${process.pid}`, `--fsize=${bytes}:`]).status === 0;
    if (!limit(this.chance.pick([2048, 65_536]))) return false;
    await setTimeout(this.chance.below(400));
    return limit('unlimited');
  }
}
