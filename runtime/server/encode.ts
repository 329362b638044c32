/** Values on their way to the client, as PostgreSQL writes them in text and in binary. */
import { formatUnpacked, type Unpacked } from '../../operators/index.ts';
import { type Interval, isNested, type SqlType, UNSIGNED_BIAS } from '../../planner/index.ts';
import { jsonText, valueConverter } from '../results/index.ts';
import { WireError } from './errors.ts';
import type { FieldWriter } from './fields.ts';
import { EPOCH_DAYS, EPOCH_MICROS, NEGATIVE, wireTypeOf } from './types.ts';

export type Encoder = (out: FieldWriter, value: Unpacked) => void;

const NON_FINITE: Partial<Record<string, string>> = { inf: 'Infinity', '-inf': '-Infinity', nan: 'NaN' };

/** It writes the length too. */
export function encoderOf(type: SqlType, isBinary: boolean, timeZone: string): Encoder {
  const text = textOf(type, timeZone);
  const write: Encoder = (isBinary && binaryOf(type)) || ((out, value) => out.text(text(value)));
  return (out, value) => (value === null ? out.int32(-1) : out.counted(() => write(out, value)));
}

function textOf(type: SqlType, timeZone: string): (value: Unpacked) => string {
  const plain = (value: Unpacked): string => formatUnpacked(value, type, timeZone);
  if (type.kind === 'list' && !isNested(type.element)) {
    const text = textOf(type.element, timeZone);
    const element = (value: Unpacked): string => (value === null ? 'NULL' : inArray(text(value)));
    return (value) => `{${(value as readonly Unpacked[]).map(element).join(',')}}`;
  }
  if (isNested(type)) {
    const [convert, json] = [valueConverter('', type, { bigint: 'string' }), jsonText(type)];
    return (value) => json(convert(value));
  }
  switch (type.kind) {
    case 'boolean':
      return (value) => (value ? 't' : 'f');
    case 'float':
      return (value) =>
        Number.isFinite(value) ? plain(value).replace(/\.0$/, '') : (NON_FINITE[plain(value)] ?? 'NaN');
    case 'decimal':
      return (value) => plain(value).replace(/^(-?)\./, '$10.');
    case 'blob':
      return (value) => `\\x${Buffer.from(value as Uint8Array).toString('hex')}`;
    case 'date':
    case 'timestamp':
      return (value) => plain(value).replace(/ \(BC\)(.*)/, '$1 BC');
    case 'interval':
      // After a negative part, PostgreSQL gives the next positive one its sign.
      return (value) =>
        plain(value)
          .replace('month', 'mon')
          .replace(/(-\d+ [a-z]+ )(?=\d)/g, '$1+');
    default:
      return plain;
  }
}

function inArray(text: string): string {
  return /^$|^null$|[\s"\\,{}]/i.test(text) ? `"${text.replace(/["\\]/g, '\\$&')}"` : text;
}

/** Undefined where the binary form is the text. */
function binaryOf(type: SqlType): Encoder | undefined {
  const { scalar, isArray } = wireTypeOf(type);
  if (isArray && type.kind === 'list') return arrayOf(encoderOf(type.element, true, 'UTC'), scalar.oid);
  switch (scalar.name) {
    case 'bool':
      return (out, value) => out.text(value ? '\x01' : '\0');
    case 'int2':
      return (out, value) => out.int16(Number(value));
    case 'int4':
      return (out, value) => out.int32(Number(value));
    case 'int8':
    case 'time':
      return (out, value) => out.int64(value as bigint);
    case 'float4':
    case 'float8':
      return (out, value) => out.float(value as number, scalar.bytes === 4 ? 32 : 64);
    case 'numeric':
      return (out, value) => writeNumeric(out, formatUnpacked(value, type));
    case 'bytea':
      return (out, value) => out.bytes(value as Uint8Array);
    case 'uuid':
      return (out, value) =>
        out.bytes(Buffer.from(((value as bigint) + UNSIGNED_BIAS).toString(16).padStart(32, '0'), 'hex'));
    case 'date':
      return (out, value) => out.int32(Number(fitting((value as bigint) - BigInt(EPOCH_DAYS), 32)));
    case 'timestamp':
    case 'timestamptz':
      return (out, value) => out.int64(fitting((value as bigint) - EPOCH_MICROS, 64));
    case 'interval':
      return (out, value) => {
        const { micros, days, months } = value as Interval;
        out.int64(micros).int32(days).int32(months);
      };
    default:
      return undefined;
  }
}

function fitting(value: bigint, bits: number): bigint {
  if (BigInt.asIntN(bits, value - 1n) === value - 1n) return value;
  throw new WireError('22008', 'A date or a timestamp is too early for the binary format');
}

function arrayOf(element: Encoder, elementOid: number): Encoder {
  return (out, value) => {
    const elements = value as readonly Unpacked[];
    const dimensions = elements.length === 0 ? 0 : 1;
    out
      .int32(dimensions)
      .int32(Number(elements.includes(null)))
      .int32(elementOid);
    if (dimensions > 0) out.int32(elements.length).int32(1);
    for (const each of elements) element(out, each);
  };
}

function writeNumeric(out: FieldWriter, text: string): void {
  const [whole, fraction = ''] = text.replace('-', '').split('.');
  const groups = (digits: string): number[] => (digits.match(/\d{4}/g) ?? []).map(Number);
  const before = groups(whole.padStart(4 * Math.ceil(whole.length / 4), '0'));
  const all = [...before, ...groups(`${fraction}000`)];
  const first = all.findIndex((digit) => digit !== 0);
  const digits = first < 0 ? [] : all.slice(first, all.findLastIndex((digit) => digit !== 0) + 1);
  out.int16(digits.length).int16(first < 0 ? 0 : before.length - 1 - first);
  out.int16(text.startsWith('-') ? NEGATIVE : 0).int16(fraction.length);
  for (const digit of digits) out.int16(digit);
}
