/** `date_part`, and the functions that are named for one part: `year(x)`, `hour(x)`. */
import {
  BIGINT,
  convertsImplicitly,
  DOUBLE,
  required,
  SqlError,
  type SqlType,
  structOf,
} from '../../../planner/index.ts';
import { type Emitter, emitPackAll, expect, type Value } from '../../values/index.ts';
import type { F64 } from '../../wasm/index.ts';
import { MICROS_A_DAY, MICROS_A_MINUTE, MICROS_A_SECOND, MICROS_AN_HOUR } from './calendar.ts';
import type { ScalarFunction } from '../definition.ts';
import { fieldsOf, type IntervalFields } from './intervals.ts';
import {
  civilOf,
  dayOfYear,
  daysSinceMonday,
  daysSinceSunday,
  isoWeek,
  isoYear,
  MOMENT_TYPES,
  type Moment,
  momentOf,
  offsetOf,
} from './moment.ts';
import {
  canFailIfVarying,
  constantAt,
  constantTexts,
  floatValue,
  isListOfText,
  type Overload,
  scalar,
  takes,
  type TypeName,
  TYPES,
} from '../overloads.ts';
import { checkingPart, forPart, type Part, type PartTable, partIn, partNamed } from './part-names.ts';
import { Whole } from '../whole.ts';
import { rangeOf } from '../wide.ts';

const JULIAN_DAY_OF_1970 = 2_440_588n;
const SECONDS_A_DAY = 86_400n;

type Extractor<From> = (from: From) => Whole | F64;

/** The first century is the years 1 to 100, and the one before it is numbered -1. */
function periodOf({ days }: Moment, years: bigint): Whole {
  const { year } = civilOf(days);
  return year.minus(1n).over(years).plus(1n).unless(year.isBelow(1n), year.over(years).minus(1n));
}

function yearWeek({ days }: Moment): Whole {
  const [year, week] = [isoYear(days), isoWeek(days)];
  return year.times(100n).plus(week.unless(year.isBelow(1n), week.times(-1n)));
}

function clockParts<From>(timeOf: (from: From) => Whole): PartTable<Extractor<From>> {
  return {
    hour: (from) => timeOf(from).over(MICROS_AN_HOUR),
    minute: (from) => timeOf(from).remainder(MICROS_AN_HOUR).over(MICROS_A_MINUTE),
    second: (from) => timeOf(from).remainder(MICROS_A_MINUTE).over(MICROS_A_SECOND),
    millisecond: (from) => timeOf(from).remainder(MICROS_A_MINUTE).over(1000n),
    microsecond: (from) => timeOf(from).remainder(MICROS_A_MINUTE),
  };
}

const TIME_PARTS: PartTable<Extractor<Moment>> = {
  ...clockParts(({ time }: Moment) => time),
  epoch: ({ instant }) => instant().toF64().div(Number(MICROS_A_SECOND)),
  timezone: (moment) => offsetOf(moment).over(MICROS_A_SECOND),
  timezone_hour: (moment) => offsetOf(moment).over(MICROS_AN_HOUR),
  timezone_minute: (moment) => offsetOf(moment).remainder(MICROS_AN_HOUR).over(MICROS_A_MINUTE),
};

const MOMENT_PARTS: PartTable<Extractor<Moment>> = {
  millennium: (moment) => periodOf(moment, 1000n),
  century: (moment) => periodOf(moment, 100n),
  decade: ({ days }) => civilOf(days).year.over(10n),
  year: ({ days }) => civilOf(days).year,
  quarter: ({ days }) => civilOf(days).month.plus(2n).over(3n),
  month: ({ days }) => civilOf(days).month,
  week: ({ days }) => isoWeek(days),
  day: ({ days }) => civilOf(days).day,
  ...TIME_PARTS,
  dayofweek: ({ days }) => daysSinceSunday(days),
  isodow: ({ days }) => daysSinceMonday(days).plus(1n),
  dayofyear: ({ days }) => dayOfYear(days),
  isoyear: ({ days }) => isoYear(days),
  yearweek: yearWeek,
  era: ({ days }) => Whole.ofI32(days.f, civilOf(days).year.isBelow(1n).isZero(), rangeOf(0n, 1n)),
  julian: ({ days, time }) =>
    days
      .plus(JULIAN_DAY_OF_1970)
      .toF64()
      .add(time.toF64().div(Number(MICROS_A_DAY))),
};

