/** The interactive shell: reads an entry, runs it, and goes on whatever became of it. */
import { VERSION } from '../../../operators/index.ts';
import { SqlError } from '../../index.ts';
import { visibleLines } from '../cells.ts';
import { describeError } from '../describe-error.ts';
import type { Script } from '../invocation.ts';
import { Output } from '../output.ts';
import type { ScriptRunner } from '../script.ts';
import { painter } from '../terminal.ts';
import { UsageError } from '../usage-error.ts';
import { runCommand, type ShellState } from './commands.ts';
import { complete } from './completion.ts';
import { Editor } from './editor.ts';
import { History } from './history.ts';
import { Keyboard } from './keyboard.ts';

/** Results go to standard output, which may be a file, and all else goes here. */
const screen = process.stdout.isTTY ? process.stdout : process.stderr;
const paint = painter(screen);

export async function runShell(runner: ScriptRunner): Promise<void> {
  const shell: ShellState = { runner, isTimed: true, isOver: false };
  const [keyboard, history] = [new Keyboard(process.stdin, screen), new History()];
  const editor = new Editor(keyboard, screen, history, (draft) =>
    complete(runner.db, draft).catch(() => ({ typed: '', choices: [] })),
  );
  screen.write(`Bobbin ${VERSION}. End SQL with a semicolon, or try .help.\n`);
  try {
    while (!shell.isOver) {
      const entry = await editor.read(runner.db.isInTransaction ? 'bobbin*> ' : 'bobbin> ');
      if (entry === undefined) break;
      if (entry.trim() === '') continue;
      history.add(entry);
      const stop = new AbortController();
      await keyboard.interruptibly(
        () => stop.abort(),
        () => runEntry(shell, entry, stop),
      );
    }
  } finally {
    keyboard.release();
  }
}

async function runEntry(shell: ShellState, entry: string, stop: AbortController): Promise<void> {
  const [output, startedAt] = [new Output(process.stdout, stop), performance.now()];
  const isCommand = /^\s*\./.test(entry);
  let script: Script | undefined;
  try {
    const reply = isCommand ? await runCommand(shell, entry) : { text: entry };
    if (reply === undefined) return;
    if (!('text' in reply)) return void screen.write(reply.map((line) => `${visibleLines(line)}\n`).join(''));
    script = reply;
    await shell.runner.run(script, output, stop.signal);
    if (shell.isTimed && !isCommand)
      screen.write(`${paint('faint', duration(performance.now() - startedAt))}\n`);
  } catch (error) {
    shell.isOver = output.failure !== undefined;
    screen.write(`${paint('error', stop.signal.aborted ? 'Cancelled' : described(error, script))}\n`);
  } finally {
    output.detach();
  }
}

function described(error: unknown, script: Script | undefined): string {
  if (error instanceof SqlError) return describeError(error, script);
  if (error instanceof UsageError) return visibleLines(error.message);
  throw error;
}

function duration(milliseconds: number): string {
  return milliseconds < 1000 ? `${milliseconds.toFixed(1)} ms` : `${(milliseconds / 1000).toFixed(2)} s`;
}
