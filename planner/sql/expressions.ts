/** Operators, by Pratt's method: each takes as its right operand whatever binds tighter than itself. */
import { type Comparison, NEGATED } from '../plan/index.ts';
import { call, parseMember, parseSubscript } from './collections.ts';
import type { Cursor } from './cursor.ts';
import { errorAt, notSupported } from './errors.ts';
import { parseOperand } from './operands.ts';
import { parseParenthesizedQuery } from './query.ts';
import type { Expression, Position } from './syntax.ts';
import { parseTypeName } from './type-names.ts';

const POWER = {
  or: 1,
  and: 2,
  not: 3,
  is: 4,
  comparison: 5,
  membership: 6,
  other: 7,
  sum: 8,
  product: 9,
  exponent: 10,
  zone: 11,
  sign: 12,
  postfix: 13,
};

const COMPARISONS = new Map<string, Comparison>([
  ['=', '='],
  ['==', '='],
  ['<>', '<>'],
  ['!=', '<>'],
  ['<', '<'],
  ['<=', '<='],
  ['>', '>'],
  ['>=', '>='],
]);

interface Infix {
  readonly power: number;
  /** Starts at the operator. */
  readonly parse: (cursor: Cursor, left: Expression, power: number) => Expression;
}

function infixes(keys: string, power: number, parse: Infix['parse']): [string, Infix][] {
  return keys.split(' ').map((key) => [key, { power, parse }]);
}

function refused(key: string, construct: string): [string, Infix][] {
  return infixes(key, POWER.postfix, (cursor) => {
    throw notSupported(construct, cursor.peek());
  });
}

const INFIXES = new Map<string, Infix>([
  ...infixes('or', POWER.or, parseConnective),
  ...infixes('and', POWER.and, parseConnective),
  ...infixes('is isnull notnull', POWER.is, parseIs),
  ...infixes([...COMPARISONS.keys()].join(' '), POWER.comparison, parseComparison),
  ...infixes('not', POWER.membership, parseNegated),
  ...infixes('between', POWER.membership, parseBetween),
  ...infixes('in', POWER.membership, parseIn),
  ...infixes('like ilike', POWER.membership, parseLike),
  ...infixes('|| & | << >> ~ !~ ~* !~* ~~ !~~ ~~* !~~* -> ->> ^@ && @> <@ <-> <=>', POWER.other, parseBinary),
  ...infixes('+ -', POWER.sum, parseBinary),
  ...infixes('* / // %', POWER.product, parseBinary),
  ...infixes('^ **', POWER.exponent, parseBinary),
  ...infixes('::', POWER.postfix, parseCastSuffix),
  ...infixes('[', POWER.postfix, parseSubscript),
  ...infixes('.', POWER.postfix, parseMember),
  ...infixes('!', POWER.postfix, (cursor, operand) => call('factorial', cursor.next(), operand)),
  ...infixes('at', POWER.zone, parseAtTimeZone),
  ...infixes('glob similar', POWER.membership, parsePattern),
  ...infixes('collate', POWER.postfix, parseCollation),
  ...refused('overlaps', 'OVERLAPS'),
]);

const NEGATABLE = new Set(['between', 'in', 'like', 'ilike', 'similar', 'glob']);

/** Takes operators that bind tighter than `floor`. */
export function parseExpression(cursor: Cursor, floor = 0): Expression {
  return cursor.nested(1, () => {
    let left = parsePrefixed(cursor);
    for (;;) {
      const infix = INFIXES.get(cursor.peek().key);
      if (infix === undefined || infix.power <= floor) return left;
      left = infix.parse(cursor, left, infix.power);
    }
  });
}

/** Stops before `IN`, `AND` and the like. */
export function parseArithmetic(cursor: Cursor): Expression {
  return parseExpression(cursor, POWER.membership);
}

function parsePrefixed(cursor: Cursor): Expression {
  const at = cursor.peek();
  switch (at.key) {
    case 'not':
      cursor.next();
      return negate(parseExpression(cursor, POWER.not), at);
    case '-':
    case '+':
    case '~':
    case '@': {
      cursor.next();
      const operand = parseExpression(cursor, at.key === '-' || at.key === '+' ? POWER.sign : POWER.other);
      if (at.key !== '-' || operand.kind !== 'number') {
        return { kind: 'operator', at, symbol: at.key, args: [operand] };
      }
      // The sign belongs to the literal, or -2147483648 would not be an INTEGER.
      const { text } = operand;
      return { kind: 'number', at, text: text.startsWith('-') ? text.slice(1) : `-${text}` };
    }
    default:
      return parseOperand(cursor);
  }
}

