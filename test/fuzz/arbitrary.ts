/** Turns a generator that rolls dice into a fast-check arbitrary, which shrinks by editing the tree of rolls. */
import { Arbitrary, type Random, Stream, Value } from 'fast-check';
import { Dice, type Part } from './dice.ts';

interface Progress {
  readonly tree: Part;
  /** How many edits had been passed over when this one succeeded. The search goes on from there, and round. */
  readonly cursor: number;
}

export class Rolled<Made> extends Arbitrary<Made> {
  constructor(
    private readonly make: (dice: Dice) => Made,
    /** Shrinking only ever lowers it, and so ends. */
    private readonly sizeOf: (made: Made) => number,
  ) {
    super();
  }

  generate(random: Random): Value<Made> {
    const dice = new Dice(random);
    return new Value(this.make(dice), { tree: dice.tree, cursor: 0 });
  }

  canShrinkWithoutContext(_value: unknown): _value is Made {
    return false;
  }

  shrink(made: Made, context: unknown): Stream<Value<Made>> {
    return new Stream(this.smaller(made, context as Progress));
  }

  private *smaller(made: Made, { tree, cursor }: Progress): Generator<Value<Made>> {
    const size = this.sizeOf(made);
    const edits = editsOf(tree);
    const tried = new Set<string>();
    for (let offset = 0; offset < edits.length; offset++) {
      const index = (cursor + offset) % edits.length;
      const dice = new Dice(undefined, edits[index]());
      const candidate = this.make(dice);
      const text = JSON.stringify(candidate);
      if (this.sizeOf(candidate) >= size || tried.has(text)) continue;
      tried.add(text);
      yield new Value(candidate, { tree: dice.tree, cursor: index });
    }
  }
}

/** Level by level, so that the largest cuts come first. */
function editsOf(tree: Part): (() => Part)[] {
  const edits: (() => Part)[] = [];
  const queue = [{ part: tree, rebuild: (edited: Part): Part => edited }];
  for (const { part, rebuild } of queue) {
    for (const variant of variantsOf(part)) edits.push(() => rebuild(variant));
    for (const [index, child] of part.parts.entries()) {
      queue.push({
        part: child,
        rebuild: (edited) => rebuild({ ...part, parts: part.parts.with(index, edited) }),
      });
    }
  }
  return edits;
}

function* variantsOf(part: Part): Generator<Part> {
  const { parts, rolls } = part;
  yield { ...part, rolls: [], parts: [] };
  for (let run = Math.ceil(parts.length / 2); run >= 1; run >>= 1) {
    for (let start = 0; start < parts.length; start += run)
      yield { ...part, parts: parts.toSpliced(start, run) };
  }
  const within = [...partsWithin(part)];
  yield* within.filter(({ label }) => label === part.label);
  // The simplest production may have a use for what lies deep inside this one.
  for (const inner of within) if (inner.parts.length > 0) yield { ...part, rolls: [], parts: [inner] };
  for (const [index, roll] of rolls.entries()) {
    const simpler =
      typeof roll === 'string' ? [''] : [0, 0.5, 0.75, 0.9].map((share) => Math.floor(roll * share));
    for (const value of new Set<string | number>(simpler)) {
      if (value !== roll) yield { ...part, rolls: rolls.with(index, value) };
    }
  }
}

function* partsWithin(part: Part): Generator<Part> {
  for (const child of part.parts) {
    yield child;
    yield* partsWithin(child);
  }
}
