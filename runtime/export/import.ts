/** IMPORT DATABASE: makes all the tables and views of an export in one transaction, or none. */
import { join } from 'node:path';
import {
  type BoundStatement,
  type Constant,
  constant,
  type Parameter,
  parse,
  SqlError,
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
import { type ListedFile, type ListedTable, MANIFEST, measured, readManifest } from './manifest.ts';

export class Importer {
  private folder = '';
  private rowCount = 0;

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
    const relations: Relation[] = manifest.views.map(({ name, sql, columnNames }) =>
      this.unlessTaken({ kind: 'view', name, isTemporary: false, view: { sql, columnNames } }),
    );
    const tables: TableState[] = [];
    for (const { sql } of manifest.tables) tables.push(await this.declared(sql));
    for (const [at, listed] of manifest.tables.entries())
      relations.push(asListed(await this.filled(tables[at], listed.files), listed));
    return relations;
  }

  private unlessTaken<Named extends Relation>(relation: Named): Named {
    checkWritable(this.runner, this.transaction, relation);
    if (this.schema.mayCreate(relation, 'skip')) return relation;
    throw new SqlError('QUERY_VALIDATION', `The export has "${relation.name}", which already exists`, {
      hint: 'Import it into an empty database.',
    });
  }

  private async declared(sql: string): Promise<TableState> {
    const bound = await this.bound(sql);
    if (bound.kind !== 'createTable' || bound.query !== undefined)
      throw corrupt(join(this.folder, MANIFEST), 'it lists a table without its definition');
    return this.unlessTaken(
      emptyTable(this.runner, { name: bound.name, isTemporary: false }, bound.definition),
    );
  }

  private async filled(empty: TableState, files: readonly ListedFile[]): Promise<TableState> {
    if (files.length === 0) return empty;
    const paths: Constant[] = [];
    for (const file of files) paths.push(constant(await this.verified(file), VARCHAR));
    const bound = await this.bound(selecting(empty.definition), [paths]);
    if (bound.kind !== 'query') return empty;
    const rows = { query: bound.query, adds: true, deletes: false };
    const { table, rowCount } = await write(this.runner, this.transaction, empty, rows);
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

  private bound(sql: string, parameters: readonly Parameter[] = []): Promise<BoundStatement> {
    const { runner, snapshot } = this;
    const [statement] = parse(sql);
    return bindAnswering(runner, snapshot, () =>
      bindStatement(statement, snapshot, parameters, runner.settings, runner.ids),
    );
  }
}

function selecting({ columns }: TableDefinition): string {
  const values = columns.map(({ type }, at) => `CAST(c${at} AS ${typeName(type)})`);
  const names = columns.map((_, at) => `c${at}`);
  return `SELECT ${values.join()} FROM read_parquet($1, hive_partitioning = false) carried(${names.join()})`;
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
