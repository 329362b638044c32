/** Function calls, including the standard's few that separate their arguments with keywords. */
import type { Cursor } from './cursor.ts';
import { errorAt } from './errors.ts';
import { parseArithmetic, parseExpression } from './expressions.ts';
import { INTERVAL_UNITS } from './keywords.ts';
import { parseOrderBy } from './query.ts';
import type { Expression, FunctionCall, Identifier, OrderItem, Position } from './syntax.ts';
import { parseOver } from './windows.ts';

type Invocation = Pick<FunctionCall, 'name' | 'args' | 'names' | 'distinct' | 'orderBy'>;

const TRIMS = { both: 'trim', leading: 'ltrim', trailing: 'rtrim' };
const ORDERED_SETS = new Map([
  ['percentile_cont', 'quantile_cont'],
  ['percentile_disc', 'quantile_disc'],
  ['mode', 'mode'],
]);
/** In any other call, `x -> y` reaches into JSON. */
const TAKES_LAMBDA = /^((list|array)_)?(transform|apply|filter|reduce)$|^columns$/;

/** Starts at the opening parenthesis. `receiver` is the `x` of `x.f(…)`. */
export function parseCall(cursor: Cursor, name: string, at: Position, receiver?: Expression): Expression {
  const key = name.toLowerCase();
  cursor.expect('(');
  let invocation =
    receiver === undefined ? parseInvocation(cursor, key) : parseChained(cursor, key, receiver);
  let ignoreNulls = parseNullTreatment(cursor);
  if (cursor.accept('order')) invocation = ordered(invocation, parseOrderBy(cursor), at);
  ignoreNulls ??= parseNullTreatment(cursor);
  cursor.expect(')');
  if (key === 'columns' && invocation.args.length === 1)
    return { kind: 'columns', at, selector: invocation.args[0] };
  const [first] = invocation.args;
  if (key === 'unpack' && invocation.args.length === 1 && first.kind === 'columns')
    return { ...first, isSpread: true };
  if (cursor.accept('within', 'group')) invocation = parseWithinGroup(cursor, invocation, at);
  const filter = parseFilter(cursor);
  // Without OVER, it belongs to the call around this one.
  if (cursor.peek(2).key === 'over') ignoreNulls ??= parseNullTreatment(cursor);
  const over = cursor.accept('over') ? parseOver(cursor) : undefined;
  return { kind: 'call', at, ...invocation, filter, ignoreNulls, over };
}

function parseChained(cursor: Cursor, name: string, receiver: Expression): Invocation {
  const { args, names } = cursor.sees(')')
    ? { args: [], names: undefined }
    : parseNamedArguments(cursor, name, true);
  return { name, args: [receiver, ...args], names: names && [undefined, ...names] };
}

function parseNullTreatment(cursor: Cursor): boolean | undefined {
  if (cursor.accept('ignore', 'nulls')) return true;
  return cursor.accept('respect', 'nulls') ? false : undefined;
}

/** For a percentile or a mode, what is ordered is the argument. */
function parseWithinGroup(cursor: Cursor, invocation: Invocation, at: Position): Invocation {
  if (invocation.distinct || invocation.orderBy)
    throw errorAt('SQL_SYNTAX', 'WITHIN GROUP cannot follow DISTINCT or ORDER BY', at);
  cursor.expect('(', 'order');
  const orderBy = parseOrderBy(cursor);
  cursor.expect(')');
  const name = ORDERED_SETS.get(invocation.name);
  if (name === undefined) return { ...invocation, orderBy };
  if (orderBy.length > 1) throw errorAt('SQL_SYNTAX', `${invocation.name} orders by one expression`, at);
  return ordered({ name, args: [orderBy[0].expr, ...invocation.args] }, orderBy, at);
}

/** A quantile counts from the other end when its order descends, which a negative fraction says. */
function ordered(invocation: Invocation, orderBy: readonly OrderItem[], at: Position): Invocation {
  const { name, args } = invocation;
  if (!/^quantile(_cont|_disc)?$/.test(name)) return { ...invocation, orderBy };
  const [{ expr, direction }] = orderBy;
  const type = { text: 'DOUBLE', at, modifiers: [] };
  const negated = (fraction: Expression): Expression =>
    fraction.kind === 'list'
      ? { ...fraction, items: fraction.items.map(negated) }
      : {
          kind: 'operator',
          at,
          symbol: '-',
          args: [{ kind: 'cast', at, operand: fraction, type, orNull: false }],
        };
  const [value, ...fractions] = args.length <= 1 ? [expr, ...args] : args;
  return { ...invocation, args: [value, ...(direction === 'desc' ? fractions.map(negated) : fractions)] };
}

function parseFilter(cursor: Cursor): Expression | undefined {
  if (!cursor.accept('filter', '(')) return undefined;
  cursor.accept('where');
  const filter = parseExpression(cursor);
  cursor.expect(')');
  return filter;
}

function parseInvocation(cursor: Cursor, name: string): Invocation {
  if (cursor.sees(')') || cursor.sees('order') || (name === 'count' && cursor.sees('*', ')'))) {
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
      return parseOverlay(cursor);
    default: {
      const distinct = cursor.acceptOneOf('distinct', 'all') === 'distinct';
      return { name, distinct, ...parseNamedArguments(cursor, name, name === 'columns') };
    }
  }
}

function parseArguments(cursor: Cursor): Expression[] {
  return cursor.list(
    () => parseExpression(cursor),
    () => cursor.sees(')'),
  );
}

function parseNamedArguments(
  cursor: Cursor,
  name: string,
  mayStartWithLambda: boolean,
): Pick<Invocation, 'args' | 'names'> {
  const names: (string | undefined)[] = [];
  const argument = (): Expression => {
    const isNamed = [':=', '=>'].includes(cursor.peek(1).key);
    const position = names.push(isNamed ? cursor.label('a name').text : undefined);
    if (isNamed) cursor.next();
    const allowsArrow = (position > 1 || mayStartWithLambda) && TAKES_LAMBDA.test(name);
    return parseLambda(cursor, allowsArrow) ?? parseExpression(cursor);
  };
  const args = cursor.list(argument, () => cursor.sees(')'));
  return { args, names: names.some((written) => written !== undefined) ? names : undefined };
}

/** `lambda x, i: body`, `x -> body` or `(x, i) -> body`. */
export function parseLambda(cursor: Cursor, allowsArrow: boolean): Expression | undefined {
  const at = cursor.peek();
  const parameter = (): Identifier => cursor.identifier('a parameter');
  const hasKeyword = cursor.sees('lambda') && cursor.seesIdentifier(1);
  if (!hasKeyword && !(allowsArrow && cursor.keyAfterGroup() === '->')) return undefined;
  if (hasKeyword) cursor.next();
  const parameters = cursor.sees('(') ? cursor.parenthesized(parameter) : cursor.list(parameter);
  cursor.expect(hasKeyword ? ':' : '->');
  return { kind: 'lambda', at, parameters, body: parseExpression(cursor) };
}

function parseOverlay(cursor: Cursor): Invocation {
  const args = parseArguments(cursor);
  for (const key of ['placing', 'from', 'for']) {
    if (!cursor.accept(key)) break;
    args.push(parseExpression(cursor));
  }
  return { name: 'overlay', args };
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
  return { name, args: cursor.accept('from') ? [...parseArguments(cursor), ...first] : first };
}
