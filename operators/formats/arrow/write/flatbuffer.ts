/** Writes FlatBuffers front to back: a table's directory, the table, and then whatever it points to. */
import { alignUp } from '../../../memory/index.ts';
import { DIRECTORY_HEADER_BYTES, OFFSET_BYTES } from '../flatbuffer.ts';

/** Of the widest number. */
export const ALIGNMENT = 8;

interface Scalar {
  readonly kind: 'scalar';
  readonly width: 1 | 2 | 4 | 8;
  readonly value: number;
}

/** Its fields go by their number in the schema. */
export interface FlatTable {
  readonly kind: 'table';
  readonly fields: Readonly<Record<number, Scalar | Pointee | undefined>>;
}

type Pointee =
  | FlatTable
  | { readonly kind: 'text'; readonly text: string }
  | { readonly kind: 'tables'; readonly tables: readonly FlatTable[] }
  | { readonly kind: 'structs'; readonly longs: readonly number[]; readonly structBytes: number };

export function table(fields: FlatTable['fields'] = {}): FlatTable {
  return { kind: 'table', fields };
}

/** It is never negative. */
export function scalar(width: Scalar['width'], value: number): Scalar {
  return { kind: 'scalar', width, value };
}

export function text(value: string): Pointee {
  return { kind: 'text', text: value };
}

export function tables(each: readonly FlatTable[]): Pointee {
  return { kind: 'tables', tables: each };
}

/** A vector of structs whose members, with their padding, all take eight bytes. */
export function structs(structBytes: number, longs: readonly number[]): Pointee {
  return { kind: 'structs', longs, structBytes };
}

/** Its length is a multiple of `ALIGNMENT`, and does not depend on the values of its numbers. */
export function encodeFlatBuffer(root: FlatTable): Buffer {
  const builder = new Builder();
  builder.link(builder.reserve(OFFSET_BYTES, OFFSET_BYTES), root);
  return builder.finish();
}

class Builder {
  private bytes = Buffer.alloc(1024);
  private length = 0;

  /** Gives the place of so many zeros. The byte that lies `skew` into them is aligned. */
  reserve(bytes: number, alignment: number, skew = 0): number {
    const at = alignUp(this.length + skew, alignment) - skew;
    this.length = at + bytes;
    if (this.length > this.bytes.length) this.bytes = Buffer.concat([this.bytes], 2 * this.length);
    return at;
  }

  link(at: number, pointee: Pointee): void {
    this.put(at, OFFSET_BYTES, this.add(pointee) - at);
  }

  finish(): Buffer {
    const end = this.reserve(0, ALIGNMENT);
    return this.bytes.subarray(0, end);
  }

  private add(pointee: Pointee): number {
    switch (pointee.kind) {
      case 'table':
        return this.addTable(pointee);
      case 'text': {
        const bytes = Buffer.byteLength(pointee.text);
        const at = this.addVector(bytes, bytes + 1);
        this.bytes.write(pointee.text, at + 4);
        return at;
      }
      case 'tables': {
        const at = this.addVector(pointee.tables.length, pointee.tables.length * OFFSET_BYTES);
        pointee.tables.forEach((each, index) => this.link(at + 4 + index * OFFSET_BYTES, each));
        return at;
      }
      case 'structs': {
        const bytes = 8 * pointee.longs.length;
        const at = this.addVector(bytes / pointee.structBytes, bytes);
        pointee.longs.forEach((value, index) => this.put(at + 4 + 8 * index, 8, value));
        return at;
      }
    }
  }

  private addVector(length: number, bytes: number): number {
    const at = this.reserve(4 + bytes, ALIGNMENT, 4);
    this.put(at, 4, length);
    return at;
  }

  private addTable({ fields }: FlatTable): number {
    const numbers = Object.keys(fields).map(Number);
    const directoryBytes = DIRECTORY_HEADER_BYTES + 2 * (Math.max(-1, ...numbers) + 1);
    const [directory, start] = [this.reserve(directoryBytes, 2), this.reserve(4, 4)];
    const links: [at: number, pointee: Pointee][] = [];
    for (const number of numbers) {
      const field = fields[number];
      if (field === undefined) continue;
      const width = field.kind === 'scalar' ? field.width : OFFSET_BYTES;
      const at = this.reserve(width, width);
      this.put(directory + DIRECTORY_HEADER_BYTES + 2 * number, 2, at - start);
      if (field.kind === 'scalar') this.put(at, width, field.value);
      else links.push([at, field]);
    }
    this.put(directory, 2, directoryBytes);
    this.put(directory + 2, 2, this.length - start);
    this.put(start, 4, start - directory);
    for (const [at, pointee] of links) this.link(at, pointee);
    return start;
  }

  /** Six bytes hold any position in a file, and the other two are zeros already. */
  private put(at: number, width: number, value: number): void {
    this.bytes.writeUIntLE(value, at, Math.min(width, 6));
  }
}
