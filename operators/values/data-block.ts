import { alignUp, arena } from '../memory/index.ts';
import { STOP_FLAG, STOP_FLAG_BYTES } from '../wasm/index.ts';

/** The memory that a query's code and all its threads share: constants, and words that start at zero. */
export class DataBlock {
  /** The offset of the word that is set to stop the query. */
  readonly stopFlag = STOP_FLAG;
  private readonly constants = new Map<Uint8Array, number>();
  private size = STOP_FLAG_BYTES;

  get bytes(): number {
    return this.size;
  }

  /** Gives the offset of that many zeros. */
  reserve(bytes: number, alignment = 16): number {
    const offset = alignUp(this.size, alignment);
    this.size = offset + bytes;
    return offset;
  }

  /** The same array is held once, however often it is added. */
  add(bytes: Uint8Array): number {
    const offset = this.constants.get(bytes) ?? this.reserve(bytes.length);
    this.constants.set(bytes, offset);
    return offset;
  }

  writeTo(address: number): void {
    const target = arena().slice(address, this.size).fill(0);
    for (const [bytes, offset] of this.constants) target.set(bytes, offset);
  }
}
