import { type ErrorCode, SqlError } from '../errors.ts';
import type { Position } from './syntax.ts';

/** How deep expressions and plans may nest. Every later pass recurses over them, and relies on this. */
export const MAX_DEPTH = 500;

/** What one level of subquery counts for against `MAX_DEPTH`. */
export const QUERY_DEPTH = 3;

export function errorAt(code: ErrorCode, message: string, at: Position, hint?: string): SqlError {
  return new SqlError(code, message, { line: at.line, column: at.column, hint });
}

export function notSupported(construct: string, at: Position, hint?: string): SqlError {
  return errorAt('NOT_SUPPORTED', `${construct} is not supported yet`, at, hint);
}

export function tooDeep(at: Position): SqlError {
  return errorAt('LIMIT_EXCEEDED', `The statement is nested more than ${MAX_DEPTH} levels deep`, at);
}
