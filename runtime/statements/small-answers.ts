import { type Chunk, rowsOfChunk } from '../../operators/index.ts';
import type { Datum, Query } from '../../planner/index.ts';
import { type Snapshot, Unanswered } from '../catalog/snapshot.ts';
import { Unready } from '../files/index.ts';
import { ComputedTables } from './computed-tables.ts';
import type { Runner } from './runner.ts';

/** The rows of a query that the engine asks for itself. */
export async function datumsOf(runner: Runner, query: Query): Promise<Datum[][]> {
  const types = query.outputs.map(({ column }) => column.type);
  const chunks: Datum[][][] = [];
  const accept = (chunk: Chunk): void => void chunks.push(rowsOfChunk(chunk, types));
  await runner.complete(runner.prepare(query), { accept, restart: () => chunks.splice(0) });
  return chunks.flat();
}

/** Calls `bind` at once, and again each time that the rows or the files that it lacked have come. */
export async function bindAnswering<Bound>(
  runner: Runner,
  snapshot: Snapshot,
  bind: () => Bound,
  computed = new ComputedTables(runner),
): Promise<Bound> {
  for (;;) {
    try {
      return bind();
    } catch (error) {
      if (error instanceof Unanswered)
        snapshot.rewind(await datumsOf(runner, await computed.resolve(error.query)));
      else if (error instanceof Unready) {
        await runner.awaitWork(error.prepare());
        snapshot.rewind();
      } else throw error;
    }
  }
}
