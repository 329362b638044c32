import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { buildSync } from 'esbuild';
import { DuckDB, quoted } from './duckdb.ts';

const TABLES = ['region', 'nation', 'supplier', 'customer', 'part', 'partsupp', 'orders', 'lineitem'];
const CACHE = resolve('.cache/tpch');

export type Source = 'tables' | 'parquet';

export interface TpchData {
  /** The 22 queries, in order. */
  readonly queries: readonly string[];
  /** Statements that make the eight tables, or views over their files, in either engine. */
  setup(source: Source): string[];
}

/** Generates the data on first use. Paths are relative to the project's root, where npm runs scripts. */
export async function tpchData(scale: number): Promise<TpchData> {
  const folder = join(CACHE, `scale-${scale}`);
  if (!existsSync(folder)) await generate(scale, folder);
  const queries = JSON.parse(readFileSync(join(folder, 'queries.json'), 'utf8')) as string[];
  return {
    queries: queries.map((query) => query.trim().replace(/;$/, '')),
    setup: (source) =>
      TABLES.map((table) => {
        const file = quoted(join(folder, `${table}.parquet`));
        return `CREATE ${source === 'tables' ? 'TABLE' : 'VIEW'} ${table} AS SELECT * FROM ${file}`;
      }),
  };
}

/** The folder appears whole or not at all, so an interrupted run leaves nothing to trust. */
async function generate(scale: number, folder: string): Promise<void> {
  mkdirSync(CACHE, { recursive: true });
  const scratch = mkdtempSync(join(CACHE, 'partial-'));
  const staged = join(scratch, 'staged');
  try {
    runGenerator(scale, scratch);
    mkdirSync(staged);
    await rewriteParquet(scratch, staged);
    renameSync(join(scratch, 'queries.json'), join(staged, 'queries.json'));
    if (!existsSync(folder)) renameSync(staged, folder);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function runGenerator(scale: number, folder: string): void {
  const program = join(folder, 'generator.mjs');
  buildSync({ entryPoints: ['bench/tpch-generator.ts'], outfile: program, format: 'esm' });
  execFileSync(process.execPath, [program, String(scale), folder], { stdio: 'inherit' });
}

/** The files under test are those that today's DuckDB writes by default. */
async function rewriteParquet(from: string, to: string): Promise<void> {
  const duckdb = await DuckDB.open();
  for (const table of TABLES) {
    const name = `${table}.parquet`;
    await duckdb.exec(`COPY (FROM ${quoted(join(from, name))}) TO ${quoted(join(to, name))}`);
  }
  duckdb.close();
}
