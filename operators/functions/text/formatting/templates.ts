/** The two languages of templates: the braces of `format`, and the percent signs of `printf`. */
import { SqlError } from '../../../../planner/index.ts';
import { quoteValue } from '../../casts/index.ts';
import { type Printable, writeField } from './fields.ts';

const BRACES = /\{\{|\}\}|\{(\d*)(?::((?:[^{}]|\{\d*\})*))?\}|[{}]/g;
const BRACE_FIELD =
  /^(?:(.)?([<>^=]))?([-+ ])?(?:([,_'])|t(.))?(#)?(0)?(\d+|\{\d*\})?([,_'])?(?:\.(\d+|\{\d*\}))?([a-zA-Z]?)$/su;
const PERCENT_FIELD = /%%|%(?:(\d+)\$)?([-+ #0,_']*)(\d+|\*)?(?:\.(\d*|\*))?(?:hh|ll|[hljztL])?(.?)/gsu;

type Groups = (string | undefined)[];

function malformed(template: string, problem: string): SqlError {
  return new SqlError('DATA_ERROR', `The format ${quoteValue(template)} ${problem}`);
}

/** Hands out the arguments, in turn or by their index. */
class Arguments {
  private next = 0;

  constructor(
    private readonly template: string,
    private readonly values: readonly Printable[],
  ) {}

  take(index = this.next++): Printable {
    const value: Printable | undefined = this.values[index];
    if (value === undefined)
      throw malformed(this.template, `needs more than ${this.values.length} arguments`);
    return value;
  }

  /** A width or a precision: digits, or else a reference to an argument. */
  count(written: string | undefined): number | undefined {
    if (written === undefined) return undefined;
    if (/^\d*$/.test(written)) return Number(written);
    const value = this.take(written.length > 2 ? Number(written.slice(1, -1)) : undefined);
    if (typeof value !== 'bigint')
      throw malformed(this.template, 'needs an integer for a width or a precision');
    return Number(value);
  }
}

export function fillBraces(template: string, values: readonly Printable[]): string {
  const args = new Arguments(template, values);
  return template.replaceAll(BRACES, (whole, index?: string, specification: string = '') => {
    if (whole === '{{' || whole === '}}') return whole[0];
    const parts: Groups | null = BRACE_FIELD.exec(specification);
    if (index === undefined || parts === null) throw malformed(template, `has a malformed field, ${whole}`);
    const [, fill, align, sign, early, custom, alternate, zero, width, late, precision, style = ''] = parts;
    const value = args.take(index === '' ? undefined : Number(index));
    if (precision !== undefined && typeof value === 'bigint')
      throw malformed(template, 'gives an integer a precision');
    const field = {
      style,
      width: args.count(width) ?? 0,
      precision: args.count(precision),
      fill: zero ?? fill ?? ' ',
      align: zero ? '=' : (align ?? ''),
      plus: sign === '-' ? '' : (sign ?? ''),
      isAlternate: alternate !== undefined,
      thousands: early ?? custom ?? late ?? '',
    };
    if (field.width < 0 || (field.precision ?? 0) < 0) throw malformed(template, 'is given a negative width');
    return writeField(value, field);
  });
}

/** As C reads an integer under this letter. */
function converted(value: Printable, letter: string): [Printable, string] {
  if (typeof value !== 'bigint') return [value, letter];
  if (letter === 'c' && value >= 0n && value <= 0x10_ffffn) return [String.fromCodePoint(Number(value)), 's'];
  const isUnsigned = 'uxXob'.includes(letter) && value < 0n;
  const number = isUnsigned ? BigInt.asUintN(value < -(2n ** 63n) ? 128 : 64, value) : value;
  return [number, letter === 'i' || letter === 'u' ? 'd' : letter];
}

export function fillPercents(template: string, values: readonly Printable[]): string {
  const args = new Arguments(template, values);
  return template.replaceAll(PERCENT_FIELD, (whole: string, ...groups: Groups) => {
    if (whole === '%%') return '%';
    const [position, flags = '', writtenWidth, writtenPrecision, letter] = groups;
    if (!letter) throw malformed(template, 'ends within a field');
    const [width = 0, precision] = [args.count(writtenWidth), args.count(writtenPrecision)];
    const [value, style] = converted(
      args.take(position === undefined ? undefined : Number(position) - 1),
      letter,
    );
    const isLeft = flags.includes('-') || width < 0;
    const isZeroFilled = flags.includes('0') && !isLeft;
    // A point with no digits after it separates an integer's thousands.
    const pointGroups = writtenPrecision === '' && typeof value === 'bigint';
    return writeField(value, {
      style,
      width: Math.abs(width),
      precision: (precision ?? -1) < 0 ? undefined : precision,
      fill: isZeroFilled ? '0' : ' ',
      align: isLeft ? '<' : isZeroFilled ? '=' : '>',
      plus: ['+', ' '].find((sign) => flags.includes(sign)) ?? '',
      isAlternate: flags.includes('#') && value !== 0n,
      thousands: pointGroups ? '.' : (/[,_']/.exec(flags)?.[0] ?? ''),
    });
  });
}
