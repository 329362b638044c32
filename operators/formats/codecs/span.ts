import { arena } from '../../memory/index.ts';

/** A stretch of the arena. */
export interface Span {
  readonly address: number;
  readonly bytes: number;
}

export function bytesOf({ address, bytes }: Span): Buffer {
  return arena().slice(address, bytes);
}

/** What is left after the first `bytes`. */
export function after(span: Span, bytes: number): Span {
  return { address: span.address + bytes, bytes: span.bytes - bytes };
}
