/**
 * Who has the database open. A socket gets the name that others look for only once it listens, and no name is used
 * twice, so one that refuses is dead for good and anyone may remove it.
 *
 * Sockets are unlinked, since `rmSync` takes a `stat` first. Right after that of a socket, Node 20 resolves no link in
 * an import, and so can load a second copy of a package.
 */
import {
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  unlinkSync,
} from 'node:fs';
import { join } from 'node:path';
import { SqlError } from '../../../planner/index.ts';
import { attempt, systemCode } from './errors.ts';
import type { Folder } from './folder.ts';
import { isListening, listenAt, type Release, randomToken } from './sockets.ts';

const READER = /^bobbin\.reader-[0-9a-f]{16}$/;
const UNFINISHED = /^bobbin\.(lock|reader)\.new-[0-9a-f]{16}$/;
const ABANDONED_AFTER_MS = 60 * 60_000;
/** Each round but the last is lost only to a writer that has since ended. */
const LOCK_ROUNDS = 20;

export interface Lock {
  readonly release: Release;
  /**
   * False once its socket is gone, after which another writer may have come. A cleaner of old files can remove it, and
   * on macOS a stopped process looks dead once its socket's backlog is full.
   */
  isOurs(): boolean;
}

/** The lock is a folder with the writer's socket in it. A rename onto it succeeds only if it is absent or empty. */
export async function lockForWriting(folder: Folder): Promise<Lock> {
  const token = randomToken();
  const lock = join(folder.path, 'bobbin.lock');
  const claim = `${lock}.new-${token}`;
  let stopListening: Release | undefined;
  mkdirSync(claim);
  try {
    stopListening = await listenAt(join(claim, token));
    for (let round = 0; !tryRename(claim, lock); round++) {
      if (round === LOCK_ROUNDS || (await isHeld(lock))) {
        const hint = 'One process writes at a time. Others may open it with readOnly.';
        throw new SqlError('CONFLICT', `The database ${folder.path} is already open for writing`, { hint });
      }
    }
  } catch (error) {
    stopListening?.();
    attempt(() => rmSync(claim, { recursive: true }));
    throw error;
  }
  attempt(() => removeAbandoned(folder));
  const socket = join(lock, token);
  return {
    isOurs: () => existsSync(socket),
    release() {
      attempt(() => unlinkSync(socket));
      attempt(() => rmdirSync(lock));
      stopListening();
    },
  };
}

function tryRename(claim: string, lock: string): boolean {
  try {
    renameSync(claim, lock);
    return true;
  } catch (error) {
    if (['ENOTEMPTY', 'EEXIST', 'EPERM'].includes(systemCode(error) ?? '')) return false;
    throw error;
  }
}

async function isHeld(lock: string): Promise<boolean> {
  let sockets: string[] = [];
  attempt(() => (sockets = readdirSync(lock).map((name) => join(lock, name))));
  if (await isAnyListening(sockets)) return true;
  // Windows renames onto no folder, not even an empty one.
  attempt(() => rmdirSync(lock));
  return false;
}

/** What processes left that died between making a socket and naming it. */
function removeAbandoned(folder: Folder): void {
  for (const path of pathsLike(folder, UNFINISHED)) {
    if (Date.now() - statSync(path).mtimeMs > ABANDONED_AFTER_MS) rmSync(path, { recursive: true });
  }
}

export async function announceReader(folder: Folder): Promise<Release> {
  const token = randomToken();
  const unfinished = join(folder.path, `bobbin.reader.new-${token}`);
  const path = join(folder.path, `bobbin.reader-${token}`);
  const stopListening = await listenAt(unfinished);
  const withdraw = (): void => {
    attempt(() => unlinkSync(path));
    stopListening();
  };
  try {
    renameSync(unfinished, path);
  } catch (error) {
    withdraw();
    throw error;
  }
  return withdraw;
}

/** The sockets of readers, some of which may have died. */
export function announcedReaders(folder: Folder): string[] {
  return pathsLike(folder, READER);
}

/** It removes those that are dead. */
export async function isAnyListening(sockets: readonly string[]): Promise<boolean> {
  const answers = await Promise.all(sockets.map(isListening));
  for (const dead of sockets.filter((_, at) => !answers[at])) attempt(() => unlinkSync(dead));
  return answers.includes(true);
}

function pathsLike(folder: Folder, pattern: RegExp): string[] {
  return readdirSync(folder.path)
    .filter((name) => pattern.test(name))
    .map((name) => join(folder.path, name));
}
