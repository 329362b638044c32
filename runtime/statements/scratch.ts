/** Rows that a statement stores for its own use, until it ends. */
import type { ActorReport } from '../../actors/index.ts';
import {
  emptySummary,
  freeSegment,
  type ScanSource,
  type StoredColumn,
  scratchSource,
  segmentRows,
  type TableTarget,
} from '../../operators/index.ts';
import type { Query, Table } from '../../planner/index.ts';
import { summariesOf, takeSegments } from '../changes/index.ts';
import type { Runner } from './runner.ts';

export class Scratch {
  columns: readonly StoredColumn[];
  segments: readonly number[] = [];

  constructor(
    private readonly runner: Runner,
    private readonly table: Pick<Table, 'name'> & {
      readonly columns: readonly Pick<StoredColumn, 'name' | 'type'>[];
    },
  ) {
    this.columns = table.columns.map(({ name, type }) => ({ name, type, summary: emptySummary() }));
    runner.atEnd(() => {
      for (const segment of this.segments) freeSegment(segment);
    });
  }

  get target(): TableTarget {
    return { columns: this.columns.map(({ name, type }, id) => ({ id, name, type })) };
  }

  source(): ScanSource {
    return scratchSource(this.table.name, this.columns, this.segments);
  }

  async fill(query: Query): Promise<void> {
    await this.runner.complete(this.runner.prepare(query, this.target), {
      commit: (actors) => this.take(actors),
    });
  }

  /** Adds what a query with this target has written. */
  take(actors: readonly ActorReport[]): void {
    const summaries = summariesOf(
      actors,
      this.columns.map(({ summary }) => summary),
    );
    this.columns = this.columns.map((column, index) => ({ ...column, summary: summaries[index] }));
    this.segments = this.segments.concat(
      takeSegments(actors).flatMap(({ location }) => (typeof location === 'number' ? location : [])),
    );
  }
}

export function rowsIn(segments: readonly number[]): number {
  return segments.reduce((rows, segment) => rows + segmentRows(segment), 0);
}
