/** What a way of computing an aggregate over frames is given. */
import type { Emitter, Value } from '../../values/index.ts';
import { I32, i32, type Local } from '../../wasm/index.ts';
import { PAUSED, type WindowCompiler } from './compiler.ts';
import type { FrameState } from './frame-state.ts';
import type { FrameRows } from './frames.ts';

/** In units of about one row taken in. */
const WORK_BETWEEN_PAUSES = 2 ** 15;

/** After a pause the same row is begun again, so what a method has done for it must lie in the state. */
export class Budget {
  private readonly spent: Local<I32>;

  constructor(private readonly e: Emitter) {
    this.spent = e.f.local(I32);
  }

  spend(work: I32 | number): void {
    this.spent.set(this.spent.add(work));
  }

  pauseIfSpent(): void {
    const { f } = this.e;
    f.if(this.spent.gtU(WORK_BETWEEN_PAUSES), () => f.return(i32(PAUSED)));
  }
}

export interface Site {
  readonly w: WindowCompiler;
  readonly e: Emitter;
  readonly state: FrameState;
  readonly row: I32;
  readonly frame: FrameRows;
  readonly budget: Budget;
}

export interface Method {
  /** How rows must be visited if their frames jump about, for the method to stay fast. */
  readonly visits?: 'by start' | 'in blocks';
  emit(site: Site): Value;
}
