/** Runs the plan fuzzer's queries here and on Trino. */
import fc from 'fast-check';
import { type Answer, answerOf } from '../../bench/answer.ts';
import { mismatch } from '../../bench/match.ts';
import { type Database, open, SqlError, type TrinoOptions } from '../../runtime/index.ts';
import { Rolled } from '../fuzz/arbitrary.ts';
import { generateScript } from '../fuzz/generate/index.ts';
import { type Script, type Statement, sizeOf } from '../fuzz/script.ts';
import { newFolder } from '../storage/scratch.ts';

export interface Findings {
  queries: number;
  /** The messages of NOT_SUPPORTED. */
  readonly refusals: string[];
  readonly differences: string[];
}

/** No JavaScript runs there. */
const WITHOUT = /user_/;

export async function answerOn(db: Database, engine: 'local' | 'trino', sql: string): Promise<Answer> {
  return answerOf(await db.query<unknown[]>(sql, { engine, rowMode: 'array', types: { bigint: 'string' } }));
}

export async function compareEngines(db: Database, sql: string, local?: Answer): Promise<string | undefined> {
  const oracle = { answer: (query: string) => answerOn(db, 'local', query) };
  return mismatch(sql, await answerOn(db, 'trino', sql), local ?? (await oracle.answer(sql)), oracle);
}

export async function fuzz(trino: TrinoOptions, firstSeed: number, queries: number): Promise<Findings> {
  const findings: Findings = { queries: 0, refusals: [], differences: [] };
  const scripts = new Rolled((dice) => generateScript(dice, WITHOUT), sizeOf);
  for (let seed = firstSeed; findings.queries < queries; seed++)
    await runCase(
      { ...trino, schema: `fuzz_${seed}_${Date.now()}` },
      fc.sample(scripts, { seed, numRuns: 1 })[0],
      seed,
      findings,
    );
  return findings;
}

async function runCase(trino: TrinoOptions, script: Script, seed: number, findings: Findings): Promise<void> {
  const db = await open(undefined, { trino });
  try {
    for (const { sql } of script.filter(({ isQuery, reopens }) => !isQuery && !reopens)) await db.exec(sql);
    await db.query('PUBLISH DATABASE $1', { params: [newFolder()] });
    const check = async (query: Statement): Promise<void> => {
      const problem = await problemWith(db, query, findings);
      if (problem !== undefined) findings.differences.push(`seed ${seed}: ${problem}\n${query.sql}`);
    };
    await Promise.all(script.filter(({ isQuery }) => isQuery).map(check));
  } finally {
    await db.close();
  }
}

async function problemWith(
  db: Database,
  { sql, mayFail }: Statement,
  findings: Findings,
): Promise<string | undefined> {
  const failure = (error: unknown): SqlError | Promise<never> =>
    error instanceof SqlError ? error : Promise.reject(error);
  const local = await answerOn(db, 'local', sql).catch(failure);
  if (local instanceof SqlError && (local.code !== 'DATA_ERROR' || mayFail)) return undefined;
  findings.queries++;
  const isFailure = local instanceof SqlError;
  const outcome = await (isFailure
    ? answerOn(db, 'trino', sql).then(() => `no error: ${local.message}`)
    : compareEngines(db, sql, local)
  ).catch(failure);
  if (!(outcome instanceof SqlError)) return outcome;
  if (outcome.code === 'NOT_SUPPORTED') findings.refusals.push(outcome.message);
  else if (outcome.code !== 'DATA_ERROR' || !(isFailure || mayFail))
    return `${outcome.code}: ${outcome.message}`;
  return undefined;
}
