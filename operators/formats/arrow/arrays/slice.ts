/** What every kind of array is decoded with. */
import { type Vector, zero } from '../../../memory/index.ts';
import type { Bench } from '../bench.ts';
import type { Body } from '../body.ts';
import type { Field, FieldOf } from '../description.ts';

/** Some rows of an array. There is at least one. */
export interface Slice {
  readonly first: number;
  readonly count: number;
  /** Flags the rows that lie in a NULL struct or in no list, and so may hold anything. 0 if there are none. */
  readonly hidden: number;
}

/** Values to pick from. */
export interface Lookup extends Vector {
  readonly size: number;
}

export interface Arrays {
  readonly body: Body;
  readonly bench: Bench;
  /** Gives values of the full width of the field's type. The slice may be empty. */
  decode(field: Field, slice: Slice): Vector;
  dictionaryOf(field: FieldOf<'dictionary'>): Lookup;
}

export function takeZeros(bench: Bench, bytes: number): number {
  const address = bench.take(bytes);
  zero(address, bytes);
  return address;
}
