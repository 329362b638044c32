import { type Dictionary, VIEW_BYTES } from './shape.ts';
import { readView } from './vector.ts';

/** The strings, by code. */
export function dictionaryEntries({ address, size }: Dictionary): string[] {
  return Array.from({ length: size }, (_, code) => readView(address + code * VIEW_BYTES));
}
