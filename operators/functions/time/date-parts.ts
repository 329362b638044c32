/** `date_part`, and the functions that are named for one part: `year(x)`, `hour(x)`. */
import { BIGINT, DOUBLE, type SqlType } from '../../../planner/index.ts';
import { type Emitter, expect, type Value } from '../../values/index.ts';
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
} from './moment.ts';
import { floatValue, type Overload, scalar, type TypeName, takes } from '../overloads.ts';
import { checkingPart, forPart, type Part, type PartTable, partNamed } from './part-names.ts';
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

const MOMENT_PARTS: PartTable<Extractor<Moment>> = {
  millennium: (moment) => periodOf(moment, 1000n),
  century: (moment) => periodOf(moment, 100n),
  decade: ({ days }) => civilOf(days).year.over(10n),
  year: ({ days }) => civilOf(days).year,
  quarter: ({ days }) => civilOf(days).month.plus(2n).over(3n),
  month: ({ days }) => civilOf(days).month,
  week: ({ days }) => isoWeek(days),
  day: ({ days }) => civilOf(days).day,
  ...clockParts(({ time }: Moment) => time),
  dayofweek: ({ days }) => daysSinceSunday(days),
  isodow: ({ days }) => daysSinceMonday(days).plus(1n),
  dayofyear: ({ days }) => dayOfYear(days),
  isoyear: ({ days }) => isoYear(days),
  yearweek: yearWeek,
  era: ({ days }) => Whole.ofI32(days.f, civilOf(days).year.isBelow(1n).isZero(), rangeOf(0n, 1n)),
  epoch: ({ micros }) => micros().toF64().div(Number(MICROS_A_SECOND)),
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

const MOMENTS = MOMENT_TYPES.map(
  (type): Source<Moment> => ({
    type,
    parts: MOMENT_PARTS,
    read: ({ f }, value, sqlType) => momentOf(f, expect('exact', value), sqlType),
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

function onePartOf<From>(source: Source<From>, part: Part): Overload[] {
  const extract = source.parts[part];
  if (extract === undefined) return [];
  return [
    takes([source.type], typeOfPart(part), (e, [value], call) =>
      asType(e, extract(source.read(e, value, call.args[0].type)), call.type),
    ),
  ];
}

const FUNCTION_ALIASES: PartTable<string[]> = {
  day: ['dayofmonth'],
  week: ['weekofyear'],
  dayofweek: ['weekday'],
};

function partFunction(part: Part): ScalarFunction {
  const overloads = [...MOMENTS.flatMap((source) => onePartOf(source, part)), ...onePartOf(INTERVALS, part)];
  return scalar(part, overloads, { aliases: FUNCTION_ALIASES[part] });
}

export const DATE_PART_FUNCTIONS = [
  // Only an unknown part fails, which is a fault of the query whichever row shows it.
  scalar('date_part', [...MOMENTS.map(anyPartOf), anyPartOf(INTERVALS)], { aliases: ['datepart'] }),
  ...(Object.keys(MOMENT_PARTS) as Part[]).map(partFunction),
];
