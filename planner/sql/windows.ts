/** OVER and WINDOW clauses. */
import type { Cursor } from './cursor.ts';
import { errorAt } from './errors.ts';
import { parseArithmetic, parseExpression } from './expressions.ts';
import { words } from './keywords.ts';
import { parseOrderBy } from './query.ts';
import type { FrameSyntax, NamedWindow, WindowSpec } from './syntax.ts';

const CLAUSE_STARTS = words('partition order rows range groups');

/** Starts after OVER. */
export function parseOver(cursor: Cursor): WindowSpec {
  if (cursor.sees('(')) return parseWindowSpec(cursor);
  return { base: cursor.identifier('a window'), partitionBy: [], orderBy: [] };
}

export function parseNamedWindows(cursor: Cursor): NamedWindow[] {
  return cursor.list(() => {
    const name = cursor.identifier('a name for the window');
    cursor.expect('as');
    return { name, spec: parseWindowSpec(cursor) };
  });
}

function parseWindowSpec(cursor: Cursor): WindowSpec {
  cursor.expect('(');
  const hasBase = cursor.seesIdentifier() && !CLAUSE_STARTS.has(cursor.peek().key);
  const base = hasBase ? cursor.identifier('a window') : undefined;
  const partitionBy = cursor.accept('partition', 'by') ? cursor.list(() => parseExpression(cursor)) : [];
  const orderBy = cursor.accept('order') ? parseOrderBy(cursor) : [];
  const frame = parseFrame(cursor);
  cursor.expect(')');
  return { base, partitionBy, orderBy, frame };
}

function parseFrame(cursor: Cursor): FrameSyntax | undefined {
  const at = cursor.peek();
  const unit = cursor.acceptOneOf('rows', 'range', 'groups');
  if (unit === undefined) return undefined;
  const hasEnd = cursor.accept('between');
  const start = parseBound(cursor);
  if (hasEnd) cursor.expect('and');
  const end = hasEnd ? parseBound(cursor) : ({ side: 'current' } as const);
  if (rankOf(start) > rankOf(end) || rankOf(start) === 2 || rankOf(end) === -2) {
    throw errorAt('SQL_SYNTAX', 'This frame would start after it ends', at);
  }
  return { at, unit, start, end, exclude: parseExclusion(cursor) };
}

function rankOf({ side, offset }: FrameSyntax['start']): number {
  return { preceding: -1, current: 0, following: 1 }[side] * (offset === undefined ? 2 : 1);
}

function parseBound(cursor: Cursor): FrameSyntax['start'] {
  if (cursor.accept('current', 'row')) return { side: 'current' };
  const offset = cursor.accept('unbounded') ? undefined : parseArithmetic(cursor);
  const side = cursor.acceptOneOf('preceding', 'following');
  if (side === undefined) throw cursor.unexpected('PRECEDING or FOLLOWING');
  return { side, offset };
}

function parseExclusion(cursor: Cursor): FrameSyntax['exclude'] {
  if (!cursor.accept('exclude') || cursor.accept('no', 'others')) return 'none';
  if (cursor.accept('current', 'row')) return 'current row';
  const excluded = cursor.acceptOneOf('group', 'ties');
  if (excluded === undefined) throw cursor.unexpected('CURRENT ROW, GROUP, TIES or NO OTHERS');
  return excluded;
}
