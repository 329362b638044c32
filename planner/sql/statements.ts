import { parseAlter } from './alterations.ts';
import { parseChange, parseTruncate } from './changes.ts';
import type { Command, ExplainFormat, CreateTable, ObjectKind, Statement } from './commands.ts';
import { parseCopy, parseTransfer } from './copy.ts';
import { Cursor } from './cursor.ts';
import { errorAt, notSupported } from './errors.ts';
import { parseExpression } from './expressions.ts';
import { words } from './keywords.ts';
import { parseCancel, parseRefresh, parseViewOptions } from './materialized-views.ts';
import { parseQuery, parseWith, queryOf } from './query.ts';
import type { Expression } from './syntax.ts';
import { parseLayout, parseTableElements } from './table-definitions.ts';
import { parseBegin, parseCheckpoint, parseEnd } from './transactions.ts';

const QUERY_STARTS = words('select from values table with ( pivot unpivot describe desc show summarize');

const OTHER_STATEMENTS = words(`
  analyze attach call comment deallocate detach execute grant install load merge
  pragma prepare release revoke savepoint use vacuum
`);

const OTHER_OBJECTS = words(`
  database function index macro persistent recursive schema secret sequence trigger type unique
`);

const MAX_CHARACTERS = 2 ** 26;

/** Parses a script. Empty statements are left out. */
export function parse(text: string): Statement[] {
  if (text.length > MAX_CHARACTERS) {
    throw errorAt('LIMIT_EXCEEDED', `The SQL is longer than ${MAX_CHARACTERS} characters`, {
      line: 1,
      column: 1,
    });
  }
  const cursor = new Cursor(text);
  const statements: Statement[] = [];
  while (cursor.peek().kind !== 'end') {
    if (cursor.accept(';')) continue;
    cursor.parameters = [];
    cursor.parameterNumbers.clear();
    const command = parseCommand(cursor);
    if (cursor.peek().kind !== 'end' && !cursor.sees(';'))
      throw cursor.unexpected('the end of the statement');
    statements.push({ ...command, parameters: cursor.parameters });
  }
  return statements;
}

function parseCommand(cursor: Cursor): Command {
  const at = cursor.peek();
  switch (at.key) {
    case 'create':
      return parseCreate(cursor);
    case 'drop':
      return parseDrop(cursor);
    case 'set':
    case 'reset':
      return parseSet(cursor);
    case 'explain':
      return parseExplain(cursor);
    case 'refresh':
      return parseRefresh(cursor);
    case 'cancel':
      return parseCancel(cursor);
    case 'alter':
      return parseAlter(cursor);
    case 'copy':
      return parseCopy(cursor);
    case 'export':
    case 'import':
    case 'publish':
      return parseTransfer(cursor, at.key);
    case 'truncate':
      return parseTruncate(cursor);
    case 'begin':
    case 'start':
      return parseBegin(cursor);
    case 'commit':
    case 'end':
      return parseEnd(cursor, 'commit');
    case 'rollback':
    case 'abort':
      return parseEnd(cursor, 'rollback');
    case 'force':
      cursor.refuse('force install');
      return parseCheckpoint(cursor);
    case 'checkpoint':
      return parseCheckpoint(cursor);
    case 'insert':
    case 'update':
    case 'delete':
    case 'with': {
      const commonTables = parseWith(cursor);
      return parseChange(cursor, commonTables) ?? parseQuery(cursor, commonTables);
    }
    default:
      if (cursor.sees('show', 'create')) return parseShowCreate(cursor);
      if (QUERY_STARTS.has(at.key)) return parseQuery(cursor);
      if (OTHER_STATEMENTS.has(at.key)) throw notSupported(at.key.toUpperCase(), at);
      throw cursor.unexpected('a statement');
  }
}

function parseExplain(cursor: Cursor): Command {
  const at = cursor.next();
  const { analyze, format } = parseExplainOptions(cursor);
  const query = cursor.nested(1, () => parseCommand(cursor));
  if (query.kind === 'query') return { kind: 'explain', at, analyze, format, query };
  if (query.kind === 'refresh' && format !== 'text')
    throw notSupported('EXPLAIN of a refresh in this format', at);
  if (query.kind === 'refresh' && !analyze) return { ...query, isExplained: true };
  if (query.kind === 'copyTo' && !analyze)
    return { kind: 'explain', at, analyze, format, query: query.query };
  if (query.kind !== 'insert' && query.kind !== 'update' && query.kind !== 'delete')
    throw notSupported(`EXPLAIN${analyze ? ' ANALYZE' : ''} of this statement`, query.at);
  if (analyze) throw notSupported(`EXPLAIN ANALYZE of ${query.kind.toUpperCase()}`, query.at);
  return { kind: 'explain', at, analyze, format, query };
}

