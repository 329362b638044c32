/** One answer of Trino's client protocol, and the error that it may hold. */
import { type ErrorCode, SqlError, UNSUPPORTED_VALUE } from '../../planner/index.ts';
import { isRecord } from '../js-values/index.ts';

export type Rows = readonly (readonly unknown[])[];

export interface Page {
  /** Absent from the last. */
  readonly nextUri?: string;
  readonly rows: Rows;
  readonly fractionDone?: number;
  readonly rowsScanned?: number;
  readonly failure?: SqlError;
}

/** By the names of Trino's errors. The first that matches counts. */
const CODES: readonly (readonly [RegExp, ErrorCode])[] = [
  [/^(USER_CANCELED|ADMINISTRATIVELY_|ABANDONED_QUERY)/, 'CANCELLED'],
  [/^EXCEEDED_(TIME|CPU)_LIMIT/, 'TIMEOUT'],
  [/MEMORY/, 'OUT_OF_MEMORY'],
  [
    /^(DIVISION_BY_ZERO|NUMERIC_VALUE_OUT|INVALID_(CAST|FUNCTION)_ARG|SUBQUERY_MULTIPLE|GENERIC_USER|INVALID_WINDOW_FRAME)/,
    'DATA_ERROR',
  ],
  [
    /^(QUERY_TEXT_TOO_LARGE|QUERY_HAS_TOO_MANY|COMPILER_ERROR|TOO_MANY_ARGUMENTS|EXCEEDED_)/,
    'LIMIT_EXCEEDED',
  ],
  [/^NOT_SUPPORTED/, 'NOT_SUPPORTED'],
  [/^QUERY_QUEUE_FULL/, 'QUEUE_FULL'],
];

/** Undefined for anything else, such as a proxy's `{}`, which would pass for the last page. A null field is absent. */
export function pageIn(answer: string, server: URL): Page | undefined {
  const { id, stats, nextUri = null, data = null, error = null } = fieldsIn(answer);
  if (typeof id !== 'string' || !isRecord(stats) || typeof stats.state !== 'string') return undefined;
  if (nextUri !== null && !(typeof nextUri === 'string' && URL.canParse(nextUri, server.href)))
    return undefined;
  const rows = data ?? [];
  if (!Array.isArray(rows) || !rows.every(Array.isArray)) return undefined;
  const { progressPercentage, processedRows } = stats;
  const hasFailed = error !== null || (nextUri === null && stats.state === 'FAILED');
  return {
    nextUri: nextUri ?? undefined,
    rows,
    fractionDone: typeof progressPercentage === 'number' ? progressPercentage / 100 : undefined,
    rowsScanned: typeof processedRows === 'number' ? processedRows : undefined,
    failure: hasFailed ? failureOf(id, isRecord(error) ? error : {}) : undefined,
  };
}

function fieldsIn(answer: string): Record<string, unknown> {
  try {
    const parsed: unknown = JSON.parse(answer);
    return isRecord(parsed) ? parsed : {};
  } catch {
    return {};
  }
}

function failureOf(id: string, error: Record<string, unknown>): SqlError {
  const name = typeof error.errorName === 'string' ? error.errorName : 'an error without a name';
  const message = typeof error.message === 'string' ? error.message : name;
  if (message.startsWith(UNSUPPORTED_VALUE)) return new SqlError('NOT_SUPPORTED', message);
  const code = CODES.find(([names]) => names.test(name))?.[1] ?? 'REMOTE_ERROR';
  return new SqlError(code, `Trino: ${message}`, { hint: `It was ${name}, in query ${id}.` });
}
