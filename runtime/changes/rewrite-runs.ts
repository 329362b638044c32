/** Writes the live rows of runs of parts as new segments, in the same order. */
import { SEGMENT_ROWS, type Sketch } from '../../operators/index.ts';
import { asOutputs, internalError, scanAll } from '../../planner/index.ts';
import { type Runner } from '../statements/runner.ts';
import type { Part, Segment, TableState } from '../storage/model.ts';
import { liveRowsIn, placeKey } from '../storage/parts.ts';
import { writeRows } from './written.ts';

type Run = readonly Part[];

export interface Rewritten {
  readonly runs: readonly { readonly run: Run; readonly segments: readonly Segment[] }[];
  readonly sketches: readonly Sketch[] | undefined;
}

export async function rewriteAll(
  runner: Runner,
  table: TableState,
  runs: readonly Run[],
): Promise<Rewritten[]> {
  const rewritten: Rewritten[] = [];
  for (const batch of batchesOf(runs)) rewritten.push(await rewrite(runner, table, batch));
  return rewritten;
}

/** A table may have thousands of places with a few rows each, so short runs of different places share a query. */
function batchesOf(runs: readonly Run[]): Run[][] {
  const batches: Run[][] = [];
  const places = new Set<string>();
  let rows = Infinity;
  for (const run of runs) {
    const place = placeKey(run[0].segment);
    if (places.has(place) || rows + liveRowsIn(run) > SEGMENT_ROWS) {
      batches.push([]);
      places.clear();
      rows = 0;
    }
    batches[batches.length - 1].push(run);
    places.add(place);
    rows += liveRowsIn(run);
  }
  return batches;
}

async function rewrite(runner: Runner, table: TableState, batch: readonly Run[]): Promise<Rewritten> {
  // One instance, so that the rows stay in order.
  const source = { ...runner.storage.sources.over(table, batch.flat()), morsels: 1, definition: undefined };
  const { plan, columns } = scanAll(runner.ids, source);
  const query = { plan, outputs: asOutputs(columns) };
  const place = batch.length === 1 ? batch[0][0].segment : undefined;
  const written = await writeRows(runner, table, query, { adds: true, packsTightly: true, place }, 'side');

  const byPlace = new Map(batch.map((run): [string, Segment[]] => [placeKey(run[0].segment), []]));
  for (const segment of written.segments) byPlace.get(placeKey(segment))?.push(segment);
  const runs = batch.map((run) => ({ run, segments: byPlace.get(placeKey(run[0].segment)) ?? [] }));
  if (
    runs.some(
      ({ run, segments }) => segments.reduce((sum, segment) => sum + segment.rows, 0) !== liveRowsIn(run),
    )
  )
    throw internalError(`Compaction would move rows of "${table.name}" to another place`);
  return { runs, sketches: written.sketches };
}
