/** Finds the column that each value of a row is for, and blames its failure on both. */
import { didYouMean, SqlError } from '../../planner/index.ts';
import { isRecord, shown, Unfit } from '../js-values/index.ts';

export class RowKeys {
  private readonly positions = new Map<string, number>();
  /** Of the last object, in its order. Rows mostly have the same keys, which then need no lookup. */
  private readonly lastKeys: string[] = [];
  private readonly lastColumns: number[] = [];
  /** For each column, the last row that had a value for it. */
  private readonly filledBy: number[] = [];
  private rows = 0;
  private column = 0;

  constructor(
    private readonly table: string,
    readonly names: string[],
    /** Whether an unknown key is a new column. */
    private readonly mayGrow: boolean,
    private readonly take: (column: number, value: unknown) => void,
    private readonly hint?: string,
  ) {
    for (const [column, name] of names.entries()) this.positions.set(name.toLowerCase(), column);
  }

  /** An array has a value for each column, in order. `undefined` is no value. */
  visit(row: unknown): void {
    this.rows++;
    try {
      if (Array.isArray(row) && !this.mayGrow) this.visitArray(row);
      else if (isRecord(row)) this.visitObject(row);
      else throw this.refusal(`should be an object, but is ${shown(row)}`);
    } catch (error) {
      if (!(error instanceof Unfit)) throw error;
      const place = `Row ${this.rows} for "${this.table}", column "${this.names[this.column]}"`;
      throw new SqlError('DATA_ERROR', `${place}: ${error.message}`, { hint: this.hint });
    }
  }

  private visitArray(row: readonly unknown[]): void {
    if (row.length !== this.names.length)
      throw this.refusal(`has ${row.length} values for ${this.names.length} columns`);
    for (this.column = 0; this.column < row.length; this.column++)
      if (row[this.column] !== undefined) this.take(this.column, row[this.column]);
  }

  private visitObject(row: Record<string, unknown>): void {
    const { lastKeys, lastColumns, filledBy, rows } = this;
    let at = 0;
    for (const key in row) {
      if (lastKeys[at] !== key) [lastKeys[at], lastColumns[at]] = [key, this.columnOf(key)];
      const column = lastColumns[at++];
      const value = row[key];
      if (value === undefined) continue;
      if (column < 0)
        throw this.refusal(`has the key "${key}", which is no column`, didYouMean(key, this.names));
      this.column = column;
      if (filledBy[column] === rows) throw new Unfit('two keys that differ only in case give it a value');
      filledBy[column] = rows;
      this.take(column, value);
    }
    // Getters of a class, and private fields, would all be lost in silence.
    if (at === 0 && Object.getPrototypeOf(Object.getPrototypeOf(row) ?? row) !== null)
      throw this.refusal('is an instance of a class, with no properties of its own');
  }

  private columnOf(key: string): number {
    const name = key.toLowerCase();
    if (this.mayGrow && key !== '' && !this.positions.has(name))
      this.positions.set(name, this.names.push(key) - 1);
    return this.positions.get(name) ?? -1;
  }

  private refusal(problem: string, hint?: string): SqlError {
    return new SqlError('QUERY_VALIDATION', `Row ${this.rows} for "${this.table}" ${problem}`, { hint });
  }
}
