#!/usr/bin/env node
/** The `bobbin` command: runs a script, the shell or the server. */
import { writeFile } from 'node:fs/promises';
import { CommanderError } from 'commander';
import { drawProfile, open, type Profile, SqlError } from '../index.ts';
import { describeError } from './describe-error.ts';
import { readInvocation, type Script } from './invocation.ts';
import { Output } from './output.ts';
import { ScriptRunner } from './script.ts';
import { readServeFlags, serveUntilStopped } from './serve.ts';
import { painter } from './terminal.ts';
import { UsageError } from './usage-error.ts';

const EXIT = { ok: 0, failed: 1, usage: 2, SIGINT: 130, SIGTERM: 143 };
/** The reader has gone, as a pipe, a pipe on Windows and a socket say it. */
const CLOSED_BY_READER = ['EPIPE', 'EOF', 'ECONNRESET'];

async function main(): Promise<number> {
  const invocation = await readInvocation(process.argv);
  const { task, settings, readOnly, trino, profile } = invocation;
  const serving = task.kind === 'serve' ? await readServeFlags(task.flags) : undefined;
  const db = await open(invocation.db, { readOnly, trino, ...settings, ...serving?.database }).catch(
    blameSettings,
  );
  try {
    const runner = new ScriptRunner(db, invocation);
    if (serving !== undefined) await serveUntilStopped(db, serving.server);
    else if (task.kind !== 'script') await (await import('./shell/shell.ts')).runShell(runner);
    else {
      const exitCode = await runOnce(runner, task.script);
      if (exitCode !== EXIT.ok) return exitCode;
    }
    if (db.isInTransaction)
      console.error('warning: it ended without COMMIT, so its transaction is rolled back');
    return profile === undefined ? EXIT.ok : await saveProfile(runner.profile, profile);
  } finally {
    await db.close();
  }
}

async function runOnce(runner: ScriptRunner, script: Script): Promise<number> {
  const stop = new AbortController();
  const output = new Output(process.stdout, stop);
  // Only once, so that a second signal ends the process at once.
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.once(signal, () => stop.abort(EXIT[signal]));
  try {
    await runner.run(script, output, stop.signal);
    return EXIT.ok;
  } catch (error) {
    // A reader such as `head` has all that it wants.
    if (CLOSED_BY_READER.includes(output.failure?.code ?? '')) return EXIT.ok;
    if (output.failure) return report(`Cannot write the result: ${output.failure.message}`, EXIT.failed);
    if (stop.signal.aborted) return report('Cancelled', Number(stop.signal.reason));
    if (!(error instanceof SqlError)) throw error;
    return report(describeError(error, script.isReport ? undefined : script), EXIT.failed);
  }
}

async function saveProfile(profile: Profile | undefined, path: string): Promise<number> {
  if (profile === undefined) return report('No query ran to its end, so there is no profile', EXIT.failed);
  const format = /\.json$/i.test(path) ? 'json' : /\.(mmd|mermaid)$/i.test(path) ? 'mermaid' : 'html';
  return writeFile(path, await drawProfile(profile, format)).then(
    () => EXIT.ok,
    (error: Error) => report(`Cannot write the profile: ${error.message}`, EXIT.failed),
  );
}

function blameSettings(error: unknown): never {
  if (!(error instanceof SqlError) || error.code !== 'QUERY_VALIDATION') throw error;
  throw new UsageError(error.hint === undefined ? error.message : `${error.message}\nHint: ${error.hint}`);
}

function report(message: string, exitCode: number): number {
  console.error(painter(process.stderr)('error', message));
  return exitCode;
}

function reportFailure(error: unknown): number {
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  if (error instanceof UsageError) return report(`error: ${error.message}`, EXIT.usage);
  if (error instanceof SqlError) return report(describeError(error), EXIT.failed);
  throw error;
}

// Help or a log that nobody reads must not end the process. `Output` sees to the failures of results.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
process.exitCode = await main().catch(reportFailure);
// Rows that a stalled reader never takes would keep the process alive.
if (process.exitCode === EXIT.SIGINT || process.exitCode === EXIT.SIGTERM) process.exit();
