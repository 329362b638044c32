/** Reads and writes, in JavaScript, the form that `packed.ts` describes. */
import {
  MICROS_A_DAY,
  type Datum,
  elementOf,
  type Interval,
  isNested,
  type SqlType,
} from '../../planner/index.ts';
import { intervalMicros, NAN_BITS } from './compare.ts';
import { END_TAG, ESCAPE, NULL_TAG, payloadWidth, VALUE_TAG } from './packed.ts';

/** A datum with its parts laid open: a list is an array, a struct the array of its fields, a map that of its pairs. */
export type Unpacked = Datum | readonly Unpacked[];

const LOW_63_BITS = 2n ** 63n - 1n;
const scratch = new DataView(new ArrayBuffer(8));

export function unpack(datum: Datum, type: SqlType): Unpacked {
  return datum instanceof Uint8Array && isNested(type) ? new Unpacker(datum).payload(type) : datum;
}

export function pack(value: Unpacked, type: SqlType): Datum {
  if (value === null || !isNested(type)) return value as Datum;
  const packer = new Packer();
  packer.payload(value, type);
  return packer.bytes().slice();
}

export class Unpacker {
  private readonly buffer: Buffer;

  constructor(
    bytes: Uint8Array,
    public at = 0,
  ) {
    this.buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  element(type: SqlType): Unpacked {
    return this.buffer[this.at++] === NULL_TAG ? null : this.payload(type);
  }

  payload(type: SqlType): Unpacked {
    switch (type.kind) {
      case 'boolean':
        return this.buffer[this.at++] !== 0;
      case 'float':
        scratch.setBigInt64(0, flippedIfNegative(this.exact(8)));
        return scratch.getFloat64(0);
      case 'interval': {
        const [length, months, days] = [this.exact(16), this.exact(4), this.exact(4)];
        return {
          months: Number(months),
          days: Number(days),
          micros: length - (months * 30n + days) * MICROS_A_DAY,
        };
      }
      case 'varchar':
        return this.unescaped().toString();
      case 'blob':
        return new Uint8Array(this.unescaped());
      case 'struct':
        return type.fields.map((field) => this.element(field.type));
      case 'list':
      case 'map':
        return this.elements(elementOf(type));
      default:
        return this.exact(payloadWidth(type) ?? 1);
    }
  }

  private elements(type: SqlType): Unpacked[] {
    const elements: Unpacked[] = [];
    while (this.buffer[this.at] !== END_TAG) elements.push(this.element(type));
    this.at++;
    return elements;
  }

  private exact(width: number): bigint {
    const { buffer, at } = this;
    this.at += width;
    if (width <= 4) return BigInt(buffer.readUIntBE(at, width) - 2 ** (8 * width - 1));
    const first = buffer.readBigUInt64BE(at) - 2n ** 63n;
    return width === 8 ? first : (first << 64n) | buffer.readBigUInt64BE(at + 8);
  }

  private unescaped(): Buffer {
    const escaped = this.buffer.subarray(this.at, this.buffer.indexOf(END_TAG, this.at));
    this.at += escaped.length + 1;
    if (!escaped.includes(ESCAPE)) return escaped;
    const bytes = Buffer.allocUnsafe(escaped.length);
    let length = 0;
    for (let at = 0; at < escaped.length; at++)
      bytes[length++] = escaped[at] === ESCAPE ? escaped[++at] - 1 : escaped[at];
    return bytes.subarray(0, length);
  }
}

export class Packer {
  private buffer = Buffer.allocUnsafe(64);
  private length = 0;

  /** Valid until the next write. */
  bytes(): Uint8Array {
    return new Uint8Array(this.buffer.buffer, this.buffer.byteOffset, this.length);
  }

  clear(): void {
    this.length = 0;
  }

  element(value: Unpacked, type: SqlType): void {
    this.byte(value === null ? NULL_TAG : VALUE_TAG);
    if (value !== null) this.payload(value, type);
  }

  payload(value: Exclude<Unpacked, null>, type: SqlType): void {
    if (typeof value === 'boolean') this.byte(value ? 1 : 0);
    else if (typeof value === 'bigint') this.exact(value, payloadWidth(type) ?? 1);
    else if (typeof value === 'number') this.float(value);
    else if (typeof value === 'string') this.escaped(Buffer.from(value));
    else if (value instanceof Uint8Array) this.escaped(value);
    else if ('micros' in value) this.interval(value);
    else if (type.kind === 'struct')
      type.fields.forEach((field, index) => this.element(value[index], field.type));
    else if (type.kind === 'list' || type.kind === 'map') {
      const elementType = elementOf(type);
      for (const element of value) this.element(element, elementType);
      this.byte(END_TAG);
    }
  }

  private float(value: number): void {
    scratch.setFloat64(0, value + 0);
    this.exact(Number.isNaN(value) ? NAN_BITS : flippedIfNegative(scratch.getBigInt64(0)), 8);
  }

  private interval(value: Interval): void {
    this.exact(intervalMicros(value), 16);
    this.exact(BigInt(value.months), 4);
    this.exact(BigInt(value.days), 4);
  }

  private exact(value: bigint, width: number): void {
    const at = this.advance(width);
    if (width <= 4) this.buffer.writeUIntBE(Number(value) + 2 ** (8 * width - 1), at, width);
    else this.buffer.writeBigUInt64BE((width === 8 ? value : value >> 64n) + 2n ** 63n, at);
    if (width === 16) this.buffer.writeBigUInt64BE(BigInt.asUintN(64, value), at + 8);
  }

  private escaped(bytes: Uint8Array): void {
    let at = this.advance(2 * bytes.length + 1);
    const { buffer } = this;
    for (const byte of bytes) {
      if (byte <= ESCAPE) buffer[at++] = ESCAPE;
      buffer[at++] = byte <= ESCAPE ? byte + 1 : byte;
    }
    buffer[at] = END_TAG;
    this.length = at + 1;
  }

  private byte(value: number): void {
    const at = this.advance(1);
    this.buffer[at] = value;
  }

  /** Makes room, and gives where it starts. */
  private advance(bytes: number): number {
    const at = this.length;
    this.length += bytes;
    if (this.length > this.buffer.length) this.buffer = Buffer.concat([this.buffer], 2 * this.length);
    return at;
  }
}

function flippedIfNegative(bits: bigint): bigint {
  return bits < 0n ? bits ^ LOW_63_BITS : bits;
}
