/** Queries many damaged copies of one file, while another database runs a query whose answer is known. */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect, isDeepStrictEqual } from 'node:util';
import { DuckDB, quoted } from '../../../bench/duckdb.ts';
import { type Database, open, SqlError } from '../../../runtime/index.ts';
import { inspectEngine } from '../../../runtime/inspect.ts';
import type { Activity, Verdict } from '../examination.ts';
import type { Finding } from '../script.ts';
import { count, emptyTally, type Tally } from '../tally.ts';
import { Chance } from '../../support/chance.ts';
import { damaged } from './damage.ts';
import { type Format, makeOriginal } from './originals.ts';

export interface FileTask {
  readonly format: Format;
  readonly seed: number;
  readonly copies: number;
  /** The copy that made a finding is left here. */
  readonly folder: string;
}

const VERDICTS = ['FILE_ERROR', 'DATA_ERROR', 'NOT_SUPPORTED', 'LIMIT_EXCEEDED', 'QUERY_VALIDATION'];
/** Small buffers make many morsels, and a short sample late rows. */
const OPTIONS: Record<Format, readonly string[]> = {
  csv: [
    '',
    '',
    ', buffer_size = 200',
    ', null_padding = true',
    ', store_rejects = true',
    ', all_varchar = true',
  ],
  json: ['', '', ', sample_size = 2', ', ignore_errors = true'],
  parquet: ['', '', ', use_statistics = false'],
  arrow: [''],
};
const QUERIES = [
  'SELECT max(COLUMNS(*)::VARCHAR) FROM $',
  'SELECT count(*) FROM (SELECT DISTINCT * FROM $)',
  'FROM $ ORDER BY ALL LIMIT 50',
  "SELECT count(*) FROM $ WHERE c0 = '14' OR c0 IS NULL",
];
const NEIGHBOUR_ROWS = 20_000;
const NEIGHBOUR_QUERY = 'SELECT count(DISTINCT word), sum(n) FROM kept JOIN kept AS twin USING (n, word)';
const NEIGHBOUR_ANSWER = [[NEIGHBOUR_ROWS, (NEIGHBOUR_ROWS * (NEIGHBOUR_ROWS - 1)) / 2]];

export async function examineFiles(task: FileTask, announce: (activity: Activity) => void): Promise<Verdict> {
  const [db, neighbour] = [
    await open(undefined, { threads: 2, memoryLimit: '1GB' }),
    await open(undefined, { threads: 1 }),
  ];
  const tally = emptyTally();
  let finding: Finding | undefined;
  try {
    await neighbour.exec(
      `CREATE TABLE kept AS SELECT range AS n, md5(range::VARCHAR) AS word FROM range(${NEIGHBOUR_ROWS})`,
    );
    finding = await firstFinding(task, db, neighbour, tally, announce);
  } finally {
    await Promise.all([db.close(), neighbour.close()]);
  }
  const held = inspectEngine();
  if (held.pagesInUse + held.liveActors > 0)
    finding ??= { kind: 'leak', detail: JSON.stringify(held), sql: '' };
  return { finding, tally };
}

async function firstFinding(
  { format, seed, copies, folder }: FileTask,
  db: Database,
  neighbour: Database,
  tally: Tally,
  announce: (activity: Activity) => void,
): Promise<Finding | undefined> {
  const chance = new Chance(seed);
  mkdirSync(folder, { recursive: true });
  const duckdb = await DuckDB.open(1);
  const { extension, bytes } = await makeOriginal(format, chance, db, duckdb, folder).finally(() =>
    duckdb.close(),
  );
  const path = join(folder, `${seed}.${extension}`);
  for (let copy = 0; copy < copies; copy++) {
    writeFileSync(path, copy === 0 ? bytes : damaged(bytes, format === 'csv' || format === 'json', chance));
    const source = `read_${format}(${quoted(path)}${chance.pick(OPTIONS[format])})`;
    const sql = (copy === 0 ? QUERIES[0] : chance.pick(QUERIES)).replace('$', () => source);
    announce({ engine: 'Bobbin', sql });
    const [outcome, beside] = await Promise.all([outcomeOf(db, sql), answerBeside(neighbour)]);
    const code = outcome instanceof SqlError ? outcome.code : outcome;
    count(tally.totals, code);
    if (outcome !== 'read' && (copy === 0 || !VERDICTS.includes(code)))
      return { kind: 'error', detail: inspect(outcome), sql };
    if (!isDeepStrictEqual(beside, NEIGHBOUR_ANSWER))
      return { kind: 'differs between runs', detail: `the query beside it gave ${String(beside)}`, sql };
  }
  rmSync(path);
  return undefined;
}

function outcomeOf(db: Database, sql: string): Promise<'read' | SqlError> {
  return db.query(sql, { types: { bigint: 'string' } }).then(
    () => 'read',
    (error: SqlError) => error,
  );
}

function answerBeside(neighbour: Database): Promise<unknown> {
  return neighbour.query(NEIGHBOUR_QUERY, { rowMode: 'array' }).then(({ rows }) => rows, String);
}
