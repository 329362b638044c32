/**
 * Runs `.slt` scripts. Blank lines separate records, and a line that starts with `#` before a record
 * is a comment.
 *
 *   statement ok                          the SQL, which may be a script, must succeed
 *   CREATE TABLE t (a INT, b VARCHAR)
 *
 *   statement error DATA_ERROR overflow   it must fail with this code; the optional text must be in its
 *   SELECT 2147483647 + 1                 message or hint
 *
 *   query rowsort                         one statement must give these rows, in this order unless
 *   SELECT a, b FROM t                    `rowsort` is given; nothing after `----` means no rows
 *   ----
 *   1 | one
 *   2 | NULL
 *
 * Cells are separated by ` | ` and hold exact text: `1.50`, `true`, `2024-02-29 08:30:00`, `NULL`. The
 * empty string is `(empty)` and a line break is `\n`; spaces at the end of a row do not count. FLOAT and
 * DOUBLE are compared as numbers, to one part in 10^9, and may be `inf`, `-inf` or `nan`.
 */
import { answerOf, type Cell, type Row, sameCell } from '../../bench/answer.ts';
import { firstRowNotIn } from '../../bench/match.ts';
import { type Database, SqlError } from '../../runtime/index.ts';

export type SltRecord = { readonly line: number; readonly sql: string } & (
  | { readonly kind: 'ok' }
  | { readonly kind: 'error'; readonly code: string; readonly text: string }
  | { readonly kind: 'query'; readonly anyOrder: boolean; readonly rows: readonly string[] }
);

const SEPARATOR = ' | ';
const FLOAT_WORDS: Record<string, number> = { inf: Infinity, '-inf': -Infinity, nan: Number.NaN };

export function parseScript(script: string): SltRecord[] {
  const lines = script.split('\n').map((line) => line.trimEnd());
  const records: SltRecord[] = [];
  for (let at = 0; at < lines.length; at++) {
    if (lines[at] === '' || lines[at].startsWith('#')) continue;
    const blank = lines.indexOf('', at);
    const end = blank < 0 ? lines.length : blank;
    records.push(parseRecord(at + 1, lines[at], lines.slice(at + 1, end)));
    at = end;
  }
  return records;
}

function parseRecord(line: number, header: string, body: string[]): SltRecord {
  const divider = body.indexOf('----');
  const sql = (divider < 0 ? body : body.slice(0, divider)).join('\n');
  const failure = /^statement error ([A-Z_]+)(?: (.*))?$/.exec(header);
  if (sql !== '' && divider < 0) {
    if (header === 'statement ok') return { kind: 'ok', line, sql };
    if (failure) return { kind: 'error', line, sql, code: failure[1], text: failure[2] ?? '' };
  }
  if (divider > 0 && (header === 'query' || header === 'query rowsort')) {
    return { kind: 'query', line, sql, anyOrder: header !== 'query', rows: body.slice(divider + 1) };
  }
  throw new Error(`Line ${line}: malformed record "${header}"`);
}

/** Runs every record, and describes each that went wrong. */
export async function runScript(
  db: Database,
  path: string,
  records: readonly SltRecord[],
): Promise<string[]> {
  const problems: string[] = [];
  for (const record of records) {
    const problem = await runRecord(db, record).catch((error: unknown) => judgeError(record, error));
    if (problem !== undefined) problems.push(`${path}:${record.line}\n${record.sql}\n${problem}`);
  }
  return problems;
}

async function runRecord(db: Database, record: SltRecord): Promise<string | undefined> {
  if (record.kind !== 'query') {
    await db.exec(record.sql);
    return record.kind === 'error' ? `succeeded, but should fail with ${record.code}` : undefined;
  }
  const result = await db.query<unknown[]>(record.sql, { rowMode: 'array', types: { bigint: 'string' } });
  const types = result.columns.map(({ type }) => type);
  const actual = answerOf(result).rows.map((row) => row.map(written));
  if (rowsMatch(actual, record, types)) return undefined;
  return `-- expected\n${record.rows.join('\n')}\n-- but got\n${actual.map(rowText).join('\n')}`;
}

function judgeError(record: SltRecord, error: unknown): string | undefined {
  if (!(error instanceof SqlError)) return `threw ${error instanceof Error ? error.stack : String(error)}`;
  const said = `${error.message} ${error.hint ?? ''}`;
  if (record.kind === 'error' && error.code === record.code && said.includes(record.text)) return undefined;
  const origin = error.code === 'INTERNAL' && error.cause instanceof Error ? `\n${error.cause.stack}` : '';
  const wanted = record.kind === 'error' ? `, not ${record.code} ${record.text}` : '';
  return `failed with ${error.code}: ${said.trim()}${wanted}${origin}`;
}

function rowsMatch(rows: Row[], record: SltRecord & { kind: 'query' }, types: string[]): boolean {
  if (rows.length !== record.rows.length) return false;
  // Text may hold the separator itself, so rows are split only when some cell is to be read as a number.
  const hasFloats = types.some(isFloat);
  const actual = rows.map((row) => (hasFloats ? row.map(trimLast) : [rowText(row)]));
  const expected = record.rows.map((line) => (hasFloats ? parseRow(line, types) : [line]));
  if (expected.some((row) => row.length !== actual[0].length)) return false;
  if (record.anyOrder) return firstRowNotIn(actual, expected) === undefined;
  return actual.every((row, at) => row.every((cell, index) => sameCell(cell, expected[at][index])));
}

function isFloat(type: string): boolean {
  return type === 'DOUBLE' || type === 'FLOAT';
}

function parseRow(line: string, types: string[]): Row {
  return line.split(SEPARATOR).map((text, index) => {
    if (!isFloat(types[index])) return text;
    const value = FLOAT_WORDS[text.toLowerCase()] ?? (Number.isNaN(Number(text)) ? text : Number(text));
    return types[index] === 'FLOAT' && typeof value === 'number' ? Math.fround(value) : value;
  });
}

function written(cell: Cell): Cell {
  if (typeof cell === 'number') return cell;
  return cell === '' ? '(empty)' : (cell?.replaceAll('\n', '\\n') ?? 'NULL');
}

function trimLast(cell: Cell, index: number, row: Row): Cell {
  return typeof cell === 'string' && index === row.length - 1 ? cell.trimEnd() : cell;
}

function rowText(row: Row): string {
  return row.join(SEPARATOR).trimEnd();
}
