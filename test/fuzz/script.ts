/** What the generator makes, or a user's file holds, and the examiner runs. All of it is plain data. */
import type { SettingOptions } from '../../runtime/index.ts';

export interface Statement {
  readonly sql: string;
  /** What DuckDB gets in its place: the same table with no layout. */
  readonly flatSql?: string;
  /** In place of SQL: the database, which is then one on disk, is closed and opened again. */
  readonly reopens?: boolean;
  /** A query is checked. Anything else only sets the scene. */
  readonly isQuery: boolean;
  /** Whether a DATA_ERROR may come or not, with the order in which rows and operands are evaluated. */
  readonly mayFail?: boolean;
  /** How many rows it inserts. */
  readonly rows?: number;
}

export type Script = readonly Statement[];

/** The line that stands for `reopens` in a script's text. */
export const REOPEN = '-- reopen from disk';

export const FAULT_KINDS = ['error', 'outOfMemory', 'lostThread', 'cancel'] as const;

/** One way to run a query. */
export interface Trial {
  readonly settings: SettingOptions;
  /** `at` is how far through the seeded run's steps it strikes, from 0 to 1. */
  readonly fault?: { readonly kind: (typeof FAULT_KINDS)[number]; readonly at: number };
  /** Streams the rows, and leaves the loop after this many. */
  readonly rowsWanted?: number;
  /** Operators spill once they hold more rows than this. */
  readonly squeezedRows?: number;
  /** It gets the code that is meant for large inputs. */
  readonly isLarge?: boolean;
}

export interface Finding {
  /** Shrinking keeps to findings of one kind. */
  readonly kind: 'differs from DuckDB' | 'differs between runs' | 'error' | 'leak' | 'hang' | 'crash';
  readonly detail: string;
  readonly sql: string;
  readonly trial?: Trial;
}

export function scriptText(script: Script): string {
  return script.map(({ sql, reopens }) => (reopens ? `${REOPEN}\n` : `${sql};\n`)).join('');
}

/** Shorter text counts most, then fewer rows. */
export function sizeOf(script: Script): number {
  return script.reduce((size, { sql, rows = 0 }) => size + 1 + sql.length + rows / 100, 0);
}

export function describeFinding({ kind, detail, trial }: Finding): string {
  const lines = [`${kind}: ${detail}`, ...(trial === undefined ? [] : [`under ${JSON.stringify(trial)}`])];
  return `${lines.join('\n').replace(/^/gm, '-- ')}\n`;
}
