/** Ends a transaction by publishing its changes, and then tidies what has grown untidy. */
import { asSqlError } from '../../planner/index.ts';
import { type Runner } from '../statements/runner.ts';
import { overdueRuns } from '../storage/compaction.ts';
import { withRefreshesDue, withViewsSettled } from '../storage/materialized.ts';
import type { TableState, Version } from '../storage/model.ts';
import type { Updates } from '../storage/relations.ts';
import { conflict, type Transaction } from '../storage/transaction.ts';
import { copyDeletedRows } from './before-images.ts';
import { compact } from './compact.ts';
import { findClash } from './keys.ts';

export interface CommitOptions {
  /** Called once later writers will see the changes, which is before they are on disk. */
  readonly published?: () => void;
  /** Has the last word on what is published over the tip. */
  readonly amend?: (updates: Updates, tip: Version) => Updates;
}

/** Gives the keys of the relations that it has changed. */
export async function commit(
  runner: Runner,
  transaction: Transaction,
  options: CommitOptions = {},
): Promise<string[]> {
  const { updates, saved } = await publish(runner, transaction, options).finally(() => transaction.end());
  options.published?.();
  await saved;
  await tidy(runner, [...updates.keys()]);
  return [...updates.keys()];
}

async function publish(
  runner: Runner,
  transaction: Transaction,
  { amend }: CommitOptions,
): Promise<{ updates: Updates; saved?: Promise<void> }> {
  const { timeline, keeper } = runner.storage;
  await copyDeletedRows(runner, transaction);
  // Checking keys may take a query. Without a turn, a stream of small commits would outdate every check.
  const turns = transaction.changedKeys.map((key) => `commit ${key}`);
  // With nothing to commit it is too late to cancel: a CREATE whose task has made the view must not seem to fail.
  const pass = turns.length > 0 ? await runner.takeTurn(...turns) : undefined;
  const checked = new Set<TableState>();
  for (;;) {
    if (timeline.isLost(transaction.base))
      throw conflict('A commit that this one follows could not be saved');
    const { updates, contested } = transaction.rebase(timeline.tip, timeline.nextNumber);
    const unchecked = contested.filter(
      ({ theirs }) => theirs.definition.keys.length > 0 && !checked.has(theirs),
    );
    if (unchecked.length === 0) {
      const { tip, nextNumber } = timeline;
      const settled = withViewsSettled(tip, amend?.(updates, tip) ?? updates);
      const all = withRefreshesDue(tip, settled, [...updates.keys()], nextNumber);
      const isSettled = all.size === 0 && transaction.base.number <= timeline.visible.number;
      const saved = isSettled ? undefined : timeline.publish(all);
      pass?.();
      return { updates, saved };
    }
    for (const { table } of unchecked) runner.atEnd(keeper.hold(table));
    for (const { theirs, table, added } of unchecked) {
      const clash = await findClash(runner, table, table.parts, added);
      if (clash !== undefined) throw conflict(`${clash}, because of another transaction`);
      checked.add(theirs);
    }
  }
}

/** The commit stands whatever happens here, and a later one will try again. */
async function tidy(runner: Runner, keys: readonly string[]): Promise<void> {
  const { timeline, store, isReadOnly } = runner.storage;
  const warn = (error: unknown): void => {
    const { code, message } = asSqlError(error);
    runner.log.warn({ code, reason: message }, 'compaction or checkpoint failed');
  };
  for (const key of keys) await compact(runner, key, ({ parts }) => overdueRuns(parts)).catch(warn);
  if (store?.wantsCheckpoint === true && !isReadOnly) await timeline.checkpoint('if wanted').catch(warn);
}
