/** The entries that begin with a dot. */
import { didYouMean, SqlError } from '../../../planner/index.ts';
import { sql } from '../../index.ts';
import { FORMATS, type FormatName } from '../formats.ts';
import { readScript, type Script } from '../invocation.ts';
import type { ScriptRunner } from '../script.ts';

export interface ShellState {
  readonly runner: ScriptRunner;
  isTimed: boolean;
  isOver: boolean;
}

/** Lines to print, or SQL to run. */
type Reply = readonly string[] | Script | void;

interface Command {
  readonly argument?: string;
  readonly about: string;
  run(shell: ShellState, argument: string): Reply | Promise<Reply>;
}

const KEYS = `
End SQL with a semicolon. Until then, and with Alt-Enter, Enter begins a new line.
Tab completes. Up and Down go through the lines, and then through earlier entries.
Ctrl-R finds an earlier entry that holds what you have typed.
Ctrl-C cancels a statement or drops an entry, and Ctrl-D leaves.`;

export const COMMANDS: Readonly<Record<string, Command>> = {
  '.tables': {
    about: 'List the tables and views',
    run: () => ({
      text: 'SELECT table_name AS name, lower(table_type) AS kind FROM information_schema.tables',
    }),
  },
  '.schema': { argument: '[NAME]', about: 'Show how one of them, or each, would be made again', run: schema },
  '.read': { argument: 'FILE', about: 'Run the SQL in a file', run: read },
  '.format': {
    argument: 'FORMAT',
    about: `Print results as ${Object.keys(FORMATS).join(', ')}`,
    run({ runner }, format) {
      if (!Object.hasOwn(FORMATS, format)) throw misuse('.format');
      runner.format = format === 'table' ? undefined : (format as FormatName);
    },
  },
  '.rows': {
    argument: 'NUMBER',
    about: 'Show at most so many rows in a table',
    run({ runner }, rows) {
      if (!/^[1-9]\d{0,5}$/.test(rows)) throw misuse('.rows');
      runner.maxRows = Number(rows);
    },
  },
  '.timer': {
    argument: 'on|off',
    about: 'Say how long each entry took',
    run(shell, choice) {
      if (choice !== 'on' && choice !== 'off') throw misuse('.timer');
      shell.isTimed = choice === 'on';
    },
  },
  '.help': { about: 'Show this', run: () => [...Object.keys(COMMANDS).map(usage), KEYS] },
  '.exit': { about: 'Leave', run: leave },
  '.quit': { about: 'The same', run: leave },
};

export function runCommand(shell: ShellState, entry: string): Reply | Promise<Reply> {
  const [, name, argument] = /^(\.\w*)\s*(.*?)[\s;]*$/s.exec(entry.trim()) ?? [];
  if (Object.hasOwn(COMMANDS, name))
    return COMMANDS[name].run(shell, argument.replace(/^(['"])(.*)\1$/s, '$2'));
  const hint = didYouMean(name, Object.keys(COMMANDS)) ?? 'Try .help.';
  throw new SqlError('QUERY_VALIDATION', `There is no command ${name}`, { hint });
}

function usage(name: string): string {
  const { argument = '', about } = COMMANDS[name];
  return `${`${name} ${argument}`.padEnd(16)}${about}`;
}

function misuse(name: string): SqlError {
  return new SqlError('QUERY_VALIDATION', `Write ${name} ${COMMANDS[name].argument}`, {
    hint: `${COMMANDS[name].about}.`,
  });
}

function leave(shell: ShellState): void {
  shell.isOver = true;
}

async function schema({ runner: { db } }: ShellState, chosen: string): Promise<string[]> {
  const tables = chosen === '' ? (await db.query<{ name: string }>('SHOW TABLES')).rows : [{ name: chosen }];
  const statements: string[] = [];
  for (const { name } of tables) {
    const { rows } = await db.query<{ create_statement: string }>(
      sql`SHOW CREATE TABLE ${sql.identifier(name)}`,
    );
    statements.push(`${rows[0].create_statement};`);
  }
  return statements;
}

async function read(_: ShellState, file: string): Promise<Script> {
  if (file === '' || file === '-') throw misuse('.read');
  return readScript(file);
}
