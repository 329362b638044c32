/**
 * What the scans of a statement leave behind, such as the rows that they rejected, is added to temporary tables of the
 * session once the statement has succeeded. So nothing is added for a run that was given up and begun again.
 */
import type { SideTable } from '../../operators/index.ts';
import { asOutputs, asSqlError, type Plan, SqlError, sameType, scanAll } from '../../planner/index.ts';
import type { Schema } from '../catalog/schema.ts';
import { Editor } from '../changes/index.ts';
import type { Relation } from '../storage/model.ts';
import type { Transaction } from '../storage/transaction.ts';
import { ComputedTables } from './computed-tables.ts';
import type { Remainder } from './runner.ts';
import { Running } from './running.ts';
import { inTransaction, type SessionState } from './transacting.ts';

/** It has queries of its own, which the statement's reader and statistics do not see. */
export class SideTableRun extends Running {
  /** Gives the error, if there is one. */
  async store(session: SessionState, tables: readonly SideTable[]): Promise<SqlError | undefined> {
    for (const table of tables) {
      try {
        await inTransaction(this, session, table.name, (schema, transaction) =>
          this.add(table, schema, transaction),
        );
      } catch (cause) {
        const { code, message, hint } = asSqlError(cause);
        return new SqlError(
          code,
          `The statement has run, but "${table.name}" could not be filled: ${message}`,
          { hint, cause },
        );
      } finally {
        this.release();
      }
    }
    return undefined;
  }

  private add(
    { name, rows, limit }: SideTable,
    schema: Schema,
    transaction: Transaction,
  ): Promise<Remainder> {
    const { plan: all, columns } = scanAll(this.ids, rows);
    const plan: Plan = limit === undefined ? all : { kind: 'limit', inputs: [all], count: limit, offset: 0 };
    const query = { plan, outputs: asOutputs(columns) };
    const editor = new Editor(this, transaction, schema, new ComputedTables(this));
    const existing = schema.find(name);
    if (existing === undefined) {
      const definition = {
        columns: columns.map((column) => ({ name: column.name, type: column.type, notNull: false })),
        keys: [],
      };
      return editor.carryOut({
        kind: 'createTable',
        name,
        isTemporary: true,
        definition,
        query,
        onExisting: 'fail',
      });
    }
    if (isTableFor(rows, existing))
      return editor.carryOut({ kind: 'write', table: name, query, adds: true, deletes: false });
    throw new SqlError('QUERY_VALIDATION', 'the name is taken', {
      hint: 'Drop that table, or choose another name with rejects_table or rejects_scan.',
    });
  }
}

function isTableFor({ columns }: SideTable['rows'], relation: Relation): boolean {
  if (relation.kind !== 'table' || !relation.isTemporary) return false;
  const own = relation.definition.columns;
  return (
    own.length === columns.length &&
    own.every(({ name, type }, at) => name === columns[at].name && sameType(type, columns[at].type))
  );
}
