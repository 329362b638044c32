/** CSV for COPY. The encoder writes the commonest types itself, and has the query cast the others to text. */
import {
  type ColumnRef,
  castTo,
  constant,
  didYouMean,
  type Expr,
  isNumeric,
  SqlError,
  type SqlType,
  VARCHAR,
} from '../../../../planner/index.ts';
import type { OutputFormat, OutputRequest } from '../../write/format.ts';
import { type CsvColumn, CsvEncoder, unquotable } from './encoder.ts';
import { type CsvOutputOptions, csvOutputOptions, type Dialect } from './options.ts';

interface CsvDetails {
  readonly dialect: Dialect;
  readonly columns: readonly CsvColumn[];
  readonly header: string;
}

/** What a spreadsheet may run. Both JavaScript and RE2 read this pattern. */
const FORMULA = '^(?:[\t\r\n]| *[-=+@－＝＋＠])';
/** All that the text of a number or a date can hold. */
const DIGITS_AND_SIGNS = /[-\d. (BC)]/;

export const csvOutput: OutputFormat<CsvDetails, void> = {
  names: ['csv', 'tsv'],
  extensions: ['csv', 'tsv'],
  isText: true,

  plan(request) {
    const options = csvOutputOptions(request);
    const forced = forcedColumns(request.columns, options);
    const isForced = (column: ColumnRef): boolean =>
      forced.has(column) || (options.escapesFormulas && options.quote !== '' && mayBeFormula(column.type));
    const inputs = request.columns.map((column) => inputFor(column, isForced(column), options, request));
    const columns = request.columns.map((column, at) => ({
      type: inputs[at].type,
      isQuoted: isForced(column),
    }));
    const header = options.header ? headerOf(request.columns, options) : '';
    return { inputs, details: { dialect: options, columns, header } };
  },

  encoder: ({ dialect, columns }, { workspace }) => new CsvEncoder(dialect, columns, workspace),
  head: ({ header }) => Buffer.from(header),
};

function forcedColumns(
  columns: readonly ColumnRef[],
  { forceQuote, quote }: CsvOutputOptions,
): Set<ColumnRef> {
  if (quote === '' && forceQuote.length > 0)
    throw new SqlError('QUERY_VALIDATION', 'In COPY, force_quote needs a quote');
  if (forceQuote === 'all') return new Set(columns);
  const named = (wanted: string): ColumnRef => {
    const column = columns.find(({ name }) => name.toLowerCase() === wanted.toLowerCase());
    if (column !== undefined) return column;
    const names = columns.map(({ name }) => name);
    throw new SqlError('QUERY_VALIDATION', `force_quote names "${wanted}", which is no column of the file`, {
      hint: didYouMean(wanted, names),
    });
  };
  return new Set(forceQuote.map(named));
}

function mayBeFormula(type: SqlType): boolean {
  return !isNumeric(type) && !['boolean', 'date', 'time', 'timestamp', 'uuid'].includes(type.kind);
}

function inputFor(
  column: ColumnRef,
  isQuoted: boolean,
  options: CsvOutputOptions,
  request: OutputRequest,
): Expr {
  const { type } = column;
  const text = (value: string): Expr => constant(value, VARCHAR);
  const pattern =
    type.kind === 'date'
      ? options.dateFormat
      : type.kind === 'timestamp'
        ? options.timestampFormat
        : undefined;
  if (pattern !== undefined) return request.call('strftime', [column, text(pattern)]);
  if (!isQuoted && isWrittenBare(type, options)) return column;
  const cast = castTo(column, VARCHAR);
  if (!options.escapesFormulas || !mayBeFormula(type)) return cast;
  const isFormula = request.call('regexp_matches', [cast, text(FORMULA)]);
  return { kind: 'case', type: VARCHAR, args: [isFormula, request.call('||', [text("'"), cast]), cast] };
}

/** Whether the encoder can write its values, and none of them could need quotes. */
function isWrittenBare(type: SqlType, { delimiter, quote, escape, nullWord }: Dialect): boolean {
  if (DIGITS_AND_SIGNS.test(delimiter + quote + escape) || /\d/.test(nullWord)) return false;
  if (type.kind === 'integer') return type.bits < 64 || (type.bits === 64 && type.signed);
  return type.kind === 'date' || (type.kind === 'decimal' && type.precision <= 18);
}

function headerOf(columns: readonly ColumnRef[], options: CsvOutputOptions): string {
  const { delimiter, quote, escape, nullWord, lineEnd, escapesFormulas } = options;
  const marks = [delimiter[0], '\n', '\r', ...(quote === '' ? [] : [quote, escape, '#'])];
  const cells = columns.map(({ name }) => {
    const text = escapesFormulas && new RegExp(FORMULA).test(name) ? `'${name}` : name;
    const isPlain = !marks.some((mark) => text.includes(mark));
    if (
      isPlain &&
      (quote === '' || (text === name && text !== nullWord && !/^$|^[ \t\uFEFF]|[ \t]$/.test(text)))
    )
      return text;
    if (quote === '') throw unquotable(name);
    return (
      quote +
      text.replace(/[^]/g, (unit) => (unit === quote || unit === escape ? escape + unit : unit)) +
      quote
    );
  });
  return cells.join(delimiter) + lineEnd;
}
