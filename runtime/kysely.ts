/** `bobbin-sql/kysely`: a dialect for the Kysely query builder, which the application installs itself. */
import {
  type CompiledQuery,
  type DatabaseConnection,
  type DatabaseIntrospector,
  type DatabaseMetadata,
  type DatabaseMetadataOptions,
  type Dialect,
  type DialectAdapter,
  type Driver,
  type Kysely,
  PostgresAdapter,
  PostgresQueryCompiler,
  type QueryCompiler,
  type QueryResult,
  type SchemaMetadata,
  sql,
  type TableMetadata,
  type TransactionSettings,
} from 'kysely';
import type { Connection } from './connection.ts';
import type { Database } from './database.ts';
import type { QueryOptions } from './options.ts';

export interface BobbinDialectConfig {
  /** Or a function that opens it, when it is first needed. Kysely's `destroy` closes it. */
  readonly database: Database | (() => Promise<Database>);
  /** For every statement, such as `types` or `timeoutMs`. */
  readonly options?: Omit<QueryOptions, 'params' | 'rowMode'>;
}

const MIGRATION_TABLES = ['kysely_migration', 'kysely_migration_lock'];

/**
 * @example
 * const db = new Kysely<Tables>({ dialect: new BobbinDialect({ database: await open('./data') }) });
 */
export class BobbinDialect implements Dialect {
  constructor(private readonly config: BobbinDialectConfig) {}

  createDriver(): Driver {
    return new BobbinDriver(this.config);
  }

  createQueryCompiler(): QueryCompiler {
    return new PostgresQueryCompiler();
  }

  createAdapter(): DialectAdapter {
    return new BobbinAdapter();
  }

  createIntrospector(db: Kysely<unknown>): DatabaseIntrospector {
    return new BobbinIntrospector(db);
  }
}

/** Nothing is locked. Of two that migrate at once, one fails with CONFLICT and changes nothing. */
class BobbinAdapter extends PostgresAdapter {
  override async acquireMigrationLock(): Promise<void> {}

  override async releaseMigrationLock(): Promise<void> {}
}

/** A session costs nothing, so there is no pool. */
class BobbinDriver implements Driver {
  private opened: Promise<Database> | undefined;

  constructor(private readonly config: BobbinDialectConfig) {}

  async init(): Promise<void> {
    const { database } = this.config;
    this.opened = typeof database === 'function' ? database() : Promise.resolve(database);
    await this.opened;
  }

  async acquireConnection(): Promise<DatabaseConnection> {
    if (this.opened === undefined) await this.init();
    return new BobbinConnection((await (this.opened as Promise<Database>)).connect(), this.config.options);
  }

  beginTransaction(
    { session }: BobbinConnection,
    { isolationLevel, accessMode }: TransactionSettings,
  ): Promise<void> {
    // Kysely has checked both against its own lists.
    return session.exec(
      `BEGIN ${isolationLevel ? `ISOLATION LEVEL ${isolationLevel}` : ''} ${accessMode ?? ''}`,
    );
  }

  commitTransaction({ session }: BobbinConnection): Promise<void> {
    return session.exec('COMMIT');
  }

  /** Kysely asks for this after a failed commit too, which has rolled back already. */
  async rollbackTransaction({ session }: BobbinConnection): Promise<void> {
    if (session.isInTransaction) await session.exec('ROLLBACK');
  }

  releaseConnection({ session }: BobbinConnection): Promise<void> {
    return session.close();
  }

  async destroy(): Promise<void> {
    await (await this.opened)?.close();
  }
}

class BobbinConnection implements DatabaseConnection {
  constructor(
    readonly session: Connection,
    private readonly options: BobbinDialectConfig['options'],
  ) {}

  async executeQuery<Row>({ sql: text, parameters: params }: CompiledQuery): Promise<QueryResult<Row>> {
    const { rows, rowCount } = await this.session.query<Row>(text, { ...this.options, params });
    return rowCount === undefined ? { rows } : { rows, numAffectedRows: BigInt(rowCount) };
  }

  async *streamQuery<Row>(
    { sql: text, parameters: params }: CompiledQuery,
    chunkSize = 100,
  ): AsyncIterableIterator<QueryResult<Row>> {
    const rows: Row[] = [];
    for await (const row of this.session.stream<Row>(text, { ...this.options, params }))
      if (rows.push(row) >= chunkSize) yield { rows: rows.splice(0) };
    if (rows.length > 0) yield { rows };
  }
}

class BobbinIntrospector implements DatabaseIntrospector {
  constructor(private readonly db: Kysely<unknown>) {}

  getSchemas(): Promise<SchemaMetadata[]> {
    return Promise.resolve([{ name: 'main' }]);
  }

  async getTables(options?: DatabaseMetadataOptions): Promise<TableMetadata[]> {
    const { rows } = await sql<Omit<TableMetadata, 'isForeign'>>`
      SELECT table_name AS name, 'main' AS schema, table_type LIKE '%VIEW' AS isView, list({
        'name': column_name,
        'dataType': data_type,
        'isNullable': is_nullable = 'YES',
        'hasDefaultValue': column_default IS NOT NULL,
        'isAutoIncrementing': false
      } ORDER BY ordinal_position) AS columns
      FROM information_schema.tables JOIN information_schema.columns USING (table_name)
      GROUP BY ALL ORDER BY name`.execute(this.db.withoutPlugins());
    return rows
      .filter(({ name }) => options?.withInternalKyselyTables === true || !MIGRATION_TABLES.includes(name))
      .map((table) => ({ ...table, isForeign: false }));
  }

  async getMetadata(options?: DatabaseMetadataOptions): Promise<DatabaseMetadata> {
    return { tables: await this.getTables(options) };
  }
}
