/** Where the instances that work together keep the words they share: in the query's data, or in that of their class. */
import type { DataBlock, Emitter } from '../values/index.ts';
import { DATA_BASE, type I32, type Local } from '../wasm/index.ts';

/** The word of an instance's state that holds the address of its current class's data. */
export const CLASS_DATA = 0;

/** Some bytes of that data, as plain data itself. */
export interface Shared {
  readonly offset: number;
  readonly isPerClass: boolean;
  /** Set if the offset counts from the address in this word of the state. */
  readonly base?: number;
}

export class Sharing {
  constructor(
    private readonly data: Pick<DataBlock, 'reserve'>,
    readonly isPerClass: boolean,
    /** How many work together. */
    readonly instances: number,
    private readonly base?: number,
  ) {}

  /** For the same instances, but in data that a word of their state leads to. */
  through(base: number, data: DataBlock): Sharing {
    return new Sharing(data, this.isPerClass, this.instances, base);
  }

  place(bytes: number, alignment?: number): Shared {
    return { offset: this.reserve(bytes, alignment), isPerClass: this.isPerClass, base: this.base };
  }

  /** The offset of that many zeros. */
  reserve(bytes: number, alignment?: number): number {
    return this.data.reserve(bytes, alignment);
  }
}

/** The word of the state that holds the address from which its offset counts, unless that is the query's data. */
export function baseWord({ isPerClass, base }: Shared): number | undefined {
  return base ?? (isPerClass ? CLASS_DATA : undefined);
}

export function sharedBase(e: Pick<Emitter, 'f'>, shared: Shared): I32 {
  const word = baseWord(shared);
  return word === undefined ? DATA_BASE : e.f.onEntry((e.f.parameters[0] as Local<I32>).loadI32(word));
}
