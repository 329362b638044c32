/** COPY, with its options in parentheses or, as PostgreSQL once had them, in a row; and the same for a whole database. */
import type { CopyFrom, CopyOption, CopyTo, TransferDatabase } from './commands.ts';
import type { Cursor } from './cursor.ts';
import { notSupported } from './errors.ts';
import { parseExpression } from './expressions.ts';
import { parseOperand } from './operands.ts';
import { parseParenthesizedQuery, queryOf, selectAll } from './query.ts';
import type { Expression, Identifier, Name, Query } from './syntax.ts';

export function parseCopy(cursor: Cursor): CopyTo | CopyFrom {
  const at = cursor.next();
  if (cursor.sees('(')) {
    const query = parseParenthesizedQuery(cursor);
    cursor.expect('to');
    return { kind: 'copyTo', at, query, ...parseFile(cursor, 'stdout') };
  }
  cursor.refuse('from database', 'COPY FROM DATABASE');
  const table =
    cursor.peek().kind === 'string' ? nameOf(cursor.label('a path')) : cursor.name('a table name');
  const columnNames = cursor.columnNames();
  if (cursor.accept('from'))
    return { kind: 'copyFrom', at, table, columnNames, ...parseFile(cursor, 'stdin') };
  if (!cursor.accept('to')) throw cursor.unexpected('TO or FROM');
  return { kind: 'copyTo', at, query: selecting(table, columnNames), ...parseFile(cursor, 'stdout') };
}

export function parseTransfer(cursor: Cursor, verb: TransferDatabase['verb']): TransferDatabase {
  const at = cursor.next();
  cursor.expect('database');
  const path = parsePath(cursor);
  const options = cursor.sees('(') ? cursor.parenthesized(() => parseOption(cursor)) : [];
  return { kind: 'transfer', at, verb, path, options };
}

function nameOf({ text, at }: Identifier): Name {
  return { kind: 'name', at, parts: [text] };
}

function stringOf({ text, at }: Identifier): Expression {
  return { kind: 'string', at, value: text };
}

function selecting(name: Name, columnNames: readonly Identifier[]): Query {
  const all = selectAll({ kind: 'table', at: name.at, name });
  const items = columnNames.map((column) => ({ expr: nameOf(column) }));
  return queryOf(items.length === 0 ? all : { ...all, items });
}

function parseFile(cursor: Cursor, stream: 'stdin' | 'stdout'): Pick<CopyTo, 'path' | 'options'> {
  const at = cursor.peek();
  cursor.refuse('program', 'COPY with a program');
  const path = cursor.accept(stream) ? stringOf({ text: `/dev/${stream}`, at }) : parsePath(cursor);
  cursor.accept('with');
  const options = cursor.sees('(')
    ? cursor.parenthesized(() => parseOption(cursor))
    : parseOptionsInRow(cursor);
  cursor.refuse('where', 'COPY … WHERE');
  return { path, options };
}

function parsePath(cursor: Cursor): Expression {
  const { kind, key } = cursor.peek();
  if (kind === 'string' || kind === 'quoted') return stringOf(cursor.label('a path'));
  if (kind === 'parameter' || key === '(') return parseOperand(cursor);
  throw cursor.unexpected('a path in quotes');
}

/** An option without a value is switched on. */
function parseOption(cursor: Cursor): CopyOption {
  const name = cursor.label('the name of an option');
  const endsAt = (ahead: number): boolean => [',', ')'].includes(cursor.peek(ahead).key);
  if (endsAt(0)) return { name, value: stringOf({ ...name, text: 'true' }) };
  cursor.accept('=');
  const at = cursor.peek();
  const item = (): Expression => {
    const { kind, key } = cursor.peek();
    const isWord = (kind === 'word' || kind === 'quoted' || key === '*') && endsAt(1);
    return isWord ? stringOf({ at: cursor.peek(), text: cursor.next().text }) : parseExpression(cursor);
  };
  if (cursor.acceptOneOf('on', 'off'))
    return { name, value: stringOf({ at, text: String(at.key === 'on') }) };
  if (!cursor.sees('(')) return { name, value: item() };
  const items = cursor.parenthesized(item);
  return { name, value: items.length === 1 ? items[0] : { kind: 'list', at, items } };
}

function parseOptionsInRow(cursor: Cursor): CopyOption[] {
  const options: CopyOption[] = [];
  for (;;) {
    const at = cursor.peek();
    const add = (text: string, value: Expression): number => options.push({ name: { text, at }, value });
    if (cursor.sees('binary')) throw notSupported("PostgreSQL's binary format", at);
    if (cursor.accept('csv')) add('format', stringOf({ text: 'csv', at }));
    else if (cursor.accept('header')) add('header', stringOf({ text: 'true', at }));
    else if (cursor.accept('force', 'quote')) add('force_quote', parseColumnsInRow(cursor));
    else if (cursor.accept('force', 'not', 'null')) add('force_not_null', parseColumnsInRow(cursor));
    else if (cursor.acceptOneOf('delimiter', 'null', 'quote', 'escape', 'encoding')) {
      cursor.accept('as');
      if (cursor.peek().kind !== 'string') throw cursor.unexpected('a string');
      add(at.key, stringOf(cursor.label('a string')));
    } else return options;
  }
}

function parseColumnsInRow(cursor: Cursor): Expression {
  const at = cursor.peek();
  if (cursor.accept('*')) return stringOf({ text: '*', at });
  return { kind: 'list', at, items: cursor.list(() => stringOf(cursor.identifier('a column name'))) };
}
