/** Every change that durability rests on goes through here, so that a test can fail it or cut the power. */
import { closeSync, fdatasync, ftruncateSync, mkdirSync, openSync, rmSync, writeSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { promisify } from 'node:util';
import { systemCode } from './errors.ts';
import { renamePatiently } from '../../../operators/index.ts';

/** Only the syncs wait for the device, so only they leave the event loop. */
export interface Disk {
  /** With any parents that are missing. */
  makeFolder(path: string): void;
  /** `create` empties a file that exists. */
  open(path: string, how: 'create' | 'existing'): DiskFile;
  rename(from: string, to: string): void;
  /** A missing file is no error. */
  remove(path: string): void;
  /** Makes the folder's names last, but not what their files hold. */
  syncFolder(path: string): Promise<void>;
}

export interface DiskFile {
  write(bytes: Uint8Array, position: number): void;
  truncate(length: number): void;
  /** After a failure the system may forget what was unsynced, so a second success would prove nothing. */
  sync(): Promise<void>;
  close(): void;
}

const syncData = promisify(fdatasync);

/** Windows, some file systems and a parent that we may not list give no way to sync a folder. */
const CANNOT_SYNC_FOLDER = new Set(['EACCES', 'EINVAL', 'EISDIR', 'ENOTSUP', 'EPERM']);

export const REAL_DISK: Disk = {
  makeFolder: (path) => void mkdirSync(path, { recursive: true }),
  open(path, how) {
    const descriptor = openSync(path, how === 'create' ? 'w' : 'r+');
    return {
      write(bytes, position) {
        for (let done = 0; done < bytes.length; )
          done += writeSync(descriptor, bytes, done, bytes.length - done, position + done);
      },
      truncate: (length) => ftruncateSync(descriptor, length),
      sync: () => syncData(descriptor),
      close: () => closeSync(descriptor),
    };
  },
  rename: renamePatiently,
  remove: (path) => rmSync(path, { force: true }),
  async syncFolder(path) {
    try {
      const handle = await open(path, 'r');
      await handle.sync().finally(() => handle.close());
    } catch (error) {
      if (!CANNOT_SYNC_FOLDER.has(systemCode(error) ?? '')) throw error;
    }
  },
};

let current = REAL_DISK;

export function currentDisk(): Disk {
  return current;
}

/** Databases that are opened from now on write through `disk`. */
export function replaceDisk(disk: Disk = REAL_DISK): void {
  current = disk;
}

/** Has `change` work on the file, then syncs and closes it. */
export async function syncFile(file: DiskFile, change?: (file: DiskFile) => void): Promise<void> {
  try {
    change?.(file);
    await file.sync();
  } finally {
    file.close();
  }
}
