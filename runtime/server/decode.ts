/** Parameters on their way in. Whatever their format, they first become text as our casts read it. */
import { formatDatum } from '../../operators/index.ts';
import { SqlError, UNSIGNED_BIAS } from '../../planner/index.ts';
import { WireError } from './errors.ts';
import { FieldReader, utf8 } from './fields.ts';
import { EPOCH_DAYS, EPOCH_MICROS, NEGATIVE, type PgType, type WireType } from './types.ts';

export type Decoded = null | string | Uint8Array | readonly Decoded[];

const MAX_DIMENSIONS = 6;
const ARRAY_TOKEN = /\s*(?:([{},])|"((?:[^"\\]|\\.)*)"|((?:[^{},"\\]|\\.)+))/gsy;

export function decode(bytes: Buffer | null, { scalar, isArray }: WireType, isBinary: boolean): Decoded {
  if (bytes === null) return null;
  if (!isBinary) return isArray ? arrayFromText(utf8(bytes), scalar) : fromText(utf8(bytes), scalar);
  const malformed = (): Error => new WireError('22P03', `A parameter is not a binary ${scalar.sqlName}`);
  const fields = new FieldReader(bytes, malformed);
  const value = isArray ? arrayFromBinary(fields, scalar) : fromBinary(fields, scalar);
  if (value === undefined || !fields.isAtEnd) throw malformed();
  return value;
}

function fromText(text: string, { name, category }: PgType): Decoded {
  if (name === 'bool') return text.replace(/^\s*on\s*$/i, 'true').replace(/^\s*off\s*$/i, 'false');
  // JDBC sends the offset of its zone with a date.
  if (category === 'D')
    return text
      .replace(/^(\d+-\d+-\d+(?: BC)?) [-+][\d:]+$/, '$1')
      .replace(/^(\d+-\d+-\d+)(.*) BC$/s, '$1 (BC)$2');
  if (name !== 'bytea') return text;
  if (/^\\x(?:[\da-f]{2})*$/i.test(text)) return Buffer.from(text.slice(2), 'hex');
  const unescaped = Buffer.from(text)
    .toString('latin1')
    .replace(/\\(\\|[0-3][0-7]{2})?/g, (_, code: string | undefined) => {
      if (code === undefined) throw new WireError('22P02', 'A parameter is not a bytea');
      return code === '\\' ? code : String.fromCharCode(Number.parseInt(code, 8));
    });
  return Buffer.from(unescaped, 'latin1');
}

function arrayFromText(text: string, scalar: PgType): Decoded {
  const tokens = text.trim().matchAll(ARRAY_TOKEN);
  const malformed = (): Error => new WireError('22P02', 'A parameter is not an array, such as {1,2}');
  let end = 0;
  const next = (): RegExpExecArray => {
    const { value } = tokens.next();
    if (value === undefined) throw malformed();
    end += value[0].length;
    return value;
  };
  function parse([, symbol, quoted, bare]: RegExpExecArray, depth: number): Decoded {
    if (symbol === undefined && depth > 0) {
      if (/^null\s*$/i.test(bare ?? '')) return null;
      return fromText((quoted ?? bare.trimEnd()).replace(/\\(.)/gs, '$1'), scalar);
    }
    if (symbol !== '{' || depth === MAX_DIMENSIONS) throw malformed();
    const elements: Decoded[] = [];
    for (let token = next(); token[1] !== '}'; token = next()) {
      if (elements.length > 0 && token[1] !== ',') throw malformed();
      elements.push(parse(elements.length > 0 ? next() : token, depth + 1));
    }
    return elements;
  }
  const array = parse(next(), 0);
  if (end !== text.trim().length) throw malformed();
  return array;
}

function arrayFromBinary(fields: FieldReader, scalar: PgType): Decoded | undefined {
  const dimensions = fields.int32();
  if (dimensions < 0 || dimensions > MAX_DIMENSIONS) return undefined;
  // Whether it has a NULL, and the type of its elements.
  fields.bytes(8);
  const lengths = Array.from({ length: dimensions }, () => Number(fields.int64() >> 32n));
  if (dimensions === 0 || lengths.includes(0)) return [];
  if (lengths.some((length) => length < 0)) return undefined;
  const level = (depth: number): Decoded => {
    if (depth === dimensions) return decode(fields.value(), { scalar, isArray: false }, true);
    // One at a time, so that a length that the bytes do not bear out costs nothing.
    const elements: Decoded[] = [];
    while (elements.length < lengths[depth]) elements.push(level(depth + 1));
    return elements;
  };
  return level(0);
}

function fromBinary(fields: FieldReader, { name, ours }: PgType): Decoded | undefined {
  switch (name) {
    case 'bool':
      return String(fields.bytes(1)[0] !== 0);
    case 'int2':
      return String(fields.int16());
    case 'int4':
      return String(fields.int32());
    case 'oid':
      return String(fields.int32() >>> 0);
    case 'int8':
    case 'time':
      return formatDatum(fields.int64(), ours);
    case 'float4':
      return formatDatum(fields.bytes(4).readFloatBE(), ours);
    case 'float8':
      return formatDatum(fields.bytes(8).readDoubleBE(), ours);
    case 'numeric':
      return numericText(fields);
    case 'bytea':
      return new Uint8Array(fields.rest());
    case 'uuid':
      return formatDatum(BigInt(`0x${fields.bytes(16).toString('hex')}`) - UNSIGNED_BIAS, ours);
    case 'date':
      return formatDatum(finite(BigInt(fields.int32()), 32) + BigInt(EPOCH_DAYS), ours);
    case 'timestamp':
    case 'timestamptz':
      return formatDatum(finite(fields.int64(), 64) + EPOCH_MICROS, ours);
    case 'interval':
      return formatDatum({ micros: fields.int64(), days: fields.int32(), months: fields.int32() }, ours);
    case 'jsonb':
      return fields.bytes(1)[0] === 1 ? utf8(fields.rest()) : undefined;
    default:
      return utf8(fields.rest());
  }
}

function finite(value: bigint, bits: number): bigint {
  const half = 2n ** BigInt(bits - 1);
  if (value !== -half && value !== half - 1n) return value;
  throw new SqlError('NOT_SUPPORTED', 'Infinite dates and timestamps are not supported');
}

function numericText(fields: FieldReader): string | undefined {
  const [count, weight, sign, scale] = [fields.int16(), fields.int16(), fields.int16(), fields.int16()];
  const digits = Array.from({ length: count }, () => fields.int16());
  if (sign !== 0 && sign !== NEGATIVE) throw new SqlError('NOT_SUPPORTED', 'A numeric must be finite');
  if (scale < 0 || digits.some((digit) => digit < 0 || digit > 9999)) return undefined;
  const group = (power: number): string => String(digits[weight - power] ?? 0).padStart(4, '0');
  const whole = Array.from({ length: Math.max(0, weight) + 1 }, (_, power) => group(power)).reverse();
  const fraction = Array.from({ length: Math.ceil(scale / 4) }, (_, at) => group(-1 - at)).join('');
  return `${sign === 0 ? '' : '-'}${whole.join('').replace(/^0+(?=\d)/, '')}${scale > 0 ? '.' : ''}${fraction.slice(0, scale)}`;
}
