/** Timestamps from text, by a format or by the first of several that fits. */
import {
  convertsImplicitly,
  type Expr,
  SqlError,
  signedRange,
  TIMESTAMP,
  TIMESTAMPTZ,
  VARCHAR,
} from '../../../planner/index.ts';
import { Choice, type Emitter, exact, expect, type TextValue, type Value } from '../../values/index.ts';
import { quoteValue } from '../casts/index.ts';
import { infinityRefused, isInfinity } from '../casts/parse-time.ts';
import { onHost } from '../on-host.ts';
import {
  type CallSite,
  CAN_FAIL,
  constantAt,
  constantText,
  constantTexts,
  isListOfText,
  type Overload,
  scalar,
} from '../overloads.ts';
import { Whole } from '../whole.ts';
import { MICROS_A_SECOND } from './calendar.ts';
import { formatReader } from './format-reader.ts';
import { canScan, scanFormatted } from './format-scanner.ts';
import { tokensOf } from './format-tokens.ts';
import { clockOf } from './moment.ts';
import { zoneNamed } from './zones.ts';

/** More than four digits of years can hold. */
const READ_RANGE = signedRange(60);

interface Options {
  readonly formats: readonly string[];
  readonly orNull: boolean;
}

const readOnHost = onHost<Options>('strptime', ({ returns, timeZone, options: { formats, orNull } }) => {
  const readers = formats.map((format) => formatReader(tokensOf(format)));
  const ownZone = returns.kind === 'timestamp' && returns.zoned ? zoneNamed(timeZone) : 0;
  return ([given]) => {
    const text = given as string;
    for (const read of readers) {
      const reading = read(text);
      if (reading === undefined) continue;
      const { wallClock, zone = ownZone } = reading;
      return typeof zone === 'number'
        ? wallClock - BigInt(zone) * MICROS_A_SECOND
        : zone.toInstant(wallClock);
    }
    if (isInfinity(text.trim())) throw infinityRefused();
    if (text.trim().toLowerCase() === 'epoch') return 0n;
    if (orNull) return null;
    throw new SqlError(
      'DATA_ERROR',
      `Cannot read ${quoteValue(text)} as ${formats.map(quoteValue).join(' or ')}`,
      {
        hint: 'try_strptime gives NULL for such text.',
      },
    );
  };
});

function formatsOf(expr: Expr): string[] {
  if (expr.kind === 'constant' && expr.value === null) return [];
  const text = constantText(expr);
  const formats = text === undefined ? constantTexts(expr) : [text];
  if (formats !== undefined && formats.length > 0) return formats;
  throw new SqlError('QUERY_VALIDATION', 'The format of strptime must be a constant, or a list of some');
}

/** Only the first format is compiled: text that misses it may still fit it loosely, ahead of the second. */
function read(e: Emitter, text: TextValue, { type, args }: CallSite, orNull: boolean): Value {
  const { f } = e;
  const formats = formatsOf(args[1]);
  const tokens = tokensOf(formats[0]);
  const choice = new Choice(e);
  f.block((done) => {
    if (canScan(tokens)) {
      f.block((miss) => {
        const wallClock = new Whole(f, exact(READ_RANGE, scanFormatted(f, text, tokens, miss)));
        choice.set(clockOf(e, type).toInstant(wallClock).value);
        done.jump();
      });
    }
    const { low, isNull } = expect(
      'exact',
      readOnHost(e, [text], { type, args: [args[0]] }, { formats, orNull }),
    );
    choice.set({ ...exact(READ_RANGE, low), isNull: orNull ? isNull : undefined });
  });
  return choice.result();
}

function overloads(orNull: boolean): Overload[] {
  return [false, true].map((isList) => ({
    parameters: ['VARCHAR', isList ? 'VARCHAR[]' : 'VARCHAR'],
    resolve(args) {
      if (args.length !== 2 || !convertsImplicitly(args[0], VARCHAR)) return undefined;
      if (!(isList ? isListOfText(args[1]) : convertsImplicitly(args[1], VARCHAR))) return undefined;
      const tokens = formatsOf(args[1]).flatMap(tokensOf);
      const isZoned = tokens.some((token) => 'specifier' in token && /z/i.test(token.specifier));
      return {
        parameters: [VARCHAR, isList ? args[1].type : VARCHAR],
        returns: isZoned ? TIMESTAMPTZ : TIMESTAMP,
      };
    },
    emit: (e, [text], call) => read(e, expect('text', text), call, orNull),
  }));
}

export const STRPTIME_FUNCTIONS = [
  scalar('strptime', overloads(false), {
    ...constantAt(1),
    ...CAN_FAIL,
    about:
      'Reads a timestamp by a format, or by the first of a list that fits. What a format leaves out is taken from 1900-01-01 00:00. With `%z` or `%Z` the result is a `TIMESTAMPTZ`.',
    example: ["strptime('29/2/24 8:30 pm', '%d/%m/%y %I:%M %p')", '2024-02-29 20:30:00'],
  }),
  scalar('try_strptime', overloads(true), {
    ...constantAt(1),
    ...CAN_FAIL,
    about: 'Like `strptime`, but text that does not fit gives NULL.',
    example: ["try_strptime('30 Feb 2024', ['%Y-%m-%d', '%d %b %Y'])", 'NULL'],
  }),
];
