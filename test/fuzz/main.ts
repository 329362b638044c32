/** `npm run fuzz`. See docs/fuzzing.md. */
import { randomInt } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Argument, Command, Option } from 'commander';
import { checkContention } from '../storage/contention.ts';
import { checkChanges } from '../storage/model/check.ts';
import { amount, whole } from '../support/arguments.ts';
import { Campaign } from './campaign.ts';
import { checkKills } from './crashes/kills.ts';
import { FORMATS, type Format } from './files/originals.ts';
import { checkGraphs, reportGraphs } from './graphs/check.ts';
import { Sandbox } from './sandbox.ts';
import { describeFinding } from './script.ts';
import { addTally, emptyTally, listed, report } from './tally.ts';
import { readScript } from './user-script.ts';
import { checkHistory } from './views/check.ts';
import { generateHistory } from './views/generate.ts';

interface Options {
  readonly minutes: number;
  readonly seed: number;
  readonly cases?: number;
  readonly sql?: string;
  readonly rounds: number;
  readonly keepGoing?: boolean;
  readonly without?: RegExp;
  readonly shrinkSeconds: number;
  readonly format?: Format;
}

const EXAMINER = fileURLToPath(new URL('examiner.js', import.meta.url));
const COPIES_OF_A_FILE = 100;

const command = new Command('npm run fuzz --')
  .addArgument(
    new Argument('[what]', 'what to generate')
      .choices(['queries', 'graphs', 'changes', 'contention', 'crashes', 'views', 'files'])
      .default('queries'),
  )
  .option('--minutes <n>', 'how long to start new cases', amount, 1)
  .option('--seed <n>', 'the seed of the first case; the next has n + 1', whole, randomInt(2 ** 30))
  .option('--cases <n>', 'stop after this many cases', whole)
  .option('--keep-going', 'go on after a finding')
  .option('--without <pattern>', 'leave out the productions and types that match', (text) => new RegExp(text))
  .option('--shrink-seconds <n>', 'how long to shrink a finding', amount, 120)
  .option('--sql <file>', 'check the queries of this script instead')
  .option('--rounds <n>', 'with --sql, how many times to draw settings and faults', whole, 10)
  .addOption(new Option('--format <format>', 'with files, only this one').choices(FORMATS))
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));

/** Each of these gives the number of findings. */
async function fuzz(sandbox: Sandbox, options: Options): Promise<number> {
  const { seed, cases = Infinity, minutes, keepGoing } = options;
  const campaign = new Campaign(sandbox, options);
  const start = performance.now();
  const seconds = (): number => Math.round((performance.now() - start) / 1000);
  let findings = 0;
  let done = 0;
  while (done < cases && seconds() < minutes * 60 && (findings === 0 || keepGoing === true)) {
    const script = await campaign.tryCase(seed + done++);
    if (script !== undefined) console.log(`\n-- Finding ${++findings}, after ${seconds()} s\n${script}`);
  }
  console.log(`${done} cases in ${seconds()} s\n${report(campaign.tally)}`);
  return findings;
}

async function checkFile(sandbox: Sandbox, path: string, { seed, rounds }: Options): Promise<number> {
  let script;
  try {
    script = readScript(readFileSync(path, 'utf8'));
  } catch (error) {
    return command.error(`Cannot read ${path}: ${String(error)}`);
  }
  const { finding, tally } = await sandbox.examine({ script, seed, rounds, isGenerated: false });
  if (finding !== undefined) console.log(`\n${describeFinding(finding)}${finding.sql};\n`);
  console.log(report(tally));
  return finding === undefined ? 0 : 1;
}

async function checkQueries(options: Options): Promise<number> {
  const sandbox = new Sandbox(EXAMINER);
  try {
    return await (options.sql === undefined
      ? fuzz(sandbox, options)
      : checkFile(sandbox, options.sql, options));
  } finally {
    sandbox.close();
  }
}

