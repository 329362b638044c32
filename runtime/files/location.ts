/** What a path in SQL stands for. */
import { homedir } from 'node:os';
import { sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SqlError } from '../../planner/index.ts';

export type Location =
  | { readonly kind: 'local'; readonly path: string }
  | { readonly kind: 'stdin' }
  | { readonly kind: 'web'; readonly url: URL }
  | { readonly kind: 's3'; readonly bucket: string; readonly key: string };

export const STDIN_PATH = '/dev/stdin';

const HOME = sep === '/' ? /^~(?=\/)/ : /^~(?=[/\\])/;

export function locationOf(written: string): Location {
  if (written.includes('\0')) throw new SqlError('FILE_ERROR', 'A path cannot hold a NUL character');
  if (written === STDIN_PATH) return { kind: 'stdin' };
  const scheme = /^([a-z][a-z\d+]+):\/\//i.exec(written)?.[1].toLowerCase();
  switch (scheme) {
    case undefined:
      return { kind: 'local', path: written.replace(HOME, () => homedir()) };
    case 'file':
      return { kind: 'local', path: parsing(written, () => fileURLToPath(written)) };
    case 'http':
    case 'https':
      return { kind: 'web', url: parsing(written, () => new URL(written)) };
    case 's3':
    case 's3a': {
      // A bucket's name becomes part of a host's.
      const [, bucket, key = ''] = /^\w+:\/\/([a-z\d][\w.-]*)(?:\/(.*))?$/is.exec(written) ?? [];
      if (bucket === undefined || !key.isWellFormed())
        throw new SqlError('FILE_ERROR', `${shown(written)} is not of the form s3://bucket/key`);
      return { kind: 's3', bucket, key };
    }
    default:
      throw new SqlError('NOT_SUPPORTED', `The scheme of ${shown(written)} is not supported`, {
        hint: 'Use a path, or a URL with http, https or s3.',
      });
  }
}

/** For a message: without the user and the password of a URL, even of one that cannot be parsed. */
export function shown(written: string): string {
  return written.replace(/^(\w+:\/\/)[^/]*@/, '$1');
}

function parsing<Result>(written: string, parse: () => Result): Result {
  try {
    return parse();
  } catch {
    throw new SqlError('FILE_ERROR', `${shown(written)} is not a valid URL`);
  }
}
