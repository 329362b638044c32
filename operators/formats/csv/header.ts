/** Finds where the table starts among a file's first lines, and whether with a header. */
import type { SqlType } from '../../../planner/index.ts';
import { declaredFormat } from './candidates.ts';
import type { Dialect } from './description.ts';
import { bare, isValue, type Line, lookOf, nameIn } from './head.ts';
import { type CsvOptions, GIVEN } from './options.ts';
import { readCell } from './spelling.ts';

const MAX_TITLES = 64;
const WIDE_TABLE = 6;
const COMPARED_LINES = 20;

/** With nothing but words there is no telling. */
export type Verdict = 'header' | 'data' | 'unclear';

export function decideHeader(
  table: readonly Line[],
  dialect: Dialect,
  options: CsvOptions,
): { hasHeader: boolean; reason: string } {
  const { header, names = [], types = [], listsAll } = options;
  if (header !== undefined) return { hasHeader: header, reason: GIVEN };
  const cells = table[0].fields.map((field) => nameIn(field, dialect));
  if (names.length > 0 && names.every((name, at) => name.toLowerCase() === cells.at(at)?.toLowerCase()))
    return { hasHeader: true, reason: 'the first line has the given names' };
  const values = cells
    .map((cell, at) =>
      at < types.length && !isText(types[at]) ? readCell(cell, declaredFormat(types[at], options)) : null,
    )
    .filter((value) => value !== null);
  const fitting = values.filter((value) => value !== undefined).length;
  if (values.length > 0 && fitting === 0)
    return { hasHeader: true, reason: 'the first line fits none of the given types' };
  if (fitting > 0 && fitting === values.length && !isNumberedHeader(table[0], table.slice(1)))
    return { hasHeader: false, reason: 'the first line fits the given types' };
  const verdict = judgeFirst(table);
  if (verdict === 'header')
    return { hasHeader: true, reason: 'the first line is unlike the values below it' };
  if (verdict === 'data') return { hasHeader: false, reason: 'the first line looks like those below it' };
  return listsAll
    ? { hasHeader: false, reason: 'the first line does not have the given names' }
    : { hasHeader: true, reason: 'with only words there is no telling, and most files have one' };
}

function isText({ kind }: SqlType): boolean {
  return kind === 'varchar' || kind === 'blob';
}

/** A header has words above a column of values, or dates above one of numbers. */
function judgeFirst([first, ...rest]: readonly Line[]): Verdict {
  const below = rest.slice(0, COMPARED_LINES);
  let verdict: Verdict = 'unclear';
  for (const [index, field] of first.fields.entries()) {
    const looks = below.map(({ fields }) => lookOf(fields[index]));
    const values = looks.filter(isValue);
    const words = looks.filter((look) => look === 'word').length;
    const look = lookOf(field);
    if (look !== 'missing' && values.length > words && !values.includes(look)) return 'header';
    if (isValue(look) && values.length >= words) verdict = 'data';
  }
  return verdict === 'data' && isNumberedHeader(first, below) ? 'header' : verdict;
}

/** `country,2019,2020`, or the `,0,1` of a data frame. */
function isNumberedHeader(first: Line, below: readonly Line[]): boolean {
  const numbered = ({ fields }: Line): boolean => {
    const numbers = fields.map(bare).filter((text) => lookOf(text) === 'number');
    const areYears = numbers.every(
      (text, at) => /^(19|20)\d\d$/.test(text) && (at === 0 || text > numbers[at - 1]),
    );
    const areIndices = fields[0] === '' && numbers.every((text, at) => text === String(at));
    return numbers.length > 1 && (areYears || areIndices);
  };
  return below.length > 0 && numbered(first) && !below.some(numbered);
}

export function hasTrailingDelimiter({ fields }: Line, width: number): boolean {
  return fields.length === width + 1 && fields[width] === '';
}

/** The share of the lines that are as wide as the first. */
export function regularity(lines: readonly Line[]): number {
  const width = lines[0].fields.length;
  return (
    lines.filter((line) => line.fields.length === width || hasTrailingDelimiter(line, width)).length /
    lines.length
  );
}

function filled({ fields }: Line): number {
  return fields.filter((field) => bare(field) !== '').length;
}

function isComment({ fields }: Line): boolean {
  return fields[0].startsWith('#');
}

function commonestWidth(lines: readonly Line[]): number {
  const counts = new Map<number, number>();
  for (const { fields } of lines) {
    if (fields.length > 1) counts.set(fields.length, (counts.get(fields.length) ?? 0) + 1);
  }
  return [...counts].reduce((best, entry) => (entry[1] >= best[1] ? entry : best), [1, 0])[0];
}

/** How many lines stand above the table. Skipping loses them, so in doubt the answer is none. */
export function countTitles(lines: readonly Line[], delimiter: string): number {
  const width = commonestWidth(lines);
  const count = lines
    .slice(0, MAX_TITLES)
    .findIndex((line, at) => mayStartTable(line, lines.at(at + 1), width));
  return count > 0 && areTitles(lines.slice(0, count), lines.slice(count), delimiter) ? count : 0;
}

function mayStartTable(line: Line, next: Line | undefined, width: number): boolean {
  const { length } = line.fields;
  if (next === undefined || width === 1) return length === width;
  // A spreadsheet pads its titles to the width of the table.
  const isSparse = filled(line) <= (width < WIDE_TABLE ? 1 : 2);
  const fits = length === width || (length === width - 1 && hasTrailingDelimiter(next, length));
  // `#id,name` is a header, though it starts as a comment does.
  return fits && !isSparse && !isLabelled(line) && !/^#[ #]/.test(line.fields[0]);
}

/** `Account:,12345`, as banks write above their tables. */
function isLabelled(line: Line): boolean {
  return (
    filled(line) <= 2 && bare(line.fields[0]).endsWith(':') && !bare(line.fields.at(1) ?? '').endsWith(':')
  );
}

function areTitles(titles: readonly Line[], table: readonly Line[], delimiter: string): boolean {
  const [first] = table;
  const width = first.fields.length;
  const areNarrow = titles.every(({ fields }) => fields.length !== width);
  if (areNarrow && titles.every(isComment)) return true;
  const verdict = judgeFirst(table);
  const isSetApart = first.followsBlank || filled(titles[titles.length - 1]) === 0;
  if (verdict === 'header') return isLabelled(titles[0]) ? isSetApart || width > 2 : !isTable(titles);
  if (table.length < 2 || regularity(table) < 1) return false;
  // One word right above the rest names a single column, whose values happen to hold the delimiter.
  // A tab is not there by chance, though.
  const isOneWord = titles.length === 1 && !first.followsBlank && !bare(titles[0].fields[0]).includes(' ');
  if (isOneWord && (delimiter !== '\t' || !areNarrow || verdict === 'data')) return false;
  if (verdict === 'data') {
    const [{ fields }] = titles;
    return titles.length === 1 && fields.length === 1 && lookOf(fields[0]) === 'word' && width > 2;
  }
  const standAlone = titles.every(({ fields }) => fields.slice(1).every((field) => bare(field) === ''));
  if (!standAlone || filled(first) < width) return false;
  // One column of text may hold commas, but then spaces follow them.
  const isProse = first.fields.slice(1).every((field) => field.startsWith(' '));
  return isSetApart || (areNarrow && !isProse && titles.length < table.length);
}

function isTable(lines: readonly Line[]): boolean {
  return (
    filled(lines[0]) > 1 && !isComment(lines[0]) && regularity(lines) === 1 && judgeFirst(lines) === 'header'
  );
}
