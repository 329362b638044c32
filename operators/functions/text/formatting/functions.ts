/** Functions that write numbers and other values for people to read. */
import {
  convertsImplicitly,
  DOUBLE,
  isUntypedString,
  SqlError,
  type SqlType,
  UNSIGNED_BIAS,
  VARCHAR,
} from '../../../../planner/index.ts';
import { quoteValue } from '../../casts/index.ts';
import { onHost } from '../../on-host.ts';
import { CAN_FAIL, type Overload, onlyIf, scalar, TYPES } from '../../overloads.ts';
import { inJavaScript } from '../../in-javascript.ts';
import type { Printable } from './fields.ts';
import { fillBraces, fillPercents } from './templates.ts';

const BINARY_UNITS = ['KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
const DECIMAL_UNITS = ['kB', 'MB', 'GB', 'TB', 'PB'];
const EIGHTHS = ['', '▏', '▎', '▍', '▌', '▋', '▊', '▉'];
const MAX_BAR = 1000;

function printedAs(type: SqlType): SqlType {
  if (type.kind === 'decimal' || type.kind === 'float') return DOUBLE;
  return ['integer', 'uhugeint', 'boolean'].includes(type.kind) ? type : VARCHAR;
}

function takesTemplate(name: string, fill: typeof fillBraces): Overload {
  const emit = onHost(name, (site) => (args) => {
    const [template, ...values] = (args as readonly Printable[]).map((value, at) =>
      site.args[at].kind === 'uhugeint' ? BigInt(value) + UNSIGNED_BIAS : value,
    );
    return fill(String(template), values);
  });
  return {
    parameters: ['VARCHAR', 'ANY', '…'],
    resolve(args) {
      if (args.length === 0 || !convertsImplicitly(args[0], VARCHAR)) return undefined;
      return { parameters: args.map(({ type }) => printedAs(type)), returns: VARCHAR };
    },
    emit: (e, args, call) => emit(e, args, call),
  };
}

function readableSize(name: string, step: bigint, units: readonly string[]): Overload {
  return inJavaScript(name, ['BIGINT'], VARCHAR, (bytes) => {
    const size = bytes < 0n ? -bytes : bytes;
    const index = units.findLastIndex((_, at) => size >= step ** BigInt(at + 1));
    if (index < 0) return `${bytes} ${size === 1n ? 'byte' : 'bytes'}`;
    const tenths = ((size / step ** BigInt(index)) * 10n) / step;
    return `${bytes < 0n ? '-' : ''}${tenths / 10n}.${tenths % 10n} ${units[index]}`;
  });
}

function parseSize(text: string): bigint {
  const parts = /^([\d.]+(?:e[+-]?\d+)?)\s*(?:b|bytes?|([kmgtp])(ib|b|(?:ilo|ega|iga|era|eta)bytes?)?)$/.exec(
    text.trim().toLowerCase(),
  );
  const power = parts?.[2] === undefined ? 0 : 'kmgtp'.indexOf(parts[2]) + 1;
  const bytes = Number(parts?.[1]) * (parts?.[3] === 'ib' ? 1024 : 1000) ** power;
  if (bytes < 2 ** 64) return BigInt(Math.trunc(bytes));
  throw new SqlError('DATA_ERROR', `Cannot read ${quoteValue(text)} as a size`, {
    hint: "Write one as in '1.5 GiB' or '200 MB'.",
  });
}

function bar(value: number, min: number, max: number, width = 80): string {
  if (!(width >= 1 && width <= MAX_BAR))
    throw new SqlError('DATA_ERROR', `The width of a bar must be from 1 to ${MAX_BAR}, not ${width}`);
  let length = 0;
  if (value > min && !Number.isNaN(max))
    length = value >= max ? width : (width * (value - min)) / (max - min);
  if (!Number.isFinite(length)) throw new SqlError('DATA_ERROR', 'The ends of a bar must be finite');
  const eighths = Math.floor(length * 8);
  return ('█'.repeat(eighths >> 3) + EIGHTHS[eighths & 7]).padEnd(width);
}

function toBase(number: bigint, radix: bigint, digits = 0n): string {
  if (number >= 0n && radix >= 2n && radix <= 36n && digits >= 0n && digits <= 64n)
    return number.toString(Number(radix)).toUpperCase().padStart(Number(digits), '0');
  throw new SqlError('DATA_ERROR', `Cannot write ${number} in base ${radix} with at least ${digits} digits`, {
    hint: 'The number must not be negative, the base is from 2 to 36, and the digits are from 0 to 64.',
  });
}

/** A string literal is left to the function of the same name for text. */
function bitsInBase(name: string, radix: number): Overload[] {
  const overloads = (['BIGINT', 'HUGEINT'] as const).map((type) =>
    inJavaScript(name, [type], VARCHAR, (number) =>
      BigInt.asUintN(TYPES[type].bits, number).toString(radix).toUpperCase(),
    ),
  );
  return overloads.map((overload) => onlyIf(overload, (args) => !args.some(isUntypedString)));
}

export const FORMATTING_FUNCTIONS = [
  scalar('format', [takesTemplate('format', fillBraces)], {
    ...CAN_FAIL,
    about:
      'Fills each `{}` with the next argument, or `{0}` with the first. After a colon may come, in order: a filler and `<`, `>` or `^`; `+`; `#`; `0`; a width; `,` or `_` for thousands; `.` and a precision; and a letter. `{{` is a brace.',
    example: ["format('{:>6}: {:,.2f}', 'total', 1234.5)", ' total: 1,234.50'],
  }),
  scalar('printf', [takesTemplate('printf', fillPercents)], {
    ...CAN_FAIL,
    about:
      'Fills each `%` field as C does: flags from `-+ #0,`, a width, `.` and a precision, and a letter. `%2$s` takes the second argument, `%c` a code point, and `%%` is a percent sign.',
    example: ["printf('%s is %05.1f%%', 'load', 7.25)", 'load is 007.2%'],
  }),
  scalar('format_bytes', [readableSize('format_bytes', 1024n, BINARY_UNITS)], {
    aliases: ['formatreadablesize', 'pg_size_pretty'],
    about: 'A number of bytes in powers of 1,024, truncated to one place.',
    example: ['format_bytes(1500000)', '1.4 MiB'],
  }),
  scalar('formatreadabledecimalsize', [readableSize('format_decimal_bytes', 1000n, DECIMAL_UNITS)], {
    about: 'A number of bytes in powers of 1,000, truncated to one place.',
    example: ['formatReadableDecimalSize(1500000)', '1.5 MB'],
  }),
  scalar(
    'parse_formatted_bytes',
    [inJavaScript('parse_formatted_bytes', ['VARCHAR'], TYPES.UBIGINT, parseSize)],
    {
      ...CAN_FAIL,
      about: 'The bytes in a size that has a unit.',
      example: ["parse_formatted_bytes('1.5 KiB')", '1536'],
    },
  ),
  scalar(
    'bar',
    [
      inJavaScript('bar', ['DOUBLE', 'DOUBLE', 'DOUBLE'], VARCHAR, bar),
      inJavaScript('bar', ['DOUBLE', 'DOUBLE', 'DOUBLE', 'DOUBLE'], VARCHAR, bar),
    ],
    {
      ...CAN_FAIL,
      about:
        '`bar(x, min, max [, width])` draws `x` as a bar, padded with spaces to the width: 80 by default.',
      example: ['bar(9.5, 0, 10, 5)', '████▊'],
    },
  ),
  scalar(
    'to_base',
    [
      inJavaScript('to_base', ['BIGINT', 'INTEGER'], VARCHAR, toBase),
      inJavaScript('to_base', ['BIGINT', 'INTEGER', 'INTEGER'], VARCHAR, toBase),
    ],
    {
      ...CAN_FAIL,
      about: 'A number that is not negative in a base from 2 to 36, with at least so many digits.',
      example: ['to_base(255, 36, 4)', '0073'],
    },
  ),
  scalar('hex', bitsInBase('hex', 16), {
    aliases: ['to_hex'],
    about:
      "An integer in hexadecimal. A negative one is in two's complement, of 64 bits or a `HUGEINT`'s 128.",
    example: ['hex(255)', 'FF'],
  }),
  scalar('bin', bitsInBase('bin', 2), {
    aliases: ['to_binary'],
    about: "An integer in binary. A negative one is in two's complement, of 64 bits or a `HUGEINT`'s 128.",
    example: ['bin(10)', '1010'],
  }),
];
