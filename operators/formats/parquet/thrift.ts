/** Thrift's compact protocol, in which footers, page headers and indexes are written. */
import { Problem, verify } from '../files/problems.ts';

const MALFORMED = 'its metadata is damaged';

const TYPES = {
  stop: 0,
  true: 1,
  false: 2,
  byte: 3,
  i16: 4,
  i32: 5,
  i64: 6,
  double: 7,
  binary: 8,
  list: 9,
  set: 10,
  map: 11,
  struct: 12,
  uuid: 13,
};
/** A list of this size or more has its size after its header. */
const LONG_LIST = 15;
/** The format goes seven deep, and numbers its fields from 1 to about 20. */
const MAX_DEPTH = 32;
const MAX_FIELD = 63;

type Value = boolean | number | Buffer | Struct | readonly Value[];

/** A struct from a file, in which any field may be missing or of the wrong type. */
export class Struct {
  constructor(private readonly fields: readonly (Value | undefined)[]) {}

  /** Undefined unless the bytes begin with a whole struct. */
  static parse(bytes: Buffer): { struct: Struct; length: number } | undefined {
    try {
      return Struct.within(bytes);
    } catch (error) {
      if (error instanceof Problem) return undefined;
      throw error;
    }
  }

  static within(bytes: Buffer): { struct: Struct; length: number } {
    const parser = new Parser(bytes);
    return { struct: parser.struct(0), length: parser.position };
  }

  has(id: number): boolean {
    return this.fields[id] !== undefined;
  }

  integer(id: number): number | undefined {
    return this.has(id) ? asInteger(this.fields[id]) : undefined;
  }

  /** A size, offset or code that has to be there. */
  count(id: number): number {
    const value = asInteger(this.fields[id]);
    verify(value >= 0 && Number.isSafeInteger(value), MALFORMED);
    return value;
  }

  flag(id: number): boolean | undefined {
    return this.has(id) ? asFlag(this.fields[id]) : undefined;
  }

  bytes(id: number): Buffer | undefined {
    return this.has(id) ? asBytes(this.fields[id]) : undefined;
  }

  text(id: number): string {
    return asBytes(this.fields[id]).toString();
  }

  optional(id: number): Struct | undefined {
    return this.has(id) ? this.struct(id) : undefined;
  }

  struct(id: number): Struct {
    return asStruct(this.fields[id]);
  }

  list(id: number): Struct[] {
    return this.elements(id).map(asStruct);
  }

  integers(id: number): number[] {
    return this.elements(id).map(asInteger);
  }

  flags(id: number): boolean[] {
    return this.elements(id).map(asFlag);
  }

  byteStrings(id: number): Buffer[] {
    return this.elements(id).map(asBytes);
  }

  private elements(id: number): readonly unknown[] {
    const value = this.fields[id];
    return Array.isArray(value) ? value : malformed();
  }
}

/** Every value takes a byte or more, so time and memory are bounded by the input, whatever sizes it declares. */
class Parser {
  position = 0;

  constructor(private readonly bytes: Buffer) {}

  struct(depth: number): Struct {
    const fields: (Value | undefined)[] = [];
    let id = 0;
    for (let header = this.byte(); (header & 15) !== TYPES.stop; header = this.byte()) {
      const type = header & 15;
      id = header >> 4 === 0 ? this.zigzag() : id + (header >> 4);
      const value = type <= TYPES.false ? type === TYPES.true : this.value(type, depth + 1);
      if (id >= 0 && id <= MAX_FIELD) fields[id] = value;
    }
    return new Struct(fields);
  }

  private value(type: number, depth: number): Value {
    verify(depth <= MAX_DEPTH, MALFORMED);
    switch (type) {
      case TYPES.true:
      case TYPES.false:
        return this.byte() === TYPES.true;
      case TYPES.byte:
        return (this.byte() << 24) >> 24;
      case TYPES.i16:
      case TYPES.i32:
      case TYPES.i64:
        return this.zigzag();
      case TYPES.double:
        return this.take(8).readDoubleLE();
      case TYPES.binary:
        return this.take(this.varint());
      case TYPES.list:
      case TYPES.set:
        return this.list(depth);
      case TYPES.map:
        return this.map(depth);
      case TYPES.uuid:
        return this.take(16);
      case TYPES.struct:
        return this.struct(depth);
      default:
        return malformed();
    }
  }

  private list(depth: number): Value[] {
    const header = this.byte();
    const size = header >> 4 === LONG_LIST ? this.varint() : header >> 4;
    const values: Value[] = [];
    while (values.length < size) values.push(this.value(header & 15, depth + 1));
    return values;
  }

  /** The format has none so far, but a field that it gains must be passed over. */
  private map(depth: number): Value[] {
    const size = this.varint();
    const types = size === 0 ? 0 : this.byte();
    const entries: Value[] = [];
    while (entries.length < size)
      entries.push([this.value(types >> 4, depth + 1), this.value(types & 15, depth + 1)]);
    return entries;
  }

  /** Past 2^53 it is rounded, and `count` refuses it. */
  private varint(): number {
    let value = 0;
    for (let weight = 1; weight < 2 ** 64; weight *= 128) {
      const byte = this.byte();
      value += (byte & 127) * weight;
      if (byte < 128) return value;
    }
    return malformed();
  }

  private zigzag(): number {
    const isNegative = (this.bytes[this.position] & 1) === 1;
    const folded = this.varint();
    return isNegative ? -(folded + 1) / 2 : folded / 2;
  }

  private byte(): number {
    return this.position < this.bytes.length ? this.bytes[this.position++] : malformed();
  }

  private take(length: number): Buffer {
    verify(length <= this.bytes.length - this.position, MALFORMED);
    this.position += length;
    return this.bytes.subarray(this.position - length, this.position);
  }
}

function asInteger(value: unknown): number {
  return typeof value === 'number' && Number.isInteger(value) ? value : malformed();
}

function asFlag(value: unknown): boolean {
  return typeof value === 'boolean' ? value : malformed();
}

function asBytes(value: unknown): Buffer {
  return Buffer.isBuffer(value) ? value : malformed();
}

function asStruct(value: unknown): Struct {
  return value instanceof Struct ? value : malformed();
}

function malformed(): never {
  throw new Problem(MALFORMED);
}
