import {
  type DuckDBConnection,
  DuckDBInstance,
  DuckDBTimestampTZValue,
  DuckDBTypeId,
  type DuckDBValue,
} from '@duckdb/node-api';
import type { Answer, Cell } from './answer.ts';

DuckDBTimestampTZValue.timezoneOffsetInMinutes = 0;

export function quoted(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** Native DuckDB in memory: the oracle for answers, and the peer for times. */
export class DuckDB {
  private constructor(
    private readonly instance: DuckDBInstance,
    private readonly connection: DuckDBConnection,
  ) {}

  static async open(threads = 2): Promise<DuckDB> {
    const instance = await DuckDBInstance.create(':memory:', {
      threads: String(threads),
      autoinstall_known_extensions: 'false',
    });
    const connection = await instance.connect();
    await connection.run("SET TimeZone = 'UTC'");
    return new DuckDB(instance, connection);
  }

  async exec(script: string): Promise<void> {
    await this.connection.run(script);
  }

  async answer(query: string): Promise<Answer> {
    return (await this.timed(query)).answer;
  }

  /** The time runs from the SQL text to the last row as a JavaScript value. */
  async timed(query: string): Promise<{ ms: number; answer: Answer }> {
    const start = performance.now();
    const result = await this.connection.runAndReadAll(query);
    const values = result.getRows();
    const ms = performance.now() - start;
    const types = result.columnTypes().map(({ typeId }) => typeId);
    const rows = values.map((row) => row.map((value, index) => cellOf(value, types[index])));
    return { ms, answer: { names: result.columnNames(), rows } };
  }

  close(): void {
    this.connection.closeSync();
    this.instance.closeSync();
  }
}

function cellOf(value: DuckDBValue, type: DuckDBTypeId): Cell {
  if (value === null) return null;
  if (type === DuckDBTypeId.DOUBLE || type === DuckDBTypeId.FLOAT) return Number(value);
  // A decimal with no whole digits comes without its leading zero.
  return type === DuckDBTypeId.DECIMAL
    ? String(value).replace(/^(-?)\./, (_, sign: string) => `${sign}0.`)
    : String(value);
}
