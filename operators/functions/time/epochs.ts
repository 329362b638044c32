/** Times as counts since 1970, and back. */
import { BIGINT, type SqlType, TIMESTAMP, TIMESTAMPTZ } from '../../../planner/index.ts';
import { INT64_RANGE } from '../../memory/index.ts';
import { CAN_FAIL, type Overload, scalar, takes } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { roundedDivide } from '../wide.ts';
import { MICROS_A_DAY, MICROS_A_SECOND } from './calendar.ts';
import { fieldsOf, lengthOf, nearestWhole } from './intervals.ts';
import { MOMENT_TYPES } from './moment.ts';
import { asTimestamp } from './steps.ts';

export function fromEpoch(unit: bigint, returns: SqlType): Overload {
  return takes(
    ['BIGINT'],
    returns,
    ({ f }, [count], { checks }) => asTimestamp(new Whole(f, count).times(unit), checks).value,
  );
}

/** `ofLength` is for a time or an interval, which DuckDB truncates where it rounds a moment. */
function toEpoch(ofMoment: (micros: Whole) => Whole, ofLength = ofMoment): Overload[] {
  return [
    ...MOMENT_TYPES.map((type) =>
      takes([type], BIGINT, ({ f }, [value], { checks }) => {
        const micros = new Whole(f, value).times(type === 'DATE' ? MICROS_A_DAY : 1n);
        return checks.within(ofMoment(micros).value, INT64_RANGE);
      }),
    ),
    takes(['TIME'], BIGINT, ({ f }, [time]) => ofLength(new Whole(f, time)).value),
    takes(['INTERVAL'], BIGINT, ({ f }, [interval], { checks }) => {
      const { micros, ...calendar } = fieldsOf(f, interval);
      const whole = lengthOf({ ...calendar, micros: Whole.constant(f, 0n) });
      return checks.within(ofLength(whole).plus(ofLength(micros)).value, INT64_RANGE);
    }),
  ];
}

const TO_MILLISECONDS = toEpoch(
  ({ f, value }) => new Whole(f, roundedDivide(f, value, 1000n)),
  (micros) => micros.over(1000n),
);

const TO_TIMESTAMP = takes(
  ['DOUBLE'],
  TIMESTAMPTZ,
  ({ f }, [{ number }], { checks }) =>
    asTimestamp(nearestWhole(f, number.mul(Number(MICROS_A_SECOND)), checks), checks).value,
);

export const EPOCH_FUNCTIONS = [
  scalar('to_timestamp', [TO_TIMESTAMP], {
    ...CAN_FAIL,
    about: 'The instant that many seconds after 1970.',
    example: ['to_timestamp(1709195400.5)', '2024-02-29 08:30:00.5+00'],
  }),
  scalar('make_timestamp_ms', [fromEpoch(1000n, TIMESTAMP)], {
    ...CAN_FAIL,
    about: 'The timestamp that many milliseconds after 1970.',
    example: ['make_timestamp_ms(1709195400000)', '2024-02-29 08:30:00'],
  }),
  scalar('epoch_ms', [fromEpoch(1000n, TIMESTAMP), ...TO_MILLISECONDS], {
    ...CAN_FAIL,
    about:
      'Milliseconds since 1970, since midnight or in an interval. Given a number, the timestamp that it counts to.',
    example: ["epoch_ms(TIMESTAMP '2024-02-29 08:30:00')", '1709195400000'],
  }),
  scalar(
    'epoch_us',
    toEpoch((micros) => micros),
    {
      ...CAN_FAIL,
      about: 'Microseconds since 1970, since midnight or in an interval.',
      example: ["epoch_us(TIME '00:01:00')", '60000000'],
    },
  ),
  scalar(
    'epoch_ns',
    toEpoch((micros) => micros.times(1000n)),
    {
      ...CAN_FAIL,
      about: 'Nanoseconds since 1970, since midnight or in an interval.',
      example: ["epoch_ns(DATE '1970-01-02')", '86400000000000'],
    },
  ),
];
