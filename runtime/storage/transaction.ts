/**
 * Snapshot isolation. A transaction changes a version of its own, and its commit carries those changes over to the
 * tip. Of two that delete or update one row, or of which one redefines a table that the other changes, the first wins.
 */
import { marksWithout, mergeSketches } from '../../operators/index.ts';
import { type Datum, SqlError } from '../../planner/index.ts';
import { isBeingCompacted } from './compaction.ts';
import type { Keeper } from './keeper.ts';
import type { Change, Part, Relation, Segment, Selection, TableState, Version } from './model.ts';
import { Moves } from './moves.ts';
import { appended, difference, liveSelection, partitionKey, whole, without } from './parts.ts';
import { HeldVersion, updated } from './timeline.ts';
import type { Updates } from './relations.ts';

export interface Rebased {
  readonly updates: Updates;
  /** The tables that others have changed meanwhile, and to which this transaction adds rows. */
  readonly contested: readonly Merged[];
}

interface Merged {
  readonly theirs: TableState;
  /** With this transaction's changes. */
  readonly table: TableState;
  readonly added: readonly Part[];
}

/** A compacted table has the same rows as before, and so the same token. */
const contentTokens = new WeakMap<Relation, object>();

export function noteSameContents(before: TableState, after: TableState): void {
  const token = contentTokens.get(before) ?? {};
  contentTokens.set(before, token).set(after, token);
}

export function hasSameContents(a: Relation | undefined, b: Relation | undefined): boolean {
  if (a === undefined || b === undefined) return a === b;
  return (contentTokens.get(a) ?? a) === (contentTokens.get(b) ?? b);
}

export class Transaction {
  readonly moves = new Moves();
  private readonly start: HeldVersion;
  private readonly own: HeldVersion;
  private readonly touched = new Set<string>();
  /** Both are by table id, and are for its change log. */
  private readonly cleared = new Map<number, Map<string, readonly Datum[]>>();
  private readonly images = new Map<number, readonly Segment[]>();
  private hasEnded = false;

  constructor(
    keeper: Keeper,
    base: Version,
    /** Tables and segments from this id on are newer than the base. */
    private readonly firstOwnId: number,
    readonly isReadOnly: boolean,
    private readonly onEnd: () => void,
  ) {
    [this.start, this.own] = [new HeldVersion(keeper, base), new HeldVersion(keeper, base)];
  }

  get base(): Version {
    return this.start.version;
  }

  /** Its segments may be freed once the transaction has ended, though a statement still waits for its turn. */
  get current(): Version {
    if (this.hasEnded) throw new SqlError('CANCELLED', 'The transaction has ended');
    return this.own.version;
  }

  get changedKeys(): string[] {
    return [...this.touched];
  }

  owns({ id }: Segment): boolean {
    return id >= this.firstOwnId;
  }

  update(updates: Updates): void {
    this.own.set(updated(this.current, updates));
    for (const key of updates.keys()) this.touched.add(key);
  }

  noteCleared({ id }: TableState, partitions: readonly (readonly Datum[])[]): void {
    const cleared = this.cleared.get(id) ?? new Map<string, readonly Datum[]>();
    for (const partition of partitions) cleared.set(partitionKey(partition), partition);
    this.cleared.set(id, cleared);
  }

  /** The rows that its commit would put in change logs as deleted. */
  followedDeletions(): { table: TableState; deleted: Selection[] }[] {
    return this.changedKeys.flatMap((key) => {
      const [base, table] = [this.base, this.current].map(({ relations }) => relations.get(key));
      if (base?.kind !== 'table' || base.followers.size === 0 || !isSameTable(base, table)) return [];
      return { table, deleted: this.unlessCleared(table, difference(base.parts, table.parts).deleted) };
    });
  }

  /** These hold copies of just those rows, and go in the log in their place. */
  noteImages({ id }: TableState, segments: readonly Segment[]): void {
    this.images.set(id, segments);
  }

