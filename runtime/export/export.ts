/** EXPORT DATABASE: one version's lasting tables and views, as Parquet files and three files that describe them. */
import { pathToFileURL } from 'node:url';
import {
  constant,
  createStatement,
  type Expr,
  project,
  type Query,
  quoted,
  scanAll,
  sameType,
  standIn,
  type Transfer,
  VARCHAR,
} from '../../planner/index.ts';
import { Schema } from '../catalog/schema.ts';
import { copyTo } from '../copy/index.ts';
import type { Remainder, Runner } from '../statements/runner.ts';
import { fileError } from '../storage/disk/errors.ts';
import type { Version, ViewState } from '../storage/model.ts';
import { claimFolder, ExportFolder } from './folder.ts';
import { type Layout, layoutOf, type PlannedFile, TABLES_FOLDER } from './layout.ts';
import type { ListedFile, ListedTable } from './manifest.ts';
import { report } from './report.ts';
import { trinoStatements } from './trino-ddl.ts';

/** What is done around the writing, with the tables and the place where Trino finds the export. */
export type Around = (
  layouts: readonly Layout[],
  location: string,
  write: () => Promise<void>,
) => Promise<void>;

const PARQUET = new Map([['format', constant('parquet', VARCHAR)]]);

export async function exportDatabase(
  runner: Runner,
  version: Version,
  statement: Transfer,
  around: Around = (_layouts, _location, write) => write(),
): Promise<Remainder> {
  if (statement.location !== undefined) runner.files.checkUnrestricted('LOCATION');
  const root = await claimFolder(runner, statement.path);
  // Trino takes a location's characters as they are.
  const location = (statement.location ?? decodeURIComponent(pathToFileURL(root).href)).replace(/\/$/, '');
  const relations = new Schema(version).relations();
  const views = relations.filter((relation) => relation.kind === 'view');
  const layouts = relations.flatMap((table) =>
    table.kind === 'table' ? layoutOf(table, runner.storage.sources) : [],
  );
  const folder = new ExportFolder(runner, root);
  const written = new Set<string>();

  async function write(): Promise<void> {
    const tables: ListedTable[] = [];
    for (const layout of layouts) {
      const files: ListedFile[] = [];
      for (const file of layout.files) {
        const kept = await folder.kept(file.path);
        const copy = (path: string): Promise<unknown> =>
          copyTo(runner, {
            kind: 'export',
            query: rowsOf(runner, layout, file),
            path,
            options: PARQUET,
            call: statement.call,
          });
        if (kept === undefined) written.add(file.path);
        files.push(kept ?? (await folder.add(file.path, file.rows, copy)));
      }
      tables.push(listed(layout, files));
    }
    const manifest = { tables, views: views.map(({ name, view }) => ({ name, ...view })) };
    const scripts = {
      'schema.sql': schemaScript(layouts, views),
      'trino.sql': trinoScript(layouts, location),
    };
    await folder.commit(
      manifest,
      scripts,
      layouts.map(({ name }) => `${TABLES_FOLDER}/${name}`),
    );
  }

  try {
    await folder.open();
    await around(layouts, location, write);
  } catch (error) {
    throw fileError(`Cannot export to ${statement.path}`, error);
  } finally {
    await folder.close();
  }
  return { query: report(runner.ids, layouts, written) };
}

function rowsOf({ ids, storage }: Runner, { table, columns }: Layout, { parts }: PlannedFile): Query {
  const scan = scanAll(ids, storage.sources.over(table, parts));
  const assignments = columns.map(({ name, carrier }, at) => {
    const value = scan.columns[at];
    const expr: Expr = sameType(value.type, carrier)
      ? value
      : { kind: 'cast', type: carrier, args: [value], orNull: false };
    return { column: ids.fresh(name, carrier), expr };
  });
  return {
    plan: project(scan.plan, assignments),
    outputs: assignments.map(({ column }) => ({ name: column.name, column })),
  };
}

function tableStatement({ table: { name }, definition }: Layout): string {
  return createStatement(name, {
    kind: 'table',
    table: { ...standIn(name, definition.columns), definition },
  });
}

function listed(layout: Layout, files: readonly ListedFile[]): ListedTable {
  const sql = tableStatement(layout);
  if (layout.table.materialized === undefined) return { sql, files };
  const { view, isIncremental, reads } = layout.table.materialized;
  return { sql, files, materialized: { view, isIncremental, reads } };
}

function schemaScript(layouts: readonly Layout[], views: readonly ViewState[]): string {
  const materialized = layouts.flatMap(({ table: { name, materialized: own } }) =>
    own
      ? createStatement(name, {
          kind: 'table',
          table: standIn(name, []),
          materialized: { ...own, status: () => undefined },
        })
      : [],
  );
  const tables = layouts.filter(({ table }) => table.materialized === undefined).map(tableStatement);
  return script([...tables, ...views.map((view) => createStatement(view.name, view)), ...materialized]);
}

function trinoScript(layouts: readonly Layout[], location: string): string {
  return script(
    layouts.flatMap((layout) => [
      `DROP TABLE IF EXISTS ${quoted(layout.name)}`,
      ...trinoStatements(layout, location),
    ]),
  );
}

function script(statements: readonly string[]): string {
  return statements.map((statement) => `${statement};\n`).join('\n');
}
