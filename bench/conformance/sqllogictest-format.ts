/** SQLite's sqllogictest files: their records, and how a result is written for comparison. */
import { createHash } from 'node:crypto';
import type { Cell, Row } from '../answer.ts';

interface Written {
  readonly line: number;
  readonly sql: string;
  /** False when `skipif` or `onlyif` leaves it to other engines. */
  readonly applies: boolean;
}

export interface StatementRecord extends Written {
  readonly kind: 'statement';
  readonly succeeds: boolean;
}

export interface QueryRecord extends Written {
  readonly kind: 'query';
  /** A letter for each column: Integer, Real or Text. */
  readonly types: string;
  readonly sort: string;
  /** One value a line, or one line with their count and hash. */
  readonly expected: readonly string[];
}

const DIALECT = 'postgresql';
const HASHED = /^\d+ values hashing to [0-9a-f]{32}$/;

export function* recordsOf(text: string): Iterable<StatementRecord | QueryRecord> {
  const lines = text.split(/\r?\n/);
  let applies = true;
  for (let at = 0; at < lines.length; at++) {
    const [kind, first, sort = 'nosort'] = lines[at].trim().split(/\s+/);
    if (kind === '' || kind.startsWith('#')) continue;
    if (kind === 'skipif' || kind === 'onlyif') {
      applies &&= (first === DIALECT) === (kind === 'onlyif');
      continue;
    }
    if (kind === 'halt' && applies) return;
    if (kind === 'statement' || kind === 'query') {
      const line = at + 1;
      while (at + 1 < lines.length && lines[at + 1] !== '') at++;
      const body = lines.slice(line, at + 1);
      const divider = body.includes('----') ? body.indexOf('----') : body.length;
      const written = { line, sql: body.slice(0, divider).join('\n'), applies };
      if (kind === 'statement') yield { ...written, kind, succeeds: first === 'ok' };
      else yield { ...written, kind, types: first, sort, expected: body.slice(divider + 1) };
    } else if (kind !== 'halt' && kind !== 'hash-threshold') {
      throw new Error(`Line ${at + 1}: unknown record "${kind}"`);
    }
    applies = true;
  }
}

/** Describes how `rows` differ from what the record expects, or gives undefined. */
export function difference(rows: readonly Row[], { types, sort, expected }: QueryRecord): string | undefined {
  if (rows.some((row) => row.length !== types.length))
    return `${rows[0].length} columns, expected ${types.length}`;
  const written = rows.map((row) => row.map((cell, index) => write(cell, types[index])));
  if (sort === 'rowsort') written.sort(compareRows);
  const values = sort === 'valuesort' ? written.flat().sort() : written.flat();
  const actual = HASHED.test(expected[0] ?? '') ? [hashed(values)] : values;
  if (actual.length === expected.length && actual.every((value, at) => value === expected[at]))
    return undefined;
  return `got [${actual.slice(0, 12).join(', ')}], expected [${expected.slice(0, 12).join(', ')}]`;
}

/** The record's letter decides, whatever the column's type: an average under `I` loses its fraction. */
function write(cell: Cell, type: string): string {
  if (cell === null) return 'NULL';
  if (type === 'T') return cell === '' ? '(empty)' : String(cell).replace(/[^ -~]/g, '@');
  if (type === 'I' && /^-?\d+$/.test(String(cell))) return String(cell);
  const number = cell === 'true' ? 1 : cell === 'false' ? 0 : Number(cell);
  return type === 'R' ? number.toFixed(3) : String(Math.trunc(number));
}

function compareRows(a: readonly string[], b: readonly string[]): number {
  const at = a.findIndex((value, index) => value !== b[index]);
  if (at < 0) return 0;
  return a[at] < b[at] ? -1 : 1;
}

function hashed(values: readonly string[]): string {
  const hash = createHash('md5').update(values.map((value) => `${value}\n`).join(''));
  return `${values.length} values hashing to ${hash.digest('hex')}`;
}
