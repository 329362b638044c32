/** Readers of command-line values. */
import { resolve } from 'node:path';
import { InvalidArgumentError } from 'commander';

export function positive(text: string): number {
  if (!(Number(text) > 0 && Number(text) < Infinity))
    throw new InvalidArgumentError('Expected a positive number.');
  return Number(text);
}

export function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Expected a whole number, 1 or more.');
  return Number(text);
}

/** npm runs scripts in the project's root, but a path means where the user stands. */
export function userPath(path: string): string {
  return resolve(process.env.INIT_CWD ?? '.', path);
}
