/**
 * A child process: `node tpch-generator.js SCALE FOLDER` writes TPC-H's tables and queries.
 * The DuckDB that has the generator inside is older than the oracle, and two cannot share a process.
 */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from 'duckdb-dbgen';

const [scale, folder] = process.argv.slice(2);
const instance = await DuckDBInstance.create(join(folder, 'tpch.duckdb'), {
  autoinstall_known_extensions: 'false',
});
const connection = await instance.connect();
await connection.run(`CALL dbgen(sf = ${Number(scale)})`);

for (const [table] of (await connection.runAndReadAll('SHOW TABLES')).getRows()) {
  const file = join(folder, `${String(table)}.parquet`);
  await connection.run(`COPY ${String(table)} TO '${file.replaceAll("'", "''")}'`);
}

const queries = await connection.runAndReadAll('SELECT query FROM tpch_queries() ORDER BY query_nr');
writeFileSync(join(folder, 'queries.json'), JSON.stringify(queries.getRows().flat()));