  /** What committing would make of `tip`, as the version with this number. */
  rebase(tip: Version, number: number): Rebased {
    const updates = new Map<string, Relation | undefined>();
    const contested: Merged[] = [];
    for (const key of this.touched) {
      const [base, mine, theirs] = [this.base, this.current, tip].map(({ relations }) => relations.get(key));
      if (mine === base) continue;
      const isUntouched = hasSameContents(base, theirs);
      if (base?.kind === 'table' && isSameTable(base, mine) && isSameTable(base, theirs)) {
        const merged = this.withMyRows(base, mine, theirs, number);
        updates.set(key, merged.table);
        if (!isUntouched && merged.added.length > 0) contested.push(merged);
      } else if (isUntouched)
        updates.set(key, mine?.kind === 'table' ? this.withChangeNoted(mine, tip, number) : mine);
      else throw conflict(`"${(base ?? theirs)?.name}" was changed by another transaction`);
    }
    return { updates, contested };
  }

  end(): void {
    this.hasEnded = true;
    this.start.release();
    this.own.release();
    this.onEnd();
  }

  private withMyRows(base: TableState, mine: TableState, theirs: TableState, version: number): Merged {
    const { added, deleted: chosen } = difference(base.parts, mine.parts);
    const deleted = this.located(chosen, theirs);
    const left = without(theirs.parts, new Map(deleted.map(({ segment, rows }) => [segment.id, rows])));
    const { parts, selections } = appended(left, added, (segment) => !isBeingCompacted(segment));
    const changes = this.logged(theirs, version, () => ({ added: selections(), deleted }));
    const columns = sketchedByBoth(base, mine, theirs);
    return { theirs, table: { ...theirs, columns, parts, changes }, added };
  }

  /** A table that was altered or renamed is committed as it stands, but its followers must hear of its rows. */
  private withChangeNoted(mine: TableState, tip: Version, version: number): TableState {
    if (mine.id >= this.firstOwnId) return mine;
    const [base, theirs] = [this.base, tip].map(({ relations }) =>
      relations.values().find((other): other is TableState => other.kind === 'table' && other.id === mine.id),
    );
    if (base === undefined || theirs === undefined) return mine;
    const changes = this.logged(theirs, version, () => {
      const { added, deleted } = difference(base.parts, mine.parts);
      return { added: added.map(liveSelection), deleted };
    });
    return { ...mine, followers: theirs.followers, changes };
  }

  /** The table's log, with these rows as its newest change. */
  private logged(
    table: TableState,
    version: number,
    rows: () => Pick<Change, 'added' | 'deleted'>,
  ): Change | undefined {
    if (table.followers.size === 0) return undefined;
    const { added, deleted: all } = rows();
    const images = this.images.get(table.id)?.map((segment) => liveSelection(whole(segment)));
    const deleted = images ?? this.unlessCleared(table, all);
    const cleared = this.cleared.get(table.id);
    if (added.length + deleted.length === 0 && cleared === undefined) return table.changes;
    return {
      version,
      time: Date.now(),
      added,
      deleted,
      ...(cleared && { cleared: [...cleared.values()] }),
      earlier: table.changes,
    };
  }

  private unlessCleared({ id }: TableState, deleted: readonly Selection[]): Selection[] {
    const cleared = this.cleared.get(id);
    return deleted.filter(({ segment }) => cleared?.has(partitionKey(segment.partition)) !== true);
  }

  /** Finds the rows in the table as it is now. Each must still be there. */
  private located(chosen: readonly Selection[], { name, parts }: TableState): Selection[] {
    if (chosen.length === 0) return [];
    const clash = (): SqlError =>
      conflict(`A row of "${name}" was updated or deleted by another transaction`);
    const present = new Set(parts.map(({ segment }) => segment.id));
    const marks = this.moves.locate(chosen, present);
    if (marks === undefined) throw clash();
    const selections = parts.flatMap(({ segment, deleted }) => {
      const rows = marks.get(segment.id);
      return rows !== undefined && marksWithout(rows, deleted).count === rows.count ? { segment, rows } : [];
    });
    if (selections.length < marks.size) throw clash();
    return selections;
  }
}

function isSameTable({ id, definition }: TableState, other: Relation | undefined): other is TableState {
  return other?.kind === 'table' && other.id === id && other.definition === definition;
}

function sketchedByBoth(base: TableState, mine: TableState, theirs: TableState): TableState['columns'] {
  if (mine.columns === base.columns) return theirs.columns;
  if (theirs.columns === base.columns) return mine.columns;
  return theirs.columns.map((column, at) => ({
    ...column,
    sketch: mergeSketches(column.sketch, mine.columns[at].sketch),
  }));
}

export function conflict(problem: string): SqlError {
  return new SqlError('CONFLICT', problem, { hint: 'Nothing was changed. Run the transaction again.' });
}
