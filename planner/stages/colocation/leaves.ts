/** Gives scans their segments or files, and keeps the filter of one class's build from the rows of any other. */
import type { Join, Scan } from '../../plan/index.ts';
import type { Colocation } from '../graph.ts';
import { segmentsByClass } from './groups.ts';
import type { Verdicts } from '../pruning/verdicts.ts';

/** A scan of few rows reads its segments in parts of about this size. */
const MORSEL_ROWS = 16384;

export class Leaves {
  /** By the id of each runtime filter that is built a class at a time. */
  private readonly filterGroups = new Map<number, Colocation>();

  constructor(private readonly verdicts: Verdicts) {}

  /** Call before the scans below the join are placed. */
  confineFilters({ runtimeFilters = [] }: Join, group: Colocation): void {
    for (const { id } of runtimeFilters) this.filterGroups.set(id, group);
  }

  place(scan: Scan, group: Colocation | undefined): Scan {
    const runtimeFilters = scan.runtimeFilters?.flatMap((filter) => {
      const builtIn = this.filterGroups.get(filter.id);
      if (builtIn === undefined) return filter;
      return builtIn === group ? { ...filter, isPerClass: true } : [];
    });
    if (scan.table.segments === undefined)
      return { ...scan, runtimeFilters, prunedFiles: this.verdicts.prunedFiles(scan) };
    const segments = group ? segmentsByClass(scan, group, this.verdicts) : [this.verdicts.survivors(scan)];
    return { ...scan, runtimeFilters, segments };
  }
}

/** About how many pieces are left of a scan that has been placed. */
export function morselsLeft({ table, segments }: Scan): number {
  if (segments === undefined || table.segments === undefined) return table.morsels;
  const facts = table.segments;
  const survivors = segments.flat();
  if (survivors.length === facts.length) return table.morsels;
  return survivors.reduce((sum, position) => sum + Math.ceil(facts[position].liveRows / MORSEL_ROWS), 0);
}
