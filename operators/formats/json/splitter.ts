/**
 * Finds where a morsel's rows start. Among lines that is the first line feed, since no string holds one. In the other
 * layouts it depends on all the text before, so each reader measures its own morsel and passes the result on:
 *
 *   measure quotes and brackets → wait for the state at the start → publish that at the end → find a separator
 *
 * Invariant: the state is published before any row is given. So a reader waits only for earlier morsels to be
 * measured, which takes a small part of the time of parsing them, and nothing is ever guessed.
 */
import { arena } from '../../memory/index.ts';
import { LF, type TextFile } from '../files/text-file.ts';
import type { TextMorsel } from '../files/text-morsels.ts';
import type { ReaderContext, Wait } from '../source.ts';
import type { JsonFile } from './description.ts';
import { nestingKernels } from './kernels/nesting.ts';
import { OVERHANG } from './scanner.ts';
import type { Window } from './window.ts';

/** Two words: the state at its end, and whether all of its rows have been read. */
export const SHARED_BYTES_A_MORSEL = 8;
const PUBLISHED = 1;
const IN_STRING = 2;
const DEPTH_SHIFT = 2;
const BACKSLASH = 0x5c;
const LOOK_BACK_BYTES = 4096;

export type Morsel = TextMorsel<JsonFile>;

interface Measured {
  readonly morsel: Morsel;
  readonly isEscaped: number;
  readonly nesting: readonly [flips: number, depthIfOutside: number, depthIfInside: number];
}

export class Splitter {
  private measured: Measured | undefined;

  constructor(
    private readonly window: Window,
    private readonly context: ReaderContext,
  ) {}

  /** The morsel's end, if it has no separator. */
  startOf(morsel: Morsel): number | Wait {
    const { window } = this;
    const { index, source, from, to } = morsel;
    const isFirst = from === source.dataStart;
    const { isEscaped, nesting } = this.measure(morsel);
    if (source.layout === 'lines') {
      const lineEnd = window.slice(from, to).indexOf(LF);
      return isFirst ? from : lineEnd < 0 ? to : from + lineEnd;
    }
    const stateBefore = (): number =>
      isFirst ? PUBLISHED : Atomics.load(arena().words, this.wordOf(index - 1));
    const state = stateBefore();
    if (state === 0)
      return { on: `the other readers of ${source.path}`, by: 'peers', isOver: () => stateBefore() !== 0 };

    const [isInString, depth] = [Number((state & IN_STRING) !== 0), state >> DEPTH_SHIFT];
    const [flips, ...changes] = nesting;
    const after =
      ((depth + changes[isInString]) << DEPTH_SHIFT) | ((isInString ^ flips) * IN_STRING) | PUBLISHED;
    Atomics.store(arena().words, this.wordOf(index), after);
    this.context.wakeOthers();
    if (isFirst) return from;
    const isArray = Number(source.layout === 'array');
    const text = window.addressOf(from);
    return from + nestingKernels().findSeparator(text, to - from, isArray, isEscaped, isInString, depth);
  }

  noteRead({ index, source }: Morsel): void {
    if (source.layout !== 'lines') Atomics.store(arena().words, this.wordOf(index) + 1, 1);
  }

  /** The earlier morsels of its file that may yet hold a mistake, which would make its own start wrong. */
  uncheckedBefore({ index, source, from }: Morsel, morselBytes: number): number[] {
    const earlier = source.layout === 'lines' ? 0 : (from - source.dataStart) / morselBytes;
    const morsels = Array.from({ length: earlier }, (_, offset) => index - earlier + offset);
    return morsels.filter((morsel) => Atomics.load(arena().words, this.wordOf(morsel) + 1) === 0);
  }

  private measure(morsel: Morsel): Measured {
    if (this.measured?.morsel === morsel) return this.measured;
    const { source, file, from, to } = morsel;
    const hasLines = source.layout === 'lines';
    const isEscaped = hasLines ? 0 : backslashesBefore(file, from) % 2;
    this.window.load(file, from, to + OVERHANG);
    const nesting = nestingKernels().measure(
      this.window.addressOf(from),
      hasLines ? 0 : to - from,
      isEscaped,
    );
    this.measured = { morsel, isEscaped, nesting };
    return this.measured;
  }

  private wordOf(morsel: number): number {
    return (this.context.shared + morsel * SHARED_BYTES_A_MORSEL) >>> 2;
  }
}

function backslashesBefore(file: TextFile, position: number): number {
  for (let end = position; end > 0; end -= LOOK_BACK_BYTES) {
    const start = Math.max(0, end - LOOK_BACK_BYTES);
    const other = file.bytes(start, end - start).findLastIndex((byte) => byte !== BACKSLASH);
    if (other >= 0) return position - (start + other + 1);
  }
  return position;
}
