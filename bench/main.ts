/** `npm run bench -- SUITE [options]`. Exits with 1 if any query fails or gives a wrong answer. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { resolve } from 'node:path';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { addSetting } from '../runtime/cli/settings.ts';
import { Report } from './report.ts';
import type { Measurement, Options, Suite } from './suite.ts';

const SUITES = new URL('./suites/', import.meta.url);

function positive(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('Expected a positive number.');
  return Number(text);
}

/** npm runs scripts in the project's root, but a path means where the user stands. */
function userPath(path: string): string {
  return resolve(process.env.INIT_CWD ?? '.', path);
}

function commandLine(): Command {
  const suites = readdirSync(SUITES).flatMap((file) => (file.endsWith('.js') ? [file.slice(0, -3)] : []));
  return new Command('npm run bench --')
    .addArgument(new Argument('<suite>').choices(suites))
    .option('--scale <factor>', 'size of the data', positive, 1)
    .option('--threads <count>', 'threads for each engine', positive, 2)
    .addOption(
      new Option('--source <source>', 'what queries read').choices(['tables', 'parquet']).default('tables'),
    )
    .option('--query <names>', 'only these queries, such as 9 or 1,6', (names) => names.split(','))
    .option('--runs <count>', 'timed runs of each query, after the first', positive, 5)
    .option('--set <name=value>', 'a setting for Bobbin; may be repeated', addSetting, {})
    .option('--check', 'check the answers, and time nothing')
    .option('--scaling', 'compare with Bobbin on one thread, instead of with DuckDB')
    .option('--profile', 'print EXPLAIN ANALYZE for each query')
    .option('--disassemble', "print each query's WebAssembly")
    .option('--json <file>', 'save the figures', userPath)
    .option('--against <file>', 'show what changed since figures saved with --json', userPath);
}

function readMeasurements(file: string): Measurement[] {
  return (JSON.parse(readFileSync(file, 'utf8')) as { measurements: Measurement[] }).measurements;
}

const command = commandLine().parse();
const [suite] = command.args;
const { json, against, ...options } = command.opts<Options & { json?: string; against?: string }>();
const { run } = (await import(new URL(`${suite}.js`, SUITES).href)) as { run: Suite };
const machine = `${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}`;
const report = new Report(against === undefined ? [] : readMeasurements(against));

console.log(`${suite} on ${options.threads} threads (${machine})`);
for await (const measurement of run(options)) report.add(measurement);
report.printSummary();

if (json !== undefined) {
  const saved = { suite, options, machine, summaries: report.summaries(), measurements: report.measurements };
  writeFileSync(json, `${JSON.stringify(saved, null, 2)}\n`);
}
process.exitCode = report.failures().length === 0 ? 0 : 1;
