/** The ways to print a result. Each takes a row at a time, so none holds a large result in memory. */
import type { Column } from '../options.ts';
import {
  type CellWriter,
  isNumericType,
  jsonText,
  type ResultColumn,
  resultColumnOf,
  sqlText,
  uniqueNames,
} from '../results/index.ts';
import { displayText, visible, visibleLines } from './cells.ts';
import { fittedTable, pagedTable, type Screen } from './table.ts';

type Columns = readonly ResultColumn[];
type Row = readonly unknown[];

export interface Printer {
  /** What sets this result apart from the one before it. */
  readonly separator: string;
  readonly heading: string;
  row(values: Row): string;
  end(): string;
}

/** The columns must be those of a result. */
export type Format = (columns: readonly Column[]) => Printer;

function typed(printer: (columns: Columns) => Printer): Format {
  return (columns) => printer(columns.map(resultColumnOf));
}

export const FORMATS = {
  table: typed(pagedTable),
  csv: typed(csv),
  json: typed(json),
  ndjson: typed(ndjson),
  markdown: typed(markdown),
};
export type FormatName = keyof typeof FORMATS;

const ALIGNED_WIDTH = 40;

export function terminalFormat(screen: Screen): Format {
  return typed((columns) => fittedTable(columns, screen));
}

/** The lines of an EXPLAIN, each of which may be many. */
export function planFormat(): Printer {
  const row = ([text]: Row): string => `${visibleLines(String(text))}\n`;
  return { separator: '\n', heading: '', row, end: () => '' };
}

/** The findings of `describe_file`, aligned. A long item or value pushes only its own line. */
export function reportFormat(): Printer {
  const findings: string[][] = [];
  const widthOf = (at: number): number =>
    findings.reduce(
      (most, cells) => (cells[at].length > ALIGNED_WIDTH ? most : Math.max(most, cells[at].length)),
      0,
    );
  return {
    separator: '\n',
    heading: '',
    row: (values) => {
      findings.push(values.map((value) => visible(String(value))));
      return '';
    },
    end: () => {
      const [items, values] = [widthOf(0), widthOf(1)];
      return findings
        .map(([item, value, reason]) => `${item.padEnd(items)}  ${value.padEnd(values)}  ${reason}\n`)
        .join('');
    },
  };
}

/** NULL is an empty field, and the empty string is `""`. */
function csv(columns: Columns): Printer {
  const cells = columns.map(({ type }): CellWriter => {
    const text = sqlText(type);
    if (isNumericType(type)) return (value) => (value === null ? '' : text(value));
    return (value) => (value === null ? '' : csvField(text(value)));
  });
  const heading = `${columns.map(({ name }) => csvField(name)).join(',')}\n`;
  const between = columns.map((_, index) => (index === 0 ? '' : ','));
  return { separator: '\n', heading, row: (values) => `${joined(values, cells, between)}\n`, end: () => '' };
}

function csvField(text: string): string {
  return /^$|[",\r\n]|^\s|\s$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function json(columns: Columns): Printer {
  const object = jsonObject(columns);
  let count = 0;
  return {
    separator: '',
    heading: '[',
    row: (values) => `${count++ === 0 ? '' : ','}\n  ${object(values)}`,
    end: () => (count === 0 ? ']\n' : '\n]\n'),
  };
}

function ndjson(columns: Columns): Printer {
  const object = jsonObject(columns);
  return { separator: '', heading: '', row: (values) => `${object(values)}\n`, end: () => '' };
}

function jsonObject(columns: Columns): (values: Row) => string {
  const cells = columns.map(({ type }) => jsonText(type));
  const names = uniqueNames(columns.map(({ name }) => name));
  const keys = names.map((name, index) => `${index === 0 ? '' : ','}${JSON.stringify(name)}:`);
  return (values) => `{${joined(values, cells, keys)}}`;
}

function markdown(columns: Columns): Printer {
  const cells = columns.map(({ type }) => displayText(type));
  const line = (texts: readonly string[]): string => `| ${texts.join(' | ')} |\n`;
  const names = columns.map(({ name }) => markdownCell(visible(name)));
  const rule = columns.map(({ type }) => (isNumericType(type) ? '---:' : '---'));
  return {
    separator: '\n',
    heading: line(names) + line(rule),
    row: (values) => line(values.map((value, index) => markdownCell(cells[index](value)))),
    end: () => '',
  };
}

/** An underscore between letters or digits starts no emphasis, so names such as `l_tax` stay plain. */
function markdownCell(text: string): string {
  return text.replace(/[\\|*`<[~&]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, '\\$&');
}

function joined(values: Row, cells: readonly CellWriter[], prefixes: readonly string[]): string {
  let text = '';
  for (let index = 0; index < cells.length; index++) text += prefixes[index] + cells[index](values[index]);
  return text;
}
