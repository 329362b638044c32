/** The options of `read_csv`, under DuckDB's names. What is absent is detected. */
import { SqlError, type SqlType, type TableArguments } from '../../../planner/index.ts';
import { type Argument, type OptionTable, readOptions } from '../files/arguments.ts';
import type { Encoding } from '../files/encoding.ts';
import { MANY_FILES_OPTIONS, type ManyFilesOptions } from '../files/path-columns.ts';
import { timeFormatIn } from '../files/time-format.ts';

export interface CsvOptions extends ManyFilesOptions {
  readonly delimiter?: string;
  readonly quote?: string;
  readonly escape?: string;
  readonly comment?: string;
  readonly header?: boolean;
  readonly skip?: number;
  readonly encoding?: Encoding;
  readonly names?: readonly string[];
  readonly types?: readonly SqlType[];
  readonly typesByName?: readonly { readonly name: string; readonly type: SqlType }[];
  /** `names` and `types` are those of all the columns. */
  readonly listsAll?: boolean;
  readonly normalizesNames?: boolean;
  readonly typeCandidates?: readonly SqlType[];
  readonly neverNull?: readonly string[];
  readonly allVarchar?: boolean;
  readonly nullWords?: readonly string[];
  readonly nullPadding?: boolean;
  readonly quotedNulls?: boolean;
  readonly decimalMark?: string;
  readonly thousands?: string;
  readonly dateFormat?: string;
  readonly timestampFormat?: string;
  /** The session's, unless that is UTC. */
  readonly timeZone?: string;
  /** Infinite for every row. */
  readonly sampleRows?: number;
  readonly maxLineBytes?: number;
  readonly morselBytes?: number;
  readonly detects?: boolean;
  readonly isStrict?: boolean;
  readonly isParallel?: boolean;
  readonly ignoresErrors?: boolean;
  readonly storesRejects?: boolean;
  readonly rejectsTable?: string;
  readonly rejectsScanTable?: string;
  /** 0 for no limit. */
  readonly rejectsLimit?: number;
  readonly sampledFiles?: number;
}

/** The reason for whatever an option has settled. */
export const GIVEN = 'an option says so';

/** Unless max_line_size says otherwise. */
export const MAX_LINE_BYTES = 2 ** 24;

const MAX_BYTES = 2 ** 28;
const MAX_DELIMITER_BYTES = 8;
const INFERRED_KINDS = ['boolean', 'integer', 'decimal', 'float', 'date', 'time', 'timestamp'];
const ENCODINGS = new Map<string, Encoding>([
  ['utf8', 'utf-8'],
  ['utf16', 'utf-16le'],
  ['utf16le', 'utf-16le'],
  ['utf16be', 'utf-16be'],
  ['latin1', 'windows-1252'],
  ['iso88591', 'windows-1252'],
  ['cp1252', 'windows-1252'],
  ['windows1252', 'windows-1252'],
]);

function delimiterIn(argument: Argument): string {
  const mark = argument.text().replaceAll('\\t', '\t');
  if (/[\r\n]/.test(mark)) throw argument.invalid('something other than a line end');
  if (Buffer.byteLength(mark) > MAX_DELIMITER_BYTES)
    throw argument.invalid(`at most ${MAX_DELIMITER_BYTES} bytes`);
  return mark;
}

function markIn(argument: Argument): string {
  if (Buffer.byteLength(argument.text()) > 1) throw argument.invalid('one ASCII character');
  return delimiterIn(argument);
}

function columnsIn(argument: Argument): CsvOptions {
  const columns = argument.columns();
  return { names: columns.map(({ name }) => name), types: columns.map(({ type }) => type), listsAll: true };
}

function candidatesIn(argument: Argument): SqlType[] {
  const types = argument.types();
  if (types.every(({ kind }) => kind === 'varchar' || INFERRED_KINDS.includes(kind))) return types;
  throw argument.invalid('types of booleans, numbers, dates, times and text');
}

/** Each of them ends a line whichever is named. */
function checkLineEnd(argument: Argument): CsvOptions {
  if (/^(\\r|\r)?(\\n|\n)?$/.test(argument.text())) return {};
  throw argument.invalid(String.raw`'\n', '\r\n' or '\r'`);
}

function tableIn(argument: Argument): string {
  if (argument.text() === '') throw argument.invalid('the name of a table');
  return argument.text();
}

function encodingIn(argument: Argument): Encoding {
  const encoding = ENCODINGS.get(argument.text().toLowerCase().replaceAll(/[-_]/g, ''));
  if (encoding !== undefined) return encoding;
  throw new SqlError('NOT_SUPPORTED', `The encoding '${argument.text()}' is not supported`, {
    hint: 'Bobbin reads utf-8, utf-16, latin-1 and windows-1252.',
  });
}

