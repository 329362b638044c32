/** Puts one script through the three checks, and stops at the first finding. */
import type { Answer } from '../../bench/answer.ts';
import { DuckDB } from '../../bench/duckdb.ts';
import { mismatch } from '../../bench/match.ts';
import { REWRITE_NAMES } from '../../planner/index.ts';
import { type Database, SqlError } from '../../runtime/index.ts';
import { inspectEngine, pretendLarge, squeeze } from '../../runtime/inspect.ts';
import { Home } from './home.ts';
import { reachOf } from './reach.ts';
import { type Finding, REOPEN, type Script, type Statement, type Trial } from './script.ts';
import { Found, type Outcome, Subject, unlessStalled, verdictOf } from './subject.ts';
import { count, emptyTally, type Tally } from './tally.ts';
import { layoutTrialsFor, modeTrialsFor, spoolTrialsFor, trialsFor } from './trials.ts';
import { USER_MACROS } from './user-functions.ts';

export interface Task {
  readonly script: Script;
  /** Chooses the trials. */
  readonly seed: number;
  /** A generated script is held to DuckDB's answers, and a user's only to its own. */
  readonly isGenerated: boolean;
  /** How many times over to draw trials for each query. */
  readonly rounds: number;
  /** While shrinking, only the check that failed is made. */
  readonly focus?: Finding;
}

export interface Activity {
  readonly engine: 'Bobbin' | 'DuckDB';
  readonly sql: string;
  readonly trial?: Trial;
}

export interface Verdict {
  readonly finding?: Finding;
  readonly tally: Tally;
}

const FAULT_CODES = {
  error: 'FILE_ERROR',
  outOfMemory: 'OUT_OF_MEMORY',
  cancel: 'CANCELLED',
  lostThread: undefined,
};
const REFUSAL_CODES = ['NOT_SUPPORTED', 'LIMIT_EXCEEDED'];
const DUCKDB_DATA_ERROR = /^(Conversion|Out of Range|Invalid Input) Error/;

export async function examine(task: Task, announce: (activity: Activity) => void): Promise<Verdict> {
  const home = new Home(task.script);
  const needsOracle = task.isGenerated && task.focus?.trial === undefined;
  const oracle = needsOracle ? await DuckDB.open(1) : undefined;
  await oracle?.exec(USER_MACROS);
  const examination = new Examination(task, home, await home.open(), oracle, announce);
  const finding = await examination.firstFinding();
  oracle?.close();
  // A query that hangs would hold up closing. The sandbox ends this process instead.
  if (finding?.kind !== 'hang') await examination.db.close();
  home.remove();
  return { finding, tally: examination.tally };
}

class Examination {
  readonly tally = emptyTally();
  private subject: Subject;
  private activity: Activity = { engine: 'Bobbin', sql: '' };

  constructor(
    private readonly task: Task,
    private readonly home: Home,
    public db: Database,
    private readonly oracle: DuckDB | undefined,
    private readonly announce: (activity: Activity) => void,
  ) {
    this.subject = new Subject(db);
  }

  async firstFinding(): Promise<Finding | undefined> {
    try {
      for (const [index, statement] of this.task.script.entries()) {
        if (statement.isQuery) await this.check(statement, index);
        else if (statement.reopens) await this.reopen();
        else if (!(await this.setUp(statement))) break;
      }
      await unlessStalled(this.db.close());
      const left = inspectEngine();
      if (left.pagesInUse + left.liveActors > 0)
        throw new Found('leak', `${JSON.stringify(left)} after closing`);
      return undefined;
    } catch (error) {
      if (!(error instanceof Found)) throw error;
      return { kind: error.kind, detail: error.message, sql: this.activity.sql, trial: this.activity.trial };
    }
  }

  private async reopen(): Promise<void> {
    this.begin({ engine: 'Bobbin', sql: REOPEN });
    const reopened = this.db.close().then(() => this.home.open());
    const db = await unlessStalled(reopened.catch(verdictOf));
    if (db instanceof SqlError) throw new Found('error', show(db));
    this.db = db;
    this.subject = new Subject(db);
  }

