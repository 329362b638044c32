/** Function calls, including the standard's few that separate their arguments with keywords. */
import type { Cursor } from './cursor.ts';
import { notSupported } from './errors.ts';
import { parseArithmetic, parseExpression } from './expressions.ts';
import { INTERVAL_UNITS } from './keywords.ts';
import type { Expression, FunctionCall, Name } from './syntax.ts';

type Invocation = Pick<FunctionCall, 'name' | 'args' | 'distinct'>;

const TRIMS = { both: 'trim', leading: 'ltrim', trailing: 'rtrim' };

/** Starts at the opening parenthesis. */
export function parseCall(cursor: Cursor, { parts, at }: Name): FunctionCall {
  if (parts.length > 1) throw notSupported('A qualified or chained function call', at);
  cursor.expect('(');
  const invocation = parseInvocation(cursor, parts[0].toLowerCase());
  cursor.refuse('order by', 'ORDER BY inside an aggregate');
  refuseNullTreatment(cursor);
  cursor.expect(')');
  cursor.refuse('within group');
  const filter = parseFilter(cursor);
  refuseNullTreatment(cursor);
  cursor.refuse('over', 'A window function (OVER)');
  return { kind: 'call', at, ...invocation, filter };
}

function refuseNullTreatment(cursor: Cursor): void {
  cursor.refuse('ignore nulls');
  cursor.refuse('respect nulls');
}

function parseFilter(cursor: Cursor): Expression | undefined {
  if (!cursor.accept('filter', '(')) return undefined;
  cursor.accept('where');
  const filter = parseExpression(cursor);
  cursor.expect(')');
  return filter;
}

function parseInvocation(cursor: Cursor, name: string): Invocation {
  if (cursor.sees(')') || (name === 'count' && cursor.sees('*', ')'))) {
    cursor.accept('*');
    return { name, args: [] };
  }
  switch (name) {
    case 'extract':
      return parseExtract(cursor);
    case 'position':
      return parsePosition(cursor);
    case 'substring':
      return parseSubstring(cursor);
    case 'trim':
      return parseTrim(cursor);
    case 'overlay':
    case 'columns':
      throw notSupported(name.toUpperCase(), cursor.peek(-2));
    default: {
      const distinct = cursor.acceptOneOf('distinct', 'all') === 'distinct';
      return { name, distinct, args: parseArguments(cursor) };
    }
  }
}

function parseArguments(cursor: Cursor): Expression[] {
  return cursor.list(
    () => {
      const { key } = cursor.peek(1);
      if (key === ':=' || key === '=>') throw notSupported('A named argument', cursor.peek());
      if (cursor.sees('lambda') && cursor.seesIdentifier(1)) throw notSupported('A lambda', cursor.peek());
      return parseExpression(cursor);
    },
    () => cursor.sees(')'),
  );
}

function parseExtract(cursor: Cursor): Invocation {
  const { key } = cursor.peek();
  const { text, at } = cursor.label('a date part');
  cursor.expect('from');
  // The spelling shows in the column's name, and DuckDB normalizes only the units that are keywords.
  const unit = INTERVAL_UNITS.has(key) ? key.replace(/(?<!ie)s$/, '').toUpperCase() : text;
  const field: Expression = { kind: 'string', at, value: unit };
  return { name: 'date_part', args: [field, parseExpression(cursor)] };
}

function parsePosition(cursor: Cursor): Invocation {
  const needle = parseArithmetic(cursor);
  cursor.expect('in');
  return { name: 'position', args: [parseExpression(cursor), needle] };
}

function parseSubstring(cursor: Cursor): Invocation {
  const args = parseArguments(cursor);
  const clause = (key: string): Expression | undefined =>
    args.length === 1 && cursor.accept(key) ? parseExpression(cursor) : undefined;
  let start = clause('from');
  const length = clause('for');
  if (length !== undefined) start ??= clause('from') ?? { kind: 'number', at: length.at, text: '1' };
  return { name: 'substring', args: [...args, start, length].filter((arg) => arg !== undefined) };
}

function parseTrim(cursor: Cursor): Invocation {
  const name = TRIMS[cursor.acceptOneOf('both', 'leading', 'trailing') ?? 'both'];
  const first = cursor.sees('from') ? [] : parseArguments(cursor);
  return { name, args: cursor.accept('from') ? [parseExpression(cursor), ...first] : first };
}
