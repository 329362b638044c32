/** `*`, `?` and `[a-z]` within a name, and `**` for any depth of folders. */
import { SqlError } from '../../planner/index.ts';

export const WILDCARD = /[*?[]/;

/** Stands for a star. No name holds it. */
const ANY = '/';

/** A name that is spelt just as the pattern matches too. */
export function nameMatcher(part: string): (name: string) => boolean {
  const source = part.replace(
    /\[([!^]?)([^\]]+)\]|\*+|[?.+^$(){}|[\]\\]/g,
    (token, not?: string, set?: string) => {
      if (set !== undefined) return `[${not === '' ? '' : '^'}${set.replaceAll(/[\\[]/g, '\\$&')}]`;
      if (token.startsWith('*')) return ANY;
      return token === '?' ? '.' : `\\${token}`;
    },
  );
  // A lookahead never backtracks, so each piece between two stars is sought once, and not in every combination.
  const [first, ...rest] = source.split(ANY);
  const sought = rest.map((piece, at) =>
    at === rest.length - 1 ? `.*${piece}` : `(?=(.*?${piece}))(?:\\${at + 1})`,
  );
  try {
    const pattern = new RegExp(`^${first}${sought.join('')}$`, 'su');
    return (name) => name === part || pattern.test(name);
  } catch (cause) {
    throw new SqlError('FILE_ERROR', `"${part}" is not a valid file pattern`, { cause });
  }
}

/** A last `**` stands for all the files below. */
export function endingInName(parts: readonly string[]): readonly string[] {
  return parts.at(-1) === '**' ? [...parts, '*'] : parts;
}

/** For a store that has keys and no folders. */
export function keyMatcher(pattern: string): (key: string) => boolean {
  const parts = endingInName(pattern.split('/')).map((part) => (part === '**' ? part : nameMatcher(part)));
  return (key) => {
    const names = key.split('/');
    // How many names the parts so far may have matched.
    let reached = [0];
    for (const part of parts) {
      const [least = names.length] = reached;
      reached =
        part === '**'
          ? [...names.keys()].slice(least)
          : reached.filter((at) => at < names.length && part(names[at])).map((at) => at + 1);
    }
    return reached.includes(names.length);
  };
}

/** DuckDB's order: shallow files first, then by name, a folder at a time. */
export function inOrder(files: readonly string[], ifNone: string): string[] {
  if (files.length === 0) throw new SqlError('FILE_ERROR', ifNone);
  return [...new Set(files)]
    .map((path) => ({ path, depth: path.split('/').length, key: path.replaceAll('/', '\0') }))
    .sort((a, b) => a.depth - b.depth || (a.key < b.key ? -1 : 1))
    .map(({ path }) => path);
}
