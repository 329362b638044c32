import type { Scan, Table } from '../../plan/index.ts';

/**
 * The pruner's verdict on each leaf, asked for once. Sharing cuts a plan many times and copies its scans, so a leaf
 * is known by its table and its list of filters.
 */
export class Verdicts {
  private readonly known = new Map<Table, Map<Scan['filters'], readonly number[]>>();

  constructor(
    private readonly prune: (scan: Scan) => readonly number[],
    /** If not, every populated class stays, even where no segment of it does. */
    readonly mayEmptyClasses: boolean,
    readonly prunedFiles: (scan: Scan) => Scan['prunedFiles'] = () => undefined,
  ) {}

  /** Positions in the table's segments. */
  survivors(scan: Scan): readonly number[] {
    const ofTable = this.known.get(scan.table) ?? new Map<Scan['filters'], readonly number[]>();
    const survivors = ofTable.get(scan.filters) ?? this.prune(scan);
    this.known.set(scan.table, ofTable.set(scan.filters, survivors));
    return survivors;
  }
}
