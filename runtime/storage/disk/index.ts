/** A database in a folder: a manifest, a log and segment files. docs/storage.md describes the format. */
import { resolve } from 'node:path';
import type { Log } from '../../../actors/index.ts';
import type { Store } from '../store.ts';
import { fileError } from './errors.ts';
import { Folder } from './folder.ts';
import { Reader } from './reader.ts';
import { Writer } from './writer.ts';

export { type Disk, type DiskFile, REAL_DISK, replaceDisk } from './disk.ts';

export async function openStore(path: string, options: { readOnly: boolean; log: Log }): Promise<Store> {
  const folder = new Folder(resolve(path));
  try {
    return await (options.readOnly ? Reader : Writer).open(folder, options.log);
  } catch (error) {
    throw fileError(`Cannot open the database ${folder.path}`, error);
  }
}
