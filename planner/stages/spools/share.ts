/** Decides which copies become spools. Each substitution is tried on the whole plan, and undone if it is a risk. */
import type { Pausable } from '../../pausable.ts';
import type { ColumnIds, Plan } from '../../plan/index.ts';
import { colocatedReads } from '../colocation/groups.ts';
import { type CuttingOptions, cutIntoStages } from '../cut.ts';
import { type Risk, risksIn } from './buffers.ts';
import { type Copies, CopyFinder } from './copies.ts';
import type { Outcome } from './decisions.ts';
import { plansOf, type SharedQuery } from './spool.ts';
import { allowingBuffers, type Substitution, substitutionOf } from './substitution.ts';
import { Worth } from './worth.ts';

export type SpoolMode = 'auto' | 'off' | 'on';
export type SpoolFallback = 'auto' | 'recompute' | 'buffer';

export interface SharingOptions {
  readonly useSpools: SpoolMode;
  readonly spoolFallback: SpoolFallback;
  readonly threads: number;
  readonly memoryLimit: number;
  readonly ids: ColumnIds;
}

/** The filter that tells copies apart grows with their number. */
const MOST_DIFFERING_COPIES = 8;

export function* shareEquivalents(
  query: SharedQuery,
  options: SharingOptions & CuttingOptions,
): Pausable<{ readonly shared: SharedQuery; readonly outcomes: readonly Outcome[] }> {
  const sharing = new Sharing(query, options);
  if (options.useSpools !== 'off') yield* sharing.run();
  return sharing;
}

class Sharing {
  readonly outcomes: Outcome[] = [];
  private worth: Worth;
  private colocated: ReadonlySet<Plan> | undefined;

  constructor(
    public shared: SharedQuery,
    private readonly options: SharingOptions & CuttingOptions,
  ) {
    this.worth = new Worth(shared, options);
  }

  *run(): Pausable<void> {
    const finder = new CopyFinder((rows) => this.options.useSpools !== 'on' && this.worth.isNegligible(rows));
    for (let found = finder.next(this.shared); found !== undefined; found = finder.next(this.shared)) {
      const copies = this.withoutColocated(found);
      if (copies.plans.length > 1 && !this.shareAsEquivalent(copies)) this.shareIfCheaper(copies);
      yield;
    }
  }

  /** A spool's rows are in no bucket, and reading a table twice costs less than a shuffle. */
  private withoutColocated(copies: Copies): Copies {
    if (this.options.useSpools === 'on' || !this.options.colocates) return copies;
    const reads = (this.colocated ??= colocatedReads(plansOf(this.shared)));
    return { ...copies, plans: copies.plans.filter((plan) => !reads.has(plan)) };
  }

  /** False if the copies differ in more than the columns that they yield. */
  private shareAsEquivalent({ plans, haveSameRows }: Copies): boolean {
    if (!haveSameRows) return false;
    const isUnchecked = this.options.useSpools === 'on';
    if (!isUnchecked && !this.worth.sharesOnATie(plans)) return false;
    const substitution = this.substitution(plans);
    if (substitution === undefined || substitution.differInCalls) return false;
    if (isUnchecked) this.adopt(substitution);
    else this.guard(substitution);
    return true;
  }

  private shareIfCheaper({ plans, haveSameRows }: Copies): void {
    if ((!haveSameRows && plans.length > MOST_DIFFERING_COPIES) || !this.worth.mightSave(plans)) return;
    const substitution = this.substitution(plans);
    if (substitution !== undefined && this.worth.saves(substitution.shared)) this.guard(substitution);
  }

  private guard(substitution: Substitution): void {
    const copies = [...substitution.readers.keys()];
    const risks = this.risksOf(substitution.shared);
    if (risks.length === 0)
      return this.worth.loses(substitution.shared)
        ? this.recompute(copies.slice(1))
        : this.adopt(substitution);
    const buffering = allowingBuffers(substitution);
    const isCured = (): boolean =>
      risks.every(({ edge }) => edge.reader?.table === buffering.table) ||
      this.risksOf(buffering.shared).length === 0;
    if (this.prefersBuffering(buffering) && isCured()) return this.adopt(buffering, risks);

    const stopped = new Set(risks.map(({ edge }) => edge.reader));
    const waiting = copies.filter((copy) => stopped.has(substitution.readers.get(copy)));
    const rejected = waiting.length > 0 && waiting.length < copies.length ? waiting : copies.slice(1);
    // Different aggregates of one input were never equivalent. That input is considered next.
    if (!substitution.differInCalls) this.recompute(rejected, risks);
    const rest = this.substitution(copies.filter((copy) => !rejected.includes(copy)));
    if (rest !== undefined) this.guard(rest);
  }

  private prefersBuffering(buffering: Substitution): boolean {
    const { spoolFallback } = this.options;
    if (spoolFallback !== 'auto') return spoolFallback === 'buffer';
    return this.worth.canBuffer(buffering.table) && this.worth.saves(buffering.shared);
  }

  private adopt({ shared, table, readers }: Substitution, risks: readonly Risk[] = []): void {
    this.shared = shared;
    this.colocated = undefined;
    this.worth = this.worth.after(shared);
    for (let copy = 1; copy < readers.size; copy++)
      this.outcomes.push({ kind: 'shared', table, risk: risks.at(copy - 1)?.reason });
  }

  private recompute(copies: readonly Plan[], risks: readonly Risk[] = []): void {
    for (const [index, copy] of copies.entries())
      this.outcomes.push({ kind: 'recomputed', copy, risk: (risks.at(index) ?? risks.at(0))?.reason });
  }

  private substitution(copies: readonly Plan[]): Substitution | undefined {
    return substitutionOf(this.shared, copies, this.options.ids);
  }

  /** Those that no buffer is allowed to remove. */
  private risksOf(shared: SharedQuery): Risk[] {
    return risksIn(cutIntoStages(shared, this.options), shared).filter(({ mayBuffer }) => !mayBuffer);
  }
}
