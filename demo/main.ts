/** `npm run demo`: questions about 3 million US flights of 2001, answered straight from the files. */
import { type Database, open } from 'bobbin-sql';
import Table from 'cli-table3';
import { QUESTIONS, type Question } from './questions.ts';

/** Relative to the project's root, where npm runs scripts. */
const DATA = 'node_modules/vega-datasets/data';
const VIEWS = `CREATE VIEW flights AS SELECT * FROM '${DATA}/flights-3m.parquet';
CREATE VIEW airports AS SELECT * FROM '${DATA}/airports.csv';`;

function printHeading(title: string): void {
  console.log(`\n${title}\n${'═'.repeat(title.length)}`);
}

async function answer(db: Database, { title, query }: Question): Promise<void> {
  printHeading(title);
  console.log(`${query.trim()};\n`);
  const start = performance.now();
  const { columns, rows, stats } = await db.query<unknown[]>(query, { rowMode: 'array' });
  const ms = performance.now() - start;
  const table = new Table({
    head: columns.map(({ name }) => name),
    colAligns: columns.map(({ type }) => (type === 'VARCHAR' ? 'left' : 'right')),
    style: { head: [], border: [], compact: true },
  });
  table.push(...rows.map((row) => row.map(String)));
  console.log(table.toString());
  console.log(
    `${rows.length} rows in ${ms.toFixed(0)} ms, from ${stats.rowsScanned.toLocaleString('en')} scanned`,
  );
}

async function showStages(db: Database, { title, query }: Question): Promise<void> {
  printHeading(`The stage graph of "${title}"`);
  const { rows } = await db.query<{ plan: string }>(`EXPLAIN ${query}`);
  console.log(rows.map(({ plan }) => plan).join('\n'));
}

const db = await open();
printHeading('A Parquet file and a CSV file, read anew by every query');
console.log(VIEWS);
await db.exec(VIEWS);
for (const question of QUESTIONS) await answer(db, question);
await showStages(db, QUESTIONS[0]);
await db.close();
