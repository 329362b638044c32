/**
 * A database's tables, in memory or on disk.
 *
 *   model.ts         a version: tables as lists of immutable segments, less their deleted rows
 *   relations.ts     a version's tables and views, by key
 *   transaction.ts   changes to a version, and how they are carried over to a later one
 *   timeline.ts      the committed versions, on their way to the store
 *   keeper.ts        frees what no version holds
 *   sources.ts       a table as scans see it
 *   disk/            the manifest, the log and the lock
 */
import { ColumnCache, emptySketch, freeSegment, type Owner } from '../../operators/index.ts';
import type { Datum, SqlType } from '../../planner/index.ts';
import { Dictionaries } from './dictionaries.ts';
import { Keeper } from './keeper.ts';
import type { ColumnState, Part, Segment, TableState, Version } from './model.ts';
import type { Moves } from './moves.ts';
import { Sources } from './sources.ts';
import type { Store } from './store.ts';
import { Timeline } from './timeline.ts';
import { Transaction } from './transaction.ts';

export class Storage {
  readonly keeper = new Keeper({
    segment: (segment) => this.dispose(segment),
    column: (id) => {
      this.dictionaries.drop(id);
      this.cache.forgetColumn(id);
    },
  });
  readonly dictionaries: Dictionaries;
  readonly sources: Sources;
  readonly timeline: Timeline;
  /** The compactions under way, by table id. */
  readonly compacting = new Map<number, Promise<void>>();
  private readonly cache: ColumnCache;
  private readonly open = new Set<Transaction>();
  /** A transaction that begins before a compaction is on disk begins with the segments that it replaces. */
  private unsavedMoves: { readonly version: number; readonly note: (moves: Moves) => void }[] = [];
  private nextId: number;

  constructor(
    owner: Owner,
    readonly store: Store | undefined,
    readonly isReadOnly: boolean,
  ) {
    this.dictionaries = new Dictionaries(owner);
    this.cache = new ColumnCache(owner);
    this.sources = new Sources(owner, this.dictionaries, this.cache);
    this.timeline = new Timeline(this.keeper, store, isReadOnly);
    // The process that writes goes on drawing ids, so a reader's own lie far above.
    this.nextId = isReadOnly ? 2 ** 48 : (store?.firstFreeId ?? 1);
  }

  newId(): number {
    return this.nextId++;
  }

  /** The caller holds its id until a version does. */
  newColumn(type: SqlType, fill: Datum, table: Pick<TableState, 'isTemporary'>): ColumnState {
    const id = this.newId();
    if (type.kind === 'varchar' && this.storeOf(table) === undefined) this.dictionaries.create(id);
    return { id, fill, sketch: emptySketch() };
  }

  storeOf({ isTemporary }: Pick<TableState, 'isTemporary'>): Store | undefined {
    return isTemporary ? undefined : this.store;
  }

  begin(base: Version, isReadOnly = false): Transaction {
    const transaction: Transaction = new Transaction(this.keeper, base, this.nextId, isReadOnly, () =>
      this.open.delete(transaction),
    );
    this.open.add(transaction);
    this.unsavedMoves = this.unsavedMoves.filter(({ version }) => version > this.timeline.visible.number);
    for (const { note } of this.unsavedMoves) note(transaction.moves);
    return transaction;
  }

  /** Called just before the version in which they are moved is published. */
  noteMove(sources: readonly Part[], targets: readonly Segment[]): void {
    const note = (moves: Moves): void => moves.note(sources, targets);
    for (const { moves } of this.open) note(moves);
    this.unsavedMoves.push({ version: this.timeline.nextNumber, note });
  }

  /** No statement may be running. The segments in memory go with the database's other pages. */
  async close(): Promise<void> {
    for (const transaction of this.open) transaction.end();
    try {
      await this.timeline.close();
    } finally {
      this.keeper.close();
      this.sources.close();
      this.cache.clear();
    }
  }

  private dispose(segment: Segment): void {
    const { data } = segment;
    if (data.kind === 'memory') freeSegment(data.address);
    else if (data.kind === 'inline') this.sources.forget(segment);
    else {
      this.cache.forget(segment.id);
      if (!this.isReadOnly) this.store?.retire(data.file);
    }
  }
}
