/** Dates as text. A `strftime` format is a constant, and compiles to code that writes each piece in turn. */
import { type Expr, required, SqlError, VARCHAR } from '../../../planner/index.ts';
import { VIEW_BYTES } from '../../memory/index.ts';
import { type Emitter, loadText, type TextValue } from '../../values/index.ts';
import { I32, i32, routine, select } from '../../wasm/index.ts';
import { MICROS_A_MINUTE, MICROS_A_SECOND, MICROS_AN_HOUR } from './calendar.ts';
import type { Documented, ScalarFunction } from '../definition.ts';
import { abbreviated, DAY_NAMES, MONTH_NAMES, tokensOf } from './format-tokens.ts';
import { zoneNamed } from './zones.ts';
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
import { constantAt, constantText, type Overload, scalar, swapped, takes } from '../overloads.ts';
import { join } from '../text/strings.ts';
import type { Whole } from '../whole.ts';

/** Enough for nine digits, or a year with its sign. */
const NUMBER_BYTES = 12;

type Field = (moment: Moment) => Whole;
type Piece = (e: Emitter, moment: Moment, isZoned: boolean) => TextValue;

/** Writes backwards from `end`, and tells where the text starts. A negative number is not padded. */
const writePadded = routine('writePadded', [I32, I32, I32], [I32], (f, end, number, digits) => {
  const put = (byte: I32 | number): void => {
    end.set(end.sub(1));
    f.store8(end, byte);
  };
  const rest = f.let(number);
  f.if(number.lt(0), () => {
    rest.set(i32(0).sub(number));
    digits.set(i32(1));
  });
  f.while(rest.ne(0).or(digits.gt(0)), () => {
    put(rest.remU(10).add('0'.charCodeAt(0)));
    rest.set(rest.divU(10));
    digits.set(digits.sub(1));
  });
  f.if(number.lt(0), () => put('-'.charCodeAt(0)));
  return [end];
});

function number(field: Field, digits: number): Piece {
  return (e, moment) => {
    const end = e.f.let(e.allocate(i32(NUMBER_BYTES)).add(NUMBER_BYTES));
    const [pointer] = e.f.call(writePadded, end, field(moment).toI32(), i32(digits));
    return { kind: 'text', pointer, length: e.f.let(end.sub(pointer)), pinned: false };
  };
}

/** The field counts from 0. Each name is short enough to lie inside its view. */
function named(field: Field, names: readonly string[]): Piece {
  const views = Buffer.alloc(names.length * VIEW_BYTES);
  for (const [index, name] of names.entries()) {
    views.writeUint32LE(name.length, index * VIEW_BYTES);
    views.write(name, index * VIEW_BYTES + 4);
  }
  return (e, moment) => loadText(e.f, e.bytes(views).at(field(moment).toI32(), VIEW_BYTES), true);
}

const year: Field = ({ days }) => civilOf(days).year;
const monthIndex: Field = ({ days }) => civilOf(days).month.minus(1n);
const weekday: Field = ({ days }) => daysSinceSunday(days);
const hour: Field = ({ time }) => time.over(MICROS_AN_HOUR);
const fraction: Field = ({ time }) => time.remainder(MICROS_A_SECOND);

function yearOfCentury(moment: Moment): Whole {
  const rest = year(moment).remainder(100n);
  return rest.unless(rest.isBelow(0n), rest.times(-1n));
}

/** The days before the year's first such weekday are week 0. */
function weeksFrom(daysIntoWeek: (days: Whole) => Whole): Field {
  return ({ days }) => dayOfYear(days).plus(6n).minus(daysIntoWeek(days)).over(7n);
}

/** `%d` is padded with zeros to these digits, and `%-d` is not. */
const PADDED: Record<string, readonly [Field, number]> = {
  d: [({ days }) => civilOf(days).day, 2],
  m: [({ days }) => civilOf(days).month, 2],
  y: [yearOfCentury, 2],
  j: [({ days }) => dayOfYear(days), 3],
  H: [hour, 2],
  I: [(moment) => hour(moment).plus(11n).remainder(12n).plus(1n), 2],
  M: [({ time }) => time.over(MICROS_A_MINUTE).remainder(60n), 2],
  S: [({ time }) => time.over(MICROS_A_SECOND).remainder(60n), 2],
};

