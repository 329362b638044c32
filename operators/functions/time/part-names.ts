/** The names of the parts of a date, as `date_part`, `date_trunc` and `date_diff` take them. */
import { type Expr, SqlError } from '../../../planner/index.ts';
import { arena } from '../../memory/index.ts';
import { Choice, type Emitter, type TextValue, type Value } from '../../values/index.ts';
import { hostRoutine, I32, i32 } from '../../wasm/index.ts';
import { quoteValue } from '../casts/index.ts';
import { type CallSite, constantText, type Overload } from '../overloads.ts';

const OTHER_SPELLINGS = {
  millennium: 'mil mils millenniums millennia millenium',
  century: 'c cent centuries',
  decade: 'dec decs decades',
  year: 'y yr yrs years',
  quarter: 'quarters',
  month: 'mon mons months',
  week: 'w weeks weekofyear',
  day: 'd days dayofmonth',
  hour: 'h hr hrs hours',
  minute: 'm min mins minutes',
  second: 's sec secs seconds',
  millisecond: 'ms msec msecs msecond mseconds milliseconds',
  microsecond: 'us usec usecs usecond useconds microseconds',
  dayofweek: 'dow weekday',
  isodow: 'isodow',
  dayofyear: 'doy',
  isoyear: 'isoyear',
  yearweek: 'yearweek',
  era: 'era',
  epoch: 'epoch',
  julian: 'jd',
  timezone: 'timezone',
  timezone_hour: 'timezone_hour',
  timezone_minute: 'timezone_minute',
};

export type Part = keyof typeof OTHER_SPELLINGS;

/** What a function does for each part that it knows. */
export type PartTable<T> = Partial<Record<Part, T>>;

const PARTS = Object.keys(OTHER_SPELLINGS) as Part[];
const BY_SPELLING = new Map(
  PARTS.flatMap((part) => [part, ...OTHER_SPELLINGS[part].split(' ')].map((name) => [name, part])),
);

export function partNamed(expr: Expr): Part | undefined {
  return BY_SPELLING.get(constantText(expr)?.toLowerCase() ?? '');
}

/** Fails unless the name is that of one of the table's parts. */
export function partIn(table: PartTable<unknown>, name: string): Part {
  const part = BY_SPELLING.get(name.toLowerCase());
  if (part !== undefined && part in table) return part;
  throw new SqlError('QUERY_VALIDATION', `Cannot use ${quoteValue(name)} as a date part here`, {
    hint: `The parts are ${Object.keys(table).join(', ')}.`,
  });
}

const findPart = hostRoutine('findPart', [I32, I32], [I32], (pointer, length) => {
  const part = BY_SPELLING.get(arena().text(pointer, length).toLowerCase());
  return part === undefined ? -1 : PARTS.indexOf(part);
});

/** Makes an overload refuse, while binding, a constant first argument that is not in the table. */
export function checkingPart(table: PartTable<unknown>, overload: Overload): Overload {
  return {
    ...overload,
    resolve(args) {
      const resolution = overload.resolve(args);
      const name = resolution && constantText(args[0]);
      if (name !== undefined) partIn(table, name);
      return resolution;
    },
  };
}

/** Emits the entry that the call's first argument names. If that is not a constant, each row looks it up. */
export function forPart<T>(
  e: Emitter,
  name: TextValue,
  call: CallSite,
  table: PartTable<T>,
  emit: (entry: T) => Value,
): Value {
  const constant = partNamed(call.args[0]);
  const known = constant && table[constant];
  if (known !== undefined) return emit(known);
  const { f } = e;
  const [found] = f.call(findPart, name.pointer, name.length);
  const choice = new Choice(e);
  f.block((done) => {
    for (const [index, part] of PARTS.entries()) {
      const entry = table[part];
      if (entry === undefined) continue;
      f.if(found.eq(index), () => {
        choice.set(emit(entry));
        done.jump();
      });
    }
    call.checks.refuse(i32(1), 'Unknown date part');
  });
  return choice.result();
}
