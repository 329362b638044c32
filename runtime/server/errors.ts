/** Our errors as PostgreSQL's SQLSTATE codes. */
import { asSqlError, type ErrorCode, SqlError } from '../../planner/index.ts';

/** One that has its own code. A fatal one ends the connection. */
export class WireError extends SqlError {
  constructor(
    readonly sqlState: string,
    message: string,
    readonly extras: { readonly isFatal?: boolean; readonly hint?: string; readonly routine?: string } = {},
  ) {
    super('QUERY_VALIDATION', message, { hint: extras.hint });
  }
}

export function fatal(sqlState: string, message: string): WireError {
  return new WireError(sqlState, message, { isFatal: true });
}

export function protocolViolation(message: string): WireError {
  return fatal('08P01', message);
}

export function isFatal(error: unknown): error is WireError {
  return error instanceof WireError && error.extras.isFatal === true;
}

/** The code for each of ours, and then finer ones that clients act on, by the words of the message. */
const STATES: Record<ErrorCode, readonly [string, ...(readonly [RegExp, string])[]]> = {
  SQL_SYNTAX: ['42601'],
  QUERY_VALIDATION: [
    '42000',
    [/^(Table ".*" does not exist|Unknown (table|view|materialized view) )/s, '42P01'],
    [/^(Column ".*" does not exist|Table ".*" has no column)/s, '42703'],
    [/^(Function|Operator) .* does not (exist|take)/s, '42883'],
    [/^A .* already exists$/s, '42P07'],
    [/^(Column ".*" is named twice|Table ".*" already has a column)/s, '42701'],
    [/^(Column .* must be in GROUP BY|An aggregate cannot stand)/s, '42803'],
    [/^Table ".*" is not in the FROM clause/s, '42P01'],
    [/^Schema ".*" does not exist/s, '3F000'],
    [/^The SQL takes \d+ parameter/, '42P02'],
    [/is ambiguous/, '42702'],
    [/is read-only$/, '25006'],
    [/^(Unknown setting|Type ".*" does not exist)/s, '42704'],
    [/^Cannot (cast|compare)/, '42804'],
  ],
  NOT_SUPPORTED: ['0A000'],
  DATA_ERROR: [
    '22000',
    [/^Column .* cannot be NULL$/s, '23502'],
    [/^Two rows of /, '23505'],
    [/^Division by zero/, '22012'],
    [/^(Cannot convert|Malformed JSON)/, '22P02'],
    [/^Invalid regular expression/, '2201B'],
    [/^More than one row/, '21000'],
    [/overflow in|out of range/i, '22003'],
  ],
  FILE_ERROR: ['58030', [/allowedDirectories( is set)?$/, '42501']],
  LIMIT_EXCEEDED: ['54000'],
  OUT_OF_MEMORY: ['53200'],
  CANCELLED: ['57014'],
  TIMEOUT: ['57014'],
  SPOOL_DEADLOCK: ['40P01'],
  WORKER_LOST: ['58000'],
  REMOTE_ERROR: ['HV000'],
  REFRESH_FAILED: ['55000'],
  QUEUE_FULL: ['53000'],
  CONFLICT: ['40001'],
  CORRUPT: ['XX001'],
  INTERNAL: ['XX000'],
};

/** The fields of an ErrorResponse, by their letters. `position` counts characters from 1. */
export function errorFields(thrown: unknown, position?: number): Record<string, string | undefined> {
  const error = asSqlError(thrown);
  const [general, ...finer] = STATES[error.code];
  const own = error instanceof WireError ? error : undefined;
  const severity = isFatal(error) ? 'FATAL' : 'ERROR';
  return {
    S: severity,
    V: severity,
    C: own?.sqlState ?? finer.find(([words]) => words.test(error.message))?.[1] ?? general,
    M: error.message,
    H: error.hint,
    P: position?.toString(),
    R: own?.extras.routine,
  };
}

/** Where an error of the statement that begins at `offset` lies in the whole text. */
export function positionOf(error: unknown, text: string, offset: number): number | undefined {
  if (!(error instanceof SqlError) || error.line === undefined) return undefined;
  let lineStart = offset;
  for (let line = 1; line < error.line; line++) lineStart = text.indexOf('\n', lineStart) + 1;
  return text.slice(0, lineStart + (error.column ?? 1)).replace(/[\udc00-\udfff]/g, '').length;
}
