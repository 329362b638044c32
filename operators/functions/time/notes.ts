/** What the function reference says of each family as a whole. */

export const DATE_NOTES = `
A string literal needs its type where several would do: \`year(DATE '2024-02-29')\`.

| Expression | Result |
| --- | --- |
| \`date ± integer\` | \`DATE\` |
| \`date - date\` | \`BIGINT\` days |
| \`date + time\` | \`TIMESTAMP\` |
| \`date ± interval\`, \`timestamp ± interval\` | A timestamp. 31 January plus a month is the last day of February. |
| \`time ± interval\` | \`TIME\`, which wraps around at midnight. Months and days do not count. |
| \`timestamp - timestamp\`, \`time - time\` | \`INTERVAL\` of days and time |
| \`now()\`, \`current_timestamp\`, \`current_date\`, \`localtimestamp\`, \`localtime\` | One value throughout a statement |
| \`ago(interval)\` | \`now() - interval\` |

**Time zones.** A \`TIMESTAMPTZ\` is an instant. It is read from text, shown, cast and taken apart on the clocks of
the \`timeZone\` setting, which is \`UTC\` until you \`SET timeZone = 'Europe/Paris'\`. A zone is a name that Node's
\`Intl\` knows, or a fixed offset such as \`'UTC+05:30'\`, which is east of Greenwich. Text may end with either, or
with a bare offset: \`TIMESTAMPTZ '2024-02-29 08:30 Asia/Tokyo'\`.

Adding days or months keeps the time on the wall clock, and adding hours does not. When the clocks change, a time
that comes twice means the later one, and a time that is skipped moves forward by the size of the gap.

**Special values.** \`'epoch'\` is the start of 1970. No date or timestamp is infinite: \`'infinity'\` and
\`'-infinity'\` fail with \`NOT_SUPPORTED\`, even in \`TRY_CAST\`, and so does a Parquet column that holds one.

**Differences from DuckDB.**

| Case | Bobbin | DuckDB |
| --- | --- | --- |
| \`time - time\`, \`TIMESTAMPTZ\` cast to \`TIME\` | As in PostgreSQL | An error |
| \`TIME '1:02:03 PM'\`, and the same in a timestamp | \`13:02:03\` | Drops the \`PM\` |
| \`'0044-03-15 12:00 BC'\` | As in PostgreSQL | Drops the \`BC\` |
| \`TIME '12:30:00x'\`, \`TIME '12:'\` | An error | Ignores what it cannot read |
| \`make_timestamptz\` of month 13 or the like | An error | Runs on into the next year |
| The zone \`'UTC-03:30'\` | Three and a half hours | Three hours |
| \`last_day\`, where the clocks skip that day's midnight | The last day | The day after |
| A date \`AT TIME ZONE\` | \`TIMESTAMPTZ\` | \`TIMESTAMPTZ_NS\` |
`.trim();

export const PART_NOTES = `
The parts are \`millennium\`, \`century\`, \`decade\`, \`year\`, \`quarter\`, \`month\`, \`week\`, \`day\`, \`hour\`, \`minute\`,
\`second\`, \`millisecond\`, \`microsecond\`, \`dayofweek\`, \`isodow\`, \`dayofyear\`, \`isoyear\`, \`yearweek\`, \`era\`, \`epoch\`,
\`julian\`, \`timezone\`, \`timezone_hour\` and \`timezone_minute\`. Each is also a function. Plurals and short forms such
as \`dow\`, \`doy\` and \`ms\` work too, and the name may come from a column. A time and an interval have the parts that
make sense for them.

**Differences from DuckDB.** All but the first two concern a \`TIMESTAMPTZ\`.

| Case | Bobbin | DuckDB |
| --- | --- | --- |
| \`date_diff('quarter', …)\` before year 0 | Counts every boundary | Can miss one |
| \`date_part('timezone', date)\` | 0 | An error |
| \`date_trunc\` and \`date_diff\` by \`hour\`, in the first of two equal hours | That hour, as in PostgreSQL | The second, which starts after the instant |
| \`date_trunc\`, \`date_diff\` and \`time_bucket\` near a skipped midnight or day | Go by the calendar | Can be off by the gap, or by one period |
| \`date_sub\` backwards, with a fraction of a millisecond | Exact | Can be one short |
| \`date_sub('isoyear', …)\` | Counts years, as for a \`TIMESTAMP\` | Counts runs of ISO weeks |
| \`time_bucket\` with a width of both days and time | Elapsed time, as for a \`TIMESTAMP\` | An error |
`.trim();

export const FORMAT_NOTES = `
A format is a constant. In \`strptime\` a space matches any run of white space, names ignore case, and
numbers need no leading zeros.

| Specifier | Stands for |
| --- | --- |
| \`%Y\` \`%y\` \`%G\` | Year; its last two digits, read as 1969 to 2068; ISO year |
| \`%m\` \`%B\` \`%b\` \`%h\` | Month; its name; its short name, twice |
| \`%d\` \`%j\` | Day of the month; of the year |
| \`%A\` \`%a\` \`%w\` \`%u\` | Weekday's name; short name; number with Sunday 0; with Sunday 7 |
| \`%V\` \`%U\` \`%W\` | ISO week; week from Sunday; from Monday |
| \`%H\` \`%I\` \`%p\` \`%M\` \`%S\` | Hour of 24; of 12; AM or PM; minute; second |
| \`%g\` \`%f\` \`%n\` | Fraction of a second, to 3, 6 or 9 digits |
| \`%z\` \`%Z\` | Offset from UTC; the zone's name |
| \`%c\` | ISO timestamp |
| \`%x\` \`%F\` | ISO date |
| \`%X\` \`%T\` | ISO time |
| \`%%\` | A percent sign |
| \`%-d\` \`%-m\` \`%-y\` \`%-j\` \`%-H\` \`%-I\` \`%-M\` \`%-S\` | Without leading zeros |

**Differences from DuckDB.**

| Case | Bobbin | DuckDB |
| --- | --- | --- |
| \`strftime\` with \`%n\` | Nine digits | Can give six |
| \`strptime\` with \`%n\` | A \`TIMESTAMP\`, cut to microseconds | A \`TIMESTAMP_NS\` |
| \`%F\`, and \`Z\` read by \`%z\` | Accepted | An error |
| \`%u\` read beside \`%U\` or \`%W\` | Picks the day | Ignored |
`.trim();

export const INTERVAL_NOTES = `
An interval holds months, days and time, which never carry into one another. Intervals can be added, subtracted and
negated, and multiplied or divided by a number. A fraction of a month counts 30 days.

| Spelling | Example |
| --- | --- |
| A number and a unit | \`INTERVAL 3 MONTH\`, \`INTERVAL (n) DAY\` |
| Units, in full or short | \`'1 year 2 mons 3.5 d'\`, \`'@ 2 hours ago'\` |
| A clock, or a bare number of seconds | \`'1 day 04:05:06.5'\`, \`'90'\` |
| Plus signs and commas | \`'-1 days +02:03:00'\`, \`'1 day, 2 hours'\` |
| The SQL standard's | \`'1-2'\`, \`'3 04:05:06'\`, \`'1-2 3 04:05'\` |
| ISO 8601 | \`'P1Y2M3DT4H5M6S'\`, \`'P2W'\` |

**Differences from DuckDB.** The last three rows are PostgreSQL's spellings, which DuckDB refuses.
`.trim();
