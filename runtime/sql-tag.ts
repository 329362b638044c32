import { SqlError } from '../planner/index.ts';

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

/** A template tag. Each `${value}` becomes a parameter and never SQL, unless it is itself a fragment. */
export function sql(template: TemplateStringsArray, ...values: readonly unknown[]): SqlFragment {
  checkTemplate(template);
  const pieces = [template[0]];
  const params: unknown[] = [];
  values.forEach((value, index) => {
    const inner = value instanceof SqlFragment ? value : { pieces: ['', ''], params: [value] };
    pieces[pieces.length - 1] += inner.pieces[0];
    inner.params.forEach((param, position) => {
      params.push(param);
      pieces.push(inner.pieces[position + 1]);
    });
    pieces[pieces.length - 1] += template[index + 1];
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
