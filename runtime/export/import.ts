/** IMPORT DATABASE: makes all the tables and views of an export in one transaction, or none. */
import { join } from 'node:path';
import {
  type BoundStatement,
  type Constant,
  constant,
  internalError,
  type MaterializedView,
  type Parameter,
  parse,
  type Query,
  quotedName,
  SqlError,
  type Statement,
  type TableDefinition,
  typeName,
  VARCHAR,
} from '../../planner/index.ts';
import type { Schema } from '../catalog/schema.ts';
import type { Snapshot } from '../catalog/snapshot.ts';
import { emptyTable, write } from '../changes/index.ts';
import { bindStatement } from '../statements/prepare.ts';
import type { Remainder, Runner } from '../statements/runner.ts';
import { bindAnswering } from '../statements/small-answers.ts';
import { checkWritable } from '../statements/transacting.ts';
import { corrupt, fileError, missing, systemCode } from '../storage/disk/errors.ts';
import type { Relation, TableState } from '../storage/model.ts';
import { emptyJournal } from '../storage/task-journal.ts';
import type { Transaction } from '../storage/transaction.ts';
import { claimFolder } from './folder.ts';
import { nameInHive } from './layout.ts';
import { type ListedFile, type ListedTable, MANIFEST, measured, readManifest } from './manifest.ts';

const FILES = 'read_parquet($1, hive_partitioning = false)';

export class Importer {
  private folder = '';
  private rowCount = 0;
  private readonly keys = new Set<string>();

  constructor(
    private readonly runner: Runner,
    private readonly schema: Schema,
    private readonly snapshot: Snapshot,
    private readonly transaction: Transaction,
  ) {}

  async import(path: string): Promise<Remainder> {
    try {
      this.folder = await claimFolder(this.runner, path);
      const relations = await this.relations();
      this.runner.checkInterrupted();
      this.transaction.update(new Map(relations.map((relation) => [this.schema.keyOf(relation), relation])));
      return { rowCount: this.rowCount };
    } catch (error) {
      throw fileError(`Cannot import ${path}`, error);
    }
  }

  private async relations(): Promise<Relation[]> {
    const manifest = await readManifest(this.runner, this.folder);
    if (manifest === undefined)
      throw new SqlError('FILE_ERROR', `${this.folder} is no export: it has no ${MANIFEST}`);
    const paths = manifest.tables.flatMap(({ files }) => files.map(({ path }) => path.toLowerCase()));
    if (new Set(paths).size < paths.length) throw this.unsound('it lists a file twice');
    const relations: Relation[] = manifest.views.map(({ name, sql, columnNames }) => {
      this.parsed(sql, 'query', `the text of "${name}" is not a query`);
      return this.unlessTaken({ kind: 'view', name, isTemporary: false, view: { sql, columnNames } });
    });
    const tables: TableState[] = [];
    for (const listed of manifest.tables) tables.push(await this.declared(listed));
    for (const [at, listed] of manifest.tables.entries())
      relations.push(asListed(await this.filled(tables[at], listed.files), listed));
    return relations;
  }

  private unlessTaken<Named extends Relation>(relation: Named): Named {
    checkWritable(this.runner, this.transaction, relation);
    const key = this.schema.keyOf(relation);
    if (this.keys.has(key)) throw this.unsound(`it lists "${relation.name}" twice`);
    this.keys.add(key);
    if (this.schema.mayCreate(relation, 'skip')) return relation;
    throw new SqlError('QUERY_VALIDATION', `The export has "${relation.name}", which already exists`, {
      hint: 'Import it into an empty database.',
    });
  }

