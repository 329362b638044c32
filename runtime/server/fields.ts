/** The parts of a message: integers with the high byte first, strings that end in a zero, and counted bytes. */
import { isUtf8 } from 'node:buffer';
import { protocolViolation, WireError } from './errors.ts';

export function utf8(bytes: Buffer): string {
  if (!isUtf8(bytes)) throw new WireError('22021', 'The text is not valid UTF-8');
  return bytes.toString();
}

export class FieldReader {
  private at = 0;

  constructor(
    private readonly body: Buffer,
    private readonly malformed = (): Error => protocolViolation('A message is malformed'),
  ) {}

  get isAtEnd(): boolean {
    return this.at === this.body.length;
  }

  bytes(length: number): Buffer {
    if (length < 0 || this.at + length > this.body.length) throw this.malformed();
    this.at += length;
    return this.body.subarray(this.at - length, this.at);
  }

  rest(): Buffer {
    return this.bytes(this.body.length - this.at);
  }

  int16(): number {
    return this.bytes(2).readInt16BE();
  }

  int32(): number {
    return this.bytes(4).readInt32BE();
  }

  int64(): bigint {
    return this.bytes(8).readBigInt64BE();
  }

  string(): string {
    return utf8(this.bytes(this.body.indexOf(0, this.at) + 1 - this.at || -1).subarray(0, -1));
  }

  /** Null for SQL's NULL. */
  value(): Buffer | null {
    const length = this.int32();
    return length === -1 ? null : this.bytes(length);
  }

  list<Item>(item: () => Item): Item[] {
    return Array.from({ length: this.bytes(2).readUint16BE() }, item);
  }
}

const FIRST_BYTES = 1024;

export class FieldWriter {
  length = 0;
  private buffer = Buffer.allocUnsafe(FIRST_BYTES);

  /** All that has been written, which it then forgets. */
  take(): Buffer {
    const written = this.buffer.subarray(0, this.length);
    this.buffer = Buffer.allocUnsafe(FIRST_BYTES);
    this.length = 0;
    return written;
  }

  /** A message that fails halfway leaves nothing behind. */
  message(type: string, body?: () => void): void {
    const start = this.length;
    try {
      this.text(type).counted(body, 4);
    } catch (error) {
      this.length = start;
      throw error;
    }
  }

  /** Puts the length before what `body` writes. */
  counted(body: (() => void) | undefined, extra = 0): void {
    const at = this.advance(4);
    body?.();
    this.buffer.writeInt32BE(this.length - at - 4 + extra, at);
  }

  int16(value: number): this {
    const at = this.advance(2);
    this.buffer.writeUint16BE(value & 0xffff, at);
    return this;
  }

  int32(value: number): this {
    const at = this.advance(4);
    this.buffer.writeInt32BE(value | 0, at);
    return this;
  }

  int64(value: bigint): this {
    const at = this.advance(8);
    this.buffer.writeBigInt64BE(value, at);
    return this;
  }

  float(value: number, bits: 32 | 64): this {
    const at = this.advance(bits / 8);
    if (bits === 32) this.buffer.writeFloatBE(value, at);
    else this.buffer.writeDoubleBE(value, at);
    return this;
  }

  bytes(bytes: Uint8Array): this {
    const at = this.advance(bytes.length);
    this.buffer.set(bytes, at);
    return this;
  }

  text(text: string): this {
    const at = this.advance(Buffer.byteLength(text));
    this.buffer.write(text, at);
    return this;
  }

  /** A zero within it would end it early, and make fields of the rest. */
  string(text: string): this {
    return this.text(`${text.replaceAll('\0', '\\0')}\0`);
  }

  private advance(bytes: number): number {
    const at = this.length;
    this.length += bytes;
    if (this.length > this.buffer.length) this.buffer = Buffer.concat([this.buffer], 2 * this.length);
    return at;
  }
}
