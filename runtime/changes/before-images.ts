/**
 * A change log names deleted rows by where they lay. Reading a few rows from each of many segments costs as much as
 * scanning them all, so a commit copies such rows to segments of their own, and a refresh reads only those.
 */
import { SEGMENT_ROWS } from '../../operators/index.ts';
import { asOutputs, scanAll } from '../../planner/index.ts';
import { type Runner } from '../statements/runner.ts';
import { partOf } from '../storage/parts.ts';
import type { Transaction } from '../storage/transaction.ts';
import { writeRows } from './written.ts';

/** Fewer rows than this are scanned in less time than a query takes to start. */
const LEAST_SCANNED_ROWS = 4 * SEGMENT_ROWS;
const MOST_COPIED_SHARE = 1 / 8;

/** The copies only save time, so a commit goes on without them. */
export async function copyDeletedRows(runner: Runner, transaction: Transaction): Promise<void> {
  for (const { table, deleted } of transaction.followedDeletions()) {
    const scanned = deleted.reduce((sum, { segment }) => sum + segment.rows, 0);
    const wanted = deleted.reduce((sum, { rows }) => sum + rows.count, 0);
    if (scanned < LEAST_SCANNED_ROWS || wanted > scanned * MOST_COPIED_SHARE) continue;
    const source = { ...runner.storage.sources.over(table, deleted.map(partOf)), definition: undefined };
    const { plan, columns } = scanAll(runner.ids, source);
    const layout = { ...table.definition, distribution: undefined };
    const query = { plan, outputs: asOutputs(columns) };
    try {
      const { segments } = await writeRows(runner, table, query, { adds: true, layout }, 'side');
      transaction.noteImages(table, segments);
    } catch (error) {
      runner.checkInterrupted();
      runner.log.warn({ err: error, table: table.name }, 'cannot copy deleted rows to the change log');
    }
  }
}
