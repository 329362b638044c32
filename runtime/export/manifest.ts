/** What an export holds. Only the files that it lists belong to the export, so replacing it replaces all at once. */
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type MaterializedView, SqlError, type View } from '../../planner/index.ts';
import type { Runner } from '../statements/runner.ts';
import { corrupt, systemCode } from '../storage/disk/errors.ts';
import { digest } from './fingerprints.ts';
import { flawInManifest } from './manifest-shape.ts';

export const MANIFEST = 'bobbin-export.json';
const FORMAT = 1;

export interface Manifest {
  readonly tables: readonly ListedTable[];
  readonly views: readonly (View & { readonly name: string })[];
}

export interface ListedTable {
  /** Its CREATE TABLE. */
  readonly sql: string;
  /** In the order of the rows. */
  readonly files: readonly ListedFile[];
  readonly materialized?: {
    readonly view: MaterializedView;
    readonly isIncremental: boolean;
    readonly reads: readonly string[];
  };
}

export interface ListedFile {
  readonly path: string;
  readonly rows: number;
  readonly bytes: number;
  readonly sha256: string;
}

export function manifestText(contents: Manifest): string {
  return `${JSON.stringify({ format: FORMAT, checksum: digest(JSON.stringify(contents)), contents }, null, 1)}\n`;
}

/** Undefined if the folder has none. */
export async function readManifest({ files }: Runner, folder: string): Promise<Manifest | undefined> {
  const path = join(folder, MANIFEST);
  files.checkPath(path);
  let read: { format?: unknown; checksum?: unknown; contents: Manifest } | null;
  try {
    read = JSON.parse(await readFile(path, 'utf8')) as typeof read;
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return undefined;
    throw error instanceof SyntaxError ? corrupt(path, 'it is not JSON') : error;
  }
  if (typeof read?.format === 'number' && read.format > FORMAT)
    throw new SqlError('NOT_SUPPORTED', `${folder} has format ${read.format}, which needs a newer Bobbin`);
  if (read === null || read.checksum !== digest(JSON.stringify(read.contents ?? null)))
    throw corrupt(path, 'its checksum does not match');
  if (read.format !== FORMAT) throw corrupt(path, 'it names no format');
  const flaw = flawInManifest(read.contents);
  if (flaw !== undefined) throw corrupt(path, `contents${flaw} is not valid`);
  return read.contents;
}

export async function measured(runner: Runner, path: string): Promise<Pick<ListedFile, 'bytes' | 'sha256'>> {
  const hash = createHash('sha256');
  let bytes = 0;
  for await (const piece of createReadStream(path, { highWaterMark: 2 ** 20 }) as AsyncIterable<Buffer>) {
    runner.checkInterrupted();
    hash.update(piece);
    bytes += piece.length;
  }
  return { bytes, sha256: hash.digest('hex') };
}
