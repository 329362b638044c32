/** The call of `read_csv` that states what a survey has guessed. */
import {
  type Constant,
  isNumeric,
  quotedText,
  type TableArguments,
  typeName,
} from '../../../planner/index.ts';
import { type Unpacked, unpack } from '../../values/index.ts';
import { declaredFormat } from './candidates.ts';
import type { CellFormat } from './description.ts';
import { prefaceOf } from './layout.ts';
import { type CsvOptions, optionName } from './options.ts';
import type { Survey } from './survey.ts';

/** What the user wrote. */
export interface Request {
  readonly path: string;
  readonly named: TableArguments['named'];
}

type Option = readonly [name: string, value: string | false | undefined];

export function callFor(survey: Survey, { path, named }: Request): string {
  const given = new Set([...named.keys()].map(optionName));
  if (given.has('columns')) given.add('types');
  const guessed = [...layoutOptions(survey), ...typeOptions(survey)]
    .filter(([name, value]) => value && !given.has(name))
    .map(([name, value]) => `${name} = ${value}`);
  return `read_csv(${[quotedText(path), ...guessed, ...argumentTexts(named)].join(', ')})`;
}

export function argumentTexts(named: Request['named']): string[] {
  return [...named].map(
    ([name, given]) => `${name} = ${'type' in given ? textOf(given) : `[${given.map(textOf).join(', ')}]`}`,
  );
}

/** Options take text, whole numbers, booleans, and structs of text. */
function textOf({ value, type }: Constant): string {
  const text = (part: Unpacked): string =>
    typeof part === 'object' ? 'NULL' : typeof part === 'string' ? quotedText(part) : String(part);
  if (type.kind !== 'struct') return text(value);
  const parts = [unpack(value, type)].flat();
  return `{${type.fields.map(({ name }, at) => `${quotedText(name)}: ${text(parts[at])}`).join(', ')}}`;
}

/** Each of several files may have a layout of its own. */
function layoutOptions({ layouts }: Survey): Option[] {
  const [layout] = layouts;
  if (layouts.length > 1) return [];
  const { encoding, delimiter, quote, escape, quotedNulls } = layout.file.dialect;
  return [
    ['encoding', quotedText(encoding)],
    ['delim', quotedText(delimiter.replace('\t', '\\t'))],
    ['quote', quotedText(quote)],
    ['escape', quotedText(escape)],
    ['skip', String(prefaceOf(layout).lines)],
    ['header', String(layout.header !== undefined)],
    ['allow_quoted_nulls', quotedNulls && 'true'],
  ];
}

/** Options hold for all columns, so a column that they would read in another way is left to inference. */
function typeOptions({ columns, options }: Survey): Option[] {
  const settled = columns.filter(({ ambiguity }) => ambiguity === undefined);
  const shared =
    settled.length === columns.length ? sharedSpellings(columns.map(({ format }) => format)) : {};
  const stated = { ...shared, ...options };
  const types = settled
    .filter(({ nullWord }) => nullWord === undefined || options.nullWords !== undefined)
    .filter(({ format }) => readAlike(format, declaredFormat(format.type, stated)))
    .map(({ name, format }) => `${quotedText(name)}: ${quotedText(typeName(format.type))}`);
  const { decimalMark, dateFormat, timestampFormat } = shared;
  return [
    ['decimal_separator', decimalMark && quotedText(decimalMark)],
    ['dateformat', dateFormat && quotedText(dateFormat)],
    ['timestampformat', timestampFormat && quotedText(timestampFormat)],
    ['types', types.length > 0 && `{${types.join(', ')}}`],
  ];
}

function sharedSpellings(formats: readonly CellFormat[]): CsvOptions {
  const only = <Value>(values: readonly (Value | undefined)[]): Value | undefined => {
    const distinct = new Set(values.filter((value) => value !== undefined));
    return distinct.size === 1 ? [...distinct][0] : undefined;
  };
  const timeFormat = only(formats.map((format) => format.timeFormat));
  const hasTimestamps = formats.some(
    (format) => format.timeFormat !== undefined && format.type.kind === 'timestamp',
  );
  return {
    decimalMark: only(formats.map(({ decimalComma }) => decimalComma)) ? ',' : undefined,
    dateFormat: timeFormat,
    timestampFormat: hasTimestamps ? timeFormat : undefined,
  };
}

function readAlike(inferred: CellFormat, given: CellFormat): boolean {
  const { type, timeFormat, thousands, decimalComma = given.decimalComma } = inferred;
  return isNumeric(type)
    ? (thousands === undefined || thousands === given.thousands) && decimalComma === given.decimalComma
    : timeFormat === given.timeFormat;
}
