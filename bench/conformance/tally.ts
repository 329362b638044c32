/** Counts the outcomes of one suite, and lists its failures by cause. */
import type { Failure, Outcome, Suite } from './suite.ts';

interface Example extends Failure {
  readonly where: string;
  readonly sql: string;
}

export class Tally {
  passed = 0;
  failed = 0;
  private skipped = 0;
  private readonly causes = new Map<string, Example[]>();

  add(file: string, { place, sql, verdict }: Outcome): void {
    if (verdict === 'passed') this.passed++;
    else if (verdict === 'skipped') this.skipped++;
    else {
      this.failed++;
      const examples = this.causes.get(verdict.cause) ?? [];
      examples.push({ ...verdict, where: `${file}:${place}`, sql });
      this.causes.set(verdict.cause, examples);
    }
  }

  /** The commonest cause first, each with its shortest queries. */
  printFailures(examplesEach: number): void {
    for (const [cause, examples] of [...this.causes].sort(([, a], [, b]) => b.length - a.length)) {
      console.log(`\n${examples.length} × ${cause}`);
      const shortest = examples.toSorted((a, b) => a.sql.length - b.sql.length).slice(0, examplesEach);
      for (const { where, sql, detail } of shortest) {
        console.log(`    ${where}\n      ${sql.replace(/\s+/g, ' ')}`);
        if (detail !== cause) console.log(`      ${detail}`);
      }
    }
  }

  /** NaN, which meets no target, if nothing ran. */
  share(): number {
    return this.passed / (this.passed + this.failed);
  }

  summary({ target, skips }: Suite): string {
    const percent = (Math.floor(this.share() * 100_000) / 1000).toFixed(3);
    const passed = `${this.passed} of ${this.passed + this.failed} passed (${percent}%, target ${target * 100}%)`;
    return `${passed}; ${this.skipped} skipped: ${skips}`;
  }
}
