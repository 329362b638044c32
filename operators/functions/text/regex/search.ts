/** Finds a pattern's matches: by generated code if the pattern is a constant, and else by re2js. */
import { arena } from '../../../memory/index.ts';
import type { Emitter, TextValue } from '../../../values/index.ts';
import { hostRoutine, I32, i32, leaveIfStopped, select } from '../../../wasm/index.ts';
import { matchLiterals } from '../like.ts';
import { partOf } from '../strings.ts';
import { isAnchored, prefixOf, stepsOf } from './automaton.ts';
import { Backtracker, type Marks } from './backtracker.ts';
import { dfaOf, runDfa } from './dfa.ts';
import { compiledPattern, literalsOfPattern, WHOLE } from './patterns.ts';

/** In place of an offset. */
const UNMATCHED = -1;
const NO_SUCH_GROUP = -2;

export interface Pattern {
  readonly value: TextValue;
  readonly constant?: string;
  readonly flags: number;
}

const findWithRe2 = hostRoutine(
  'findWithRe2',
  [I32, I32, I32, I32, I32, I32, I32, I32],
  [I32],
  (source, sourceLength, flags, pointer, length, from, marks, groups) => {
    const memory = arena();
    const pattern = compiledPattern(memory.text(source, sourceLength), flags);
    const text = memory.slice(pointer, length);
    if (groups === 0) return Number(flags & WHOLE ? pattern.testExact(text) : pattern.test(text));
    const matcher = pattern.matcher(text);
    if (!matcher.find(from)) return 0;
    for (let group = 0, word = marks >>> 2; group < groups; group++) {
      const exists = group <= pattern.groupCount();
      memory.words[word++] = exists ? matcher.start(group) : NO_SUCH_GROUP;
      memory.words[word++] = exists ? matcher.end(group) : NO_SUCH_GROUP;
    }
    return 1;
  },
);

/** The matches in one text, from left to right. Group 0 is the whole match. */
export class Search {
  private readonly marks: Marks;
  private readonly backtracker?: Backtracker;
  /** Group 0 included, if it is known. */
  private readonly groupsInPattern: number = Infinity;

  /** `groups` is how many are wanted. With none, only `find(0)` may be asked. */
  constructor(
    private readonly e: Emitter,
    private readonly pattern: Pattern,
    private readonly text: TextValue,
    private readonly groups: number,
  ) {
    this.marks = { address: e.f.let(e.instance.reserve(8 * groups)), slots: 2 * groups };
    if (pattern.constant === undefined) return;
    const compiled = compiledPattern(pattern.constant, pattern.flags);
    const steps = stepsOf(compiled);
    this.groupsInPattern = compiled.groupCount() + 1;
    this.backtracker = steps && new Backtracker(e, steps, text, this.marks, (pattern.flags & WHOLE) !== 0);
  }

  /** Whether a match starts at or after this offset, which is not before the last match's end. */
  find(from: I32): I32 {
    const { backtracker, marks, text, groups } = this;
    const { f } = this.e;
    const { value, flags } = this.pattern;
    leaveIfStopped(f);
    const found = f.local(I32);
    const askRe2 = (): void => {
      const source = [value.pointer, value.length, i32(flags)] as const;
      found.set(
        f.call(findWithRe2, ...source, text.pointer, text.length, from, marks.address, i32(groups))[0],
      );
    };
    if (backtracker === undefined) {
      askRe2();
      return found;
    }
    for (let slot = 2; slot < marks.slots; slot++)
      f.store32(marks.address, slot < 2 * this.groupsInPattern ? UNMATCHED : NO_SUCH_GROUP, 4 * slot);
    f.if(backtracker.hasGivenUp.isZero(), () => found.set(backtracker.find(from)));
    f.if(backtracker.hasGivenUp, askRe2);
    return found;
  }

  /** The offsets of the last match. */
  get start(): I32 {
    return this.marks.address.loadI32();
  }
  get end(): I32 {
    return this.marks.address.loadI32(4);
  }

  lacks(group: I32): I32 {
    return this.marks.address.at(group, 8).loadI32().eq(NO_SUCH_GROUP);
  }

  /** NULL, over an empty string, if the group took no part in the last match. */
  group(group: I32): TextValue {
    const { e, text } = this;
    const entry = e.f.let(this.marks.address.at(group, 8));
    const isNull = e.f.let(entry.loadI32().lt(0));
    const [start, end] = [0, 4].map((offset) =>
      text.pointer.add(select(isNull, i32(0), entry.loadI32(offset))),
    );
    return { ...partOf(e.f, text, start, end), isNull };
  }
}

/** Whether there is a match, by the quickest means that the pattern allows. */
export function hasMatch(e: Emitter, pattern: Pattern, text: TextValue): I32 {
  const { constant, flags } = pattern;
  const search = (): I32 => new Search(e, pattern, text, 0).find(i32(0));
  if (constant === undefined) return search();
  const literals = literalsOfPattern(constant, flags)?.map((literal) => Buffer.from(literal));
  if (literals !== undefined) return matchLiterals(e, text, literals);
  const steps = stepsOf(compiledPattern(constant, flags));
  // A search skips to a prefix 16 bytes at a time, which no table can beat.
  if (steps === undefined || (prefixOf(steps) !== '' && !isAnchored(steps) && !(flags & WHOLE)))
    return search();
  const dfa = dfaOf(steps, (flags & WHOLE) !== 0);
  return dfa === undefined ? search() : runDfa(e, dfa, text);
}
