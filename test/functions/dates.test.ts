import { describe, test } from 'vitest';
import {
  BIGINT,
  DATE,
  DOUBLE,
  INTEGER,
  INTERVAL,
  TIME,
  TIMESTAMP,
  TIMESTAMPTZ,
  VARCHAR,
} from '../../planner/index.ts';
import { constants, expectLikeDuckDb, strings, values } from './compare.ts';

const DATES = values(
  DATE,
  '2024-02-29|2021-01-03|2018-12-31|2000-01-31|1969-12-28|0001-01-01|0045-01-15 (BC)',
);
const FAR_DATES = values(DATE, '5881580-07-10|5877642-06-25 (BC)|1970-01-01');
const TIMES = '2024-03-31 23:59:59.999999|1969-12-31 12:00:00.0015|2000-01-01 00:30:00';
const TIMESTAMPS = values(TIMESTAMP, `${TIMES}|294247-01-10 04:00:54.775|0101-01-31 (BC) 01:02:03`);
const ZONED = values(TIMESTAMPTZ, TIMES);
const INTERVALS = values(
  INTERVAL,
  '0 days|1 month|-13 months|1 year 2 months 3 days 04:05:06.789|-90 days|-50 hours -1 microsecond',
);
const CLOCKS = values(TIME, '00:00:00|08:30:15.0015|23:59:59.999999|24:00:00');
const PERIODS =
  'millennium century decade year quarter month week day hour minute second millisecond microsecond';
const PARTS = `${PERIODS} dayofweek isodow dayofyear isoyear yearweek era epoch julian`.split(' ');

