import type { Request } from './capped.ts';

export interface Limit {
  /** Each is just past it. */
  past(): Request | Request[];
  says: RegExp;
  /** One that is just within it, with its first value, or the count of rows that it changes. */
  within?(): [Request, unknown];
}

/** By the words in the column "What" of docs/limits.md. */
export type Limits = Record<string, Limit>;

/** For a limit of `most`, where a request gives `value`. */
export function upTo(
  most: number,
  says: RegExp,
  request: (size: number) => Request,
  value: unknown = most,
): Limit {
  return { past: () => request(most + 1), says, within: () => [request(most), value] };
}
