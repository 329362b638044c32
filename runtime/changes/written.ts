/** Runs a query whose rows become a table's segments, and takes over what its instances wrote. */
import type { ActorReport } from '../../actors/index.ts';
import {
  type ColumnSummary,
  eitherMarks,
  emptySummary,
  freeSegment,
  keepSegment,
  type Marks,
  marksOf,
  mergeSketches,
  mergeSummaries,
  NO_MARKS,
  rowsOfSegment,
  type Sketch,
  type TableTarget,
  type Written,
  type WrittenSegment,
} from '../../operators/index.ts';
import type { Datum, Place, Query, SqlType, TableDefinition } from '../../planner/index.ts';
import type { Naming } from '../catalog/schema.ts';
import { type Role, type Runner } from '../statements/runner.ts';
import type { ColumnState, Segment, TableState } from '../storage/model.ts';
import { INLINE_ROWS } from '../storage/parts.ts';
import { placingOf, withPlaces } from './places.ts';

export interface Writing {
  readonly rowCount: number;
  /** The statement holds them until it ends. */
  readonly segments: readonly Segment[];
  /** One for each column, unless all the segments are inline. */
  readonly sketches?: readonly Sketch[];
  /** By segment id. */
  readonly deleted: ReadonlyMap<number, Marks>;
}

export interface WritingOptions extends Pick<TableTarget, 'deletes' | 'packsTightly'> {
  readonly adds: boolean;
  /** That of all the rows, if it is known. Otherwise the query also computes each row's. */
  readonly place?: Place;
  /** What places the rows, if not the table's own definition. */
  readonly layout?: TableDefinition;
}

export function emptyTable(
  runner: Runner,
  { name, isTemporary, isShared }: Naming,
  definition: TableDefinition,
): TableState {
  const columns = definition.columns.map(({ type }) => newColumn(runner, type, null, { isTemporary }));
  return {
    kind: 'table',
    name,
    isTemporary,
    ...(isShared && { isShared }),
    id: runner.storage.newId(),
    definition,
    columns,
    parts: [],
    followers: new Map(),
  };
}

/** The statement holds it until it ends. */
export function newColumn(
  runner: Runner,
  type: SqlType,
  fill: Datum,
  table: Pick<TableState, 'isTemporary'>,
): ColumnState {
  const state = runner.storage.newColumn(type, fill, table);
  runner.atEnd(runner.storage.keeper.hold(state.id));
  return state;
}

export async function writeRows(
  runner: Runner,
  table: TableState,
  query: Query,
  options: WritingOptions,
  role: Role,
): Promise<Writing> {
  const { storage } = runner;
  const { adds, place, layout = table.definition, ...shape } = options;
  const computesPlaces = adds && place === undefined;
  const placed = computesPlaces ? withPlaces(runner, layout, query) : query;
  const columnIds = adds ? table.columns.map(({ id }) => id) : [];
  const store = adds ? storage.storeOf(table) : undefined;
  const files = store && { prefix: store.newFilePrefix(), inlineBelow: shape.packsTightly ? 0 : INLINE_ROWS };
  const loan = storage.dictionaries.lend(columnIds);
  const columns = columnIds.map((id, at) => {
    const { name, type } = table.definition.columns[at];
    return { id, name, type, dictionary: loan.dictionaries[at] };
  });
  let writing: Writing = { rowCount: 0, segments: [], deleted: new Map() };
  const commit = (actors: readonly ActorReport[]): void => {
    const summaries = summariesOf(actors, columns.map(emptySummary));
    loan.giveBack(summaries);
    const segments = takeSegments(actors).map((written) => {
      const { bucket, partition } = place ?? written;
      const data = dataOf(written, store && columns.map(({ type }) => type));
      const segment = { id: storage.newId(), rows: written.rows, bucket, partition, columnIds, data };
      runner.atEnd(storage.keeper.hold(segment));
      return segment;
    });
    const rowCount = writersOf(actors).reduce((sum, { rows }) => sum + rows, 0);
    const isSketched = segments.some(({ data }) => data.kind !== 'inline');
    writing = {
      rowCount,
      segments,
      sketches: isSketched ? summaries.map(({ sketch }) => sketch) : undefined,
      deleted: deletedBy(actors, table),
    };
  };
  let isComplete = false;
  try {
    const target = { ...shape, ...(computesPlaces && placingOf(layout)), columns, files };
    await runner.complete(await runner.prepareInSlices(placed, target, role), { commit }, role);
    isComplete = true;
    return writing;
  } finally {
    loan.giveBack();
    const kept = writing.segments.flatMap(({ data }) => (data.kind === 'file' ? data.file : []));
    // Looking for strays lists every file of the database, which a small write must not pay for.
    if (files && (!isComplete || kept.length > 0)) store?.dropUnused(files.prefix, kept);
  }
}

export function sketched(
  columns: TableState['columns'],
  sketches: Writing['sketches'],
): TableState['columns'] {
  if (sketches === undefined) return columns;
  return columns.map((column, at) => ({ ...column, sketch: mergeSketches(column.sketch, sketches[at]) }));
}

/** A table on disk has no segment in memory. Given its `types`, such a one's rows become inline. */
function dataOf(
  { location, bounds }: WrittenSegment,
  types: Parameters<typeof rowsOfSegment>[1] | undefined,
): Segment['data'] {
  if (typeof location !== 'number') return { kind: 'file', file: location, columns: bounds };
  if (types === undefined) return { kind: 'memory', address: location, columns: bounds };
  const values = rowsOfSegment(location, types);
  freeSegment(location);
  return { kind: 'inline', values };
}

function writersOf(actors: readonly ActorReport[]): Written[] {
  return actors.toSorted((a, b) => a.instance - b.instance).flatMap(({ written }) => written ?? []);
}

/** In order. Those in memory pass from the query to its database. */
export function takeSegments(actors: readonly ActorReport[]): WrittenSegment[] {
  const segments = writersOf(actors).flatMap((writer) => writer.segments);
  for (const { location } of segments) if (typeof location === 'number') keepSegment(location);
  return segments.sort((a, b) => a.sequence - b.sequence);
}

export function summariesOf(
  actors: readonly ActorReport[],
  earlier: readonly ColumnSummary[],
): ColumnSummary[] {
  const writers = writersOf(actors);
  return earlier.map((summary, index) =>
    writers.reduce((merged, { columns }) => mergeSummaries(merged, columns[index]), summary),
  );
}

function deletedBy(actors: readonly ActorReport[], { parts }: TableState): Map<number, Marks> {
  const deleted = new Map<number, Marks>();
  for (const [position, bits] of writersOf(actors).flatMap((writer) => [...writer.deleted])) {
    const { id, rows } = parts[position].segment;
    deleted.set(id, eitherMarks(deleted.get(id) ?? NO_MARKS, marksOf(bits.subarray(0, (rows + 7) >> 3))));
  }
  return deleted;
}
