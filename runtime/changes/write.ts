/** Gives a table as it is after an INSERT, an UPDATE or a DELETE. If anything fails, the table is as it was. */
import { SqlError, type Write } from '../../planner/index.ts';
import { type Runner } from '../statements/runner.ts';
import type { Part, Segment, TableState } from '../storage/model.ts';
import { appended, difference, partOf, whole, without } from '../storage/parts.ts';
import type { Transaction } from '../storage/transaction.ts';
import { withOwnRowsCompacted } from './compact.ts';
import { findClash } from './keys.ts';
import { listedRows } from './listed-rows.ts';
import { sketched, type Writing, writeRows } from './written.ts';

export interface Changed {
  readonly table: TableState;
  readonly rowCount: number;
  /** The rows that were added or, if the statement only deletes, deleted. */
  rows(): readonly Part[];
}

export async function write(
  runner: Runner,
  transaction: Transaction,
  table: TableState,
  statement: Pick<Write, 'query' | 'adds' | 'deletes'>,
): Promise<Changed> {
  const { rowCount, segments, sketches, deleted } = await carryOut(runner, table, statement);
  const added = segments.map(whole);
  const left = without(table.parts, deleted);
  const rows = (): readonly Part[] =>
    statement.adds ? added : difference(table.parts, left).deleted.map(partOf);
  if (added.length === 0 && left === table.parts) return { table, rowCount, rows };

  for (const segment of segments) checkNulls(table, segment);
  const clash = await findClash(runner, table, [...left, ...added], added);
  if (clash !== undefined) throw new SqlError('DATA_ERROR', clash);
  const { parts } = appended(left, added, (segment) => transaction.owns(segment));
  const columns = sketched(table.columns, sketches);
  const after = await withOwnRowsCompacted(runner, transaction, { ...table, columns, parts });
  return { table: after, rowCount, rows };
}

async function carryOut(
  runner: Runner,
  table: TableState,
  { query, adds, deletes }: Pick<Write, 'query' | 'adds' | 'deletes'>,
): Promise<Writing> {
  const listed = deletes ? undefined : listedRows(runner, table, query);
  return listed ?? writeRows(runner, table, query, { adds, deletes }, 'main');
}

function checkNulls({ name, definition }: TableState, { data }: Segment): void {
  const holdsNull = (column: number): boolean =>
    data.kind === 'inline' ? data.values.some((row) => row[column] === null) : data.columns[column].nullable;
  const broken = definition.columns.find(({ notNull }, column) => notNull && holdsNull(column));
  if (broken !== undefined) throw nullRefused(broken.name, name);
}

export function nullRefused(column: string, table: string): SqlError {
  return new SqlError('DATA_ERROR', `Column "${column}" of table "${table}" cannot be NULL`);
}
