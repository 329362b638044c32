/** The values of one setting against each other, on a folder of the user's own queries. */
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Connection, type Database, open, type QueryOptions, splitStatements } from 'bobbin-sql';
import type { Answer } from '../answer.ts';
import { userPath } from '../arguments.ts';
import { mismatch } from '../match.ts';
import { visibleOrderingOf } from '../ordering.ts';
import {
  describe,
  type Figures,
  inTurns,
  measured,
  type Measurement,
  type Options,
  selected,
  type Variation,
} from '../suite.ts';
import { medianMs, peakMegabytes, type Run, timedRun } from '../timed-run.ts';

const USAGE = 'Usage: npm run bench -- sql FOLDER [--db PATH] --vary NAME=VALUE,VALUE';

interface Variant {
  /** The value, for headings. */
  readonly label: string;
  /** With the setting's name, for messages. */
  readonly assignment: string;
  readonly options: QueryOptions;
}

export async function* run(options: Options): AsyncIterable<Measurement> {
  const { folder, vary } = options;
  if (folder === undefined) throw new Error(`Name a folder of .sql files.\n${USAGE}`);
  if (vary === undefined) throw new Error(`Say with --vary which values to compare.\n${USAGE}`);
  if (vary.setting in options.set) throw new Error(`Give ${vary.setting} to --set or to --vary, not to both`);
  const files = selected(filesIn(folder), options);
  const variants = variantsOf(vary);
  // The queries name files from where the user stands.
  process.chdir(userPath('.'));
  const db = await openForReading(options, vary);
  try {
    // A wrong name or value is then reported once, and not for every query.
    for (const variant of variants) await db.query('SELECT 1', variant.options);
    for (const { name, path } of files) {
      yield await measured(name, measureFile(db, path, variants, options));
    }
  } finally {
    await db.close();
  }
}

function filesIn(folder: string): { name: string; path: string }[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`${folder} is not a folder.\n${USAGE}`);
  const files = readdirSync(folder).filter((file) => /\.sql$/i.test(file));
  if (files.length === 0) throw new Error(`${folder} holds no .sql file`);
  return files
    .sort(new Intl.Collator('en', { numeric: true }).compare)
    .map((file) => ({ name: file.slice(0, -'.sql'.length), path: join(folder, file) }));
}

function variantsOf({ setting, values }: Variation): Variant[] {
  return values.map((value) => ({
    label: value === '' ? "''" : String(value),
    assignment: `${setting}=${value}`,
    // By default an integer past 2^53 is an error.
    options: { [setting]: value, types: { bigint: 'bigint' } },
  }));
}

/** All values share one database, and so one cache of its columns. */
function openForReading({ db, threads, set }: Options, { setting, values }: Variation): Promise<Database> {
  // A query gets no more threads than its database has.
  const wanted =
    setting.toLowerCase() === 'threads' ? values.filter((value) => typeof value === 'number') : [];
  return open(db, { threads: Math.max(threads, ...wanted), ...set, readOnly: db !== undefined });
}

async function measureFile(
  db: Database,
  path: string,
  variants: readonly Variant[],
  options: Options,
): Promise<Figures> {
  const query = withoutTrailer(readFileSync(path, 'utf8'));
  // A session of its own keeps a file's SET from the files after it.
  const session = db.connect();
  try {
    const runs = await inTurns(variants, options, comparingRunner(session, query, variants[0]));
    return options.check ? {} : figuresOf(variants, runs);
  } finally {
    await session.close();
  }
}

/** A closing comment would be read as a part of the last ORDER BY key. */
function withoutTrailer(source: string): string {
  const last = splitStatements(source).at(-1);
  return last === undefined ? source : source.slice(0, last.offset + last.text.length);
}

/** Each run must give the answer of the first, which is `baseline`'s. */
function comparingRunner(
  session: Connection,
  query: string,
  baseline: Variant,
): (variant: Variant) => Promise<Run> {
  const oracle = { answer: async (text: string) => (await timedRun(session, text, baseline.options)).answer };
  let expected: Answer | undefined;
  return async ({ assignment, options }) => {
    const { answer, ...timing } = await timedRun(session, query, options).catch((error: unknown) => {
      throw new Error(`With ${assignment}: ${describe(error)}`);
    });
    expected ??= answer;
    const difference = await mismatch(
      query,
      answer,
      expected,
      oracle,
      visibleOrderingOf(query, expected.names),
    );
    if (difference === undefined) return timing;
    throw new Error(
      `With ${assignment}, the answer differs from the first with ${baseline.assignment}: ${difference}`,
    );
  };
}

function figuresOf(variants: readonly Variant[], runs: readonly Run[][]): Figures {
  const column = (unit: string, figure: (own: readonly Run[]) => number): [string, number][] =>
    variants.map(({ label }, index) => [`${label} ${unit}`, figure(runs[index])]);
  return Object.fromEntries([
    ...column('ms', medianMs),
    ...column('ratio', (own) => medianMs(own) / medianMs(runs[0])).slice(1),
    ...column('MB', peakMegabytes),
  ]);
}
