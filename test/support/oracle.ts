/** Holds Bobbin to DuckDB's answers, with the benchmark's own idea of a match. */
import { expect } from 'vitest';
import { answerOf } from '../../bench/answer.ts';
import { DuckDB } from '../../bench/duckdb.ts';
import { mismatch } from '../../bench/match.ts';
import { type Database, type QueryOptions, SqlError } from '../../runtime/index.ts';

export { DuckDB };

/** An oracle that has run the given statements. Close it when done. */
export async function openOracle(setup: readonly string[] = []): Promise<DuckDB> {
  const oracle = await DuckDB.open();
  for (const statement of setup) await oracle.exec(statement);
  return oracle;
}

/** Both must answer, unless `mayBothFail`, which is for generated queries. Even then ours is no bug or refusal. */
export async function expectSameAsDuckDB(
  db: Database,
  oracle: DuckDB,
  query: string,
  { mayBothFail = false, ...options }: QueryOptions & { mayBothFail?: boolean } = {},
) {
  const [ours, theirs] = await Promise.allSettled([
    db.query<unknown[]>(query, { ...options, rowMode: 'array', types: { bigint: 'string' } }),
    oracle.answer(query),
  ]);
  if (ours.status === 'rejected') {
    const error: unknown = ours.reason;
    const isVerdict =
      error instanceof SqlError && error.code !== 'INTERNAL' && error.code !== 'NOT_SUPPORTED';
    if (!mayBothFail || theirs.status === 'fulfilled' || !isVerdict)
      throw new Error(`${String(error)}\nin ${query}`, { cause: error });
    return;
  }
  if (theirs.status === 'rejected') expect.fail(`Only DuckDB fails: ${String(theirs.reason)}\nin ${query}`);
  expect(await mismatch(query, answerOf(ours.value), theirs.value, oracle), query).toBeUndefined();
}