/** A year counts 365¼ days, and any other month 30. */
function intervalSeconds({ months, days, micros }: IntervalFields): F64 {
  const yearSeconds = months.over(12n).times(365n * SECONDS_A_DAY + SECONDS_A_DAY / 4n);
  const daySeconds = months.remainder(12n).times(30n).plus(days).times(SECONDS_A_DAY);
  return yearSeconds
    .plus(daySeconds)
    .toF64()
    .add(micros.toF64().div(Number(MICROS_A_SECOND)));
}

const INTERVAL_PARTS: PartTable<Extractor<IntervalFields>> = {
  millennium: ({ months }) => months.over(12_000n),
  century: ({ months }) => months.over(1200n),
  decade: ({ months }) => months.over(120n),
  year: ({ months }) => months.over(12n),
  quarter: ({ months }) => months.remainder(12n).over(3n).plus(1n),
  month: ({ months }) => months.remainder(12n),
  day: ({ days }) => days,
  ...clockParts(({ micros }: IntervalFields) => micros),
  epoch: intervalSeconds,
};

/** A type that has parts. */
interface Source<From> {
  readonly type: TypeName;
  readonly parts: PartTable<Extractor<From>>;
  read(e: Emitter, value: Value, type: SqlType): From;
}

const MOMENTS = ([...MOMENT_TYPES, 'TIME'] as const).map(
  (type): Source<Moment> => ({
    type,
    parts: type === 'TIME' ? TIME_PARTS : MOMENT_PARTS,
    read: (e, value, sqlType) => momentOf(e, expect('exact', value), sqlType),
  }),
);

const INTERVALS: Source<IntervalFields> = {
  type: 'INTERVAL',
  parts: INTERVAL_PARTS,
  read: ({ f }, value) => fieldsOf(f, expect('interval', value)),
};

/** A part that is not known while binding may be one with a fraction. */
function typeOfPart(part: Part | undefined): SqlType {
  return part === undefined || part === 'epoch' || part === 'julian' ? DOUBLE : BIGINT;
}

function asType(e: Emitter, number: Whole | F64, type: SqlType): Value {
  if (!(number instanceof Whole)) return floatValue(e, number);
  return type.kind === 'float' ? floatValue(e, number.toF64()) : number.value;
}

function anyPartOf<From>(source: Source<From>): Overload {
  const overload = takes(['VARCHAR', source.type], DOUBLE, (e, [name, value], call) => {
    const from = source.read(e, value, call.args[1].type);
    return forPart(e, name, call, source.parts, (extract) => asType(e, extract(from), call.type));
  });
  return checkingPart(source.parts, {
    ...overload,
    resolve(args) {
      const resolution = overload.resolve(args);
      return resolution && { ...resolution, returns: typeOfPart(partNamed(args[0])) };
    },
  });
}

/** `date_part(['year', 'month'], x)` gives a struct, with a field for each name. */
function partsOf<From>(source: Source<From>): Overload {
  const type = TYPES[source.type];
  return {
    parameters: ['VARCHAR[]', source.type],
    resolve(args) {
      const [list, value] = args;
      if (args.length !== 2 || !isListOfText(list) || !convertsImplicitly(value, type)) return undefined;
      const names = constantTexts(list) ?? [];
      if (names.length === 0 || new Set(names.map((name) => name.toLowerCase())).size < names.length) {
        throw new SqlError('QUERY_VALIDATION', 'date_part needs a list of constant names that all differ');
      }
      const fields = names.map((name) => ({ name, type: typeOfPart(partIn(source.parts, name)) }));
      return { parameters: [list.type, type], returns: structOf(fields) };
    },
    emit(e, [, value], { args }) {
      const from = source.read(e, value, args[1].type);
      const parts = required(constantTexts(args[0]), 'names').map((name) => partIn(source.parts, name));
      const values = parts.map((part) =>
        asType(e, required(source.parts[part], part)(from), typeOfPart(part)),
      );
      return emitPackAll(e, values, parts.map(typeOfPart), false);
    },
  };
}

