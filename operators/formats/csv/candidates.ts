/** The formats that a column may be found to have, in the order in which they are tried. */
import {
  BIGINT,
  BOOLEAN,
  DATE,
  DOUBLE,
  decimal,
  isNumeric,
  MAX_PRECISION,
  type SqlType,
  sameType,
  TIME,
  TIMESTAMP,
  TIMESTAMPTZ,
  VARCHAR,
} from '../../../planner/index.ts';
import type { CellFormat } from './description.ts';
import type { CsvOptions } from './options.ts';
import { NULL_WORDS } from './null-words.ts';

/** A habit that holds for a whole file, so that one column can settle it for another. */
export type Convention = 'decimal point' | 'decimal comma' | 'day first' | 'month first';

export const OPPOSITE: Record<Convention, Convention> = {
  'decimal point': 'decimal comma',
  'decimal comma': 'decimal point',
  'day first': 'month first',
  'month first': 'day first',
};

export interface Candidate {
  readonly format: CellFormat;
  readonly convention?: Convention;
}

type Spelling = Pick<CellFormat, 'decimalComma' | 'thousands' | 'timeFormat'>;

/** The spaces that do not break, and the Swiss apostrophes. An ordinary space also groups telephone numbers. */
const NEUTRAL_GROUPING = "\u00a0\u202f'’";
const MAX_SCALE = 30;
/** A two-digit year is not among these, since its century would be a guess. */
const DATE_FORMATS: readonly (readonly [string, Convention?])[] = [
  // Yearly figures read the same in either order.
  ['01/01/%Y'],
  ['1/1/%Y'],
  ['%d/%m/%Y', 'day first'],
  ['%m/%d/%Y', 'month first'],
  ['%d-%m-%Y', 'day first'],
  ['%m-%d-%Y', 'month first'],
  ['%d.%m.%Y'],
  ['%d. %m. %Y'],
  // With AM or PM.
  ['%Y-%m-%d'],
  ['%d %b %Y'],
  ['%d-%b-%Y'],
  ['%d/%b/%Y'],
  ['%d%b%Y'],
  ['%b %d, %Y'],
  ['%b %d %Y'],
  ['%a, %b %d, %Y'],
  ['%a, %d %b %Y'],
];

export function textFormat({ nullWords = [''] }: CsvOptions): CellFormat {
  return { type: VARCHAR, inferred: false, nullWords };
}

/** The format of a column whose type was given. */
export function declaredFormat(type: SqlType, options: CsvOptions): CellFormat {
  const { decimalMark, thousands, dateFormat, timestampFormat } = options;
  const timeFormat =
    type.kind === 'date' ? dateFormat : type.kind === 'timestamp' ? timestampFormat : undefined;
  const decimalComma = (decimalMark ?? (thousands === '.' ? ',' : '.')) === ',';
  return { ...textFormat(options), type, decimalComma, thousands, timeFormat, timeZone: options.timeZone };
}

/** Text is not among them: it is what remains. */
export function candidatesFor(options: CsvOptions): Candidate[] {
  const nullWords = options.nullWords ?? NULL_WORDS;
  const candidate = (type: SqlType, spelling: Spelling = {}, convention?: Convention): Candidate => ({
    format: { type, inferred: true, nullWords, timeZone: options.timeZone, ...spelling },
    convention,
  });
  const { dateFormat, timestampFormat } = options;
  const stampType = timestampFormat?.includes('%z') ? TIMESTAMPTZ : TIMESTAMP;
  const given = [
    ...(dateFormat === undefined
      ? []
      : [DATE, TIMESTAMP].map((type) => candidate(type, { timeFormat: dateFormat }))),
    ...(timestampFormat === undefined ? [] : [candidate(stampType, { timeFormat: timestampFormat })]),
  ];
  // A decimal holds what is too long for BIGINT or DOUBLE, and reaches JavaScript exactly.
  const decimals = Array.from({ length: MAX_SCALE + 1 }, (_, scale) => decimal(MAX_PRECISION, scale));
  const numberTypes = options.typeCandidates?.filter(isNumeric).sort(byGenerality) ?? [
    BIGINT,
    decimals[0],
    DOUBLE,
    ...decimals.slice(1),
  ];
  const wholeTypes = numberTypes.filter(
    (type) => type.kind === 'integer' || (type.kind === 'decimal' && type.scale === 0),
  );
  const all = [
    ...given,
    candidate(BOOLEAN),
    ...wholeTypes.map((type) => candidate(type)),
    ...wholeTypes.map((type) => candidate(type, { thousands: options.thousands ?? NEUTRAL_GROUPING })),
    ...numberSpellings(options).flatMap(([spelling, convention]) =>
      numberTypes.map((type) => candidate(type, spelling, convention)),
    ),
    ...[DATE, TIMESTAMP].map((type) => candidate(type, { timeFormat: '%Y/%m/%d' })),
    ...[DATE, TIMESTAMP, TIMESTAMPTZ, TIME].map((type) => candidate(type)),
    ...(dateFormat === undefined ? DATE_FORMATS : []).flatMap(([timeFormat, convention]) =>
      [DATE, TIMESTAMP].map((type) => candidate(type, { timeFormat }, convention)),
    ),
  ];
  return all.filter(
    ({ format }) => options.typeCandidates?.some((type) => sameType(type, format.type)) ?? true,
  );
}

/** Integers, decimals and floats, each from the narrowest. */
function byGenerality(a: SqlType, b: SqlType): number {
  const rank = (type: SqlType): number => {
    if (type.kind === 'decimal') return 1000 + type.precision;
    return type.kind === 'float' ? 2000 + type.bits : type.kind === 'integer' ? type.bits : 0;
  };
  return rank(a) - rank(b);
}

function numberSpellings({ decimalMark, thousands }: CsvOptions): [Spelling, Convention][] {
  const impliedMark = decimalMark ?? (thousands === undefined ? undefined : thousands === '.' ? ',' : '.');
  const spellings = (mark: string, grouping: string, convention: Convention): [Spelling, Convention][] => {
    if (impliedMark !== undefined && impliedMark !== mark) return [];
    const groupings = [undefined, thousands ?? `${grouping} ${NEUTRAL_GROUPING}`];
    return groupings.map((marks) => [{ decimalComma: mark === ',', thousands: marks }, convention]);
  };
  return [...spellings('.', ',', 'decimal point'), ...spellings(',', '.', 'decimal comma')];
}