function negate(operand: Expression, at: Position): Expression {
  return { kind: 'not', at, operand };
}

function parseBinary(cursor: Cursor, left: Expression, power: number): Expression {
  const at = cursor.next();
  return { kind: 'operator', at, symbol: at.key, args: [left, parseExpression(cursor, power)] };
}

function parseConnective(cursor: Cursor, left: Expression, power: number): Expression {
  const kind = cursor.sees('and') ? 'and' : 'or';
  const args = [left];
  while (cursor.accept(kind)) args.push(parseExpression(cursor, power));
  return { kind, at: left.at, args };
}

function parseCastSuffix(cursor: Cursor, operand: Expression): Expression {
  const at = cursor.next();
  return { kind: 'cast', at, operand, type: parseTypeName(cursor), orNull: false };
}

function parseIs(cursor: Cursor, operand: Expression, power: number): Expression {
  const at = cursor.next();
  if (at.key !== 'is') return { kind: 'isNull', at, operand, negated: at.key === 'notnull' };
  const negated = cursor.accept('not');
  if (cursor.acceptOneOf('null', 'unknown')) return { kind: 'isNull', at, operand, negated };
  if (cursor.accept('distinct', 'from')) {
    const right = parseExpression(cursor, power);
    return { kind: 'compare', at, op: negated ? 'is' : 'is not', left: operand, right };
  }
  const truth = cursor.acceptOneOf('true', 'false');
  if (truth === undefined) throw cursor.unexpected('NULL, TRUE, FALSE or DISTINCT FROM');
  const type = { text: 'BOOLEAN', at, modifiers: [] };
  return {
    kind: 'compare',
    at,
    op: negated ? 'is not' : 'is',
    left: { kind: 'cast', at, operand, type, orNull: false },
    right: { kind: 'boolean', at, value: truth === 'true' },
  };
}

function parseComparison(cursor: Cursor, left: Expression, power: number): Expression {
  const at = cursor.next();
  const op = COMPARISONS.get(at.key) ?? '=';
  if (cursor.acceptOneOf('any', 'some')) return parseAny(cursor, left, op, at);
  if (cursor.accept('all')) return negate(parseAny(cursor, left, NEGATED[op], at), at);
  const right = parseExpression(cursor, power);
  if (COMPARISONS.has(cursor.peek().key)) {
    throw errorAt('SQL_SYNTAX', 'Comparisons cannot be chained', cursor.peek(), 'Join them with AND.');
  }
  return { kind: 'compare', at, op, left, right };
}

function parseAny(cursor: Cursor, operand: Expression, op: Comparison, at: Position): Expression {
  if (cursor.seesParenthesizedQuery()) {
    return { kind: 'anyRow', at, op, operand, query: parseParenthesizedQuery(cursor) };
  }
  cursor.expect('(');
  const list = parseExpression(cursor);
  cursor.expect(')');
  return (
    overList(operand, op, list, at) ??
    overElements(list, (right) => ({ kind: 'compare', at, op, left: operand, right }), at)
  );
}

/** TRUE if the test holds for an element, and otherwise NULL if it is NULL for one. */
function overElements(
  list: Expression,
  testOf: (element: Expression) => Expression,
  at: Position,
): Expression {
  const element = { text: 'an element', at };
  const test = testOf({ kind: 'name', at, parts: [element.text] });
  const holdsForSome = (body: Expression): Expression =>
    call('len', at, call('list_filter', at, list, { kind: 'lambda', at, parameters: [element], body }));
  const branches = [
    { when: holdsForSome(test), result: { kind: 'boolean', at, value: true } },
    {
      when: holdsForSome({ kind: 'isNull', at, operand: test, negated: false }),
      result: { kind: 'null', at },
    },
  ] as const;
  return { kind: 'case', at, branches, otherwise: { kind: 'boolean', at, value: false } };
}

