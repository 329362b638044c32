/** Faults that a test has the seeded scheduler suffer at a chosen step. No setting and no SQL reaches them. */
import { arena, type Owner, PAGE_BYTES } from '../operators/index.ts';
import { SqlError } from '../planner/index.ts';

export type Fault = { readonly step: number } & (
  | {
      /**
       * With `error`, an actor fails with FILE_ERROR. With `outOfMemory`, all the memory that the query may
       * still take is gone. With `lostThread`, its actors vanish where they stand.
       */
      readonly kind: 'error' | 'outOfMemory' | 'lostThread';
    }
  | { readonly kind: 'cancel'; readonly controller: AbortController }
);

export interface Injection {
  readonly fault: Fault | undefined;
  /** How many steps the run has taken. */
  steps: number;
  hasStruck: boolean;
}

let armed: Injection | undefined;

/** Holds for the next run with a `scheduleSeed`, but not for its retry. With no fault, it only counts steps. */
export function injectFault(fault?: Fault): Injection {
  armed = { fault, steps: 0, hasStruck: false };
  return armed;
}

export function takeInjection(): Injection {
  const injection = armed ?? { fault: undefined, steps: 0, hasStruck: false };
  armed = undefined;
  return injection;
}

/** The next allocation then fails for real, wherever in an operator it comes. */
export function exhaustMemory(owner: Owner): void {
  for (let bytes = 2 ** 30; bytes >= PAGE_BYTES; ) {
    try {
      arena().allocate(owner, bytes);
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      bytes /= 2;
    }
  }
}

let squeezed: number | undefined;

/** From now on, an operator that may spill does so once it holds more rows than this, whatever memory it has. */
export function squeeze(rows: number | undefined): void {
  squeezed = rows;
}

export function squeezedRows(): number | undefined {
  return squeezed;
}

let isLarge = false;

/** From now on, every input gets the code that is meant for large ones. */
export function pretendLarge(is: boolean): void {
  isLarge = is;
}

export function isPretendingLarge(): boolean {
  return isLarge;
}
