/**
 * A generator draws all its choices from dice, which record them as a tree. Run again on an edited tree, it
 * takes the choices that still make sense and the simplest for the rest. So any edit gives a well-typed case,
 * and no production has to know how it shrinks.
 */
import type { Random } from 'fast-check';

/** Options are recorded by name, so that they keep their meaning when others disappear. */
export type Roll = number | string;

export interface Part {
  readonly label: string;
  /** Keeps the names of tables and columns still while the tree changes. */
  readonly id: number;
  readonly rolls: Roll[];
  readonly parts: Part[];
}

export interface Weighted {
  readonly name: string;
  /** The default is 1. */
  readonly weight?: number;
}

export class Dice {
  readonly tree: Part = { label: '', id: 0, rolls: [], parts: [] };
  private current = this.tree;
  private recorded: Part | undefined;
  private lastId: number;

  constructor(
    private readonly random: Random | undefined,
    recording?: Part,
  ) {
    this.recorded = recording;
    this.lastId = recording === undefined ? 0 : highestId(recording);
  }

  /** Choices that shrink as one: they can be reset, or replaced by a part inside that has the same label. */
  part<Result>(label: string, make: () => Result): Result {
    const { current, recorded } = this;
    const index = current.parts.filter((part) => part.label === label).length;
    this.recorded = this.recordedParts(label)[index];
    this.current = { label, id: this.recorded?.id ?? ++this.lastId, rolls: [], parts: [] };
    current.parts.push(this.current);
    const result = make();
    this.current = current;
    this.recorded = recorded;
    return result;
  }

  /** A list from which shrinking may drop any item. Use a label once in a part. */
  many<Item>(label: string, min: number, max: number, make: (index: number) => Item): Item[] {
    const length = this.random?.nextInt(min, max) ?? clamp(this.recordedParts(label).length, min, max);
    return Array.from({ length }, (_, index) => this.part(label, () => make(index)));
  }

  maybe<Item>(label: string, probability: number, make: () => Item): Item | undefined {
    const isThere = this.random
      ? this.random.nextDouble() < probability
      : this.recordedParts(label).length > 0;
    return isThere ? this.part(label, make) : undefined;
  }

  name(prefix: string): string {
    return `${prefix}_${this.current.id}`;
  }

  /** Shrinks toward `min`. */
  int(min: number, max: number): number {
    return min + this.number(max - min, (random) => random.nextInt(0, max - min));
  }

  /** One of some ascending sizes, which may shrink to any number below. */
  size(sizes: readonly number[]): number {
    return this.number(sizes[sizes.length - 1], (random) => sizes[random.nextInt(0, sizes.length - 1)]);
  }

  chance(probability: number): boolean {
    return this.number(1, (random) => Number(random.nextDouble() < probability)) === 1;
  }

  /** The first option is the simplest. */
  pick<Option extends string | number>(options: readonly Option[]): Option {
    return this.choose(options.map((option) => ({ name: String(option), option }))).option;
  }

  choose<Option extends Weighted>(options: readonly Option[]): Option {
    const name = this.nextRecorded();
    const option = this.random
      ? byWeight(options, this.random.nextDouble())
      : (options.find((candidate) => candidate.name === name) ?? options[0]);
    this.current.rolls.push(option.name);
    return option;
  }

  private number(max: number, draw: (random: Random) => number): number {
    const value = this.random ? draw(this.random) : clamp(Number(this.nextRecorded()) || 0, 0, max);
    this.current.rolls.push(value);
    return value;
  }

  private nextRecorded(): Roll | undefined {
    return this.recorded?.rolls[this.current.rolls.length];
  }

  private recordedParts(label: string): Part[] {
    return this.recorded?.parts.filter((part) => part.label === label) ?? [];
  }
}

function byWeight<Option extends Weighted>(options: readonly Option[], fraction: number): Option {
  let left = fraction * options.reduce((sum, { weight = 1 }) => sum + weight, 0);
  return options.find(({ weight = 1 }) => (left -= weight) < 0) ?? options[0];
}

function highestId(part: Part): number {
  return part.parts.reduce((highest, child) => Math.max(highest, highestId(child)), part.id);
}

function clamp(value: number, min: number, max: number): number {
  return Math.max(min, Math.min(max, Math.floor(value)));
}
