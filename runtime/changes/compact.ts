/** Replaces runs of a table's parts with few, full segments. No row changes, so nobody waits for it or conflicts with it. */
import { type Runner } from '../statements/runner.ts';
import { caughtUp, filledRuns, noteCompacted, noteCompacting, untidyRuns } from '../storage/compaction.ts';
import type { Part, TableState } from '../storage/model.ts';
import { whole } from '../storage/parts.ts';
import { noteSameContents, type Transaction } from '../storage/transaction.ts';
import { type Rewritten, rewriteAll } from './rewrite-runs.ts';
import { sketched } from './written.ts';

export async function compact(
  runner: Runner,
  key: string,
  choose: (table: TableState) => Part[][],
): Promise<void> {
  const { timeline, compacting, keeper } = runner.storage;
  const table = timeline.tip.relations.get(key);
  if (table?.kind !== 'table' || compacting.has(table.id)) return;
  const runs = choose(table);
  if (runs.length === 0) return;
  const releases = [keeper.hold(table), noteCompacting(runs.flat())];
  const done = rewriteAll(runner, table, runs).then((rewritten) => publish(runner, key, table, rewritten));
  compacting.set(
    table.id,
    done.catch(() => {}),
  );
  try {
    await done;
  } finally {
    compacting.delete(table.id);
    for (const release of releases) release();
  }
}

function publish(
  { storage }: Runner,
  key: string,
  before: TableState,
  rewritten: readonly Rewritten[],
): Promise<void> {
  const table = storage.timeline.tip.relations.get(key);
  if (table?.kind !== 'table' || table.definition !== before.definition) return Promise.resolve();
  const present = new Map(table.parts.map((part) => [part.segment.id, part]));
  const replacements = new Map<Part, readonly Part[]>();
  for (const { run, segments } of rewritten.flatMap(({ runs }) => runs)) {
    const now = run.flatMap(({ segment }) => present.get(segment.id) ?? []);
    const compacted = caughtUp(run, now, segments);
    if (compacted === undefined) continue;
    for (const part of now) replacements.set(part, part === now[0] ? compacted : []);
    noteCompacted(segments);
    storage.noteMove(run, segments);
  }
  if (replacements.size === 0) return Promise.resolve();
  const after = replaced(table, replacements, rewritten);
  noteSameContents(table, after);
  return storage.timeline.publish(new Map([[key, after]]));
}

/** A long transaction does the same with the inline segments that it has filled, since nobody else can. */
export async function withOwnRowsCompacted(
  runner: Runner,
  transaction: Transaction,
  table: TableState,
): Promise<TableState> {
  const runs = filledRuns(table.parts, (segment) => transaction.owns(segment));
  if (runs.length === 0) return table;
  runner.atEnd(runner.storage.keeper.hold(table));
  const rewritten = await rewriteAll(runner, table, runs);
  const replacements = new Map<Part, readonly Part[]>();
  for (const { run, segments } of rewritten.flatMap(({ runs: written }) => written))
    for (const part of run) replacements.set(part, part === run[0] ? segments.map(whole) : []);
  return replaced(table, replacements, rewritten);
}

function replaced(
  table: TableState,
  replacements: ReadonlyMap<Part, readonly Part[]>,
  rewritten: readonly Rewritten[],
): TableState {
  const columns = rewritten.reduce((merged, { sketches }) => sketched(merged, sketches), table.columns);
  return { ...table, columns, parts: table.parts.flatMap((part) => replacements.get(part) ?? part) };
}

/** Afterwards each table's segments hold its rows and no others, and the log is empty. A failure holds up no other table. */
export async function checkpoint(runner: Runner): Promise<void> {
  const { timeline, compacting } = runner.storage;
  const failures: unknown[] = [];
  for (const [key, relation] of timeline.tip.relations) {
    while (relation.kind === 'table' && compacting.has(relation.id)) await compacting.get(relation.id);
    runner.checkInterrupted();
    await compact(runner, key, ({ parts, columns }) =>
      untidyRuns(
        parts,
        columns.map(({ id }) => id),
      ),
    ).catch((error: unknown) => failures.push(error));
  }
  await timeline.checkpoint('now');
  if (failures.length > 0) throw failures[0];
}
