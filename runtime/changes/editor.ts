/** Carries out the statements that change tables and views, each whole or not at all, within a transaction. */
import { formatDatum } from '../../operators/index.ts';
import {
  type Alteration,
  asOutputs,
  type BoundStatement,
  type Datum,
  type Expr,
  filter,
  headingsOf,
  isNull,
  isVolatile,
  passThrough,
  project,
  type Query,
  scanAll,
  SqlError,
  type Write,
} from '../../planner/index.ts';
import type { Schema } from '../catalog/schema.ts';
import { type ComputedTables } from '../statements/computed-tables.ts';
import { type Remainder, type Runner } from '../statements/runner.ts';
import { Scratch } from '../statements/scratch.ts';
import { datumsOf } from '../statements/small-answers.ts';
import { checkWritable } from '../statements/transacting.ts';
import type { Relation, TableState } from '../storage/model.ts';
import { liveRowsIn, partitionKey } from '../storage/parts.ts';
import type { Transaction } from '../storage/transaction.ts';
import { nullRefused, write } from './write.ts';
import { emptyTable, newColumn } from './written.ts';

type Bound<Kind> = Extract<BoundStatement, { kind: Kind }>;

export type Edit = Bound<'createTable' | 'createView' | 'write' | 'alterTable' | 'truncate' | 'drop'>;

export class Editor {
  constructor(
    private readonly runner: Runner,
    private readonly transaction: Transaction,
    private readonly schema: Schema,
    private readonly computed: ComputedTables,
  ) {}

  async carryOut(statement: Edit): Promise<Remainder> {
    switch (statement.kind) {
      case 'createTable':
        return this.createTable(statement);
      case 'createView': {
        const { name, isTemporary, view, onExisting } = statement;
        const state = { kind: 'view', name, isTemporary, view } as const;
        if (this.schema.mayCreate(this.writable(state), onExisting)) this.replace(undefined, state);
        return {};
      }
      case 'write':
        return this.write(statement);
      case 'alterTable':
        return this.alter(statement);
      case 'truncate':
        return this.truncate(statement);
      case 'drop':
        if (!statement.ifExists || this.schema.find(statement.name) !== undefined)
          this.replace(this.writable(this.schema.expect(statement.what, statement.name)), undefined);
        return {};
    }
  }

  private async createTable({
    name,
    isTemporary,
    isShared,
    definition,
    query,
    onExisting,
  }: Bound<'createTable'>): Promise<Remainder> {
    const named = { kind: 'table', name, isTemporary, isShared } as const;
    if (!this.schema.mayCreate(this.writable(named), onExisting)) return {};
    const empty = emptyTable(this.runner, named, definition);
    const filling = query && { query: await this.computed.resolveLast(query), adds: true, deletes: false };
    const changed = filling && (await write(this.runner, this.transaction, empty, filling));
    this.replace(undefined, changed?.table ?? empty);
    return changed === undefined ? {} : { rowCount: changed.rowCount };
  }

  private async write(statement: Write): Promise<Remainder> {
    const before = this.table(statement.table);
    const query = await this.computed.resolveLast(statement.query);
    const changed = await write(this.runner, this.transaction, before, {
      ...statement,
      query,
    });
    const returning = statement.returning?.(this.runner.storage.sources.over(before, changed.rows()));
    const result = returning && (await this.returned(returning));
    this.replace(before, changed.table);
    return { rowCount: changed.rowCount, query: result };
  }

  /** RETURNING may fail, so it is done before anything changes. For a stream it is stored, and this gives its scan. */
  private async returned(returning: Query): Promise<Query | undefined> {
    const query = await this.computed.resolve(returning);
    if (await this.runner.deliver(query)) return undefined;
    const scratch = new Scratch(this.runner, { name: 'returning', columns: headingsOf(query) });
    await scratch.fill(query);
    const rows = scanAll(this.runner.ids, scratch.source());
    return { plan: rows.plan, outputs: asOutputs(rows.columns) };
  }

