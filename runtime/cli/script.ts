/** Runs scripts on one database: their statements in order, up to the first that fails. */
import { tokenize } from '../../planner/index.ts';
import {
  type Database,
  type Profile,
  type QueryOptions,
  type QueryStats,
  SqlError,
  splitStatements,
} from '../index.ts';
import { visibleLines } from './cells.ts';
import {
  FORMATS,
  type Format,
  type FormatName,
  planFormat,
  reportFormat,
  terminalFormat,
} from './formats.ts';
import type { Invocation, Script } from './invocation.ts';
import { withParamHint } from './named-parameters.ts';
import type { Output } from './output.ts';
import { ProgressBar } from './progress-bar.ts';
import { isQuery, saveResult } from './saving.ts';
import { painter, widthOf } from './terminal.ts';
import { UsageError } from './usage-error.ts';

const SHOWN_ROWS = 40;

export class ScriptRunner {
  format: FormatName | undefined;
  /** The most rows of one table that a terminal is shown. */
  maxRows = SHOWN_ROWS;
  /** That of the last statement that has one, if the invocation asks for them. */
  profile: Profile | undefined;

  constructor(
    readonly db: Database,
    private readonly invocation: Invocation,
  ) {
    this.format = invocation.format;
  }

  async run(script: Script, output: Output, signal: AbortSignal): Promise<void> {
    const { parameters: params, output: path, profile } = this.invocation;
    const pieces = splitStatements(script.text);
    const blame = (offset: number, error: unknown): unknown =>
      error instanceof SqlError ? placedAfter(script.text.slice(0, offset), withParamHint(error)) : error;
    const holdsQuery = ({ text, offset }: (typeof pieces)[number]): boolean => {
      try {
        return isQuery(text);
      } catch (error) {
        throw blame(offset, error);
      }
    };
    const saved = path === undefined ? undefined : pieces.findLast(holdsQuery);
    if (path !== undefined && saved === undefined) throw new UsageError('--output needs a query to write');
    for (const { text, offset } of pieces) {
      const bar = new ProgressBar(process.stderr);
      const options = { params, signal, profile: profile !== undefined, onProgress: bar.listener };
      try {
        const own = script.isReport
          ? reportFormat
          : tokenize(text)[0].key === 'explain'
            ? planFormat
            : undefined;
        const stats =
          path !== undefined && offset === saved?.offset
            ? await saveResult(this.db, text, path, this.format, options)
            : await this.print(text, this.chosenFormat(own, output), output, bar, options);
        if (stats?.profile !== undefined) this.profile = { ...stats.profile, sql: text };
      } catch (error) {
        throw blame(offset, error);
      } finally {
        bar.remove();
      }
    }
  }

  private chosenFormat(own: Format | undefined, { stream }: Output): Format {
    if (this.format === undefined && own !== undefined) return own;
    if (!stream.isTTY || (this.format ?? 'table') !== 'table') return FORMATS[this.format ?? 'csv'];
    return terminalFormat({ width: widthOf(stream), maxRows: this.maxRows, paint: painter(stream) });
  }

  private async print(
    text: string,
    format: Format,
    output: Output,
    bar: ProgressBar,
    options: QueryOptions,
  ): Promise<QueryStats | undefined> {
    const rows = this.db.stream<unknown[]>(text, {
      ...options,
      rowMode: 'array',
      types: { bigint: 'string' },
    });
    const columns = await rows.columns();
    const printer = format(columns);
    // Nothing is printed before the first row, so a query that fails early leaves no heading behind.
    let heading = (output.isEmpty ? '' : printer.separator) + printer.heading;
    const isTerminal = output.stream.isTTY;
    // These formats are for programs, and keep characters that a terminal would obey.
    const isRaw = isTerminal && this.format !== undefined && this.format !== 'table';
    const write = (printed: string): boolean => {
      const whole = heading + printed;
      heading = '';
      if (isTerminal && printed !== '') bar.remove();
      return output.write(isRaw ? visibleLines(whole) : whole);
    };
    try {
      for await (const row of rows) if (!write(printer.row(row))) await output.flush();
      if (columns.length > 0) write(printer.end());
    } finally {
      await output.flush();
    }
    return rows.stats;
  }
}

/** An error's position counts from its statement, but the user looks at the whole script. */
function placedAfter(before: string, error: SqlError): SqlError {
  const { code, message, line, column, hint, cause } = error;
  if (line === undefined || column === undefined) return error;
  const lines = before.split('\n');
  const indent = line === 1 ? lines[lines.length - 1].length : 0;
  return new SqlError(code, message, { line: lines.length - 1 + line, column: indent + column, hint, cause });
}