const OPTIONS: OptionTable<CsvOptions> = {
  taker: 'read_csv',
  readers: {
    delim: (argument) => ({ delimiter: delimiterIn(argument) }),
    quote: (argument) => ({ quote: markIn(argument) }),
    escape: (argument) => ({ escape: markIn(argument) }),
    comment: (argument) => ({ comment: markIn(argument) }),
    new_line: checkLineEnd,
    header: (argument) => ({ header: argument.flag() }),
    skip: (argument) => ({ skip: argument.count(0) }),
    encoding: (argument) => ({ encoding: encodingIn(argument) }),
    names: (argument) => ({ names: argument.texts() }),
    types: (argument) =>
      argument.isStruct ? { typesByName: argument.columns() } : { types: argument.types() },
    columns: columnsIn,
    normalize_names: (argument) => ({ normalizesNames: argument.flag() }),
    auto_type_candidates: (argument) => ({ typeCandidates: candidatesIn(argument) }),
    force_not_null: (argument) => ({ neverNull: argument.texts() }),
    all_varchar: (argument) => ({ allVarchar: argument.flag() }),
    nullstr: (argument) => ({ nullWords: argument.texts() }),
    null_padding: (argument) => ({ nullPadding: argument.flag() }),
    allow_quoted_nulls: (argument) => ({ quotedNulls: argument.flag() }),
    decimal_separator: (argument) => ({ decimalMark: argument.oneOf(['.', ',']) }),
    thousands: (argument) => ({ thousands: argument.oneOf([',', '.', ' ', "'", '']) }),
    dateformat: (argument) => ({ dateFormat: timeFormatIn(argument) }),
    timestampformat: (argument) => ({ timestampFormat: timeFormatIn(argument) }),
    sample_size: (argument) => ({ sampleRows: argument.limit(1) }),
    max_line_size: (argument) => ({ maxLineBytes: argument.count(1, MAX_BYTES) }),
    buffer_size: (argument) => ({ morselBytes: argument.count(1, MAX_BYTES) }),
    auto_detect: (argument) => ({ detects: argument.flag() }),
    files_to_sniff: (argument) => ({ sampledFiles: argument.limit(1) }),
    strict_mode: (argument) => ({ isStrict: argument.flag() }),
    parallel: (argument) => ({ isParallel: argument.flag() }),
    ignore_errors: (argument) => ({ ignoresErrors: argument.flag() }),
    store_rejects: (argument) => ({ storesRejects: argument.flag() }),
    rejects_table: (argument) => ({ rejectsTable: tableIn(argument) }),
    rejects_scan: (argument) => ({ rejectsScanTable: tableIn(argument) }),
    rejects_limit: (argument) => ({ rejectsLimit: argument.count(0) }),
    ...MANY_FILES_OPTIONS,
  },
  synonyms: {
    sep: 'delim',
    delimiter: 'delim',
    column_names: 'names',
    dtypes: 'types',
    column_types: 'types',
    date_format: 'dateformat',
    timestamp_format: 'timestampformat',
    maximum_line_size: 'max_line_size',
  },
};

/** Of the names that an option has, the usual one. */
export function optionName(name: string): string {
  return OPTIONS.synonyms?.[name] ?? name;
}

const UNDETECTED: CsvOptions = { delimiter: ',', quote: '"', header: false, skip: 0, allVarchar: true };

export function parseOptions(named: TableArguments['named']): CsvOptions {
  const given = readOptions(OPTIONS, named);
  const options = {
    ...(given.detects === false && UNDETECTED),
    storesRejects: (given.rejectsTable ?? given.rejectsScanTable) !== undefined,
    ...given,
  };
  const problem = contradictionIn(options, [...named.keys()]);
  if (problem !== undefined) throw new SqlError('QUERY_VALIDATION', `In read_csv, ${problem}`);
  return { ignoresErrors: options.storesRejects, ...options };
}

function contradictionIn(options: CsvOptions, names: readonly string[]): string | undefined {
  const { delimiter = '', quote = '"', escape, comment, decimalMark, thousands, storesRejects } = options;
  if ([quote, escape, comment].some((mark) => mark && delimiter.includes(mark)))
    return 'delim must differ from quote, escape and comment';
  if (comment && [quote, escape, ' '].includes(comment))
    return 'comment cannot be the quote, the escape or a space';
  if (thousands !== undefined && thousands === decimalMark)
    return 'thousands must differ from decimal_separator';
  if (options.listsAll && names.some((name) => /^(column_|d)?(names|types)$/.test(name)))
    return 'columns takes the place of names and types';
  if (storesRejects && options.ignoresErrors === false) return 'store_rejects implies ignore_errors';
  const stray = names.find((name) => name.startsWith('rejects_'));
  return stray === undefined || storesRejects ? undefined : `${stray} needs store_rejects`;
}
