/** SQLite's suite, judged by the results in its files. DuckDB only helps to tell the causes apart. */
import { readFileSync } from 'node:fs';
import { type Database, open } from 'bobbin-sql';
import { answerOf } from '../answer.ts';
import { DuckDB } from '../duckdb.ts';
import { difference, type QueryRecord, recordsOf, type StatementRecord } from './sqllogictest-format.ts';
import { type Failure, type Options, type Outcome, refusal, type Suite, TIMEOUT_MS } from './suite.ts';

/** An index changes no answer. */
const INDEX_STATEMENT = /^\s*(CREATE\s+(UNIQUE\s+)?|DROP\s+)INDEX\b/i;

export const sqllogictest: Suite = {
  extension: '.test',
  target: 0.999,
  skips: 'not meant for PostgreSQL',
  run,
};

async function* run(path: string, { every, set }: Options): AsyncIterable<Outcome> {
  const settings = { integerDivision: true, defaultNullOrder: 'nulls_first', timeoutMs: TIMEOUT_MS } as const;
  const bobbin = await open(undefined, { ...settings, ...set });
  const peer = new SecondOpinion();
  let queries = 0;
  try {
    for (const record of recordsOf(readFileSync(path, 'utf8'))) {
      const outcome = { place: String(record.line), sql: record.sql };
      if (record.kind === 'statement') {
        if (!record.applies || INDEX_STATEMENT.test(record.sql)) continue;
        if (record.succeeds) peer.follow(record.sql);
        // Only queries earn a pass, but a statement can fail.
        const failure = await runStatement(bobbin, record);
        if (failure) yield { ...outcome, verdict: failure };
      } else if (!record.applies) yield { ...outcome, verdict: 'skipped' };
      else if (queries++ % every === 0) {
        const failure = await runQuery(bobbin, record);
        yield { ...outcome, verdict: failure ? await peer.qualify(failure, record) : 'passed' };
      }
    }
  } finally {
    peer.close();
    await bobbin.close();
  }
}

function runStatement(bobbin: Database, { sql, succeeds }: StatementRecord): Promise<Failure | undefined> {
  const cause = 'A statement that should fail succeeds';
  return bobbin.exec(sql).then(
    () => (succeeds ? undefined : { cause, detail: cause }),
    (error: unknown) => (succeeds ? refusal(error) : undefined),
  );
}

function runQuery(bobbin: Database, record: QueryRecord): Promise<Failure | undefined> {
  return bobbin
    .query<unknown[]>(record.sql, { rowMode: 'array', types: { bigint: 'string' } })
    .then((result) => {
      const detail = difference(answerOf(result).rows, record);
      return detail === undefined ? undefined : { cause: 'Wrong answer', detail };
    }, refusal);
}

/** DuckDB, which catches up with a file's statements only when a query has failed. */
class SecondOpinion {
  private duckdb: DuckDB | undefined;
  private readonly pending = ['SET integer_division = true', "SET default_null_order = 'nulls_first'"];

  follow(statement: string): void {
    this.pending.push(statement);
  }

  async qualify(failure: Failure, record: QueryRecord): Promise<Failure> {
    this.duckdb ??= await DuckDB.open();
    for (const statement of this.pending.splice(0)) await this.duckdb.exec(statement).catch(() => undefined);
    const answer = await this.duckdb.answer(record.sql).catch(() => undefined);
    if (answer !== undefined && difference(answer.rows, record) === undefined) return failure;
    return { ...failure, cause: `${failure.cause} (DuckDB ${answer ? 'is wrong' : 'refuses it'})` };
  }

  close(): void {
    this.duckdb?.close();
  }
}
