import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from '../suite.ts';

export interface Options {
  /** Only the files whose path contains this. */
  readonly file?: string;
  /** Runs one query in this many. */
  readonly every: number;
  /** Settings for Bobbin. */
  readonly set: Readonly<Record<string, string | number | boolean>>;
}

export interface Failure {
  /** Failures with the same cause are listed together. */
  readonly cause: string;
  readonly detail: string;
}

export interface Outcome {
  /** The line or the name of the case within its file. */
  readonly place: string;
  readonly sql: string;
  readonly verdict: 'passed' | 'skipped' | Failure;
}

export interface Suite {
  readonly extension: string;
  /** The share of cases that must pass. */
  readonly target: number;
  /** Which cases do not count. */
  readonly skips: string;
  run(path: string, options: Options): AsyncIterable<Outcome>;
}

/** No case needs a hundredth of this, so a plan that has gone wrong costs one failure and not the run. */
export const TIMEOUT_MS = 60_000;

/** Paths relative to `folder`. */
export function filesOf({ extension }: Suite, folder: string, { file = '' }: Options): string[] {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return names.filter((name) => name.endsWith(extension) && join(folder, name).includes(file)).sort();
}

/** Errors that differ only in their values or in numbered names have one cause. */
export function refusal(error: unknown): Failure {
  const detail = describe(error);
  const cause = detail
    .split('\n')[0]
    .replace(/'[^']*'/g, "'…'")
    .replace(/"[^"]*\d"/g, '"…"')
    .replace(/(?<!\w)-?\d+(\.\d+)?/g, 'N');
  return { cause, detail };
}
