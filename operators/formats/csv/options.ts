/** The options of `read_csv`, under DuckDB's names. What is absent is detected. */
import {
  type Constant,
  type Datum,
  SqlError,
  type SqlType,
  type TableArguments,
} from '../../../planner/index.ts';
import type { Encoding } from './description.ts';
import { patternOf } from './time-format.ts';
import { typeNamed } from './type-names.ts';

export interface CsvOptions {
  readonly delimiter?: string;
  readonly quote?: string;
  readonly escape?: string;
  readonly header?: boolean;
  readonly skip?: number;
  readonly encoding?: Encoding;
  readonly names?: readonly string[];
  readonly types?: readonly SqlType[];
  readonly allVarchar?: boolean;
  readonly nullWords?: readonly string[];
  readonly nullPadding?: boolean;
  readonly quotedNulls?: boolean;
  readonly decimalMark?: string;
  readonly thousands?: string;
  readonly dateFormat?: string;
  readonly timestampFormat?: string;
  /** Infinite for every row. */
  readonly sampleRows?: number;
  readonly maxLineBytes?: number;
  readonly morselBytes?: number;
  readonly filename?: boolean;
  readonly hivePartitioning?: boolean;
}

const MAX_BYTES = 2 ** 28;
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

/** One option's value, read as the kind that it should be. */
class Argument {
  constructor(
    private readonly name: string,
    private readonly given: Constant | readonly Constant[],
  ) {}

  flag(): boolean {
    const word = this.scalar().toLowerCase();
    if (!['true', 'false', '1', '0'].includes(word)) throw this.invalid('true or false');
    return word === 'true' || word === '1';
  }

  count(min: number, max = Number.MAX_SAFE_INTEGER): number {
    const isScaled = 'type' in this.given && this.given.type.kind === 'decimal';
    const count = isScaled ? NaN : Number(this.scalar());
    if (Number.isInteger(count) && count >= min && count <= max) return count;
    throw this.invalid(`a whole number from ${min}${max === Number.MAX_SAFE_INTEGER ? ' up' : ` to ${max}`}`);
  }

  texts(): string[] {
    return [this.given].flat().map(({ value }) => {
      if (typeof value !== 'string') throw this.invalid('text');
      return value;
    });
  }

  text(): string {
    if (!('value' in this.given)) throw this.invalid('one value, not a list');
    return this.texts()[0];
  }

  mark(): string {
    const mark = this.text().replace(/^\\t$/, '\t');
    if (mark === '\n' || mark === '\r') throw this.invalid('something other than a line end');
    if (Buffer.byteLength(mark) <= 1) return mark;
    throw new SqlError('NOT_SUPPORTED', `A ${this.name} other than one ASCII character is not supported yet`);
  }

  oneOf(choices: readonly string[]): string {
    if (choices.includes(this.text())) return this.text();
    throw this.invalid(choices.map((choice) => `'${choice}'`).join(' or '));
  }

  timeFormat(): string {
    patternOf(this.text());
    return this.text();
  }

  encoding(): Encoding {
    const encoding = ENCODINGS.get(this.text().toLowerCase().replaceAll(/[-_]/g, ''));
    if (encoding !== undefined) return encoding;
    throw new SqlError('NOT_SUPPORTED', `The encoding '${this.text()}' is not supported`, {
      hint: 'Bobbin reads utf-8, utf-16, latin-1 and windows-1252.',
    });
  }

  private scalar(): string {
    const value: Datum = 'value' in this.given ? this.given.value : null;
    if (typeof value === 'object' || value === '') throw this.invalid('one value');
    return String(value);
  }

  private invalid(expected: string): SqlError {
    return new SqlError('QUERY_VALIDATION', `The read_csv option ${this.name} takes ${expected}`);
  }
}

const READERS = new Map<string, (argument: Argument) => CsvOptions>([
  ['delim', (argument) => ({ delimiter: argument.mark() })],
  ['quote', (argument) => ({ quote: argument.mark() })],
  ['escape', (argument) => ({ escape: argument.mark() })],
  ['header', (argument) => ({ header: argument.flag() })],
  ['skip', (argument) => ({ skip: argument.count(0) })],
  ['encoding', (argument) => ({ encoding: argument.encoding() })],
  ['names', (argument) => ({ names: argument.texts() })],
  ['types', (argument) => ({ types: argument.texts().map(typeNamed) })],
  ['all_varchar', (argument) => ({ allVarchar: argument.flag() })],
  ['nullstr', (argument) => ({ nullWords: argument.texts() })],
  ['null_padding', (argument) => ({ nullPadding: argument.flag() })],
  ['allow_quoted_nulls', (argument) => ({ quotedNulls: argument.flag() })],
  ['decimal_separator', (argument) => ({ decimalMark: argument.oneOf(['.', ',']) })],
  ['thousands', (argument) => ({ thousands: argument.oneOf([',', '.', ' ', "'", '']) })],
  ['dateformat', (argument) => ({ dateFormat: argument.timeFormat() })],
  ['timestampformat', (argument) => ({ timestampFormat: argument.timeFormat() })],
  ['sample_size', (argument) => ({ sampleRows: argument.count(-1) < 0 ? Infinity : argument.count(1) })],
  ['max_line_size', (argument) => ({ maxLineBytes: argument.count(1, MAX_BYTES) })],
  ['buffer_size', (argument) => ({ morselBytes: argument.count(1, MAX_BYTES) })],
  ['filename', (argument) => ({ filename: argument.flag() })],
  ['hive_partitioning', (argument) => ({ hivePartitioning: argument.flag() })],
  ['auto_detect', (argument) => (argument.flag() ? {} : UNDETECTED)],
]);

const UNDETECTED: CsvOptions = { delimiter: ',', quote: '"', header: false, skip: 0, allVarchar: true };

const SYNONYMS = new Map([
  ['sep', 'delim'],
  ['delimiter', 'delim'],
  ['column_names', 'names'],
  ['dtypes', 'types'],
  ['column_types', 'types'],
  ['date_format', 'dateformat'],
  ['timestamp_format', 'timestampformat'],
  ['maximum_line_size', 'max_line_size'],
]);

const NOT_YET = new Set(
  `auto_type_candidates columns comment compression files_to_sniff force_not_null
   hive_types ignore_errors new_line normalize_names parallel rejects_limit rejects_scan
   rejects_table store_rejects strict_mode union_by_name`.split(/\s+/),
);

export function parseOptions(named: TableArguments['named']): CsvOptions {
  let options: CsvOptions = {};
  for (const [name, given] of named) {
    const read = READERS.get(SYNONYMS.get(name) ?? name);
    if (read === undefined) throw unknownOption(name);
    const part = read(new Argument(name, given));
    options = part === UNDETECTED ? { ...part, ...options } : { ...options, ...part };
  }
  const { delimiter, quote = '"', escape, decimalMark, thousands } = options;
  if (delimiter && (delimiter === quote || delimiter === escape)) {
    throw new SqlError('QUERY_VALIDATION', 'In read_csv, delim must differ from quote and escape');
  }
  if (thousands !== undefined && thousands === decimalMark) {
    throw new SqlError('QUERY_VALIDATION', 'In read_csv, thousands must differ from decimal_separator');
  }
  return options;
}

function unknownOption(name: string): SqlError {
  const hint = `Its options are ${[...READERS.keys()].join(', ')}.`;
  return NOT_YET.has(name)
    ? new SqlError('NOT_SUPPORTED', `The read_csv option ${name} is not supported yet`, { hint })
    : new SqlError('QUERY_VALIDATION', `read_csv has no option ${name}`, { hint });
}
