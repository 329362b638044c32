/** Regular expressions as re2js compiles them. It is loaded on first use, and each thread keeps its own patterns. */
import { createRequire } from 'node:module';
import type * as Re2 from 're2js';
import { SqlError } from '../../../../planner/index.ts';

/** The bits of a pattern's flags. */
export const IGNORE_CASE = 1;
export const DOT_ALL = 2;
export const LITERAL = 4;
export const GLOB = 8;
/** The match must be the whole text. */
export const WHOLE = 16;

/** Compiling cannot be stopped, and takes seconds at this length. */
const MAX_CHARACTERS = 250_000;
const MAX_CACHED = 256;
const NOTHING = '[^\\x00-\\x{10FFFF}]';

let library: typeof Re2 | undefined;
const cache = new Map<string, Re2.RE2JS>();

export function escapePattern(text: string): string {
  return text.replaceAll(/[^\w\u0080-\uffff]/g, (symbol) => (symbol === '\0' ? '\\x00' : `\\${symbol}`));
}

/** The inside of a glob's brackets. A range that runs backwards is empty. */
function globClass(members: string, isNegated: boolean): string {
  const ranges = members.replaceAll(/(.)(?:-(.))?/gsu, (_, first: string, last: string = first) =>
    Buffer.compare(Buffer.from(first), Buffer.from(last)) > 0
      ? ''
      : `${escapePattern(first)}-${escapePattern(last)}`,
  );
  if (ranges === '') return isNegated ? '.' : NOTHING;
  return `[${isNegated ? '^' : ''}${ranges}]`;
}

/** A glob with an open bracket or a dangling backslash matches nothing. */
function globAsPattern(glob: string): string {
  const token = /\\(.)|\[(!|(?!!))(.[^\]]*)\]|./gsu;
  return glob.replaceAll(token, (symbol, escaped?: string, negation?: string, members?: string) => {
    if (members !== undefined) return globClass(members, negation === '!');
    if (symbol === '[' || symbol === '\\') return NOTHING;
    if (symbol === '*' || symbol === '?') return symbol === '*' ? '.*' : '.';
    return escapePattern(escaped ?? symbol);
  });
}

function compile(pattern: string, flags: number): Re2.RE2JS {
  if (pattern.length > MAX_CHARACTERS)
    throw new SqlError('LIMIT_EXCEEDED', `A pattern may have at most ${MAX_CHARACTERS} characters`);
  library ??= createRequire(import.meta.url)('re2js') as typeof Re2;
  const { RE2JS, RE2JSException } = library;
  let source = flags & LITERAL ? escapePattern(pattern) : pattern;
  if (flags & GLOB) source = globAsPattern(pattern);
  try {
    return RE2JS.compile(
      source,
      (flags & IGNORE_CASE ? RE2JS.CASE_INSENSITIVE : 0) | (flags & DOT_ALL ? RE2JS.DOTALL : 0),
    );
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    const problem = error.message.replace('error parsing regexp: ', '').slice(0, 200);
    throw new SqlError('DATA_ERROR', `Invalid regular expression: ${problem}`, {
      hint: /\(\?<?[=!]|\\[1-9]/.test(pattern)
        ? "The syntax is RE2's, which has no lookaround and no backreferences."
        : undefined,
    });
  }
}

export function compiledPattern(pattern: string, flags: number): Re2.RE2JS {
  const key = `${flags} ${pattern}`;
  let compiled = cache.get(key);
  if (compiled === undefined) {
    compiled = compile(pattern, flags);
    if (cache.size === MAX_CACHED) cache.clear();
    cache.set(key, compiled);
  }
  return compiled;
}

/** If LIKE could say the same: the literals between which anything may stand. */
export function literalsOfPattern(pattern: string, flags: number): string[] | undefined {
  if (flags & IGNORE_CASE) return undefined;
  if (flags & GLOB) return /[?[\\]/.test(pattern) ? undefined : pattern.split('*');
  if (flags & LITERAL) return flags & WHOLE ? [pattern] : ['', pattern, ''];
  const parts = /^(\^?)((?:[^\\^$.|?*+()[{]|\\[!-/:-@[-`{-~])*)(\$?)$/.exec(pattern);
  if (parts === null) return undefined;
  const [, start, escaped, end] = parts;
  const openEnd = (anchor: string): string[] => (anchor || flags & WHOLE ? [] : ['']);
  return [...openEnd(start), escaped.replaceAll(/\\(.)/g, '$1'), ...openEnd(end)];
}
