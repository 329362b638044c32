/** The statements that begin and end a transaction, and CHECKPOINT. */
import type { Command } from './commands.ts';
import type { Cursor } from './cursor.ts';

export function parseBegin(cursor: Cursor): Command {
  const at = cursor.next();
  cursor.acceptOneOf('transaction', 'work');
  let isReadOnly = false;
  do {
    if (cursor.accept('read', 'only')) isReadOnly = true;
    else if (cursor.accept('read', 'write')) isReadOnly = false;
    else if (cursor.accept('isolation', 'level')) parseIsolationLevel(cursor);
  } while (
    cursor.accept(',') ||
    cursor.sees('read', 'only') ||
    cursor.sees('read', 'write') ||
    cursor.sees('isolation', 'level')
  );
  return { kind: 'begin', at, isReadOnly };
}

/** Snapshot isolation gives all that each of these promises. */
const WEAKER_LEVELS = [['snapshot'], ['repeatable', 'read'], ['read', 'committed'], ['read', 'uncommitted']];

function parseIsolationLevel(cursor: Cursor): void {
  cursor.refuse('serializable', 'The isolation level SERIALIZABLE');
  if (!WEAKER_LEVELS.some((level) => cursor.accept(...level))) throw cursor.unexpected('an isolation level');
}

export function parseEnd(cursor: Cursor, kind: 'commit' | 'rollback'): Command {
  const at = cursor.next();
  cursor.acceptOneOf('transaction', 'work');
  if (kind === 'rollback') cursor.refuse('to', 'ROLLBACK TO SAVEPOINT');
  return { kind, at };
}

export function parseCheckpoint(cursor: Cursor): Command {
  const at = cursor.peek();
  cursor.accept('force');
  cursor.expect('checkpoint');
  // The name of the only database.
  cursor.accept('memory');
  return { kind: 'checkpoint', at };
}
