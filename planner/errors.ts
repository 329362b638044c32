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

/** As V8 and Node say it. Any code that joins or decodes text may meet it. */
const STRING_TOO_LONG = /^(Invalid string length|Cannot create a string longer than)/;

export function asSqlError(error: unknown): SqlError {
  if (error instanceof SqlError) return error;
  const message = error instanceof Error ? error.message : String(error);
  if (!STRING_TOO_LONG.test(message)) return new SqlError('INTERNAL', message, { cause: error });
  return new SqlError('LIMIT_EXCEEDED', 'A string is longer than JavaScript allows', { cause: error });
}

/** For a lookup that an invariant guarantees. */
export function required<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw internalError(`Missing ${what}`);
  return value;
}
