/** The statements that create, refresh and show materialized views. */
import type { RefreshRequest, RefreshTrigger } from '../plan/index.ts';
import type { Command, Refresh, ViewOptions } from './commands.ts';
import type { Cursor } from './cursor.ts';
import { errorAt } from './errors.ts';

export const PERIOD_MS: Readonly<Record<string, number>> = {
  week: 604_800_000,
  day: 86_400_000,
  hour: 3_600_000,
  minute: 60_000,
  second: 1000,
  millisecond: 1,
};

/** The clauses come in any order. */
export function parseViewOptions(cursor: Cursor): ViewOptions {
  let options: ViewOptions = {};
  for (;;) {
    const at = cursor.peek();
    const clause = parseClause(cursor);
    if (clause === undefined) return options;
    if (Object.keys(clause).some((key) => key in options))
      throw errorAt('SQL_SYNTAX', `${at.key.toUpperCase()} is given twice`, at);
    options = { ...options, ...clause };
  }
}

function parseClause(cursor: Cursor): ViewOptions | undefined {
  if (cursor.accept('build')) {
    const build = cursor.acceptOneOf('immediate', 'deferred');
    if (build === undefined) throw cursor.unexpected('IMMEDIATE or DEFERRED');
    return { isDeferred: build === 'deferred' };
  }
  if (cursor.accept('refresh')) {
    const request = acceptRequest(cursor);
    if (request !== undefined) return { request };
    if (!cursor.sees('on')) throw cursor.unexpected('AUTO, INCREMENTAL, PARTITIONS or COMPLETE');
  }
  if (cursor.accept('on')) return { trigger: parseTrigger(cursor) };
  if (cursor.accept('partition', 'by')) {
    cursor.expect('(');
    const partitionBy = cursor.identifier("the name of one of the view's columns");
    cursor.expect(')');
    return { partitionBy };
  }
  if (cursor.accept('with')) return { minMaxRepair: cursor.parenthesized(() => parseRepair(cursor)).at(-1) };
  cursor.refuse('distributed by', 'DISTRIBUTED BY in a materialized view');
  return undefined;
}

function acceptRequest(cursor: Cursor): RefreshRequest | undefined {
  const method = cursor.acceptOneOf('auto', 'incremental', 'partitions', 'complete');
  if (method === undefined) return undefined;
  return { method, mayFallBack: method === 'auto' || (method !== 'complete' && cursor.accept('fallback')) };
}

function parseTrigger(cursor: Cursor): RefreshTrigger {
  const kind = cursor.acceptOneOf('manual', 'commit', 'schedule');
  if (kind === undefined) throw cursor.unexpected('MANUAL, COMMIT or SCHEDULE');
  if (kind !== 'schedule') return { kind };
  cursor.expect('every');
  const at = cursor.peek();
  const count = parseWholeNumber(cursor, 'a whole number');
  const unit = Object.keys(PERIOD_MS).find((name) => cursor.acceptOneOf(name, `${name}s`));
  if (unit === undefined) throw cursor.unexpected('a unit, from MILLISECONDS to WEEKS');
  if (count === 0) throw errorAt('QUERY_VALIDATION', 'The period of a schedule cannot be 0', at);
  const everyMs = count * PERIOD_MS[unit];
  if (!Number.isSafeInteger(everyMs))
    throw errorAt('QUERY_VALIDATION', 'The period of a schedule is too long', at);
  return { kind, everyMs };
}

function parseWholeNumber(cursor: Cursor, what: string): number {
  const { kind, text } = cursor.peek();
  if ((kind !== 'number' && kind !== 'string') || !/^\d{1,15}$/.test(text)) throw cursor.unexpected(what);
  return Number(cursor.next().text);
}

function parseRepair(cursor: Cursor): boolean {
  const { text, at } = cursor.label('the name of an option');
  if (text.toLowerCase() !== 'min_max_repair')
    throw errorAt('QUERY_VALIDATION', `Unknown option "${text}"`, at, 'The only one is min_max_repair.');
  cursor.expect('=');
  if (!/^(true|false)$/i.test(cursor.peek().text)) throw cursor.unexpected('TRUE or FALSE');
  return cursor.next().text.toLowerCase() === 'true';
}

export function parseRefresh(cursor: Cursor): Refresh {
  const at = cursor.next();
  cursor.expect('materialized', 'view');
  return { kind: 'refresh', at, view: cursor.name('the name of a view'), request: acceptRequest(cursor) };
}

export function parseCancel(cursor: Cursor): Command {
  const at = cursor.next();
  cursor.expect('materialized', 'view', 'task');
  return { kind: 'cancelTask', at, task: parseWholeNumber(cursor, 'the id of a task') };
}
