/** What the manual's examples take for granted: files, tables and variables. */
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { open } from '../../runtime/index.ts';

const TEXTS = {
  'airports.csv': 'iata,name,state\nSFO,San Francisco,CA\nLAX,Los Angeles,CA\n',
  'prices.csv': 'Prices 2024\n\nzip;day;price\n00501;28.03.2024;1,5\n',
  'exports/1.csv': 'day;n\n01/02/2024;1\n',
  'new/1.csv': 'id,total\n9,90\n',
  'log.ndjson': '{"status": 500}\n',
  'events.ndjson': '{"user": {"name": "a"}, "items": [1]}\n',
  'api.json': '[{"id": 1, "tags": ["a"]}]',
  'report.sql': 'SELECT 1 AS n',
  'app.js': "require('bobbin-sql');",
};

const ORDERS =
  'CREATE TABLE orders AS SELECT 1 AS id, 150 AS total, 1.5 AS amount, current_date AS day, 2024 AS year, 1 AS month';
const FLIGHTS =
  "CREATE TABLE flights AS SELECT 'SFO' AS origin, 12 AS delay, 2500 AS distance, current_date AS day";
const NESTED = "SELECT {name: 'a'} AS customer, [{sku: 1}] AS items, MAP {'source': 'web'} AS tags";

const COPIES = {
  'orders.csv': 'orders',
  'orders.parquet': `(${NESTED})`,
  'users.parquet': 'orders',
  'a.parquet': 'orders',
  'b.parquet': 'orders',
  'sales/x/1.parquet': 'orders',
  'logs/a/1.ndjson.gz': 'orders',
  'flights.parquet': 'flights',
  'flights/1.parquet': 'flights',
  'flights.arrow': 'flights',
  'batches/1.arrows': 'flights',
};

/** By page. */
export const TABLES = {
  architecture: `${FLIGHTS}; CREATE TABLE airports AS FROM 'airports.csv'`,
  arrow: FLIGHTS,
  copy: ORDERS,
  files: `${ORDERS}; COPY orders TO 's3://bucket/sales/year=2024/1.parquet'`,
  library: `${ORDERS}; CREATE TABLE accounts (id INT, balance INT); CREATE TABLE transfers (id INT, amount INT)`,
  scaling: 'CREATE TABLE sales (city VARCHAR, amount INT)',
  tables: "CREATE TABLE stock (item VARCHAR PRIMARY KEY, count INT); INSERT INTO stock VALUES ('nut', 1)",
  views:
    'CREATE TABLE sales (id INT, product INT, amount DECIMAL(9,2)); CREATE TABLE products (id INT, category INT)',
  windows: FLIGHTS,
};

export const VARIABLES = `
  const [text, password, accessKeyId, secretAccessKey] = ['SELECT count(*) FROM range(10)', 'p', 'k', 's'];
  const logger = (await import('pino')).pino({ enabled: false });`;

/** Makes a project that has installed the package. */
export async function furnish(folder: string): Promise<void> {
  const inside = (name: string) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    return join(folder, name);
  };
  symlinkSync(resolve('.'), inside('node_modules/bobbin-sql'));
  symlinkSync(resolve('dist/cli.js'), inside('node_modules/.bin/bobbin'));
  symlinkSync(resolve('node_modules/.bin/esbuild'), inside('node_modules/.bin/esbuild'));
  for (const name of ['pino', 'kysely'])
    symlinkSync(resolve('node_modules', name), inside(`node_modules/${name}`));
  for (const [name, text] of Object.entries(TEXTS)) writeFileSync(inside(name), text);
  await using db = await open(undefined, { threads: 1 });
  await db.exec(`${ORDERS}; ${FLIGHTS}`);
  for (const [name, source] of Object.entries(COPIES)) await db.exec(`COPY ${source} TO '${inside(name)}'`);
}