/** Undefined unless the list's items are known without running anything. */
function overList(
  operand: Expression,
  op: Comparison,
  list: Expression,
  at: Position,
): Expression | undefined {
  if (list.kind === 'parameter') return { kind: 'anyItem', at, op, operand, items: [list] };
  return list.kind === 'list' ? { kind: 'anyItem', at, op, operand, items: list.items } : undefined;
}

function parseIn(cursor: Cursor, operand: Expression): Expression {
  const at = cursor.next();
  if (cursor.seesParenthesizedQuery()) return parseAny(cursor, operand, '=', at);
  if (!cursor.sees('(')) {
    const list = parseArithmetic(cursor);
    return overList(operand, '=', list, at) ?? call('contains', at, list, operand);
  }
  const items = cursor.accept('(', ')') ? [] : cursor.parenthesized(() => parseExpression(cursor));
  return { kind: 'anyItem', at, op: '=', operand, items };
}

function parseNegated(cursor: Cursor, operand: Expression, power: number): Expression {
  const at = cursor.next();
  if (cursor.accept('null')) return { kind: 'isNull', at, operand, negated: true };
  const { key } = cursor.peek();
  const infix = NEGATABLE.has(key) ? INFIXES.get(key) : undefined;
  if (infix === undefined) throw cursor.unexpected('BETWEEN, IN, LIKE or ILIKE');
  const test = infix.parse(cursor, operand, power);
  return test.kind === 'operator' ? { ...test, symbol: `!${test.symbol}` } : negate(test, at);
}

function parseBetween(cursor: Cursor, operand: Expression): Expression {
  const at = cursor.next();
  const isSymmetric = cursor.acceptOneOf('symmetric', 'asymmetric') === 'symmetric';
  const low = parseArithmetic(cursor);
  cursor.expect('and');
  const between = { kind: 'between', at, operand, low, high: parseArithmetic(cursor) } as const;
  return isSymmetric
    ? { kind: 'or', at, args: [between, { ...between, low: between.high, high: low }] }
    : between;
}

/** Text is always compared by its bytes. */
function parseCollation(cursor: Cursor, operand: Expression): Expression {
  cursor.next();
  const { text, at } = cursor.label('a collation');
  if (/^(c|posix|binary)$/i.test(text)) return operand;
  throw notSupported(`The collation ${text}`, at, 'To ignore case, compare lower(…).');
}

function parseAtTimeZone(cursor: Cursor, moment: Expression, power: number): Expression {
  const at = cursor.next();
  cursor.expect('time', 'zone');
  return call('timezone', at, parseExpression(cursor, power), moment);
}

function parsePattern(cursor: Cursor, text: Expression): Expression {
  const at = cursor.next();
  if (at.key === 'similar') cursor.expect('to');
  return call(at.key === 'glob' ? 'glob' : 'regexp_full_match', at, text, parseArithmetic(cursor));
}

function parseLike(cursor: Cursor, text: Expression): Expression {
  const at = cursor.next();
  const symbol = at.key === 'like' ? '~~' : '~~*';
  if (cursor.sees('any') || cursor.sees('all')) return parseLikeList(cursor, text, symbol, at);
  const args = [text, parseArithmetic(cursor)];
  if (cursor.accept('escape')) args.push(parseArithmetic(cursor));
  return { kind: 'operator', at, symbol, args };
}

/** `LIKE ANY (list)` and `LIKE ALL (list)`. A NOT before LIKE applies to each pattern. */
function parseLikeList(cursor: Cursor, text: Expression, symbol: string, at: Position): Expression {
  const isNegated = cursor.peek(-2).key === 'not';
  const isAll = cursor.next().key === 'all';
  if (cursor.seesParenthesizedQuery()) throw notSupported('LIKE with a subquery of patterns', at);
  cursor.expect('(');
  const list = parseExpression(cursor);
  cursor.expect(')');
  const sought = isAll === isNegated ? symbol : `!${symbol}`;
  const some = overElements(
    list,
    (pattern) => ({ kind: 'operator', at, symbol: sought, args: [text, pattern] }),
    at,
  );
  // The caller negates the whole once more.
  return isAll === isNegated ? some : negate(some, at);
}
