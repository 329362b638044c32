/** The tables of one attempt at a refresh: the view's sources as it reads them, and its layers as it writes them. */
import {
  bindPartitionKeys,
  current,
  fillOf,
  type Functions,
  type History,
  type Layer,
  type Query,
  quotedName,
  required,
  rowsInPartitions,
  type Table,
  type TableDefinition,
  type ViewPlan,
} from '../../planner/index.ts';
import { sketched, writeRows, type Writing } from '../changes/index.ts';
import { ComputedTables } from '../statements/computed-tables.ts';
import type { Runner } from '../statements/runner.ts';
import type { RowChanges } from '../storage/changes.ts';
import type { Part, TableState } from '../storage/model.ts';
import { difference, partitionKey, partOf, whole, without } from '../storage/parts.ts';
import type { Dirty } from './backlog.ts';

export function definitionOf(
  columns: Table['columns'],
  partitionColumn: number | undefined,
  functions: Functions,
): TableDefinition {
  const definition = { columns: columns.map(({ name, type }) => ({ name, type, notNull: false })), keys: [] };
  if (partitionColumn === undefined) return definition;
  const { name, type } = columns[partitionColumn];
  const sql = quotedName(name);
  const [key] = bindPartitionKeys({ ...definition, partitionBy: [{ sql, type }] }, functions);
  return { ...definition, partitionBy: [{ sql, type: key.type }] };
}

export class LayerTables implements History {
  readonly computed: ComputedTables;
  /** Of a table that is read only in part. */
  private readonly shown = new Map<Table, readonly Part[]>();
  private readonly earlier = new Map<Table, TableState>();
  private readonly changed = new Map<Table, Pick<RowChanges, 'added' | 'deleted'>>();

  /** `states` are by the tables that stand for them in the plan. */
  constructor(
    readonly runner: Runner,
    readonly plan: ViewPlan,
    private readonly states: Map<Table, TableState>,
  ) {
    this.computed = new ComputedTables(runner);
  }

  state(standIn: Table): TableState {
    return required(this.states.get(standIn), 'table of a view');
  }

  now(standIn: Table): Table {
    const [state, parts] = [this.states.get(standIn), this.shown.get(standIn)];
    if (state === undefined) return standIn;
    const { sources } = this.runner.storage;
    return parts === undefined ? sources.of(state) : sources.over(state, parts);
  }

  before(standIn: Table): Table {
    return this.runner.storage.sources.of(this.earlier.get(standIn) ?? this.state(standIn));
  }

  changes(standIn: Table): ReturnType<History['changes']> {
    const { added = [], deleted = [] } = this.changed.get(standIn) ?? {};
    if (added.length + deleted.length === 0) return undefined;
    const mayRetract = deleted.length > 0;
    return {
      rows: this.some(standIn, [...added, ...deleted], mayRetract ? added.length : undefined),
      mayRetract,
    };
  }

  /** Rows that need not lie in the buckets that the table's layout gives them. */
  some(standIn: Table, parts: readonly Part[], negativeFrom?: number): Table {
    return {
      ...this.runner.storage.sources.over(this.state(standIn), parts, negativeFrom),
      definition: undefined,
    };
  }

  show(standIn: Table, parts: readonly Part[]): void {
    if (parts === this.state(standIn).parts) this.shown.delete(standIn);
    else this.shown.set(standIn, parts);
  }

  noteChanges(standIn: Table, changes: Pick<RowChanges, 'added' | 'deleted'>): void {
    this.changed.set(standIn, changes);
  }

  /** What has been written to a layer since it was `before` is its change, for the layers after it. */
  noteWritten({ table }: Layer, before: TableState): void {
    const { added, deleted } = difference(before.parts, this.state(table).parts);
    this.earlier.set(table, before);
    this.changed.set(table, { added, deleted: deleted.map(partOf) });
  }

  /** Empties the partitions, in each layer that is divided by them. */
  async clear(dirty: Exclude<Dirty, 'all'>): Promise<void> {
    const { layers, partitions, site } = this.plan;
    for (const layer of layers) {
      const [key, state] = [partitions?.layers.get(layer.table), this.state(layer.table)];
      if (key === undefined) continue;
      if (state.definition.partitionBy === undefined)
        await this.delete(layer, rowsInPartitions(site, this.now(layer.table), key, [...dirty.values()]));
      else {
        const parts = state.parts.filter(({ segment }) => !dirty.has(partitionKey(segment.partition)));
        this.states.set(layer.table, { ...state, parts });
      }
    }
  }

  /** Adds to each layer what its query gives over the tables that are shown, and over what the layers before it gain. */
  async fill(layers: readonly Layer[]): Promise<void> {
    for (const layer of layers) {
      const query = await this.computed.resolveLast(fillOf(layer, current(layer.input, this)));
      const { segments } = await this.write(layer, query, { adds: true, deletes: false });
      this.shown.set(layer.table, segments.map(whole));
    }
  }

  async add(layer: Layer, query: Query, deletes = false): Promise<Writing> {
    return this.write(layer, await this.computed.resolve(query), { adds: true, deletes });
  }

  async delete(layer: Layer, query: Query): Promise<Writing> {
    return this.write(layer, await this.computed.resolve(query), { adds: false, deletes: true });
  }

  private async write(
    { table }: Layer,
    query: Query,
    effects: { adds: boolean; deletes: boolean },
  ): Promise<Writing> {
    const state = this.state(table);
    const writing = await writeRows(this.runner, state, query, effects, 'side');
    if (writing.rowCount === 0) return writing;
    const parts = [...without(state.parts, writing.deleted), ...writing.segments.map(whole)];
    this.states.set(table, { ...state, parts, columns: sketched(state.columns, writing.sketches) });
    return writing;
  }
}
