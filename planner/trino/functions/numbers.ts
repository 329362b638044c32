import { isNumeric, type SqlType } from '../../plan/index.ts';
import { holderOf } from '../carriers.ts';
import { checked } from '../casts.ts';
import { given, givenAll } from '../text.ts';
import { asHeld } from '../types.ts';
import { constantAt, type Family, on, type Site, same, type Translation } from './translation.ts';

const ALIKE = 'sqrt cbrt exp ln log2 log10 sin cos tan atan atan2 tanh degrees radians random'.split(' ');

function areNumbers({ types }: Site): boolean {
  return types.every((type) => isNumeric(holderOf(type)));
}

function isSmallInteger(type: SqlType): boolean {
  return holderOf(type).kind === 'integer';
}

function arithmetic(sign: string): Translation {
  return (args, site) => {
    if (!areNumbers(site)) return undefined;
    const { type } = site.call;
    const operands = type.kind === 'integer' ? args.map((arg) => asHeld(arg, type)) : args;
    return checked(args.length === 1 ? `(${sign}${operands[0]})` : `(${operands.join(` ${sign} `)})`, type);
  };
}

/** Trino rounds the quotient of decimals, and lets that of the least integer by -1 wrap round. */
const quotient: Translation = (args, { types, call }) => {
  if (!types.every(({ kind }) => kind === 'integer' || kind === 'uhugeint')) return undefined;
  return givenAll(args, (a, b) =>
    isSmallInteger(call.type) ? `if(${b} = -1, -${a}, ${a} / ${b})` : `((${a} - ${a} % ${b}) / ${b})`,
  );
};

function bitwise(name: string): Translation {
  return (args, { types }) =>
    types.every(isSmallInteger) ? `bitwise_${name}(${args.join(', ')})` : undefined;
}

/** Trino's own loses the sign of a zero, and is wrong just below a half. */
function roundedFloat(x: string): string {
  return `if(abs(${x} - truncate(${x})) >= 0.5e0, truncate(${x}) + sign(${x}), truncate(${x}))`;
}

const round: Translation = ([x], site) => {
  const [{ kind }] = site.types;
  const digits = site.types.length === 1 ? 0n : constantAt(site, 1);
  if (typeof digits !== 'bigint' || digits < 0n || digits > 38n) return undefined;
  if (kind === 'float') return digits === 0n ? given(x, roundedFloat) : undefined;
  // With a digit to spare, rounding up cannot overflow.
  const [type] = site.types;
  return type.kind === 'decimal' ? `round(CAST(${x} AS decimal(38, ${type.scale})), ${digits})` : x;
};

export const NUMBERS: Family = {
  '+': arithmetic('+'),
  '-': arithmetic('-'),
  '*': arithmetic('*'),
  '%': arithmetic('%'),
  '/': (args, site) => (site.call.type.kind === 'float' ? arithmetic('/') : quotient)(args, site),
  '//': quotient,
  '&': bitwise('and'),
  '|': bitwise('or'),
  xor: bitwise('xor'),
  bit_count: ([x], { types: [type] }) =>
    type.kind === 'integer' && isSmallInteger(type)
      ? `bit_count(${x}, ${type.signed ? type.bits : 64})`
      : undefined,
  abs: (args, site) => (areNumbers(site) ? `abs(${args[0]})` : undefined),
  sign: ([x], site) =>
    areNumbers(site)
      ? given(x, (known) => `if(${known} > 0, 1, if(${known} < 0, -1, if(${known} IS NOT NULL, 0)))`)
      : undefined,
  floor: same('floor', 'float', 'decimal', 'integer'),
  ceil: same('ceil', 'float', 'decimal', 'integer'),
  trunc: ([x], { types }) =>
    types.length > 1 ? undefined : types[0].kind === 'integer' ? x : `truncate(${x})`,
  round,
  isnan: same('is_nan', 'float'),
  isinf: same('is_infinite', 'float'),
  isfinite: same('is_finite', 'float'),
  // Java's is NaN for a base of 1 with an exponent that is not finite.
  pow: on('float', (args) =>
    givenAll(
      args,
      (x, y) =>
        `if(${y} IS NOT NULL AND (${x} = 1 OR ${x} = -1 AND is_infinite(${y})), 1e0, power(${x}, ${y}))`,
    ),
  ),
  ...Object.fromEntries(ALIKE.map((name) => [name, same(name, 'float')])),
};
