/** Examines the case that a seed generates, and shrinks what it finds. */
import fc from 'fast-check';
import { Rolled } from './arbitrary.ts';
import { generateScript } from './generate/index.ts';
import type { Sandbox } from './sandbox.ts';
import { describeFinding, type Finding, type Script, scriptText, sizeOf } from './script.ts';
import { addTally, emptyTally } from './tally.ts';

export interface CampaignOptions {
  /** Leaves out the productions and types whose names match. */
  readonly without?: RegExp;
  readonly shrinkSeconds: number;
}

export class Campaign {
  readonly tally = emptyTally();
  /** An error that has been shown once is not shrunk and shown again. */
  private readonly shown = new Set<string>();
  private readonly scripts: fc.Arbitrary<Script>;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly options: CampaignOptions,
  ) {
    this.scripts = new Rolled((dice) => generateScript(dice, options.without), sizeOf);
  }

  /** Gives a script that shows a finding, headed by comments that describe it. */
  async tryCase(seed: number): Promise<string | undefined> {
    let finding: Finding | undefined;
    let deadline = Infinity;
    const holds = async (script: Script): Promise<boolean> => {
      if (performance.now() > deadline) return true;
      const focus = finding;
      const verdict = await this.sandbox.examine({ script, seed, isGenerated: true, rounds: 1, focus });
      if (focus === undefined) {
        addTally(this.tally, verdict.tally);
        if (verdict.finding !== undefined && this.isRepeat(verdict.finding)) return true;
        deadline = performance.now() + this.options.shrinkSeconds * 1000;
      }
      if (verdict.finding === undefined || (focus !== undefined && !isAlike(verdict.finding, focus)))
        return true;
      finding = verdict.finding;
      return false;
    };
    const run = await fc.check(fc.asyncProperty(this.scripts, holds), { seed, numRuns: 1 });
    if (!run.failed) return undefined;
    if (finding === undefined || run.counterexample === null) throw run.errorInstance;
    const { without } = this.options;
    const replay = `-- replay: npm run fuzz -- --seed ${seed} --cases 1${without ? ` --without '${without.source}'` : ''}\n`;
    return describeFinding(finding) + replay + scriptText(run.counterexample[0]);
  }

  private isRepeat(finding: Finding): boolean {
    const error = /^(SqlError|[A-Z]+_[A-Z]+)[^,\n]*/.exec(finding.detail)?.[0];
    if (error === undefined) return false;
    return this.shown.size === this.shown.add(error).size;
  }
}

/** Shrinking must not wander from a wrong answer to an error, which is often easier to come by. */
function isAlike(a: Finding, b: Finding): boolean {
  const codes = ({ detail }: Finding): string | undefined => detail.match(/\b[A-Z]+_[A-Z]+\b/g)?.join();
  return a.kind === b.kind && codes(a) === codes(b);
}
