/**
 * Compiles an automaton to a backtracking search. It remembers which forks it has taken at which positions, and
 * never takes one twice, so its time is linear in the text. Its memory is fixed: it gives up on what needs more.
 */
import type { Emitter, TextValue } from '../../../values/index.ts';
import { I32, i32, type Label, type Local, routine, type StateJumps, select } from '../../../wasm/index.ts';
import { characterBytes, codePointAt, constantNeedle, endOf, isContinuation, search } from '../strings.ts';
import {
  isAnchored,
  LINE_END,
  LINE_START,
  leadingByteTable,
  NO_WORD_EDGE,
  prefixOf,
  reachable,
  takesAllBeyondAscii,
  type Step,
  TEXT_END,
  TEXT_START,
  WORD_EDGE,
} from './automaton.ts';

const TAKEN_BYTES = 8192;
const STACK_BYTES = 16_384;
/** A state to resume in, or the complement of a slot to restore; then a position. */
const ENTRY_BYTES = 8;
const NEWLINE = 10;
const WORD_BYTES = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(/\w/.test(String.fromCharCode(byte))),
);

/** Whether the character here, which is not ASCII, is in one of `count` ranges. */
const isInRanges = routine('isInRanges', [I32, I32, I32], [I32], (f, at, ranges, count) => {
  const point = codePointAt(f, at);
  const low = f.let(i32(0));
  f.while(low.ltU(count), () => {
    const middle = f.let(low.add(count).shrU(1));
    const range = f.let(ranges.at(middle, 8));
    f.if(point.geU(range.loadI32()).and(point.leU(range.loadI32(4))), () => f.return(i32(1)));
    f.if(
      point.ltU(range.loadI32()),
      () => count.set(middle),
      () => low.set(middle.add(1)),
    );
  });
  return [i32(0)];
});

/** Where a match is written: two 32-bit offsets into the text for each group. */
export interface Marks {
  readonly address: I32;
  readonly slots: number;
}

interface Exits {
  /** No match starts at this position. */
  readonly failed: Label;
  readonly accepted: Label;
  readonly giveUp: Label;
}

/** One search through one text, for any number of matches from left to right. */
export class Backtracker {
  /** Once set, it stays so for this text. */
  readonly hasGivenUp: Local<I32>;
  private readonly forks: Step[];
  /** `taken` has a row for each position, with a bit for each fork. */
  private readonly rowBytes: number;
  private readonly taken: I32;
  private readonly stack: I32;
  private readonly end: I32;
  private readonly at: Local<I32>;
  private readonly top: Local<I32>;
  private readonly state: Local<I32>;

  constructor(
    private readonly e: Emitter,
    private readonly steps: readonly Step[],
    private readonly text: TextValue,
    private readonly marks: Marks,
    private readonly isWhole: boolean,
  ) {
    const { f } = e;
    this.forks = steps.filter(({ kind }) => kind === 'fork');
    this.rowBytes = Math.ceil(this.forks.length / 8);
    this.taken = f.let(e.instance.reserve(TAKEN_BYTES + 16));
    this.stack = f.let(e.instance.reserve(STACK_BYTES));
    this.end = f.let(endOf(text));
    [this.at, this.top, this.state] = [f.local(I32), f.local(I32), f.local(I32)];
    this.hasGivenUp = f.let(
      this.rowBytes > 0 ? text.length.geU(Math.floor(TAKEN_BYTES / this.rowBytes)) : i32(0),
    );
    const clear = (offset: I32): void => f.store64(this.taken.add(offset), i32(0).toI64());
    f.if(this.hasGivenUp.isZero(), () => f.for(0, f.let(text.length.add(1).mul(this.rowBytes)), clear, 8));
  }

  /** Whether a match starts at or after the offset, which is not before the last match's end. */
  find(from: I32): I32 {
    const { e, text, marks, at, end } = this;
    const { f } = e;
    const hasOneStart = this.isWhole || isAnchored(this.steps);
    const found = f.let(i32(0));
    const start = f.let(text.pointer.add(from));
    // Forks taken further on led nowhere, and still do. Those at the last match's end may have led to it.
    f.for(0, this.rowBytes, (byte) => f.store8(this.row(start).add(byte), 0));
    f.block((done) => {
      f.block((giveUp) => {
        f.block((accepted) =>
          f.loop(() => {
            if (!hasOneStart) this.skipToCandidate(start, done);
            f.block((failed) => this.attempt(start, { failed, accepted, giveUp }));
            done.jumpIf(hasOneStart ? i32(1) : start.geU(end));
            start.set(start.add(characterBytes(start)));
          }),
        );
        if (marks.slots > 0) {
          f.store32(marks.address, start.sub(text.pointer));
          f.store32(marks.address, at.sub(text.pointer), 4);
        }
        found.set(i32(1));
        done.jump();
      });
      this.hasGivenUp.set(i32(1));
    });
    return found;
  }

  private row(position: I32): I32 {
    return this.taken.add(position.sub(this.text.pointer).mul(this.rowBytes));
  }

