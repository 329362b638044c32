/** Bobbin and DuckDB, side by side in this process, with the same threads and the same room. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Database, open } from 'bobbin-sql';
import { scratchFolder } from './cached-folder.ts';
import { DuckDB } from './duckdb.ts';
import type { Options } from './suite.ts';

export interface Engines {
  readonly bobbin: Database;
  readonly duckdb: DuckDB;
}

const MEMORY_ON_DISK = '3GB';

/** Past scale 1 the tables may not fit in memory, so both databases are on disk. */
export async function openEngines(
  options: Options,
): Promise<Engines & { readonly close: () => Promise<void> }> {
  const { threads, scale, source } = options;
  const folder = scale > 1 && source === 'tables' ? scratchFolder('engines') : undefined;
  const limit = folder === undefined ? {} : { memoryLimit: MEMORY_ON_DISK };
  const bobbin = await open(folder && join(folder, 'bobbin'), { threads, ...limit, ...options.set });
  const duckdb = await DuckDB.open(threads, folder && join(folder, 'tables.duckdb'));
  if (folder !== undefined) await duckdb.exec(`SET memory_limit = '${MEMORY_ON_DISK.replace('GB', 'GiB')}'`);
  async function close(): Promise<void> {
    duckdb.close();
    await bobbin.close();
    if (folder !== undefined) rmSync(folder, { recursive: true });
  }
  return { bobbin, duckdb, close };
}
