/** The peak resident memory of a process that loads TPC-H and runs its queries, with each engine. */
import { execFileSync } from 'node:child_process';
import { type Measurement, type Options, selected } from '../suite.ts';
import { workload } from './tpch.ts';

const SOURCES = [{ name: 'tables' }, { name: 'parquet' }] as const;

export async function* run(options: Options): AsyncIterable<Measurement> {
  const { threads } = options;
  const engines = [
    `const db = await (await import('bobbin-sql')).open(undefined, ${JSON.stringify({ threads, ...options.set })});
     const run = (sql) => db.query(sql);`,
    `const db = await (await import('@duckdb/node-api')).DuckDBInstance.create(':memory:', { threads: '${threads}' });
     const connection = await db.connect();
     const run = async (sql) => (await connection.runAndReadAll(sql)).getRowObjects();`,
  ];
  for (const { name } of selected(SOURCES, options)) {
    const { setup, queries } = await workload({ ...options, source: name });
    const statements = JSON.stringify([...setup, ...queries.map(({ text }) => text)]);
    const [ours, theirs] = engines.map((engine) => {
      const input = `${engine} for (const sql of ${statements}) await run(sql); console.log(process.resourceUsage().maxRSS);`;
      return (
        Number(execFileSync(process.execPath, ['--input-type=module'], { input, encoding: 'utf8' })) / 1024
      );
    });
    yield { name, figures: { MB: ours, 'DuckDB MB': theirs, ratio: ours / theirs } };
  }
}