  private async alter({ table: name, definition, origins, ...rest }: Alteration): Promise<Remainder> {
    const before = this.table(name);
    const named = { ...before, name: rest.name };
    if (this.schema.keyOf(named) !== this.schema.keyOf(before)) this.schema.mayCreate(named, 'fail');
    const columns = origins.map((origin, at) =>
      typeof origin === 'number'
        ? before.columns[origin]
        : newColumn(this.runner, definition.columns[at].type, this.fillFor(origin), before),
    );
    // A definition of its own tells a transaction that is writing to the table that it has changed.
    let table: TableState = { ...named, definition: { ...definition }, columns };
    if (origins.some((origin) => typeof origin !== 'number' && isVolatile(origin)))
      table = await this.rewritten(table, origins);
    for (const [at, origin] of origins.entries()) {
      const wasChecked = typeof origin === 'number' && before.definition.columns[origin].notNull;
      if (definition.columns[at].notNull && !wasChecked) await this.checkNoNull(table, at);
    }
    this.replace(before, table);
    return {};
  }

  private fillFor(origin: Expr): Datum {
    if (isVolatile(origin)) return null;
    const [value] = this.runner.functions.evaluate([origin]);
    if (value instanceof Error) throw value;
    return value;
  }

  /** A volatile default has another value in each row. */
  private async rewritten(table: TableState, origins: Alteration['origins']): Promise<TableState> {
    const { ids, storage } = this.runner;
    const old = scanAll(ids, storage.sources.over(table, table.parts));
    const assignments = origins.map((origin, at) =>
      typeof origin === 'number'
        ? passThrough(old.columns[at])
        : { column: ids.fresh('default', origin.type), expr: origin },
    );
    const query = {
      plan: project(old.plan, assignments),
      outputs: asOutputs(assignments.map(({ column }) => column)),
    };
    return (
      await write(
        this.runner,
        this.transaction,
        { ...table, parts: [] },
        { query, adds: true, deletes: false },
      )
    ).table;
  }

  private async checkNoNull(table: TableState, column: number): Promise<void> {
    const { plan, columns } = scanAll(this.runner.ids, this.runner.storage.sources.over(table, table.parts));
    const nulls = filter(plan, [isNull(columns[column])]);
    const query: Query = {
      plan: { kind: 'limit', inputs: [nulls], count: 1, offset: 0 },
      outputs: asOutputs([columns[column]]),
    };
    if ((await datumsOf(this.runner, query)).length > 0)
      throw nullRefused(table.definition.columns[column].name, table.name);
  }

  private truncate({ table: name, partitions, mustExist }: Bound<'truncate'>): Remainder {
    const table = this.table(name);
    const present = new Map(
      table.parts.map(({ segment: { partition } }) => [partitionKey(partition), partition]),
    );
    const missing = mustExist
      ? partitions?.find((partition) => !present.has(partitionKey(partition)))
      : undefined;
    if (missing !== undefined) {
      const values = table.definition.partitionBy?.map(({ type }, at) =>
        missing[at] === null ? 'NULL' : formatDatum(missing[at], type),
      );
      throw new SqlError(
        'QUERY_VALIDATION',
        `Table "${table.name}" has no partition (${values?.join(', ')})`,
      );
    }
    const going = new Set(partitions?.map(partitionKey) ?? present.keys());
    const parts = table.parts.filter(({ segment }) => !going.has(partitionKey(segment.partition)));
    if (parts.length < table.parts.length) {
      this.replace(table, { ...table, parts });
      this.transaction.noteCleared(
        table,
        [...present].flatMap(([key, partition]) => (going.has(key) ? [partition] : [])),
      );
    }
    return { rowCount: liveRowsIn(table.parts) - liveRowsIn(parts) };
  }

  private table(name: string): TableState {
    return this.writable(this.schema.expect('table', name));
  }

  private writable<Named extends Pick<Relation, 'name' | 'isTemporary'>>(relation: Named): Named {
    checkWritable(this.runner, this.transaction, relation);
    return relation;
  }

  private replace(before: Relation | undefined, after: Relation | undefined): void {
    if (before === after) return;
    this.runner.checkInterrupted();
    const updates = new Map<string, Relation | undefined>();
    if (before !== undefined) updates.set(this.schema.keyOf(before), undefined);
    if (after !== undefined) updates.set(this.schema.keyOf(after), after);
    this.transaction.update(updates);
  }
}
