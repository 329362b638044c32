/** Reads the command line. */
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { Command, Option } from 'commander';
import { VERSION } from '../../operators/index.ts';
import { quotedText } from '../../planner/index.ts';
import type { TrinoOptions } from '../index.ts';
import { FORMATS, type FormatName } from './formats.ts';
import { addParameter, type NamedValues } from './named-parameters.ts';
import { COPY_OPTIONS } from './saving.ts';
import { addServeOptions, type ServeFlags } from './serve.ts';
import { addSetting, type SettingValues } from './settings.ts';
import { publishStatement, trinoAt } from './trino.ts';
import { UsageError } from './usage-error.ts';

export interface Script {
  readonly text: string;
  /** The file that it came from, if any. */
  readonly file?: string;
  /** It is that of `bobbin describe`, and not the user's. */
  readonly isReport?: boolean;
}

export interface Invocation {
  readonly task:
    | { readonly kind: 'script'; readonly script: Script }
    | { readonly kind: 'shell' }
    | { readonly kind: 'serve'; readonly flags: ServeFlags };
  /** The folder of a database. Without one, it is in memory. */
  readonly db?: string;
  readonly readOnly?: boolean;
  readonly trino?: TrinoOptions;
  readonly settings: SettingValues;
  readonly parameters: NamedValues;
  readonly format?: FormatName;
  /** The file that gets the last query's rows. */
  readonly output?: string;
  /** The file that gets a picture of the last query's run. */
  readonly profile?: string;
}

interface Flags {
  readonly db?: string;
  readonly readOnly?: boolean;
  readonly file?: string;
  readonly trino?: string;
  readonly set?: SettingValues;
  readonly param?: NamedValues;
  readonly format?: FormatName;
  readonly output?: string;
  readonly profile?: string;
}

const EXAMPLES = `
Examples:
  bobbin "SELECT state, count(*) FROM 'airports.csv' GROUP BY 1"
  bobbin "FROM 'orders.csv'" -o orders.parquet
  bobbin -f report.sql --param since=2024-01-01 --set threads=2 --format json
  bobbin --db ./data                # the shell
  bobbin serve --db ./data --pg 5433 --http 9464`;

export async function readInvocation(argv: readonly string[]): Promise<Invocation> {
  let serving: ServeFlags | undefined;
  const command = commandLine((flags) => {
    serving = flags;
  }).parse(argv);
  const described = command.commands[0].args.at(0);
  const { file, trino, set = {}, param = {}, ...flags } = command.opts<Flags>();
  const text = command.args.at(0);
  if (text !== undefined && file !== undefined) throw new UsageError('give SQL or --file, not both');
  if (flags.db === '') throw new UsageError('--db needs the path of a folder');
  if (flags.readOnly && flags.db === undefined) throw new UsageError('--read-only needs --db');
  if (flags.output === '') throw new UsageError('--output needs the path of a file');
  if (flags.output !== undefined && flags.format !== undefined && !(flags.format in COPY_OPTIONS))
    throw new UsageError(`--output cannot write ${flags.format}; redirect standard output instead`);
  if (flags.profile === '') throw new UsageError('--profile needs the path of a file');
  const options = {
    settings: set,
    parameters: param,
    trino: trino === undefined ? undefined : trinoAt(trino),
    ...flags,
  };
  const running = (script: Script): Invocation => ({ task: { kind: 'script', script }, ...options });
  if (described !== undefined) return running(describing(described));
  const publish = command.commands[1];
  if (publish.args.length > 0) {
    if (flags.db === undefined || trino === undefined) throw new UsageError('publish needs --db and --trino');
    const statement = publishStatement(publish.args[0], publish.opts<{ location?: string }>().location);
    // So it can run beside the program that writes to the database.
    return { ...running({ text: statement }), readOnly: true };
  }
  if (serving === undefined) {
    if (file !== undefined) return running(await readScript(file));
    if (text !== undefined) return running({ text });
    if (!process.stdin.isTTY) {
      const piped = await readScript('-');
      return piped.text.trim() === '' ? command.help({ error: true }) : running(piped);
    }
  }
  if ((flags.output ?? flags.profile ?? file) !== undefined)
    throw new UsageError('--file, --output and --profile are for SQL that is run at once');
  return { task: serving === undefined ? { kind: 'shell' } : { kind: 'serve', flags: serving }, ...options };
}

function commandLine(onServe: (flags: ServeFlags) => void): Command {
  const format = new Option('--format <format>', 'default: table on a terminal, csv in a pipe');
  const command = new Command('bobbin')
    .description('Run SQL over a database, and over CSV, JSON, Parquet and Arrow files.')
    .argument('[sql]', 'one or more statements, in quotes; without any, a shell')
    .option('--db <folder>', 'the database to open or make; default: one in memory')
    .option('--read-only', 'open it beside a process that is writing to it')
    .option('--trino <address>', 'https://user@host:port/catalog/schema, for publish and --set engine=trino')
    .option('-f, --file <file>', 'read the statements from a file, or with - from standard input')
    .option('-o, --output <file>', 'write the last query to a CSV, JSON, Parquet or Arrow file')
    .option('--profile <file>', 'write a page that shows how the last query ran')
    .option('--param <name=value>', 'a value for $name or $1; may be repeated', addParameter)
    .option('--set <name=value>', 'a setting, such as threads=2; may be repeated', addSetting)
    .addOption(format.choices(Object.keys(FORMATS)))
    .version(VERSION)
    .addHelpText('after', EXAMPLES)
    .showHelpAfterError('Try bobbin --help.')
    .exitOverride()
    // Without an action, SQL would be taken for the name of a subcommand.
    .action(() => {});
  command
    .command('describe')
    .description('say how a file would be read, and why')
    .argument('<file>', 'a path, a pattern or a URL, or - for standard input');
  command
    .command('publish')
    .description('export the database, and register its tables in Trino')
    .configureHelp({ showGlobalOptions: true })
    .argument('<folder>', 'of the export')
    .option('--location <uri>', 'where Trino finds that folder; default: at the same path');
  addServeOptions(command.command('serve')).action(onServe);
  return command;
}

function describing(file: string): Script {
  const path = file === '-' || file === 'stdin' ? '/dev/stdin' : file;
  return { text: `FROM describe_file(${quotedText(path)})`, isReport: true };
}

export async function readScript(file: string): Promise<Script> {
  try {
    const bytes = await (file === '-' ? buffer(process.stdin) : readFile(file));
    // A lenient decoder would quietly change the text of string literals.
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    return file === '-' ? { text } : { text, file };
  } catch (error) {
    throw new UsageError(`cannot read ${file}: ${error instanceof Error ? error.message : String(error)}`);
  }
}
