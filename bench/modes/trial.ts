import type { QueryStats, SettingOptions } from 'bobbin-sql';
import { slowThread, workerThreads } from 'bobbin-sql/inspect';
import { type Answer, answerOf } from '../answer.ts';
import { requireMatch } from '../match.ts';
import { type AnsweredRun, type Run, timedRun } from '../timed-run.ts';
import type { Engines } from '../engines.ts';

export interface ModeSettings extends SettingOptions {
  readonly executionMode: QueryStats['executionMode'];
}

const SHARE_BEFORE_FAULT = 2 / 3;
const TRIES_TO_INTERRUPT = 5;
const SLOW_THREAD = 1;
/** After each slice of 2 ms, which leaves the thread a tenth of its speed. */
const REST_MS = 18;

/** One query, and the ways to run it. Every run is checked against DuckDB's answer. */
export class Trial {
  private constructor(
    private readonly engines: Engines,
    private readonly query: string,
    private readonly expected: Answer,
  ) {}

  static async of(engines: Engines, query: string): Promise<Trial> {
    return new Trial(engines, query, await engines.duckdb.answer(query));
  }

  async undisturbed(settings: ModeSettings): Promise<Run> {
    return this.checked(await timedRun(this.engines.bobbin, this.query, settings), settings);
  }

  async streamed(settings: ModeSettings): Promise<Run & { readonly firstRowMs: number }> {
    const rows: unknown[][] = [];
    let firstRowMs: number | undefined;
    const start = performance.now();
    const stream = this.engines.bobbin.stream<unknown[]>(this.query, { ...settings, rowMode: 'array' });
    for await (const row of stream) {
      firstRowMs ??= performance.now() - start;
      rows.push(row);
    }
    const ms = performance.now() - start;
    const { stats } = stream;
    if (stats === undefined) throw new Error('The stream has ended without its stats');
    const answer = answerOf({ columns: await stream.columns(), rows });
    return { ...(await this.checked({ ms, stats, answer }, settings)), firstRowMs: firstRowMs ?? ms };
  }

  async withSlowThread(settings: ModeSettings): Promise<Run> {
    slowThread(SLOW_THREAD, REST_MS);
    try {
      return await this.undisturbed(settings);
    } finally {
      slowThread(SLOW_THREAD, 0);
    }
  }

  /** `lostMs` is the time over that of an undisturbed run just before. */
  async withLostThread(settings: ModeSettings): Promise<Run & { readonly lostMs: number }> {
    for (let tries = 0; tries < TRIES_TO_INTERRUPT; tries++) {
      const { ms } = await this.undisturbed(settings);
      const run = await this.interrupted(settings, SHARE_BEFORE_FAULT * ms);
      if (run === undefined) continue;
      // The new thread must not start, or warm up, on the next run's clock.
      await this.undisturbed(settings);
      return { ...run, lostMs: run.ms - ms };
    }
    throw new Error('The query ends before a thread can be killed. Raise --scale.');
  }

  /** Undefined if the query ends sooner. */
  private async interrupted(settings: ModeSettings, afterMs: number): Promise<Run | undefined> {
    let death: Promise<number> | undefined;
    const timer = setTimeout(() => {
      death = workerThreads().at(0)?.terminate();
    }, afterMs);
    const run = await timedRun(this.engines.bobbin, this.query, settings).finally(() => clearTimeout(timer));
    if (death === undefined) return undefined;
    await death;
    return this.checked(run, settings);
  }

  private async checked({ answer, ...run }: AnsweredRun, { executionMode }: ModeSettings): Promise<Run> {
    await requireMatch(this.query, answer, this.expected, this.engines.duckdb);
    if (run.stats.executionMode !== executionMode) throw new Error(`It ran as ${run.stats.executionMode}`);
    return run;
  }
}
