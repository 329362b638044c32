/** Objects and arrays as the rows of a source. */
import { type Batches, batchesSource, type ScanSource, VIEW_BYTES } from '../../operators/index.ts';
import { BOOLEAN, type ColumnDefinition, NULL, type SqlType, VARCHAR } from '../../planner/index.ts';
import { settled, widened } from '../js-values/index.ts';
import { ColumnWriter, Strings } from './column-writer.ts';
import { RowKeys } from './row-keys.ts';
import type { Staging } from './staging.ts';

export type Target = Pick<ColumnDefinition, 'name' | 'type' | 'default'>;

const MAX_BATCH_ROWS = 8192;
const BATCH_BYTES = 2 ** 20;
const FIRST_BATCH_ROWS = 64;
const ROWS_BETWEEN_LOOKS = 64;

/** Its source has a column `vN` for each target, and for each with a default `givenN`, which is true or NULL. */
export class ObjectRows {
  private readonly keys: RowKeys;
  private readonly strings = new Strings();
  private readonly columns: Batches['columns'];
  private readonly batches: Batches['batches'][number][] = [];
  /** For each target, the position of its `givenN`, or -1. */
  private readonly flags: readonly number[];
  private writers: ColumnWriter[] = [];
  private capacity = 0;
  private rows = 0;

  constructor(
    private readonly table: string,
    targets: readonly Target[],
    private readonly staging: Staging,
  ) {
    const columns = targets.map(({ type }, at) => ({ name: `v${at}`, type }));
    this.flags = targets.map((target, at) =>
      target.default === undefined ? -1 : columns.push({ name: `given${at}`, type: BOOLEAN }) - 1,
    );
    this.columns = columns;
    const names = targets.map(({ name }) => name);
    this.keys = new RowKeys(table, names, false, (column, value) => {
      this.writers[column].put(this.rows, value);
      if (this.flags[column] >= 0) this.writers[this.flags[column]].put(this.rows, true);
    });
    this.resize(FIRST_BATCH_ROWS);
  }

  /** Copies the row. True if the caller should now have the staging `rest`. */
  add(row: unknown): boolean {
    this.keys.visit(row);
    if (++this.rows === this.capacity || this.strings.bytes > BATCH_BYTES) this.seal();
    return this.rows % ROWS_BETWEEN_LOOKS === 0 && this.staging.isDue;
  }

  async source(): Promise<ScanSource> {
    if (this.rows > 0) this.seal();
    const { columns, batches } = this;
    return batchesSource(this.table, { columns, batches, content: await this.staging.content() });
  }

  private seal(): void {
    const { rows, strings, staging } = this;
    const parts = this.writers.flatMap((writer) => writer.parts(rows));
    const batch = Buffer.concat([...parts, strings.buffer.subarray(0, strings.bytes)]);
    this.batches.push({ rows, start: staging.bytes, bytes: batch.length });
    staging.add(batch);
    this.rows = strings.bytes = 0;
    if (this.batches.length === 1)
      this.resize(Math.min(MAX_BATCH_ROWS, Math.ceil(BATCH_BYTES / (this.columns.length * VIEW_BYTES))));
    else for (const writer of this.writers) writer.clear();
  }

  private resize(capacity: number): void {
    this.capacity = capacity;
    this.writers = this.columns.map(({ type }) => new ColumnWriter(type, capacity, this.strings));
  }
}

/** The keys in the order in which they first appear, then any declared ones that never do. */
export async function inferTargets(
  table: string,
  rows: readonly unknown[],
  declared: readonly Target[],
  staging: Staging,
): Promise<Target[]> {
  const isRowsOfValues = Array.isArray(rows[0]) && declared.length > 0;
  if (isRowsOfValues) return [...declared];
  const declaredAs = (name: string): Target | undefined =>
    declared.find((target) => target.name.toLowerCase() === name.toLowerCase());
  const types: SqlType[] = [];
  const isDeclared: boolean[] = [];
  const take = (column: number, value: unknown): void => {
    isDeclared[column] ??= declaredAs(keys.names[column]) !== undefined;
    if (!isDeclared[column]) types[column] = widened(types[column] ?? NULL, value);
  };
  const hint = "Give the column a type, as in { columns: { name: 'VARCHAR' } }. 'JSON' holds any mixture.";
  const keys = new RowKeys(table, [], true, take, hint);
  for (let row = 0; row < rows.length; row++) {
    keys.visit(rows[row]);
    if (row % ROWS_BETWEEN_LOOKS === 0 && staging.isDue) await staging.rest();
  }
  // Rows may be inserted later, and text is the type that refuses least.
  const seen = keys.names.map(
    (name, at) => declaredAs(name) ?? { name, type: settled(types[at] ?? NULL, VARCHAR) },
  );
  return [...new Set([...seen, ...declared])];
}