  private skipToCandidate(start: Local<I32>, none: Label): void {
    const { e, steps, end } = this;
    const prefix = prefixOf(steps);
    if (prefix !== '') {
      start.set(search(e.f, start, end, constantNeedle(e, Buffer.from(prefix))));
      return none.jumpIf(start.isZero());
    }
    const opening = reachable(steps, [0]);
    if (opening.some(({ kind }) => kind === 'accept')) return;
    const table = e.bytes(leadingByteTable(opening.flatMap((step) => ('ranges' in step ? step.ranges : []))));
    e.f.loop((exit) => {
      none.jumpIf(start.geU(end));
      exit.jumpIf(table.add(start.loadU8()).loadU8());
      start.set(start.add(1));
    });
  }

  /** The state after the steps' own is the one that backtracks. */
  private attempt(start: I32, exits: Exits): void {
    const { steps, state } = this;
    this.at.set(start);
    this.top.set(this.stack);
    state.set(i32(0));
    this.e.f.states(state, steps.length + 1, (index, jumps) => {
      if (index === steps.length) return this.backtrack(exits, jumps);
      const step = steps[index];
      this.take(step, exits, (condition) => this.e.f.if(condition, () => jumps.goto(steps.length)));
      if ('next' in step && step.next !== index + 1) jumps.goto(step.next);
    });
  }

  private take(step: Step, exits: Exits, failIf: (condition: I32) => void): void {
    const { at, marks } = this;
    const { f } = this.e;
    switch (step.kind) {
      case 'character':
        return this.readCharacter(step.ranges, failIf);
      case 'fork': {
        const index = this.forks.indexOf(step);
        const [byte, bit] = [f.let(this.row(at).add(index >> 3)), 1 << (index & 7)];
        failIf(byte.loadU8().and(bit));
        f.store8(byte, byte.loadU8().or(bit));
        return this.push(step.otherwise, at, exits);
      }
      case 'mark':
        if (step.slot >= marks.slots) return;
        this.push(~step.slot, marks.address.loadI32(4 * step.slot), exits);
        return f.store32(marks.address, at.sub(this.text.pointer), 4 * step.slot);
      case 'assert':
        return this.conditions(step.conditions).forEach((holds) => failIf(holds.isZero()));
      case 'accept':
        if (this.isWhole) failIf(at.ne(this.end));
        return exits.accepted.jump();
      case 'reject':
        return failIf(i32(1));
    }
  }

  private readCharacter(ranges: readonly number[], failIf: (condition: I32) => void): void {
    const { e, at } = this;
    const [first, last] = [ranges[0], ranges.at(-1) ?? 0];
    const isOneAsciiRange = ranges.length === 2 && last < 0x80;
    failIf(at.geU(this.end));
    if (isOneAsciiRange)
      failIf(
        at
          .loadU8()
          .sub(first)
          .gtU(last - first),
      );
    else failIf(e.bytes(leadingByteTable(ranges)).add(at.loadU8()).loadU8().isZero());
    if (last >= 0x80 && !takesAllBeyondAscii(ranges)) {
      const table = e.bytes(new Uint8Array(Int32Array.from(ranges).buffer));
      e.f.if(at.loadU8().geU(0x80), () =>
        failIf(e.f.call(isInRanges, at, table, i32(ranges.length / 2))[0].isZero()),
      );
    }
    at.set(at.add(1));
    if (last >= 0x80) e.f.while(isContinuation(at).and(at.ltU(this.end)), () => at.set(at.add(1)));
  }

  private conditions(bits: number): I32[] {
    const { e, at, end, text } = this;
    const isFirst = at.eq(text.pointer);
    const before = select(isFirst, i32(NEWLINE), at.sub(isFirst.isZero()).loadU8());
    const after = select(at.eq(end), i32(NEWLINE), at.loadU8());
    const isWord = (byte: I32): I32 => e.bytes(WORD_BYTES).add(byte).loadU8();
    const tests: [number, () => I32][] = [
      [TEXT_START, () => isFirst],
      [TEXT_END, () => at.eq(end)],
      [LINE_START, () => before.eq(NEWLINE)],
      [LINE_END, () => after.eq(NEWLINE)],
      [WORD_EDGE, () => isWord(before).ne(isWord(after))],
      [NO_WORD_EDGE, () => isWord(before).eq(isWord(after))],
    ];
    return tests.filter(([bit]) => bits & bit).map(([, test]) => test());
  }

  private push(what: number, position: I32, { giveUp }: Exits): void {
    const { top } = this;
    giveUp.jumpIf(top.eq(this.stack.add(STACK_BYTES)));
    this.e.f.store32(top, what);
    this.e.f.store32(top, position, 4);
    top.set(top.add(ENTRY_BYTES));
  }

  private backtrack({ failed }: Exits, { resume }: StateJumps): void {
    const { top, state, at } = this;
    const { f } = this.e;
    f.loop(() => {
      failed.jumpIf(top.eq(this.stack));
      top.set(top.sub(ENTRY_BYTES));
      state.set(top.loadI32());
      at.set(top.loadI32(4));
      f.if(state.ge(0), resume);
      f.store32(this.marks.address.at(state.xor(-1), 4), at);
    });
  }
}
