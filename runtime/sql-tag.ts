import { SqlError } from '../planner/errors.ts';
import { alwaysQuotedName } from '../planner/sql/quoting.ts';

/** Characters that would join a placeholder into a longer token, as in `$1` followed by `0`. */
const ENDS_IN_WORD = /[\p{L}\p{N}_$]$/u;
const STARTS_WITH_WORD = /^[\p{L}\p{N}_$]/u;

/** SQL with its values kept apart. One made by the `sql` tag can be placed inside another. */
export class SqlFragment {
  /** The SQL, with `$1`, `$2`, … for the values. */
  readonly text: string;

  /** There is one more piece of SQL than there are values. */
  constructor(
    readonly pieces: readonly string[],
    readonly params: readonly unknown[],
  ) {
    this.text = pieces
      .map((piece, index) => {
        const before = index === 0 ? '' : `$${index}${STARTS_WITH_WORD.test(piece) ? ' ' : ''}`;
        const after = index < params.length && ENDS_IN_WORD.test(piece) ? ' ' : '';
        return before + piece + after;
      })
      .join('');
  }
}

/**
 * A template tag. Each `${value}` becomes a parameter and never SQL, unless it is itself a fragment. An array may
 * stand for a list, as in `id IN ${ids}`.
 */
export function sql(template: TemplateStringsArray, ...values: readonly unknown[]): SqlFragment {
  checkTemplate(template);
  return interleaved(template, values);
}

/** A quoted name, of one part or several: `sql.identifier('t', column)`. */
sql.identifier = (...parts: readonly string[]): SqlFragment => {
  if (parts.length === 0 || !parts.every((part) => typeof part === 'string' && /^[^\0]+$/.test(part)))
    throw new SqlError('QUERY_VALIDATION', 'sql.identifier takes names that are not empty');
  return sql.raw(parts.map(alwaysQuotedName).join('.'));
};

/** Values or fragments with a separator between them, which is a comma unless another fragment is given. */
sql.join = (items: Iterable<unknown>, separator: SqlFragment = sql`, `): SqlFragment => {
  if (typeof items !== 'object' || !items?.[Symbol.iterator] || !(separator instanceof SqlFragment))
    throw new SqlError('QUERY_VALIDATION', 'sql.join takes a list, and a separator such as sql` AND `');
  const values = [...items].flatMap((item, at) => (at === 0 ? [item] : [separator, item]));
  return interleaved(Array<string>(values.length + 1).fill(''), values);
};

/** Text that becomes SQL as it is. Never pass it anything that a user has had a say in. */
sql.raw = (text: string): SqlFragment => {
  if (typeof text !== 'string') throw new SqlError('QUERY_VALIDATION', 'sql.raw takes a string');
  return new SqlFragment([text], []);
};

function interleaved(texts: readonly string[], values: readonly unknown[]): SqlFragment {
  const pieces = [texts[0]];
  const params: unknown[] = [];
  values.forEach((value, index) => {
    const inner = value instanceof SqlFragment ? value : { pieces: ['', ''], params: [value] };
    pieces[pieces.length - 1] += inner.pieces[0];
    inner.params.forEach((param, position) => {
      params.push(param);
      pieces.push(inner.pieces[position + 1]);
    });
    pieces[pieces.length - 1] += texts[index + 1];
  });
  return new SqlFragment(pieces, params);
}

function checkTemplate(template: unknown): void {
  if (!Array.isArray(template) || !('raw' in template)) {
    throw new SqlError('QUERY_VALIDATION', 'sql is a template tag, not a function', {
      hint: 'Write sql`SELECT …`, without parentheses.',
    });
  }
  if (template.includes(undefined)) {
    throw new SqlError('QUERY_VALIDATION', 'The sql template holds an invalid escape sequence', {
      hint: 'Write \\\\ for a backslash, or pass the text as a value.',
    });
  }
}
