/** What a refresh costs after a small change, beside a complete refresh and beside DuckDB running the view's query. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Database, open, type RefreshTask } from 'bobbin-sql';
import { scratchFolder } from '../cached-folder.ts';
import { DuckDB } from '../duckdb.ts';
import { requireMatch } from '../match.ts';
import {
  failure,
  type Figures,
  type Measurement,
  median,
  msTaken,
  type Options,
  selected,
} from '../suite.ts';
import { timedRun } from '../timed-run.ts';
import { changeOfProducts, changeOfSales, type Side, setup } from '../views/sales.ts';
import { SHAPES, type Shape } from '../views/shapes.ts';

const ROWS = 20_000_000;
const SHAPE_ROWS = 5_000_000;
const CHANGED_SHARE = 0.001;
const DASHBOARD = `SELECT p.category, count(*) AS sales, sum(s.amount) AS revenue, avg(s.amount) AS mean
  FROM sales s JOIN products p ON s.product = p.id GROUP BY p.category`;

interface Case {
  readonly name: string;
  readonly measure: (options: Options) => Promise<Figures>;
}

const CASES: readonly Case[] = [
  { name: 'memory', measure: (options) => dashboard(options) },
  { name: 'disk', measure: onDisk },
  { name: 'tenfold', measure: tenfold },
  ...SHAPES.flatMap((shape) =>
    (['sales', 'products'] as const)
      .filter((side) => side === 'sales' || shape.sql.includes(side))
      .map((side) => ({
        name: side === 'sales' ? shape.name : `${shape.name}/${side}`,
        measure: (options: Options) => ofShape(shape, side, options),
      })),
  ),
];

export async function* run(options: Options): AsyncIterable<Measurement> {
  for (const { name, measure } of selected(CASES, options)) {
    yield await measure(options).then(
      (figures) => ({ name, figures: options.check ? {} : figures }),
      (error: unknown) => failure(name, error),
    );
  }
}

function openWith(options: Options, path?: string): Promise<Database> {
  return open(path, { threads: options.threads, ...options.set });
}

/** The median of each figure, over all turns but the first. */
async function overTurns(options: Options, turn: (number: number) => Promise<number[]>): Promise<number[]> {
  const turns: number[][] = [];
  for (let number = 0; number <= (options.check ? 1 : options.runs); number++) turns.push(await turn(number));
  return turns[0].map((_, figure) => median(turns.slice(1).map((figures) => figures[figure])));
}

async function refreshMs(db: Database, method: 'INCREMENTAL' | 'COMPLETE', view = 'v'): Promise<number> {
  const start = performance.now();
  const { rows } = await db.query<RefreshTask>(`REFRESH MATERIALIZED VIEW ${view} ${method}`);
  const ms = performance.now() - start;
  if (rows[0].IvmRefreshMethod !== method)
    throw new Error(`It reports ${rows[0].IvmRefreshMethod}, not ${method}`);
  return ms;
}

async function dashboard(options: Options, folder?: string): Promise<Figures> {
  const rows = Math.ceil(ROWS * options.scale);
  await using db = await openWith(options, folder && join(folder, 'bobbin'));
  const duckdb = await DuckDB.open(options.threads, folder && join(folder, 'duck.db'));
  try {
    await duckdb.exec(setup(rows));
    await db.exec(`${setup(rows)}; CREATE MATERIALIZED VIEW v AS ${DASHBOARD}`);
    const [ms, complete, theirs, change] = await overTurns(options, async (turn) => {
      const script = changeOfSales(rows, rows * CHANGED_SHARE, turn);
      await duckdb.exec(script);
      const changeMs = await msTaken(() => db.exec(script));
      const incrementalMs = await refreshMs(db, 'INCREMENTAL');
      const expected = await duckdb.timed(DASHBOARD);
      await requireMatch(DASHBOARD, (await timedRun(db, 'FROM v')).answer, expected.answer, duckdb);
      return [incrementalMs, await refreshMs(db, 'COMPLETE'), expected.ms, changeMs];
    });
    return {
      ms,
      'complete ms': complete,
      'complete / ms': complete / ms,
      'DuckDB ms': theirs,
      'DuckDB / ms': theirs / ms,
      'the change ms': change,
    };
  } finally {
    duckdb.close();
  }
}

async function onDisk(options: Options): Promise<Figures> {
  const folder = scratchFolder('views');
  return dashboard(options, folder).finally(() => rmSync(folder, { recursive: true }));
}

async function tenfold(options: Options): Promise<Figures> {
  const usual = Math.ceil(ROWS * options.scale);
  const sizes = [usual, 10 * usual];
  await using small = await openWith(options);
  await using large = await openWith(options);
  const dbs = [small, large];
  for (const [at, db] of dbs.entries())
    await db.exec(`${setup(sizes[at])}; CREATE MATERIALIZED VIEW v AS ${DASHBOARD}`);
  const [usualMs, ms] = await overTurns(options, async (turn) => {
    const times: number[] = [];
    for (const [at, db] of dbs.entries()) {
      await db.exec(changeOfSales(sizes[at], usual * CHANGED_SHARE, turn));
      times.push(await refreshMs(db, 'INCREMENTAL'));
    }
    return times;
  });
  await requireFresh(large, DASHBOARD);
  return { ms, 'a tenth ms': usualMs, 'tenfold / a tenth': ms / usualMs };
}

async function ofShape({ sql, lower }: Shape, side: Side, options: Options): Promise<Figures> {
  const rows = Math.ceil(SHAPE_ROWS * options.scale);
  await using db = await openWith(options);
  await db.exec(setup(rows));
  const views = Object.entries({ ...(lower && { lower }), v: sql });
  for (const [name, query] of views)
    await db.exec(`CREATE MATERIALIZED VIEW ${name} REFRESH INCREMENTAL AS ${query}`);
  const refreshAll = async (method: 'INCREMENTAL' | 'COMPLETE'): Promise<number> => {
    let ms = 0;
    for (const [name] of views) ms += await refreshMs(db, method, name);
    return ms;
  };
  const [ms, complete] = await overTurns(options, async (turn) => {
    await db.exec(
      side === 'sales' ? changeOfSales(rows, rows * CHANGED_SHARE, turn) : changeOfProducts(turn),
    );
    const incrementalMs = await refreshAll('INCREMENTAL');
    if (turn === 0) await requireFresh(db, sql);
    return [incrementalMs, await refreshAll('COMPLETE')];
  });
  return { ms, 'complete ms': complete, 'complete / ms': complete / ms };
}

/** Compares digests, since a view may have millions of rows. A double counts to the precision of a FLOAT. */
async function requireFresh(db: Database, sql: string): Promise<void> {
  const { columns } = await db.query('FROM v LIMIT 0');
  const values = columns.map(({ name, type }) => (type === 'DOUBLE' ? `${name}::FLOAT` : name));
  const digest = async (rows: string): Promise<string> =>
    (
      await timedRun(db, `SELECT count(*), sum(hash(${values.join()}) % 1000003) FROM (${rows})`)
    ).answer.rows.join();
  if ((await digest('FROM v')) !== (await digest(sql)))
    throw new Error('Wrong answer: the view differs from its query');
}
