import { existsSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

export const CLI = resolve('dist/cli.js');

/** The first of these that is on the PATH. */
export function program(...names: string[]): string {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (found === undefined) throw new Error(`These tests need ${names[0]} on the PATH`);
  return found;
}
