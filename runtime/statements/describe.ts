/** Finds what a statement would take and give, without running it. */
import {
  type BoundStatement,
  type Expr,
  headingsOf,
  type Parameter,
  type SqlError,
  type SqlType,
  standIn,
  type Statement,
  stringLiteral,
  VARCHAR,
} from '../../planner/index.ts';
import { Schema } from '../catalog/schema.ts';
import { Snapshot } from '../catalog/snapshot.ts';
import { REPORT_COLUMNS } from '../export/report.ts';
import type { ResultColumn } from '../results/index.ts';
import type { Session } from '../session.ts';
import { taskRows } from '../views/report.ts';
import { bindStatement } from './prepare.ts';
import { Running } from './running.ts';
import { bindAnswering } from './small-answers.ts';

export interface Description {
  /** For each that was not given: the type that the statement wants it in, if any. */
  readonly parameters: readonly (SqlType | undefined)[];
  /** None, if it gives no rows. */
  readonly columns: readonly ResultColumn[];
}

/** `given` has a value of the right type for each parameter whose type is known. */
export async function describe(
  session: Session,
  statement: Statement,
  given: readonly (Parameter | undefined)[],
  signal: AbortSignal,
): Promise<Description> {
  session.checkOpen();
  const run = new DescribingRun(session, statement, given);
  const leave = session.engine.admit(run);
  const onAbort = (): void => void run.cancel(signal.reason as SqlError);
  signal.addEventListener('abort', onAbort);
  try {
    return await run.description;
  } finally {
    signal.removeEventListener('abort', onAbort);
    leave();
  }
}

class DescribingRun extends Running {
  readonly description: Promise<Description>;

  constructor(
    readonly session: Session,
    statement: Statement,
    given: readonly (Parameter | undefined)[],
  ) {
    super(session.engine, session.settings, session.engine.log, performance.now());
    this.description = this.bind(statement, given).finally(() => {
      this.release();
      return this.deletion;
    });
  }

  override get userFunctions(): Session['userFunctions'] {
    return this.session.userFunctions;
  }

  get systemTables(): Session['systemTables'] {
    return this.session.systemTables;
  }

  async cancel(error: SqlError): Promise<void> {
    this.interrupt(error);
    await Promise.allSettled([this.description]);
  }

  private async bind(statement: Statement, given: readonly (Parameter | undefined)[]): Promise<Description> {
    const { session, settings } = this;
    const schema = new Schema(session.version, session.id);
    const snapshot = new Snapshot(schema, this, settings.timeZone);
    this.atEnd(snapshot.release);
    // A function such as `range` reads its arguments itself, and a number suits the most of those.
    const blanks = given.map(() => stringLiteral('1'));
    const undecided = new Map<Expr, SqlType | undefined>(blanks.map((blank) => [blank, undefined]));
    const parameters = given.map((value, at) => value ?? blanks[at]);
    const columns = await bindAnswering(this, snapshot, () =>
      columnsOf(bindStatement(statement, snapshot, parameters, settings, this.ids, undecided), schema),
    );
    return { parameters: [...undecided.values()], columns };
  }
}

function columnsOf(bound: BoundStatement, schema: Schema): readonly ResultColumn[] {
  if (bound.kind === 'query') return headingsOf(bound.query);
  if (bound.kind === 'explain' || (bound.kind === 'refresh' && bound.isExplained))
    return [{ name: 'plan', type: VARCHAR }];
  if (bound.kind === 'transfer' && bound.verb !== 'import') return REPORT_COLUMNS;
  if (bound.kind === 'refresh') return taskRows([]).columns;
  if (bound.kind !== 'write' || bound.returning === undefined) return [];
  const { name, definition } = schema.expect('table', bound.table);
  return headingsOf(bound.returning(standIn(name, definition.columns)));
}
