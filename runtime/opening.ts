import { resolve } from 'node:path';
import { keptAlive, pool, SILENT, sweepTempDirectory } from '../actors/index.ts';
import { SqlError } from '../planner/index.ts';
import { Calls, reported } from './calls.ts';
import { Engine } from './engine.ts';
import { FileAccess } from './files/index.ts';
import { type OpenOptions, readOpenOptions } from './options.ts';
import { Session } from './session.ts';
import { checkCombination, defaultSettings } from './settings.ts';
import { openStore } from './storage/disk/index.ts';

/** Gives the first session. */
export async function openEngine(path: string | undefined, options: OpenOptions): Promise<Calls> {
  if (path !== undefined && (typeof path !== 'string' || path === '')) {
    throw new SqlError('QUERY_VALIDATION', 'The first argument of open is the path of a folder', {
      hint: 'For a database in memory, write open(undefined, options).',
    });
  }
  const { logger: log = SILENT, readOnly, views, files, trino, settings: given } = readOpenOptions(options);
  const folder = path === ':memory:' ? undefined : path;
  const tempDirectory = folder === undefined || readOnly ? undefined : resolve(folder);
  const settings = { ...defaultSettings(), tempDirectory, ...given };
  checkCombination(settings);
  if (folder === undefined && readOnly)
    throw new SqlError('QUERY_VALIDATION', 'readOnly needs the path of a database');
  const store = folder === undefined ? undefined : await reported(() => openStore(folder, { readOnly, log }));
  try {
    if (settings.tempDirectory !== undefined) await sweepTempDirectory(settings.tempDirectory);
    if (settings.scheduleSeed === undefined) await keptAlive(pool().grow(settings.threads));
    const client = trino && new (await import('./trino/client.ts')).TrinoClient(trino);
    const engine = new Engine(settings, log, store, readOnly, views, new FileAccess(files), client);
    await engine.views.open();
    return new Calls(new Session(engine, true));
  } catch (error) {
    await store?.close();
    throw error;
  }
}
