import { seeded } from '../storage/seeded.ts';

export class Chance {
  private readonly next: () => number;

  constructor(seed: number) {
    this.next = seeded(seed);
  }

  of(probability: number): boolean {
    return this.next() < probability;
  }

  below(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  pick<const Option>(options: readonly Option[]): Option {
    return options[this.below(options.length)];
  }
}
