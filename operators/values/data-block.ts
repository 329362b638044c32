import { alignUp, arena } from '../memory/index.ts';

/** The memory that a query's code and all its threads share: constants, and words that start at zero. */
export class DataBlock {
  private readonly constants: { readonly offset: number; readonly bytes: Uint8Array }[] = [];
  private size = 0;

  get bytes(): number {
    return this.size;
  }

  /** Gives the offset of that many zeros. */
  reserve(bytes: number, alignment = 16): number {
    const offset = alignUp(this.size, alignment);
    this.size = offset + bytes;
    return offset;
  }

  add(bytes: Uint8Array): number {
    const offset = this.reserve(bytes.length);
    this.constants.push({ offset, bytes });
    return offset;
  }

  writeTo(address: number): void {
    const target = arena().slice(address, this.size).fill(0);
    for (const { offset, bytes } of this.constants) target.set(bytes, offset);
  }
}