/** `+01`, `+05:30` or `-04:56:02`. */
const OFFSET: Piece = (e, moment) => {
  if (moment.clock.isUtc) return e.text('+00');
  const signed = offsetOf(moment).over(MICROS_A_SECOND);
  const seconds = signed.unless(signed.isBelow(0n), signed.times(-1n));
  const pair = (value: Whole): TextValue => number(() => value, 2)(e, moment, true);
  const [hours, minutes] = [seconds.over(3600n), seconds.over(60n).remainder(60n)];
  const sign = e.f.let(select(signed.isBelow(0n), e.text('-').pointer, e.text('+').pointer));
  const colon = e.text(':');
  const signText: TextValue = { kind: 'text', pointer: sign, length: i32(1), pinned: true };
  const text = join(e, [signText, pair(hours), colon, pair(minutes), colon, pair(seconds.remainder(60n))]);
  const [hasMinutes, hasSeconds] = [3600n, 60n].map((unit) => seconds.remainder(unit).isAbove(0n));
  return { ...text, length: e.f.let(hasMinutes.add(hasSeconds).add(1).mul(3)) };
};

const DAY_NAME = named(weekday, DAY_NAMES);
const MONTH_NAME = named(monthIndex, MONTH_NAMES);

const SPECIFIERS = new Map<string, Piece>([
  ...Object.entries(PADDED).flatMap(([letter, [field, digits]]): [string, Piece][] => [
    [`%${letter}`, number(field, digits)],
    [`%-${letter}`, number(field, 1)],
  ]),
  ['%Y', number(year, 4)],
  ['%G', number(({ days }) => isoYear(days), 4)],
  ['%V', number(({ days }) => isoWeek(days), 2)],
  ['%U', number(weeksFrom(daysSinceSunday), 2)],
  ['%W', number(weeksFrom(daysSinceMonday), 2)],
  ['%w', number(weekday, 1)],
  ['%u', number(({ days }) => daysSinceMonday(days).plus(1n), 1)],
  ['%g', number((moment) => fraction(moment).over(1000n), 3)],
  ['%f', number(fraction, 6)],
  ['%n', number((moment) => fraction(moment).times(1000n), 9)],
  ['%A', DAY_NAME],
  ['%a', named(weekday, abbreviated(DAY_NAMES))],
  ['%B', MONTH_NAME],
  ['%b', named(monthIndex, abbreviated(MONTH_NAMES))],
  ['%p', named((moment) => hour(moment).over(12n), ['AM', 'PM'])],
  ['%z', OFFSET],
  ['%Z', (e, _, isZoned) => e.text(isZoned ? zoneNamed(e.timeZone).name : '')],
]);

function piecesOf(format: Expr): Piece[] {
  if (format.kind !== 'constant')
    throw new SqlError('QUERY_VALIDATION', 'The format of strftime must be a constant');
  return tokensOf(constantText(format) ?? '').map((token) =>
    'literal' in token
      ? (e) => e.text(token.literal)
      : required(SPECIFIERS.get(`%${token.specifier}`), 'specifier'),
  );
}

const FORMATTERS = MOMENT_TYPES.map((type): Overload => {
  const overload = takes([type, 'VARCHAR'], VARCHAR, (e, [value], { args }) => {
    const moment = momentOf(e, value, args[0].type);
    return join(
      e,
      piecesOf(args[1]).map((piece) => piece(e, moment, type === 'TIMESTAMPTZ')),
    );
  });
  return {
    ...overload,
    resolve(args) {
      const resolution = overload.resolve(args);
      if (resolution !== undefined) piecesOf(args[1]);
      return resolution;
    },
  };
});

function nameFunction(name: string, piece: Piece, documentation: Documented): ScalarFunction {
  return scalar(
    name,
    MOMENT_TYPES.map((type) =>
      takes([type], VARCHAR, (e, [value], { args }) => piece(e, momentOf(e, value, args[0].type), false)),
    ),
    documentation,
  );
}

export const DATE_FORMAT_FUNCTIONS = [
  scalar('strftime', [...FORMATTERS, ...FORMATTERS.map(swapped)], {
    ...constantAt(0, 1),
    about: 'Writes a moment by a format.',
    example: ["strftime(DATE '2024-02-29', '%a %-d %B %Y')", 'Thu 29 February 2024'],
  }),
  nameFunction('dayname', DAY_NAME, {
    about: 'The English name of the weekday.',
    example: ["dayname(DATE '2024-02-29')", 'Thursday'],
  }),
  nameFunction('monthname', MONTH_NAME, {
    about: 'The English name of the month.',
    example: ["monthname(DATE '2024-02-29')", 'February'],
  }),
];
