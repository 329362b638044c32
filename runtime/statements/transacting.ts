/** Runs a statement in its session's transaction or, if it changes something and there is none, in one of its own. */
import { SqlError, type Statement } from '../../planner/index.ts';
import { Schema } from '../catalog/schema.ts';
import { checkpoint, commit } from '../changes/index.ts';
import type { Relation } from '../storage/model.ts';
import type { Transaction } from '../storage/transaction.ts';
import type { UserFunctions } from '../user-functions.ts';
import { allSettled } from '../views/task.ts';
import type { Remainder, Runner, SystemTables } from './runner.ts';

/** What a statement needs of its session. */
export interface SessionState {
  /** Names its temporary relations. */
  readonly id: number;
  readonly userFunctions: UserFunctions;
  readonly systemTables?: SystemTables;
  transaction: Transaction | undefined;
}

type Perform = (schema: Schema, transaction?: Transaction) => Promise<Remainder>;
type Change = (schema: Schema, transaction: Transaction) => Promise<Remainder>;

export async function transact(
  runner: Runner,
  session: SessionState,
  statement: Statement,
  perform: Perform,
): Promise<Remainder> {
  const { storage } = runner;
  const { transaction } = session;
  switch (statement.kind) {
    case 'begin':
      if (transaction !== undefined)
        throw new SqlError('QUERY_VALIDATION', 'A transaction is already open', statement.at);
      runner.checkInterrupted();
      session.transaction = storage.begin(storage.timeline.visible, statement.isReadOnly);
      return {};
    case 'commit':
    case 'rollback':
      if (transaction === undefined)
        throw new SqlError('QUERY_VALIDATION', 'No transaction is open', statement.at);
      session.transaction = undefined;
      runner.atEnd(() => transaction.end());
      await runner.takeTurn(transaction);
      if (statement.kind === 'commit') await commitAndRefresh(runner, transaction);
      return {};
    case 'checkpoint':
      if (storage.isReadOnly)
        throw new SqlError('QUERY_VALIDATION', 'The database is read-only', statement.at);
      await runner.takeTurn(statement.kind);
      await checkpoint(runner);
      return {};
    default: {
      const target = targetOf(statement);
      if (target !== undefined) return inTransaction(runner, session, target, perform);
      if (transaction === undefined) return perform(new Schema(storage.timeline.visible, session.id));
      queueMicrotask(await runner.takeTurn(transaction));
      return perform(new Schema(transaction.current, session.id), transaction);
    }
  }
}

/** Changes the relation of this name, in the session's transaction or else in one of its own. */
export async function inTransaction(
  runner: Runner,
  session: SessionState,
  target: string,
  change: Change,
): Promise<Remainder> {
  const { transaction } = session;
  if (transaction === undefined) return autocommit(runner, session, target, change);
  const pass = await runner.takeTurn(transaction);
  return change(new Schema(transaction.current, session.id), transaction).finally(pass);
}

/** It starts from the tip and waits for others on its table, so lone statements never conflict with each other. */
async function autocommit(
  runner: Runner,
  session: SessionState,
  target: string,
  perform: Change,
): Promise<Remainder> {
  const { storage } = runner;
  const pass = await runner.takeTurn(`table ${target.toLowerCase()}`);
  const transaction = storage.begin(storage.timeline.tip);
  runner.atEnd(() => transaction.end());
  const remainder = await perform(new Schema(transaction.base, session.id), transaction);
  await commitAndRefresh(runner, transaction, pass);
  return remainder;
}

/** The commit stands whatever becomes of the refreshes, or of the wait for them. */
async function commitAndRefresh(
  runner: Runner,
  transaction: Transaction,
  published?: () => void,
): Promise<void> {
  const refreshes = runner.views.noteCommit(await commit(runner, transaction, { published }));
  if (refreshes.length > 0) await runner.waitFor(allSettled(refreshes));
}

export function checkWritable(
  { storage }: Runner,
  transaction: Transaction | undefined,
  { name, isTemporary }: Pick<Relation, 'name' | 'isTemporary'>,
): void {
  if (isTemporary || !(storage.isReadOnly || transaction?.isReadOnly === true)) return;
  const what = storage.isReadOnly ? 'database' : 'transaction';
  throw new SqlError('QUERY_VALIDATION', `Cannot change "${name}": the ${what} is read-only`);
}

/** The name of what the statement changes. */
function targetOf(statement: Statement): string | undefined {
  // No name is empty, so imports wait only for each other.
  if (statement.kind === 'transfer') return statement.verb === 'import' ? '' : undefined;
  if ('table' in statement) return statement.table.parts.at(-1);
  return 'name' in statement && statement.kind !== 'set' ? statement.name.parts.at(-1) : undefined;
}
