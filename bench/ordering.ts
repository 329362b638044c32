/** Reads from a query's text how far its row order is fixed. It shares no code with the engine under test. */

export interface Ordering {
  /** The output columns that the outermost ORDER BY sorts on. All of them if a key is anything else. */
  readonly keys: readonly number[];
  /** The query without its outermost LIMIT and OFFSET, if it has any. */
  readonly unlimited?: string;
}

const QUOTED_OR_COMMENT = /'(?:[^']|'')*'|"(?:[^"]|"")*"|--.*|\/\*[\s\S]*?\*\//g;
const DIRECTION = /(\s+(asc|desc))?(\s+nulls\s+(first|last))?$/i;

export function orderingOf(query: string, names: readonly string[]): Ordering {
  const outer = outermostText(query);
  const limit = /\b(limit|offset|fetch)\b/i.exec(outer);
  const unlimited = limit === null ? undefined : query.slice(0, limit.index);
  const orderBy = /\border\s+by\b/i.exec(outer);
  if (orderBy === null) return { keys: [], unlimited };

  let start = orderBy.index + orderBy[0].length;
  const keys = outer
    .slice(start, limit?.index)
    .split(',')
    .map(({ length }) => {
      const item = query.slice(start, start + length);
      start += length + 1;
      return columnOf(item, names);
    });
  return { keys: keys.includes(-1) ? names.map((_, index) => index) : keys, unlimited };
}

/** The text with all that is quoted, commented or in parentheses blanked, and every position kept. */
function outermostText(query: string): string {
  let depth = 0;
  return query
    .replace(QUOTED_OR_COMMENT, (text) => ' '.repeat(text.length))
    .replace(/[\s\S]/g, (character) => {
      if (character === '(') depth++;
      if (character === ')') depth--;
      return depth > 0 ? ' ' : character;
    });
}

function columnOf(item: string, names: readonly string[]): number {
  const key = item.replace(/;\s*$/, '').trim().replace(DIRECTION, '');
  if (/^\d+$/.test(key)) return Number(key) - 1;
  const name = key.replace(/^"(.*)"$/, '$1').toLowerCase();
  return names.findIndex((candidate) => candidate.toLowerCase() === name);
}