function extracting<From>(
  source: Source<From>,
  extract: Extractor<From> | undefined,
  type: SqlType,
): Overload[] {
  if (extract === undefined) return [];
  return [
    takes([source.type], type, (e, [value], { args }) =>
      asType(e, extract(source.read(e, value, args[0].type)), type),
    ),
  ];
}

const SAMPLE = "TIMESTAMP '2024-02-29 08:30:15.25'";

/** What each part is, what it gives for `SAMPLE`, and the other names of its function. */
const DESCRIPTIONS: Record<Part, readonly [about: string, result: string, ...aliases: string[]]> = {
  millennium: ['The millennium. The third began with 2001.', '3'],
  century: ['The century. The 21st began with 2001.', '21'],
  decade: ['The year without its last digit.', '202'],
  year: ['The year. Year 0 is 1 BC.', '2024'],
  quarter: ['The quarter, from 1.', '1'],
  month: ['The month, from 1.', '2'],
  week: ['The ISO week, from 1.', '9', 'weekofyear'],
  day: ['The day of the month, from 1.', '29', 'dayofmonth'],
  hour: ['The hour.', '8'],
  minute: ['The minute of the hour.', '30'],
  second: ['The whole seconds of the minute.', '15'],
  millisecond: ['The milliseconds of the minute.', '15250'],
  microsecond: ['The microseconds of the minute.', '15250000'],
  dayofweek: ['The weekday, from 0 for Sunday.', '4', 'weekday'],
  isodow: ['The weekday, from 1 for Monday.', '4'],
  dayofyear: ['The day of the year, from 1.', '60'],
  isoyear: ['The year that the ISO week belongs to.', '2024'],
  yearweek: ['The ISO year times 100, plus the week.', '202409'],
  era: ['1 from the year 1 on, and 0 before.', '1'],
  epoch: ['Seconds since 1970, since midnight or in an interval, as a `DOUBLE`.', '1709195415.25'],
  julian: [
    'The Julian day number, as a `DOUBLE` that grows by one from midnight to midnight.',
    '2460370.354343171',
  ],
  timezone: [
    "The seconds by which the session's zone is east of UTC at that instant. Other types give 0.",
    '0',
  ],
  timezone_hour: ['The whole hours of `timezone(x)`.', '0'],
  timezone_minute: ['The minutes that `timezone_hour(x)` leaves over.', '0'],
};

function partFunction(part: Part): ScalarFunction {
  const [about, result, ...aliases] = DESCRIPTIONS[part];
  const of = <From>(source: Source<From>): Overload[] =>
    extracting(source, source.parts[part], typeOfPart(part));
  return scalar(part, [...MOMENTS.flatMap(of), ...of(INTERVALS)], {
    aliases,
    about,
    example: [`${part}(${SAMPLE})`, result],
  });
}

const nanoseconds = (micros: Whole): Whole => micros.remainder(MICROS_A_MINUTE).times(1000n);

const NANOSECONDS = [
  ...MOMENTS.flatMap((source) => extracting(source, ({ time }) => nanoseconds(time), BIGINT)),
  ...extracting(INTERVALS, ({ micros }) => nanoseconds(micros), BIGINT),
];

export const DATE_PART_FUNCTIONS = [
  scalar(
    'date_part',
    [...MOMENTS.map(anyPartOf), anyPartOf(INTERVALS), ...MOMENTS.map(partsOf), partsOf(INTERVALS)],
    {
      ...canFailIfVarying(0),
      ...constantAt(0),
      aliases: ['datepart'],
      about:
        'Also `EXTRACT(part FROM x)`. A `BIGINT`, but a `DOUBLE` for `epoch`, `julian` or a name that is not a constant. A list of names gives a struct.',
      example: ["date_part(['year', 'doy'], DATE '2024-02-29')", "{'year': 2024, 'doy': 60}"],
    },
  ),
  ...(Object.keys(DESCRIPTIONS) as Part[]).map(partFunction),
  scalar('nanosecond', NANOSECONDS, {
    about: 'The nanoseconds of the minute.',
    example: [`nanosecond(${SAMPLE})`, '15250000000'],
  }),
];
