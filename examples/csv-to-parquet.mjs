// node examples/csv-to-parquet.mjs input.csv output.parquet
// The input may be larger than memory. Ctrl-C leaves no half-written file.
import { open, SqlError, sql } from 'bobbin-sql';

const [input, output] = process.argv.slice(2);
const stop = new AbortController();
process.once('SIGINT', () => stop.abort());

const db = await open(undefined, { memoryLimit: '512MB' });
try {
  const { rowCount } = await db.query(
    sql`COPY (FROM read_csv(${input})) TO ${output} (FORMAT parquet, COMPRESSION zstd)`,
    {
      signal: stop.signal,
      onProgress: ({ fraction }) => process.stderr.write(`\r${Math.floor(100 * fraction)}% `),
    },
  );
  console.log(`${rowCount} rows written`);
} catch (error) {
  if (!(error instanceof SqlError)) throw error;
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 1;
} finally {
  await db.close();
}
