/** `npm run bench -- SUITE [options]`. Exits with 1 if any query fails or gives a wrong answer. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { Argument, Command, Option } from 'commander';
import { addSetting } from '../runtime/cli/settings.ts';
import { count, megabytes, positive, userPath, variation } from './arguments.ts';
import { Report, type Summary } from './report.ts';
import { describe, type Measurement, type Options, type Suite } from './suite.ts';

const SUITES = new URL('./suites/', import.meta.url);
/** The options that only one suite reads. */
const OWN_OPTIONS = { db: 'sql', vary: 'sql', limit: 'memory' } as const;

interface SavedRun {
  readonly suite: string;
  readonly options: Options;
  readonly machine: string;
  readonly summaries: Summary[];
  readonly measurements: Measurement[];
}

function commandLine(): Command {
  const suites = readdirSync(SUITES).flatMap((file) => (file.endsWith('.js') ? [file.slice(0, -3)] : []));
  return new Command('npm run bench --')
    .addArgument(new Argument('<suite>').choices(suites))
    .argument('[folder]', 'sql: the folder of .sql files; chart: that of saved runs', userPath)
    .option('--scale <factor>', 'size of the data', positive, 1)
    .option('--threads <count>', 'threads for each engine', count, 2)
    .addOption(
      new Option('--source <source>', 'what queries read').choices(['tables', 'parquet']).default('tables'),
    )
    .option('--query <names>', 'only these queries, such as 9 or 1,6', (names) => names.split(','))
    .option('--runs <count>', 'timed runs of each query, after the first', count, 5)
    .option('--set <name=value>', 'a setting for Bobbin; may be repeated', addSetting, {})
    .option('--db <path>', 'sql: the database, which is only read', userPath)
    .option('--vary <name=values>', 'sql: the values to compare, such as threads=1,2', variation)
    .addOption(
      new Option('--limit <size>', 'memory: the limit to compare with ample memory')
        .argParser(megabytes)
        .default(128, '128MB'),
    )
    .option('--check', 'check the answers, and time nothing')
    .option('--scaling', 'compare with Bobbin on one thread, instead of with DuckDB')
    .option('--profile', 'print EXPLAIN ANALYZE for each query')
    .option('--disassemble', "print each query's WebAssembly")
    .option('--json <file>', 'save the figures', userPath)
    .option('--against <file>', 'show what changed since figures saved with --json', userPath);
}

function checkUsage(command: Command): void {
  const [suite, folder] = command.args;
  if (folder !== undefined && suite !== 'sql' && suite !== 'chart')
    throw new Error('Only sql and chart take a folder');
  for (const [name, owner] of Object.entries(OWN_OPTIONS)) {
    if (command.getOptionValueSource(name) === 'cli' && suite !== owner)
      throw new Error(`Only the ${owner} suite takes --${name}`);
  }
}

/** Figures taken on other data or threads show a change that is not the engine's, so those get a note. */
function readEarlier(file: string, suite: string, options: Options): Measurement[] {
  const saved = JSON.parse(readFileSync(file, 'utf8')) as SavedRun;
  if (saved.suite !== suite) throw new Error(`${file} holds no figures of the ${suite} suite`);
  for (const name of ['scale', 'threads', 'source'] as const) {
    if (saved.options[name] !== options[name])
      console.log(`Note: ${file} was taken with --${name} ${saved.options[name]}`);
  }
  if (suite === OWN_OPTIONS.limit && saved.options.limit !== options.limit)
    console.log(`Note: ${file} was taken with --limit ${saved.options.limit}MB`);
  return saved.measurements;
}

async function main(): Promise<number> {
  const command = commandLine().parse();
  checkUsage(command);
  const [suite, folder] = command.processedArgs as [string, string | undefined];
  const { json, against, ...flags } = command.opts<Options & { json?: string; against?: string }>();
  const options: Options = { ...flags, folder };
  const { run } = (await import(new URL(`${suite}.js`, SUITES).href)) as { run: Suite };
  const machine = `${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}`;
  const report = new Report(against === undefined ? [] : readEarlier(against, suite, options));

  console.log(`${suite} with --threads ${options.threads} (${machine})`);
  for await (const measurement of run(options)) report.add(measurement);
  if (report.measurements.length === 0) throw new Error('Nothing was measured');
  report.printSummary();

  if (json !== undefined) {
    const { measurements } = report;
    const saved: SavedRun = { suite, options, machine, summaries: report.summaries(), measurements };
    writeFileSync(json, `${JSON.stringify(saved, null, 2)}\n`);
  }
  return report.failures().length === 0 ? 0 : 1;
}

process.exitCode = await main().catch((error: unknown) => {
  console.error(describe(error));
  return 1;
});
