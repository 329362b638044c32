/** Adds a query's rows to a table: all of them or, if anything fails, none. */
import type { ActorReport } from '../../actors/index.ts';
import {
  arena,
  mergeSummaries,
  type Owner,
  PAGE_BYTES,
  segmentRows,
  type TableTarget,
  tableSource,
} from '../../operators/index.ts';
import { type ColumnIds, type Query, type Scan, SqlError } from '../../planner/index.ts';
import { runsOf, type StoredTable } from '../catalog/stored-table.ts';

/** A last segment with fewer rows is written again with the new ones, so that small inserts share pages. */
const SMALL_SEGMENT_ROWS = 2048;

export class Append {
  rowCount = 0;
  private readonly newDictionaries: number[] = [];
  private readonly kept: readonly number[];
  private readonly rewritten: readonly number[];

  /** The caller must have the turn to write until `release`. */
  constructor(
    private readonly table: StoredTable,
    private readonly owner: Owner,
  ) {
    const { segments } = table.contents;
    this.rewritten = segments.slice(-1).filter((segment) => segmentRows(segment) < SMALL_SEGMENT_ROWS);
    this.kept = segments.slice(0, segments.length - this.rewritten.length);
  }

  target(): TableTarget {
    return this.table.contents.columns.map(({ type, summary }) => {
      if (type.kind !== 'varchar' || !summary.isCoded) return undefined;
      if (summary.dictionary !== undefined) return summary.dictionary;
      const address = arena().allocateLasting(this.owner, PAGE_BYTES);
      this.newDictionaries.push(address);
      return { address, size: 0 };
    });
  }

  /** The rows to write: those of a small last segment, then the query's. */
  rows(query: Query, ids: ColumnIds): Query {
    if (this.rewritten.length === 0) return query;
    const { name, contents } = this.table;
    const fresh = (): Query['outputs'] =>
      contents.columns.map((column) => ({ name: column.name, column: ids.fresh(column.name, column.type) }));
    const [old, outputs] = [fresh(), fresh()];
    const scan: Scan = {
      kind: 'scan',
      inputs: [],
      table: tableSource(name, contents.columns, this.rewritten),
      columns: old.map(({ column }, index) => ({ column, index })),
      filters: [],
    };
    const [columns, ...sources] = [outputs, old, query.outputs].map((list) =>
      list.map(({ column }) => column),
    );
    return { plan: { kind: 'union', inputs: [scan, query.plan], columns, sources }, outputs };
  }

  commit(actors: readonly ActorReport[]): void {
    const writers = actors
      .toSorted((a, b) => a.instance - b.instance)
      .flatMap(({ written }) => written ?? []);
    const added = writers
      .flatMap(({ segments }) => segments)
      .toSorted((a, b) => a.sequence - b.sequence)
      .map(({ address }) => address);
    if (added.length === 0) return;
    const columns = this.table.contents.columns.map((column, index) => ({
      ...column,
      summary: writers.reduce(
        (merged, { columns }) => mergeSummaries(merged, columns[index]),
        column.summary,
      ),
    }));
    const broken = this.table.definitions.find(
      ({ notNull }, index) => notNull && columns[index].summary.nullable,
    );
    if (broken !== undefined) {
      throw new SqlError(
        'DATA_ERROR',
        `Column "${broken.name}" of table "${this.table.name}" cannot be NULL`,
      );
    }
    for (const segment of added) arena().bequeath(segment);
    this.rowCount = rowsIn(added) - rowsIn(this.rewritten);
    this.table.replace({ columns, segments: [...this.kept, ...added] });
  }

  /** Frees the dictionaries that the table did not take. */
  release(): void {
    const taken = new Set(runsOf({ columns: this.table.contents.columns, segments: [] }));
    for (const address of this.newDictionaries.splice(0)) if (!taken.has(address)) arena().free(address);
  }
}

function rowsIn(segments: readonly number[]): number {
  return segments.reduce((rows, segment) => rows + segmentRows(segment), 0);
}
