/** `-o FILE`: the script's last query becomes a COPY, so its rows never reach the main thread. */
import { parse, quotedText } from '../../planner/index.ts';
import { type Database, type QueryOptions, type QueryStats, SqlError } from '../index.ts';
import type { FormatName } from './formats.ts';

/** What `--format` asks of COPY. Without it, COPY goes by the extension. */
export const COPY_OPTIONS: Partial<Record<FormatName, string>> = {
  csv: '(FORMAT csv)',
  json: '(FORMAT json, ARRAY)',
  ndjson: '(FORMAT json)',
};

const OPENING = 'COPY (\n';

export function isQuery(text: string): boolean {
  return parse(text).at(0)?.kind === 'query';
}

export async function saveResult(
  db: Database,
  text: string,
  path: string,
  format: FormatName | undefined,
  options: QueryOptions,
): Promise<QueryStats> {
  const target = `${quotedText(path)} ${(format && COPY_OPTIONS[format]) ?? ''}`;
  try {
    return (await db.query(`${OPENING}${text}\n) TO ${target}`, options)).stats;
  } catch (error) {
    throw error instanceof SqlError ? placedIn(text, error) : error;
  }
}

/** A place outside the query is in text that the user never wrote. */
function placedIn(query: string, { code, message, line = 0, column, hint, cause }: SqlError): SqlError {
  const isWithin = line > 1 && line - 1 <= query.split('\n').length;
  return new SqlError(code, message, { ...(isWithin && { line: line - 1, column }), hint, cause });
}
