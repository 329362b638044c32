/** Rows in a box. On a terminal it is cut to fit, and elsewhere nothing is left out. */
import { isNumericType, type ResultColumn } from '../results/index.ts';
import { displayText, visible } from './cells.ts';
import type { Printer } from './formats.ts';
import { cellsOf, cutTo, type Paint, UNPAINTED } from './terminal.ts';

export interface Screen {
  readonly width: number;
  readonly maxRows: number;
  readonly paint: Paint;
}

interface Drawn {
  /** The heading, and then one for each row. */
  readonly texts: readonly string[];
  readonly isNumeric: boolean;
  readonly width: number;
}

/** A table's widths depend on all its rows, so a long result is a run of tables. */
const ROWS_A_TABLE = 500;
/** Text is cut to this before whole columns are left out. Numbers are never cut. */
const LEAST_TEXT_CELLS = 12;
/** A bar, and a space on each side of the text. */
const FRAME_CELLS = 3;
const GAP = '…';

export function pagedTable(columns: readonly ResultColumn[]): Printer {
  const textsOf = rowTexts(columns);
  const page: string[][] = [];
  let count = 0;
  const turnPage = (): string => drawn(measured(columns, page.splice(0)), UNPAINTED);
  return {
    separator: '\n',
    heading: '',
    row: (values) => {
      const full = page.length === ROWS_A_TABLE ? turnPage() : '';
      page.push(textsOf(values));
      count++;
      return full;
    },
    end: () => `${turnPage()}${counted(count, 'row')}\n`,
  };
}

export function fittedTable(columns: readonly ResultColumn[], { width, maxRows, paint }: Screen): Printer {
  const textsOf = rowTexts(columns);
  const [firstRows, lastRows] = [Math.ceil(maxRows / 2), Math.floor(maxRows / 2)];
  const first: (readonly unknown[])[] = [];
  /** A ring. */
  const last: (readonly unknown[])[] = [];
  let count = 0;
  return {
    separator: '\n',
    heading: '',
    row: (values) => {
      if (count < firstRows) first.push(values);
      else if (lastRows > 0) last[(count - firstRows) % lastRows] = values;
      count++;
      return '';
    },
    end: () => {
      const isElided = count > maxRows;
      const oldest = isElided ? (count - firstRows) % lastRows : 0;
      const rows = [
        ...first.map(textsOf),
        ...(isElided ? [columns.map(() => '⋮')] : []),
        ...[...last.slice(oldest), ...last.slice(0, oldest)].map(textsOf),
      ];
      // A character takes a cell, but for those that combine, so no more of a huge value could be shown.
      const clipped = rows.map((row) => row.map((text) => text.slice(0, 8 * width)));
      const { kept, hidden } = fitted(measured(columns, clipped), width);
      const rowNote = counted(count, 'row') + (isElided ? ` (${maxRows} shown)` : '');
      const columnNote = hidden > 0 ? `, ${columns.length} columns (${columns.length - hidden} shown)` : '';
      return `${drawn(kept, paint)}${paint('faint', rowNote + columnNote)}\n`;
    },
  };
}

function rowTexts(columns: readonly ResultColumn[]): (values: readonly unknown[]) => string[] {
  const cells = columns.map(({ type }) => displayText(type));
  return (values) => values.map((value, at) => cells[at](value));
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

function measured(columns: readonly ResultColumn[], rows: readonly (readonly string[])[]): Drawn[] {
  return columns.map(({ name, type }, at) => {
    const texts = [visible(name), ...rows.map((row) => row[at])];
    return { texts, isNumeric: isNumericType(type), width: widest(texts) };
  });
}

function widest(texts: readonly string[]): number {
  return texts.reduce((most, text) => Math.max(most, cellsOf(text)), 1);
}

/** Leaves out columns from the middle until the rest can fit, and then cuts the widest as little as it must. */
function fitted(all: readonly Drawn[], screenWidth: number): { kept: Drawn[]; hidden: number } {
  const least = all.map(({ texts, isNumeric, width }) =>
    Math.min(width, Math.max(LEAST_TEXT_CELLS, isNumeric ? widest(texts.slice(1)) : 0)),
  );
  const gap = { texts: all[0].texts.map(() => GAP), isNumeric: false, width: 1 };
  const arranged = (shown: number, cap: number): Drawn[] => {
    const capped = all.map((column, at) => ({
      ...column,
      width: Math.max(least[at], Math.min(cap, column.width)),
    }));
    return shown === all.length ? capped : capped.toSpliced(Math.ceil(shown / 2), all.length - shown, gap);
  };
  const fits = (columns: readonly Drawn[]): boolean =>
    columns.reduce((total, { width }) => total + width + FRAME_CELLS, 1) <= screenWidth;
  let shown = Math.min(all.length, screenWidth);
  while (shown > 1 && !fits(arranged(shown, 0))) shown--;
  let cap = screenWidth;
  while (cap > 0 && !fits(arranged(shown, cap))) cap--;
  return { kept: arranged(shown, cap), hidden: all.length - shown };
}

function drawn(columns: readonly Drawn[], paint: Paint): string {
  const rule = ([left, middle, right]: string): string =>
    paint('faint', left + columns.map(({ width }) => '─'.repeat(width + 2)).join(middle) + right);
  const bar = paint('faint', '│');
  const [heading, ...rows] = columns[0].texts.map((_, row) => {
    const cells = columns.map(({ texts, isNumeric, width }) => {
      const text = cutTo(texts[row], width);
      const padding = ' '.repeat(width - cellsOf(text));
      const painted = row === 0 ? paint('strong', text) : text;
      return ` ${isNumeric ? padding + painted : painted + padding} `;
    });
    return bar + cells.join(bar) + bar;
  });
  const body = rows.length === 0 ? [] : [rule('├┼┤'), ...rows];
  return `${[rule('┌┬┐'), heading, ...body, rule('└┴┘')].join('\n')}\n`;
}
