/** Adds a query's rows to a table: all of them or, if anything fails, none. */
import type { ActorReport } from '../../actors/index.ts';
import {
  arena,
  mergeSummaries,
  PAGE_BYTES,
  segmentRows,
  type TableTarget,
  tableSource,
} from '../../operators/index.ts';
import { asOutputs, type Query, SqlError, scanAll, unionAll } from '../../planner/index.ts';
import { type Contents, runsOf, type StoredTable } from '../catalog/stored-table.ts';
import { checkKeys } from './keys.ts';
import type { Role, Runner } from './runner.ts';

/** A last segment with fewer rows is written again with the new ones, so that small inserts share pages. */
export const SMALL_SEGMENT_ROWS = 2048;

/** Gives the number of rows added. Nothing else may write to the table meanwhile. */
export async function append(runner: Runner, table: StoredTable, query: Query, role: Role): Promise<number> {
  const { columns, segments } = table.contents;
  const rewritten = segments.slice(-1).filter((segment) => segmentRows(segment) < SMALL_SEGMENT_ROWS);
  const allocated: number[] = [];
  try {
    const target = dictionariesFor(runner, columns, allocated);
    const prepared = runner.prepare(afterRowsOf(runner, table, rewritten, query), target);
    let added: Contents = { columns, segments: [] };
    const commit = (actors: readonly ActorReport[]): void => {
      added = takeWritten(actors, columns);
      allocated.push(...added.segments);
    };
    await runner.complete(prepared, { commit }, role);
    const rowCount = rowsIn(added.segments) - rowsIn(rewritten);
    if (rowCount === 0) return 0;
    const contents = {
      columns: added.columns,
      segments: [...segments.slice(0, segments.length - rewritten.length), ...added.segments],
    };
    checkNulls(table, contents);
    await checkKeys(runner, table, contents, added.segments);
    table.replace(contents);
    return rowCount;
  } finally {
    const taken = new Set(runsOf(table.contents));
    for (const run of allocated) if (!taken.has(run)) arena().free(run);
  }
}

/** Passes the segments that a query wrote to its database, in order, and adds their statistics to `columns`. */
export function takeWritten(actors: readonly ActorReport[], columns: Contents['columns']): Contents {
  const writers = actors.toSorted((a, b) => a.instance - b.instance).flatMap(({ written }) => written ?? []);
  const segments = writers
    .flatMap((writer) => writer.segments)
    .toSorted((a, b) => a.sequence - b.sequence)
    .map(({ address }) => address);
  for (const segment of segments) arena().bequeath(segment);
  return {
    segments,
    columns: columns.map((column, index) => ({
      ...column,
      summary: writers.reduce(
        (merged, writer) => mergeSummaries(merged, writer.columns[index]),
        column.summary,
      ),
    })),
  };
}

export function rowsIn(segments: readonly number[]): number {
  return segments.reduce((rows, segment) => rows + segmentRows(segment), 0);
}

function dictionariesFor({ owner }: Runner, columns: Contents['columns'], allocated: number[]): TableTarget {
  return columns.map(({ type, summary }) => {
    if (type.kind !== 'varchar' || !summary.isCoded) return undefined;
    if (summary.dictionary !== undefined) return summary.dictionary;
    const address = arena().allocateLasting(owner, PAGE_BYTES);
    allocated.push(address);
    return { address, size: 0 };
  });
}

function afterRowsOf(
  { ids }: Runner,
  { name, contents }: StoredTable,
  segments: readonly number[],
  query: Query,
): Query {
  if (segments.length === 0) return query;
  const old = scanAll(ids, tableSource(name, contents.columns, segments));
  const { plan, columns } = unionAll(ids, [
    old,
    { plan: query.plan, columns: query.outputs.map(({ column }) => column) },
  ]);
  return { plan, outputs: asOutputs(columns) };
}

function checkNulls({ name, definition }: StoredTable, { columns }: Contents): void {
  const broken = definition.columns.find(({ notNull }, index) => notNull && columns[index].summary.nullable);
  if (broken !== undefined)
    throw new SqlError('DATA_ERROR', `Column "${broken.name}" of table "${name}" cannot be NULL`);
}