async function checkGuard({ seed, cases = 100_000 }: Options): Promise<number> {
  try {
    console.log(reportGraphs(await checkGraphs(seed, cases)));
    return 0;
  } catch (error) {
    console.log(error);
    return 1;
  }
}

/** `check` gives the number of `units` that its case got through. */
async function checkSeeds(
  { seed, cases = Infinity, minutes, keepGoing }: Options,
  units: string,
  check: (seed: number) => Promise<number>,
): Promise<number> {
  const end = performance.now() + minutes * 60_000;
  let [done, count, findings] = [0, 0, 0];
  for (; done < cases && performance.now() < end && (findings === 0 || keepGoing === true); done++) {
    try {
      count += await check(seed + done);
    } catch (error) {
      console.log(`\n-- Finding ${++findings}, with seed ${seed + done}\n${String(error)}`);
    }
  }
  console.log(`${done} cases, ${count} ${units}`);
  return findings;
}

function checkStorage(options: Options): Promise<number> {
  const { shrinkSeconds } = options;
  return checkSeeds(options, 'statements', (seed) =>
    checkChanges({ seed, maxCommands: 80, maxRows: Infinity, shrinkSeconds }),
  );
}

function checkSessions(options: Options): Promise<number> {
  return checkSeeds(options, 'commits', async (seed) => {
    const folder = seed % 2 === 0 ? mkdtempSync(join(tmpdir(), 'bobbin-')) : undefined;
    try {
      return await checkContention({ seed, steps: 60, folder });
    } finally {
      if (folder !== undefined) rmSync(folder, { recursive: true });
    }
  });
}

async function checkCrashes({ seed, cases = 500 }: Options): Promise<number> {
  try {
    console.log(await checkKills(fileURLToPath(new URL('crashes/victim.js', import.meta.url)), seed, cases));
    return 0;
  } catch (error) {
    console.log(error);
    return 1;
  }
}

async function checkViews(options: Options): Promise<number> {
  const { shrinkSeconds, without } = options;
  const reached = {};
  const findings = await checkSeeds(options, 'refreshes', (seed) =>
    checkHistory((dice) => generateHistory(dice, { without }), { seed, shrinkSeconds, reached }).catch(
      (error: unknown) => {
        const omitted = without ? ` --without '${without.source}'` : '';
        console.log(`\n-- replay: npm run fuzz -- views --seed ${seed} --cases 1${omitted}`);
        throw error;
      },
    ),
  );
  console.log(listed(reached).join('\n'));
  return findings;
}

/** `--minutes` and `--cases` count for each format. */
async function checkFormats(options: Options): Promise<number> {
  const sandbox = new Sandbox(EXAMINER);
  let findings = 0;
  for (const format of options.format === undefined ? FORMATS : [options.format]) {
    const total = emptyTally();
    findings += await checkSeeds(options, `copies of ${format} files`, async (seed) => {
      const task = { format, seed, copies: COPIES_OF_A_FILE, folder: resolve('.cache', 'fuzzed-files') };
      const { finding, tally } = await sandbox.examine(task);
      addTally(total, tally);
      if (finding === undefined) return task.copies;
      const replay = `npm run fuzz -- files --format ${format} --seed ${seed} --cases 1`;
      throw new Error(`\n${describeFinding(finding)}-- replay: ${replay}\n${finding.sql};`);
    });
    console.log(listed(total.totals).join(', '));
  }
  sandbox.close();
  return findings;
}

const options = command.parse().opts<Options>();
console.log(`Seed ${options.seed}`);
const check =
  {
    graphs: checkGuard,
    changes: checkStorage,
    contention: checkSessions,
    crashes: checkCrashes,
    views: checkViews,
    files: checkFormats,
  }[command.args[0]] ?? checkQueries;
const findings = await check(options);
console.log(`Findings: ${findings}`);
process.exitCode = findings === 0 ? 0 : 1;