function parseExplainOptions(cursor: Cursor): { analyze: boolean; format: ExplainFormat } {
  let analyze = cursor.acceptOneOf('analyze', 'analyse') !== undefined;
  let format: ExplainFormat | undefined = 'text';
  if (cursor.seesParenthesizedQuery() || !cursor.accept('(')) return { analyze, format };
  do {
    if (cursor.acceptOneOf('analyze', 'analyse'))
      analyze = !['false', 'off'].includes(cursor.acceptOneOf('true', 'on', 'false', 'off') ?? 'on');
    else if (cursor.accept('format')) format = cursor.acceptOneOf('text', 'json', 'mermaid', 'html');
    else throw notSupported('An EXPLAIN option other than ANALYZE and FORMAT', cursor.peek());
    if (format === undefined) throw cursor.unexpected('text, json, mermaid or html');
  } while (cursor.accept(','));
  cursor.expect(')');
  return { analyze, format };
}

function parseShowCreate(cursor: Cursor): Command {
  const at = cursor.peek();
  cursor.expect('show', 'create');
  const what = parseObjectKind(cursor, 'show create');
  return { kind: 'showCreate', at, what, relation: cursor.name(`the name of a ${what}`) };
}

function parseObjectKind(cursor: Cursor, verb: string): ObjectKind {
  if (cursor.accept('materialized', 'view')) return 'materialized view';
  const what = cursor.acceptOneOf('table', 'view');
  if (what !== undefined) return what;
  const at = cursor.peek();
  if (!OTHER_OBJECTS.has(at.key)) throw cursor.unexpected('TABLE or VIEW');
  const suffix = ['view', 'index'].includes(cursor.peek(1).key) ? ` ${cursor.peek(1).key}` : '';
  throw notSupported(`${verb} ${at.key}${suffix}`.toUpperCase(), at);
}

function parseCreate(cursor: Cursor): Command {
  const at = cursor.next();
  const replaces = cursor.accept('or', 'replace');
  const isTemporary = ['temp', 'temporary'].some(
    (word) => cursor.accept(word) || cursor.accept('local', word),
  );
  const what = parseObjectKind(cursor, 'create');
  const skips = cursor.accept('if', 'not', 'exists');
  if (replaces && skips) throw errorAt('SQL_SYNTAX', 'OR REPLACE and IF NOT EXISTS exclude each other', at);
  let onExisting: CreateTable['onExisting'] = replaces ? 'replace' : 'fail';
  if (skips) onExisting = 'skip';
  const head = { at, onExisting, isTemporary, name: cursor.name(`a name for the ${what}`) };

  if (what === 'table' && cursor.sees('(') && ![',', ')'].includes(cursor.peek(2).key)) {
    return { kind: 'createTable', ...head, ...parseTableElements(cursor), ...parseLayout(cursor) };
  }
  const columnNames = cursor.columnNames();
  const layout = what === 'table' ? parseLayout(cursor) : {};
  const given = what === 'materialized view' ? parseViewOptions(cursor) : {};
  cursor.expect('as');
  const first = cursor.peek();
  const query = parseQuery(cursor);
  const defined = { ...head, columnNames, query, sql: cursor.textFrom(first) };
  if (what === 'view') return { kind: 'createView', ...defined };
  const isEmpty = !cursor.accept('with', 'data') && cursor.accept('with', 'no', 'data');
  if (what === 'materialized view')
    return {
      kind: 'createMaterializedView',
      ...defined,
      options: isEmpty ? { ...given, isDeferred: true } : given,
    };
  const limit = { kind: 'number', at, text: '0' } as const;
  return {
    kind: 'createTableAs',
    ...head,
    ...layout,
    columnNames,
    query: isEmpty ? { ...queryOf(query), limit } : query,
  };
}

function parseDrop(cursor: Cursor): Command {
  const at = cursor.next();
  const what = parseObjectKind(cursor, 'drop');
  const ifExists = cursor.accept('if', 'exists');
  const name = cursor.name(`the name of a ${what}`);
  cursor.refuse(',', 'Dropping several objects at once');
  cursor.refuse('cascade', 'DROP … CASCADE');
  cursor.accept('restrict');
  return { kind: 'drop', at, what, name, ifExists };
}

function parseSet(cursor: Cursor): Command {
  const at = cursor.next();
  if (cursor.seesIdentifier(1)) {
    for (const scope of ['global', 'local', 'variable']) cursor.refuse(scope, `SET ${scope.toUpperCase()}`);
    cursor.accept('session');
  }
  const isTimeZone = cursor.accept('time', 'zone');
  const name = isTimeZone ? 'timeZone' : cursor.name('the name of a setting').parts.join('.');
  if (at.key === 'reset') return { kind: 'set', at, name };
  if (!cursor.acceptOneOf('=', 'to') && !isTimeZone) throw cursor.unexpected('"=" or TO');
  if (cursor.accept('default')) return { kind: 'set', at, name };
  if (cursor.accept('on')) return { kind: 'set', at, name, value: { kind: 'string', at, value: 'on' } };
  return { kind: 'set', at, name, value: parseExpression(cursor) };
}

export function parseLoneExpression(text: string): Expression {
  return parseExpression(new Cursor(text));
}
