/** Expands `*`, `?`, `[a-z]` and `**` in a path. */
import { type Dirent, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { sep } from 'node:path';
import { SqlError } from '../../planner/index.ts';

const WILDCARD = /[*?[]/;
const SEPARATOR = sep === '/' ? '/' : /[/\\]/;

/** The matching files in order of name. A path without wildcards is left for its reader to find. */
export function expandPath(written: string): string[] {
  if (/^[a-z][a-z\d+]+:\/\//i.test(written)) {
    throw new SqlError('NOT_SUPPORTED', `Cannot read ${written}: only local files are supported`);
  }
  const path = written.replace(/^~(?=\/)/, () => homedir());
  if (!WILDCARD.test(path) || isFile(path)) return [path];
  const parts = path.split(SEPARATOR);
  const files = [...new Set(matches('', parts.at(-1) === '**' ? [...parts, '*'] : parts))];
  if (files.length === 0) throw new SqlError('FILE_ERROR', `No file matches ${written}`);
  return files.toSorted();
}

/** `folder` is empty or ends in a slash. */
function matches(folder: string, [part, ...rest]: readonly string[]): string[] {
  if (part === '**') {
    // Links are not followed here, since one could lead in a circle.
    const deeper = entriesOf(folder).filter((entry) => entry.isDirectory() && !entry.name.startsWith('.'));
    return [
      ...matches(folder, rest),
      ...deeper.flatMap(({ name }) => matches(`${folder}${name}/`, [part, ...rest])),
    ];
  }
  const names = WILDCARD.test(part) ? namesMatching(folder, part) : [part];
  if (rest.length === 0) return names.map((name) => folder + name).filter(isFile);
  return names.flatMap((name) => matches(`${folder}${name}/`, rest));
}

/** As in a shell, a wildcard passes over names that start with a dot. */
function namesMatching(folder: string, part: string): string[] {
  const pattern = patternOf(part);
  return entriesOf(folder)
    .map(({ name }) => name)
    .filter(
      (name) => name === part || (pattern.test(name) && (part.startsWith('.') || !name.startsWith('.'))),
    );
}

function patternOf(part: string): RegExp {
  const source = part.replace(
    /\[([!^]?)([^\]]+)\]|\*+|[?.+^$(){}|[\]\\]/g,
    (token, not?: string, set?: string) => {
      if (set !== undefined) return `[${not === '' ? '' : '^'}${set.replaceAll(/[\\[]/g, '\\$&')}]`;
      if (token.startsWith('*')) return '.*';
      return token === '?' ? '.' : `\\${token}`;
    },
  );
  try {
    return new RegExp(`^${source}$`, 'su');
  } catch (cause) {
    throw new SqlError('FILE_ERROR', `"${part}" is not a valid file pattern`, { cause });
  }
}

function entriesOf(folder: string): Dirent[] {
  return unlessAbsent(folder, () => readdirSync(folder || '.', { withFileTypes: true })) ?? [];
}

function isFile(path: string): boolean {
  return unlessAbsent(path, () => statSync(path).isFile()) ?? false;
}

/** Any other failure is reported, since passing over a folder would silently leave out its rows. */
function unlessAbsent<Result>(path: string, look: () => Result): Result | undefined {
  try {
    return look();
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    throw new SqlError('FILE_ERROR', `Cannot read ${path}: ${message}`, { cause });
  }
}
