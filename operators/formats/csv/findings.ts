/** What a survey found and why, for people. */
import {
  BOOLEAN,
  constant,
  quotedText,
  SqlError,
  type TableArguments,
  typeName,
} from '../../../planner/index.ts';
import type { FileVersion } from '../files/file.ts';
import type { Finding } from '../source.ts';
import { callFor, type Request } from './call.ts';
import type { CsvColumn, Dialect } from './description.ts';
import { leadingLayout, prefaceOf } from './layout.ts';
import { type CsvOptions, GIVEN, parseOptions } from './options.ts';
import { type Survey, survey } from './survey.ts';

const SHOWN_TITLE = 60;

/** Bad rows do not keep a file from being described. */
export function describeCsv(
  files: readonly FileVersion[],
  named: TableArguments['named'],
  request: Request,
): Finding[] {
  const options = parseOptions(named);
  try {
    return findingsOf(survey(files, options), request, []);
  } catch (error) {
    if (!(error instanceof SqlError) || error.code !== 'FILE_ERROR') throw error;
    const skipping = new Map(request.named).set('store_rejects', constant(true, BOOLEAN));
    return findingsOf(survey(files, { ...options, ignoresErrors: true }), { ...request, named: skipping }, [
      ['bad row', 'found', error.message],
    ]);
  }
}

function findingsOf(found: Survey, request: Request, problems: readonly Finding[]): Finding[] {
  const { layouts, columns, options, isThorough } = found;
  const layout = leadingLayout(layouts);
  const { file, header, reasons } = layout;
  const { lines, title, lineEnd } = prefaceOf(layout);
  const skipped =
    lines === 0
      ? 'the table starts the file'
      : `they stand above the table: ${quotedText(title.slice(0, SHOWN_TITLE))}`;
  return [
    ['encoding', file.dialect.encoding, reasons.encoding],
    ['delimiter', shown(file.dialect.delimiter), reasons.delimiter],
    ...dialectFindings(file.dialect, options),
    ['line end', shown(lineEnd), 'the first line ends so; LF, CRLF and CR may be mixed'],
    ['skipped lines', String(lines), options.skip === undefined ? skipped : GIVEN],
    ['header', String(header !== undefined), reasons.header],
    isThorough
      ? ['sample', 'every row', 'so no type will change']
      : ['sample', 'some rows', 'the start and scattered pieces; a later row may widen a type'],
    ...problems,
    ...columns.map((column): Finding => [`column ${column.name}`, spelling(column), column.reason]),
    ['call', callFor(found, request), 'it states these guesses'],
  ];
}

function dialectFindings(
  { quote, escape, padded, trailingDelimiter, quotedNulls }: Dialect,
  options: CsvOptions,
): Finding[] {
  const quoting =
    quote === '"'
      ? 'the usual one fits'
      : quote === ''
        ? 'quotes do not pair up, so they are text'
        : 'it encloses whole fields';
  const escaping =
    escape === quote ? 'no field needs another' : 'fields with a quote in them split evenly only so';
  const habits: (Finding | false)[] = [
    padded && ['padding', 'dropped', 'spaces stand beside most delimiters'],
    trailingDelimiter && ['trailing delimiter', 'dropped', 'rows end with one that the header lacks'],
    quotedNulls && ['""', 'NULL', options.quotedNulls ? GIVEN : 'every field is quoted'],
  ];
  return [
    ['quote', shown(quote), options.quote === undefined ? quoting : GIVEN],
    ['escape', shown(escape), options.escape === undefined ? escaping : GIVEN],
    ...habits.filter((habit) => habit !== false),
  ];
}

function spelling({ format, nullWord, ambiguity }: CsvColumn): string {
  if (ambiguity !== undefined) return 'ambiguous';
  const { type, timeFormat, decimalComma, thousands } = format;
  const notes = [
    timeFormat,
    decimalComma && 'decimal comma',
    thousands && 'grouped digits',
    nullWord && `${nullWord} for NULL`,
  ];
  return [typeName(type), ...notes.filter(Boolean)].join(', ');
}

function shown(mark: string): string {
  return mark === ''
    ? 'none'
    : mark.replace(/[^ -\uffff]/g, (control) => JSON.stringify(control).slice(1, -1));
}
