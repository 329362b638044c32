/** The options of COPY … TO for CSV, under DuckDB's names. */
import { SqlError } from '../../../../planner/index.ts';
import { type Argument, type OptionTable, readOptions } from '../../files/arguments.ts';
import type { OutputRequest } from '../../write/format.ts';

export interface Dialect {
  readonly delimiter: string;
  /** One ASCII character each. Without a quote, a value that needs one cannot be written. */
  readonly quote: string;
  readonly escape: string;
  readonly nullWord: string;
  readonly lineEnd: string;
}

export interface CsvOutputOptions extends Dialect {
  readonly header: boolean;
  /** Names of columns. */
  readonly forceQuote: 'all' | readonly string[];
  readonly escapesFormulas: boolean;
  readonly dateFormat?: string;
  readonly timestampFormat?: string;
}

/** The encoder copies a delimiter as one word. */
const MAX_DELIMITER_BYTES = 4;
const LINE_ENDS = new Map([
  ['\\n', '\n'],
  ['\\r\\n', '\r\n'],
  ['\\r', '\r'],
]);

function markIn(argument: Argument, leastBytes: number, mostBytes: number): string {
  const mark = argument.text().replace(/^\\t$/, '\t');
  const bytes = Buffer.byteLength(mark);
  if (/[\r\n]/.test(mark)) throw argument.invalid('something other than a line end');
  if (bytes >= leastBytes && bytes <= mostBytes) return mark;
  throw argument.invalid(mostBytes === 1 ? 'one ASCII character' : `${leastBytes} to ${mostBytes} bytes`);
}

function lineEndIn(argument: Argument): string {
  const lineEnd = LINE_ENDS.get(argument.text()) ?? argument.text();
  if ([...LINE_ENDS.values()].includes(lineEnd)) return lineEnd;
  throw argument.invalid([...LINE_ENDS.keys()].map((written) => `'${written}'`).join(' or '));
}

const OPTIONS: OptionTable<CsvOutputOptions> = {
  taker: 'COPY',
  readers: {
    header: (argument) => ({ header: argument.flag() }),
    delimiter: (argument) => ({ delimiter: markIn(argument, 1, MAX_DELIMITER_BYTES) }),
    quote: (argument) => ({ quote: markIn(argument, 0, 1) }),
    escape: (argument) => ({ escape: markIn(argument, 0, 1) }),
    nullstr: (argument) => ({ nullWord: argument.text() }),
    new_line: (argument) => ({ lineEnd: lineEndIn(argument) }),
    force_quote: (argument) => ({ forceQuote: argument.texts().includes('*') ? 'all' : argument.texts() }),
    escape_formulas: (argument) => ({ escapesFormulas: argument.flag() }),
    dateformat: (argument) => ({ dateFormat: argument.text() }),
    timestampformat: (argument) => ({ timestampFormat: argument.text() }),
    encoding: (argument) => {
      argument.oneOf(['utf-8', 'utf8']);
      return {};
    },
  },
  synonyms: {
    delim: 'delimiter',
    sep: 'delimiter',
    separator: 'delimiter',
    null: 'nullstr',
    date_format: 'dateformat',
    timestamp_format: 'timestampformat',
  },
  lacking: ['prefix', 'suffix'],
};

export function csvOutputOptions({ options: named, variant }: OutputRequest): CsvOutputOptions {
  const given = readOptions(OPTIONS, named);
  const { delimiter = variant === 'tsv' ? '\t' : ',', quote = '"', nullWord = '' } = given;
  const escape = (quote && given.escape) || quote;
  if ([quote, escape].some((mark) => mark !== '' && delimiter.includes(mark)))
    throw new SqlError(
      'QUERY_VALIDATION',
      'In COPY, the delimiter must differ from the quote and the escape',
    );
  if ([delimiter, quote, '\n', '\r'].some((mark) => mark !== '' && nullWord.includes(mark)))
    throw new SqlError(
      'QUERY_VALIDATION',
      'In COPY, nullstr cannot hold the delimiter, the quote or a line end',
    );
  const usual = { header: true, lineEnd: '\n', forceQuote: [], escapesFormulas: false };
  return { ...usual, ...given, delimiter, quote, escape, nullWord };
}
