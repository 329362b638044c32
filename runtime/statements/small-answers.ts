import { type Chunk, readDatum, shapeOfType } from '../../operators/index.ts';
import { type Datum, isByteString, type Query } from '../../planner/index.ts';
import type { Runner } from './runner.ts';

/** The rows of a query that the engine asks for itself. */
export async function datumsOf(runner: Runner, query: Query): Promise<Datum[][]> {
  const kinds = query.outputs.map(({ column: { type } }) =>
    isByteString(type) && type.kind !== 'varchar' ? 'bytes' : shapeOfType(type, true).kind,
  );
  const rows: Datum[][] = [];
  const accept = ({ rows: count, vectors }: Chunk): void => {
    for (let row = 0; row < count; row++)
      rows.push(vectors.map((vector, index) => readDatum(kinds[index], vector, row)));
  };
  await runner.complete(runner.prepare(query), { accept, restart: () => rows.splice(0) });
  return rows;
}