describe('agrees with DuckDB', () => {
  test.each(['+', '-'])('on %s', async (name) => {
    for (const column of [DATES, TIMESTAMPS, ZONED, INTERVALS])
      await expectLikeDuckDb(name, column, INTERVALS);
    for (const column of [DATES, FAR_DATES])
      await expectLikeDuckDb(name, column, values(INTEGER, '-366|0|1|2147483647'));
  });

  test('on intervals that overflow', async () => {
    const huge = values(INTERVAL, '2147483647 months|-2147483647 days|9223372036854775807 microseconds');
    for (const column of [DATES, huge]) await expectLikeDuckDb('+', column, huge);
    await expectLikeDuckDb('*', huge, values(BIGINT, '1|2'));
  });

  test('on differences', async () => {
    for (const column of [DATES, FAR_DATES, TIMESTAMPS, ZONED]) await expectLikeDuckDb('-', column, column);
    await expectLikeDuckDb('-', TIMESTAMPS, DATES);
    await expectLikeDuckDb('-', INTERVALS);
    await expectLikeDuckDb('+', INTERVALS, DATES);
  });

  test('on making and scaling intervals', async () => {
    const [counts, factors] = [values(BIGINT, '0|-7|3000000000'), values(DOUBLE, '0|0.33|-1.5|7|1e30|nan')];
    for (const unit of 'millennia centuries decades years quarters months weeks days hours minutes microseconds'.split(
      ' ',
    ))
      await expectLikeDuckDb(`to_${unit}`, counts);
    for (const unit of ['seconds', 'milliseconds']) await expectLikeDuckDb(`to_${unit}`, factors);
    await expectLikeDuckDb('*', values(BIGINT, '0|-7|2000000000'), INTERVALS);
    for (const name of ['*', '/']) await expectLikeDuckDb(name, INTERVALS, factors);
  });

  test('on parts', async () => {
    for (const column of [DATES, TIMESTAMPS]) {
      for (const part of PARTS) await expectLikeDuckDb(part, column);
    }
    await expectLikeDuckDb('date_part', constants(VARCHAR, 'YEAR|mons|d|dow|doy|epoch'), FAR_DATES);
    await expectLikeDuckDb('date_part', strings('year|ms|hours'), ZONED);
    await expectLikeDuckDb(
      'date_part',
      constants(VARCHAR, PERIODS.replace('week', 'epoch').split(' ')),
      INTERVALS,
    );
  });

  test('on periods', async () => {
    const periods = constants(VARCHAR, `${PERIODS} isoyear`.split(' '));
    for (const column of [DATES, TIMESTAMPS, ZONED]) await expectLikeDuckDb('date_trunc', periods, column);
    await expectLikeDuckDb('date_trunc', constants(VARCHAR, PERIODS.split(' ')), INTERVALS);
    await expectLikeDuckDb('date_trunc', strings('month|hour'), ZONED);
    await expectLikeDuckDb('date_diff', periods, DATES, values(DATE, '2020-12-30'));
    await expectLikeDuckDb('date_diff', periods, values(TIMESTAMP, '2000-01-08 00:29:59.5'), TIMESTAMPS);
  });

  test('on making dates', async () => {
    const [years, months, days] = ['-4|1900|2000|9999999', '0|2|12', '0|29|31'].map((texts) =>
      values(BIGINT, texts),
    );
    await expectLikeDuckDb('make_date', years, months, days);
    const clock = [values(BIGINT, '-1|23|24'), values(BIGINT, '0|59|60'), values(DOUBLE, '-1|0|1.5|60|62')];
    await expectLikeDuckDb(
      'make_timestamp',
      ...['2024', '2', '29'].map((text) => values(BIGINT, text)),
      ...clock,
    );
    for (const name of ['epoch_ms', 'make_timestamp'])
      await expectLikeDuckDb(name, values(BIGINT, '-1|1700000000000|9223372036854775806'));
    await expectLikeDuckDb('to_timestamp', values(DOUBLE, '-1.5|1700000000.25|1e30'));
    for (const name of ['epoch_ms', 'epoch_us', 'last_day', 'days_in_month', 'dayname', 'monthname']) {
      for (const column of [DATES, TIMESTAMPS]) await expectLikeDuckDb(name, column);
    }
  });

  test('on times', async () => {
    for (const name of ['+', '-']) await expectLikeDuckDb(name, CLOCKS, INTERVALS);
    await expectLikeDuckDb('+', CLOCKS, FAR_DATES);
    const parts = constants(VARCHAR, 'hour|minute|second|ms|us|epoch');
    await expectLikeDuckDb('date_part', parts, CLOCKS);
    for (const name of ['date_diff', 'date_sub']) await expectLikeDuckDb(name, parts, CLOCKS, CLOCKS);
    const fields = [values(BIGINT, '-1|22|24'), values(BIGINT, '0|59|60'), values(DOUBLE, '-1|0|1.5|60|62')];
    await expectLikeDuckDb('make_time', ...fields);
  });

  test('on counts since 1970', async () => {
    for (const name of ['epoch_ms', 'epoch_us', 'epoch_ns', 'nanosecond']) {
      for (const column of [CLOCKS, INTERVALS, ZONED]) await expectLikeDuckDb(name, column);
    }
    await expectLikeDuckDb('normalized_interval', INTERVALS);
  });

  test('on spans and buckets', async () => {
    await expectLikeDuckDb('age', TIMESTAMPS, TIMESTAMPS);
    await expectLikeDuckDb('date_sub', constants(VARCHAR, 'century|month|week|hour'), DATES, DATES);
    const widths = values(INTERVAL, '3 months|2 weeks|1 day 5 hours');
    for (const column of [DATES, TIMESTAMPS]) await expectLikeDuckDb('time_bucket', widths, column);
  });

  test('on strptime', async () => {
    const texts = strings([
      '2024-02-29 08:30:15.25',
      ' 2024-2-9   8:3:5.000001 ',
      '2023-02-29 00:00:00.0',
      '2024-02-29 24:00:00.0',

      '2024-02-29 08:30:15.1234567',
      '2024-02-29',
      '24-02-29 00:00:60.0',
      '',
      'epoch',
      '20240229',
      '2024229',
      '1 jAN 69 12 am',
      '31 Dec 68 12 PM',
      '1 Jan 69 13 PM',
      '1 January 69 1 PM',
      '2024 366',
      '2024 0',
    ]);
    const formats = constants(VARCHAR, ['%Y-%m-%d %H:%M:%S.%f', '%Y%m%d', '%d %b %y %I %p', '%Y %j', '%x']);
    await expectLikeDuckDb('strptime', texts, formats);
  });

  test('on strftime', async () => {
    const formats = constants(VARCHAR, [
      '%a %A %w %u %d %-d %b %h %B %m %-m %y %Y %G',
      '%H %-H %I %-I %p %M %-M %S %-S %f %g %z',
      'é %j %-j %U %W %V %c %x %X %T 100%%',
    ]);
    for (const column of [DATES, TIMESTAMPS, ZONED]) await expectLikeDuckDb('strftime', column, formats);
    await expectLikeDuckDb('strftime', formats, ZONED);
  });
});