  /** False if the rest of the script cannot run. */
  private async setUp({ sql, flatSql = sql }: Statement): Promise<boolean> {
    this.begin({ engine: 'DuckDB', sql });
    const theirs = this.oracle && (await outcomeIn(this.oracle, flatSql));
    if (theirs instanceof SqlError) return this.giveUp(`DuckDB: ${theirs.message}`);
    this.begin({ engine: 'Bobbin', sql });
    const error = await unlessStalled(this.db.exec(sql).catch(verdictOf));
    if (!(error instanceof SqlError)) return true;
    if (!this.task.isGenerated || !REFUSAL_CODES.includes(error.code)) throw new Found('error', show(error));
    return this.giveUp(show(error));
  }

  private giveUp(reason: string): false {
    const lost = this.task.script.filter(({ isQuery }) => isQuery).length;
    count(this.tally.totals, 'queries', lost);
    this.noteRefusal(reason, lost);
    return false;
  }

  private async check(query: Statement, index: number): Promise<void> {
    const { sql } = query;
    count(this.tally.totals, 'queries');
    this.begin({ engine: 'Bobbin', sql });
    const first = await this.subject.answer(sql);
    count(this.tally.totals, 'runs');
    if (first instanceof SqlError && REFUSAL_CODES.includes(first.code)) return this.noteRefusal(show(first));
    const refusal = this.oracle && (await this.compareWithDuckDB(query, first, this.oracle));
    if (first instanceof SqlError) this.noteRefusal(refusal ?? show(first));
    else if (refusal !== undefined) this.noteRefusal(refusal);
    else if (first.rows.length === 0) count(this.tally.totals, 'empty');
    if (first instanceof SqlError && first.code !== 'DATA_ERROR') return;
    for (const trial of this.trials(sql, index)) {
      this.begin({ engine: 'Bobbin', sql, trial });
      squeeze(trial.squeezedRows);
      pretendLarge(trial.isLarge === true);
      await this.runTrial(query, trial, first).finally(() => {
        squeeze(undefined);
        pretendLarge(false);
      });
      count(this.tally.totals, 'runs');
    }
  }

  /** Gives DuckDB's reason, if it has no verdict on the query. */
  private async compareWithDuckDB(
    query: Statement,
    ours: Outcome,
    oracle: DuckDB,
  ): Promise<string | undefined> {
    this.begin({ engine: 'DuckDB', sql: query.sql });
    const theirs = await outcomeIn(oracle, query.sql);
    if (theirs instanceof SqlError && theirs.code !== 'DATA_ERROR') return `DuckDB: ${theirs.message}`;
    const difference = await this.difference(query, ours, theirs);
    if (difference === undefined) return undefined;
    // DuckDB's optimizer has bugs too. If it gives two answers, one of them is no evidence against us.
    await oracle.exec('PRAGMA disable_optimizer');
    const plain = await outcomeIn(oracle, query.sql);
    if (plain instanceof SqlError && plain.code !== 'DATA_ERROR')
      throw new Found('differs from DuckDB', difference);
    await oracle.exec('PRAGMA enable_optimizer');
    if ((await this.difference(query, ours, plain)) !== undefined)
      throw new Found('differs from DuckDB', difference);
    count(this.tally.totals, 'excused');
    return undefined;
  }

  private trials(sql: string, index: number): Trial[] {
    const { focus, script, seed, rounds, isGenerated } = this.task;
    if (focus !== undefined) return focus.trial === undefined ? [] : [focus.trial];
    this.begin({ engine: 'Bobbin', sql });
    const reach = reachOf(this.db, sql);
    for (const name of reach?.operators ?? []) count(this.tally.operators, name);
    for (const name of reach?.rewrites ?? []) count(this.tally.rewrites, name);
    const tableRows = isGenerated
      ? script.reduce((sum, { rows = 0 }) => sum + rows, 0)
      : this.subject.rowsScanned;
    const isLaidOut = script.some((statement) =>
      /^CREATE.*\b(DISTRIBUTED|PARTITION) BY\b/is.test(statement.sql),
    );
    return Array.from({ length: rounds }, (_, round) => seed + 7919 * (index * rounds + round)).flatMap(
      (own) => [
        ...trialsFor(own, tableRows, reach?.rewrites ?? REWRITE_NAMES),
        ...(reach?.repeats === false ? [] : spoolTrialsFor(own, tableRows)),
        ...modeTrialsFor(own, tableRows),
        ...(isLaidOut ? layoutTrialsFor(own, tableRows) : []),
      ],
    );
  }