  /** A view's query is not bound: what it reads may have been dropped, or lie in a file that is elsewhere. */
  private async declared({ sql, materialized }: ListedTable): Promise<TableState> {
    const problem = 'it lists a table without its definition';
    const bound = await this.bound(this.parsed(sql, 'createTable', problem)).catch((error: unknown) => {
      if (!(error instanceof SqlError) || error.line === undefined) throw error;
      // The position is in a text that the user is not looking at.
      throw new SqlError(error.code, `In the export's ${sql.split(' (')[0]}: ${error.message}`, {
        hint: error.hint,
      });
    });
    if (bound.kind !== 'createTable') throw this.unsound(problem);
    const { name, definition } = bound;
    if (materialized !== undefined) {
      this.parsed(materialized.view.sql, 'query', `the text of "${name}" is not a query`);
      if (!suitsView(definition, materialized.view))
        throw this.unsound(`the table of "${name}" is not one that its view could have`);
    }
    return this.unlessTaken(emptyTable(this.runner, { name, isTemporary: false }, definition));
  }

  private async filled(empty: TableState, files: readonly ListedFile[]): Promise<TableState> {
    if (files.length === 0) return empty;
    const paths: Constant[] = [];
    for (const file of files) paths.push(constant(await this.verified(file), VARCHAR));
    const carried = await this.query(`FROM ${FILES}`, paths);
    const names = empty.definition.columns.map(({ name }) => nameInHive(name));
    if (carried.outputs.map(({ name }) => name).join() !== names.join())
      throw this.unsound(`the files of "${empty.name}" have other columns than it has`);
    const rows = { query: await this.query(selecting(empty.definition), paths), adds: true, deletes: false };
    const { table, rowCount } = await write(this.runner, this.transaction, empty, rows);
    if (rowCount !== files.reduce((sum, file) => sum + file.rows, 0))
      throw this.unsound(`the files of "${empty.name}" have another number of rows than it lists`);
    this.rowCount += rowCount;
    return table;
  }

  private async verified(file: ListedFile): Promise<string> {
    const path = join(this.folder, file.path);
    this.runner.files.checkPath(path);
    const { sha256 } = await measured(this.runner, path).catch((error: unknown) => {
      throw systemCode(error) === 'ENOENT' ? missing(path) : error;
    });
    if (sha256 !== file.sha256) throw corrupt(path, 'its checksum does not match');
    return path;
  }

  private unsound(problem: string): SqlError {
    return corrupt(join(this.folder, MANIFEST), problem);
  }

  private parsed(sql: string, kind: Statement['kind'], problem: string): Statement {
    let statements: readonly Statement[];
    try {
      statements = parse(sql);
    } catch (error) {
      throw error instanceof SqlError ? this.unsound(`${problem}: ${error.message}`) : error;
    }
    if (statements.length !== 1 || statements[0].kind !== kind) throw this.unsound(problem);
    return statements[0];
  }

  private async query(sql: string, paths: readonly Constant[]): Promise<Query> {
    const bound = await this.bound(parse(sql)[0], [paths]);
    if (bound.kind !== 'query') throw internalError('A query was bound as another statement');
    return bound.query;
  }

  private bound(statement: Statement, parameters: readonly Parameter[] = []): Promise<BoundStatement> {
    const { runner, snapshot } = this;
    return bindAnswering(runner, snapshot, () =>
      bindStatement(statement, snapshot, parameters, runner.settings, runner.ids),
    );
  }
}

function selecting({ columns }: TableDefinition): string {
  const values = columns.map(({ type }, at) => `CAST(c${at} AS ${typeName(type)})`);
  const names = columns.map((_, at) => `c${at}`);
  return `SELECT ${values.join()} FROM ${FILES} carried(${names.join()})`;
}

function suitsView(
  { keys, distribution, partitionBy = [] }: TableDefinition,
  view: MaterializedView,
): boolean {
  const written = partitionBy.map(({ sql }) => sql).join();
  const expected = view.partitionBy === undefined ? '' : quotedName(view.partitionBy);
  return keys.length === 0 && distribution === undefined && written.toLowerCase() === expected.toLowerCase();
}

/** A materialized view has its rows as they were, but no record of what they came from: its next refresh is complete. */
function asListed(table: TableState, { materialized }: ListedTable): TableState {
  if (materialized === undefined) return table;
  const { view, isIncremental, reads } = materialized;
  const fresh = {
    id: table.id,
    width: table.columns.length,
    readAt: 0,
    dueAt: 0,
    journal: emptyJournal(Date.now()),
  };
  return { ...table, materialized: { view, isIncremental, reads, ...fresh } };
}
