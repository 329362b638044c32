/**
 * Shares one thread among the actors of all queries. Queries take turns, a slice of time each, so one with
 * many actors gets no more than one with few, and a stop is noticed within a round.
 */
import { setImmediate, setTimeout } from 'node:timers/promises';
import { type Owner, prepareStages } from '../operators/index.ts';
import { Crew } from './crew.ts';
import type { Sighting } from './deadlock.ts';
import { Doorbell, restMsOf } from './doorbell.ts';
import { type Job, type ThreadReport, toFailure } from './job.ts';

const SLICE_MS = 2;

export class Scheduler {
  private readonly doorbell: Doorbell;
  private readonly crews = new Map<Crew, (report: ThreadReport) => void>();
  private isServing = false;

  constructor(private readonly thread: number) {
    this.doorbell = new Doorbell(thread);
  }

  async run(job: Job): Promise<ThreadReport> {
    let crew: Crew;
    try {
      await prepareStages(job.stages);
      crew = new Crew(job, this.thread);
    } catch (error) {
      return { actors: [], failure: toFailure(error) };
    }
    return new Promise((resolve) => {
      this.crews.set(crew, resolve);
      if (this.isServing) this.doorbell.wake();
      else void this.serve();
    });
  }

  /** Undefined if the query is not running here. */
  sightings(query: Owner): Sighting[] | undefined {
    return [...this.crews.keys()].find(({ job }) => job.owner === query)?.sightings();
  }

  private async serve(): Promise<void> {
    this.isServing = true;
    while (this.crews.size > 0) {
      const rings = this.doorbell.rings();
      const served = this.serveFirstReady();
      if (this.crews.size === 0) break;
      if (restMsOf(this.thread) > 0) await setTimeout(restMsOf(this.thread));
      // Messages arrive only between tasks, so going on by microtasks alone would shut new queries out.
      await (served || this.doorbell.rings() !== rings ? setImmediate() : this.doorbell.next(rings));
      // Only now, so that a query that came meanwhile is ahead of it.
      if (served) this.sendToBack(served);
    }
    this.isServing = false;
  }

  /** Gives the first query that ends or uses up its slice. Undefined if all must wait. */
  private serveFirstReady(): Crew | undefined {
    for (const crew of this.crews.keys()) if (this.takeTurn(crew)) return crew;
    return undefined;
  }

  private sendToBack(crew: Crew): void {
    const report = this.crews.get(crew);
    if (report !== undefined && this.crews.delete(crew)) this.crews.set(crew, report);
  }

  /** False if it must wait. */
  private takeTurn(crew: Crew): boolean {
    const deadline = performance.now() + SLICE_MS;
    while (!crew.isOver()) {
      const actor = crew.firstReady();
      if (actor === undefined) return false;
      if (performance.now() >= deadline) return true;
      crew.step(actor, deadline);
    }
    this.crews.get(crew)?.(crew.disband());
    this.crews.delete(crew);
    return true;
  }
}
