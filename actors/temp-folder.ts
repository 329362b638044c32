/**
 * A query's temporary files lie in one folder, with a folder inside for each job. Its name tells which process on which
 * host made it, so that what a crash has left can be swept away.
 */
import { createHash, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readdir, rm, stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join, sep } from 'node:path';

const NAME = /^\.?bobbin-tmp-([0-9a-f]{8})-(\d+)-(\d+)-[0-9a-f]{12}$/;
const HOST = createHash('sha256').update(hostname()).digest('hex').slice(0, 8);
/** Tells this process from an earlier one with its id, as in a container that is started again. */
const STARTED_AT = Math.floor(Date.now() / 1000 - process.uptime());
/** Nothing tells whether another host's process lives, but no query runs this long. */
const ABANDONED_AFTER_MS = 7 * 24 * 3600 * 1000;

const SWEEP_EVERY_MS = 1000;

/** The directories that were swept within that time. */
const justSwept = new Set<string>();

export function isTempFolder(name: string): boolean {
  return NAME.test(name);
}

export class TempFolder {
  private path: string | undefined;
  private jobs = 0;
  private readonly removals: Promise<void>[] = [];

  /** One that lies among the user's files is hidden. */
  constructor(
    private readonly directory: string,
    private readonly isHidden = false,
  ) {}

  /** Nothing is made until a file is. */
  newPrefix(): string {
    const name = (): string =>
      `bobbin-tmp-${HOST}-${process.pid}-${STARTED_AT}-${randomBytes(6).toString('hex')}`;
    this.path ??= join(this.directory, (this.isHidden ? '.' : '') + name());
    return join(this.path, String(++this.jobs)) + sep;
  }

  /** No thread may still be writing there. */
  remove(prefix: string): void {
    this.removals.push(discard(prefix));
  }

  removeAll(): Promise<void> | undefined {
    const { path, directory } = this;
    if (path === undefined || !existsSync(path)) return undefined;
    if (!justSwept.has(directory)) this.removals.push(sweep(directory));
    return Promise.all(this.removals).then(() => discard(path));
  }
}

/** What cannot be deleted is only litter. */
function discard(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true }).catch(() => {});
}

/** Deletes the folders of processes that have ended. It never fails. */
export async function sweep(directory: string): Promise<void> {
  justSwept.add(directory);
  setTimeout(() => justSwept.delete(directory), SWEEP_EVERY_MS).unref();
  for (const name of await readdir(directory).catch(() => [])) {
    const [, host, id, startedAt] = NAME.exec(name) ?? [];
    if (host === undefined) continue;
    const path = join(directory, name);
    if (host === HOST ? hasEnded(Number(id), Number(startedAt)) : await isOld(path)) await discard(path);
  }
}

function hasEnded(id: number, startedAt: number): boolean {
  // Another copy of this module, in this process, may have rounded the other way.
  if (id === process.pid) return Math.abs(startedAt - STARTED_AT) > 1;
  try {
    process.kill(id, 0);
    return false;
  } catch (error) {
    return error instanceof Error && 'code' in error && error.code === 'ESRCH';
  }
}

function isOld(path: string): Promise<boolean> {
  return stat(path).then(
    ({ mtimeMs }) => Date.now() - mtimeMs > ABANDONED_AFTER_MS,
    () => false,
  );
}