  private async runTrial(query: Statement, trial: Trial, first: Outcome): Promise<void> {
    const { fault, rowsWanted, settings } = trial;
    if (rowsWanted !== undefined) return this.abandon(query, trial, rowsWanted, first);
    if (fault === undefined) {
      const outcome = await this.subject.answer(query.sql, settings);
      const isDeadlock = outcome instanceof SqlError && outcome.code === 'SPOOL_DEADLOCK';
      if (isDeadlock && settings.useSpools === 'on') return count(this.tally.faults, 'unguarded deadlock');
      const isShort = outcome instanceof SqlError && outcome.code === 'OUT_OF_MEMORY';
      if (isShort && settings.memoryLimit !== undefined) return count(this.tally.faults, 'limit too small');
      if (this.subject.hasSpilled) count(this.tally.faults, trial.squeezedRows ? 'spill' : 'stored edge');
      return this.expectSame(query, outcome, first);
    }
    const { outcome, hasStruck } = await this.subject.suffer(query.sql, trial, fault);
    if (hasStruck) count(this.tally.faults, fault.kind);
    if (hasStruck && outcome instanceof SqlError && outcome.code === FAULT_CODES[fault.kind]) return;
    // After a lost thread the query runs again, and memory may run out after the last allocation.
    const mustFail = hasStruck && (fault.kind === 'error' || fault.kind === 'cancel');
    if (mustFail && !(outcome instanceof SqlError)) throw new Found('error', 'The fault went unreported');
    return this.expectSame(query, outcome, first);
  }

  private async abandon(query: Statement, trial: Trial, rowsWanted: number, first: Outcome): Promise<void> {
    const read = await this.subject.abandon(query.sql, trial, rowsWanted);
    if (read instanceof SqlError) return this.expectSame(query, read, first);
    if (read === rowsWanted) count(this.tally.faults, 'abandoned stream');
    if (first instanceof SqlError || read === Math.min(rowsWanted, first.rows.length)) return;
    throw new Found('differs between runs', `a stream gave ${read} rows of ${first.rows.length}`);
  }

  private async expectSame(query: Statement, outcome: Outcome, first: Outcome): Promise<void> {
    const difference = await this.difference(query, outcome, first);
    if (difference !== undefined) throw new Found('differs between runs', difference);
  }

  private async difference(
    query: Statement,
    actual: Outcome,
    expected: Outcome,
  ): Promise<string | undefined> {
    if (!(actual instanceof SqlError || expected instanceof SqlError)) {
      if (isIdentical(actual, expected)) return undefined;
      const answer = async (sql: string): Promise<Answer> => {
        const unlimited = await this.subject.answer(sql);
        return unlimited instanceof SqlError ? expected : unlimited;
      };
      return mismatch(query.sql, actual, expected, { answer });
    }
    // With no rows, it is open whether a constant that fails is ever computed.
    const isExcused = (outcome: Outcome): boolean =>
      outcome instanceof SqlError
        ? outcome.code === 'DATA_ERROR'
        : query.mayFail === true || outcome.rows.length === 0;
    return isExcused(actual) && isExcused(expected)
      ? undefined
      : `${show(actual)}, expected ${show(expected)}`;
  }

  private noteRefusal(reason: string, queries = 1): void {
    count(this.tally.totals, 'refused', queries);
    count(
      this.tally.refusals,
      reason
        .split('\n')[0]
        .replace(/"[^"]*"|'[^']*'|\d+/g, '…')
        .slice(0, 100),
      queries,
    );
  }

  private begin(activity: Activity): void {
    this.activity = activity;
    this.announce(activity);
  }
}

async function outcomeIn(oracle: DuckDB, sql: string): Promise<Outcome> {
  try {
    return await oracle.answer(sql);
  } catch (error) {
    const message = error instanceof Error ? error.message.split('\n')[0] : String(error);
    return new SqlError(DUCKDB_DATA_ERROR.test(message) ? 'DATA_ERROR' : 'NOT_SUPPORTED', message);
  }
}

/** Most runs give the very same rows in the same order, which is quick to see. */
function isIdentical(a: Answer, b: Answer): boolean {
  return (
    a.names.length === b.names.length &&
    a.rows.length === b.rows.length &&
    a.rows.every((row, at) => row.every((cell, column) => Object.is(cell, b.rows[at][column])))
  );
}

function show(outcome: Outcome): string {
  return outcome instanceof SqlError ? `${outcome.code} ${outcome.message}` : `${outcome.rows.length} rows`;
}
