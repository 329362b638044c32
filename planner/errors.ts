export type ErrorCode =
  | 'SQL_SYNTAX'
  | 'QUERY_VALIDATION'
  | 'NOT_SUPPORTED'
  | 'DATA_ERROR'
  | 'FILE_ERROR'
  | 'LIMIT_EXCEEDED'
  | 'OUT_OF_MEMORY'
  | 'CANCELLED'
  | 'TIMEOUT'
  | 'SPOOL_DEADLOCK'
  | 'WORKER_LOST'
  | 'REFRESH_FAILED'
  | 'QUEUE_FULL'
  | 'CONFLICT'
  | 'CORRUPT'
  | 'REMOTE_ERROR'
  | 'INTERNAL';

export interface ErrorDetails {
  /** Where in the SQL text, counted from 1. */
  readonly line?: number;
  readonly column?: number;
  readonly hint?: string;
  readonly cause?: unknown;
}

/** Every failure that Bobbin reports. `INTERNAL` is always a bug in Bobbin. */
export class SqlError extends Error {
  override readonly name = 'SqlError';
  readonly code: ErrorCode;
  declare readonly line?: number;
  declare readonly column?: number;
  declare readonly hint?: string;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    if (details.line !== undefined) this.line = details.line;
    if (details.column !== undefined) this.column = details.column;
    if (details.hint !== undefined) this.hint = details.hint;
  }
}

export function internalError(message: string): SqlError {
  return new SqlError('INTERNAL', message);
}

export function asSqlError(error: unknown): SqlError {
  if (error instanceof SqlError) return error;
  return new SqlError('INTERNAL', error instanceof Error ? error.message : String(error), { cause: error });
}

/** For a lookup that an invariant guarantees. */
export function required<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw internalError(`Missing ${what}`);
  return value;
}
