/** Lists, structs and maps as they are written, and the ways to reach into them. Most become calls. */
import { parseCall } from './calls.ts';
import type { Cursor } from './cursor.ts';
import { parseExpression } from './expressions.ts';
import { parseParenthesizedQuery } from './query.ts';
import type { Expression, FunctionCall, Position } from './syntax.ts';

export function call(name: string, at: Position, ...args: Expression[]): FunctionCall {
  return { kind: 'call', at, name, args };
}

export function parseList(cursor: Cursor, at: Position): Expression {
  if (cursor.accept('array') && cursor.sees('('))
    return { kind: 'array', at, query: parseParenthesizedQuery(cursor) };
  cursor.expect('[');
  const ends = (): boolean => cursor.sees(']');
  const items = ends() ? [] : cursor.list(() => parseExpression(cursor), ends);
  const list: Expression =
    items.length === 1 && cursor.accept('for')
      ? parseComprehension(cursor, items[0], at)
      : { kind: 'list', at, items };
  cursor.expect(']');
  return list;
}

/** With a condition, each element becomes a list of one result or of none, so that its index stays what it was. */
function parseComprehension(cursor: Cursor, result: Expression, at: Position): Expression {
  const parameters = cursor.list(() => cursor.identifier('a name'));
  cursor.expect('in');
  const list = parseExpression(cursor);
  const transformed = (body: Expression): Expression =>
    call('list_transform', at, list, { kind: 'lambda', at, parameters, body });
  if (!cursor.accept('if')) return transformed(result);
  const branches = [
    { when: parseExpression(cursor), result: { kind: 'list', at, items: [result] } as const },
  ];
  return call('flatten', at, transformed({ kind: 'case', at, branches }));
}

export function parseStruct(cursor: Cursor, at: Position): Expression {
  const fields = parseEntries(cursor, () => cursor.label('the name of a field').text);
  return {
    ...call('struct_pack', at),
    args: fields.map(([, value]) => value),
    names: fields.map(([name]) => name),
  };
}

export function parseMap(cursor: Cursor, at: Position): Expression {
  cursor.expect('map');
  const entries = cursor.accept('{', '}') ? [] : parseEntries(cursor, () => parseExpression(cursor));
  const side = (index: 0 | 1): Expression => ({
    kind: 'list',
    at,
    items: entries.map((entry) => entry[index]),
  });
  return call('map', at, side(0), side(1));
}

function parseEntries<Key>(cursor: Cursor, parseKey: () => Key): [Key, Expression][] {
  cursor.expect('{');
  const entry = (): [Key, Expression] => {
    const key = parseKey();
    cursor.expect(':');
    return [key, parseExpression(cursor)];
  };
  const entries = cursor.list(entry, () => cursor.sees('}'));
  cursor.expect('}');
  return entries;
}

/** `[index]` or `[from:to:step]`. */
export function parseSubscript(cursor: Cursor, operand: Expression): Expression {
  const at = cursor.next();
  const part = (): Expression | undefined =>
    cursor.sees(':') || cursor.sees('::') || cursor.sees(']') ? undefined : parseExpression(cursor);
  const from = part();
  if (from !== undefined && cursor.accept(']'))
    return { ...call('array_extract', at, operand, from), notation: 'subscript' };
  // DuckDB writes a missing end before a step as `-`.
  const skipsEnd = cursor.accept('::') || cursor.accept(':', '-', ':');
  if (!skipsEnd) cursor.expect(':');
  const to = skipsEnd ? undefined : part();
  const step = skipsEnd || cursor.accept(':') ? part() : undefined;
  cursor.expect(']');
  const bounds = [from ?? openEnd('from', step, at), to ?? openEnd('to', step, at), ...(step ? [step] : [])];
  return { ...call('array_slice', at, operand, ...bounds), notation: 'subscript' };
}

/** A bound that is left out is the first position or the last, and the other when the step is negative. */
function openEnd(end: 'from' | 'to', step: Expression | undefined, at: Position): Expression {
  const number = (text: string): Expression => ({ kind: 'number', at, text });
  const [forwards, backwards] = (end === 'from' ? ['1', '-1'] : ['-1', '1']).map(number);
  if (step === undefined) return forwards;
  if (step.kind === 'number') return step.text.startsWith('-') ? backwards : forwards;
  return call(
    'if',
    at,
    { kind: 'compare', at, op: '<', left: step, right: number('0') },
    backwards,
    forwards,
  );
}

/** Those of `(a, b)`. Any other expression is its own only part. */
export function partsOf(expr: Expression): readonly Expression[] {
  return expr.kind === 'call' && expr.notation === 'row' ? expr.args : [expr];
}

/** `.field`, or `.f(…)`, which passes the operand as the first argument. */
export function parseMember(cursor: Cursor, operand: Expression): Expression {
  const at = cursor.next();
  if (cursor.accept('*')) return call('unnest', at, call('struct_concat', at, operand));
  const name = cursor.label('the name of a field').text;
  if (cursor.sees('(')) return parseCall(cursor, name, at, operand);
  return { ...call('struct_extract', at, operand, { kind: 'string', at, value: name }), notation: 'field' };
}
