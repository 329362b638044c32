/**
 * Runs all of a query's actors on the calling thread, a batch at a time, in an order that a seed decides.
 * They move only while the caller is waiting for rows, so the same seed gives the same run, and a state
 * in which nobody can move is a deadlock beyond doubt.
 */
import { setImmediate } from 'node:timers/promises';
import { prepareStages } from '../operators/index.ts';
import { internalError } from '../planner/index.ts';
import { Crew } from './crew.ts';
import { MAIN_THREAD } from './doorbell.ts';
import type { Host } from './host.ts';
import { type Job, type ThreadReport, toFailure } from './job.ts';

const MAX_STEPS_AT_ONCE = 16;

export class SeededHost implements Host {
  readonly threads: readonly number[];
  private random: number;
  private crew: Crew | undefined;
  private finish: (report: ThreadReport) => void = () => {};

  constructor(instances: number, seed: number) {
    this.threads = Array.from({ length: instances }, () => MAIN_THREAD);
    this.random = seed | 0;
  }

  start(job: Job): Promise<ThreadReport>[] {
    const run = async (): Promise<ThreadReport> => {
      await prepareStages(job.stages);
      const crew = new Crew(job, MAIN_THREAD);
      // A stop that came during the loading found no crew to end, and nobody may call `progress` again.
      if (crew.isOver()) return crew.disband();
      this.crew = crew;
      return new Promise((resolve) => {
        this.finish = resolve;
      });
    };
    return [run().catch((error: unknown) => ({ actors: [], failure: toFailure(error) }))];
  }

  async progress(): Promise<void> {
    await setImmediate();
    const { crew } = this;
    if (crew === undefined) return;
    const steps = 1 + this.choose(MAX_STEPS_AT_ONCE);
    for (let step = 0; step < steps && !crew.isOver(); step++) {
      const ready = crew.allReady();
      // The caller may be what they wait for, unless it has just found nothing to read.
      if (ready.length === 0)
        return step === 0 ? this.end(crew, `Deadlock: ${crew.waits().join('; ')}`) : undefined;
      crew.step(ready[this.choose(ready.length)], 0);
    }
    if (crew.isOver()) this.end(crew);
  }

  private end(crew: Crew, fault?: string): void {
    this.crew = undefined;
    const report = crew.disband();
    this.finish(fault === undefined ? report : { ...report, failure: toFailure(internalError(fault)) });
  }

  /** A counter, scrambled. */
  private choose(options: number): number {
    this.random = (this.random + 0x9e3779b9) | 0;
    const mixed = Math.imul(this.random ^ (this.random >>> 16), 0x85ebca6b);
    return (Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 8) % options;
  }
}
