/**
 * The threads that all databases share. Piscina starts each when it is first needed, and again after it
 * has died. Each hosts one scheduler, called through Comlink. None of it keeps the process alive.
 */
import { MessageChannel, type Worker } from 'node:worker_threads';
import { type Endpoint, type Remote, wrap } from 'comlink';
import type { Piscina } from 'piscina';
import { arena } from '../operators/index.ts';
import { type Sighting, watchForDeadlock } from './deadlock.ts';
import { countActors, Doorbell, MAIN_THREAD } from './doorbell.ts';
import type { Host } from './host.ts';
import { type Job, type ThreadReport, toFailure } from './job.ts';
import type { Scheduler } from './scheduler.ts';
import { MAX_THREADS, threads } from './threads.ts';
import { answerCalls } from './user-calls.ts';
import type { Appointment } from './worker.ts';

const OTHER_THREADS_AFTER_MS = 50;

export const mainDoorbell = new Doorbell(MAIN_THREAD);

class PoolThread {
  isDead = false;
  readonly started: Promise<void>;
  /** Comlink's calls never settle once the other side has died, so their endings are kept here. */
  private readonly calls = new Map<Job, (report: ThreadReport) => void>();
  private readonly scheduler: Remote<Scheduler>;
  private cause = 'it was terminated or ran out of memory';

  constructor(
    piscina: Piscina,
    private readonly thread: number,
  ) {
    const { port1, port2 } = new MessageChannel();
    this.scheduler = wrap<Scheduler>(port1 as unknown as Endpoint);
    // A port closes only after its thread has run its last instruction, so the query's pages may then be freed.
    port1.on('close', () => this.mourn());
    port1.unref();
    const { port1: answering, port2: line } = new MessageChannel();
    answerCalls(answering, thread);
    const appointment: Appointment = { thread, memory: arena().memory, port: port2, line };
    this.started = new Promise((resolve) => {
      const givenUp = new AbortController();
      const fail = (error: Error): void => {
        this.cause = `it could not start: ${error.message}`;
        // No job has been posted yet, so there is no need to wait for the thread to end.
        this.mourn();
        givenUp.abort();
        port1.close();
        answering.close();
        resolve();
      };
      // When the worker's file fails to load, piscina says so here and leaves the task pending.
      piscina.once('error', fail);
      // If the system refuses a thread, piscina throws rather than rejects.
      void new Promise((appointed) =>
        appointed(piscina.run(appointment, { transferList: [port2, line], signal: givenUp.signal })),
      )
        .then(() => resolve(), fail)
        .finally(() => piscina.off('error', fail));
    });
  }

  get load(): number {
    return this.calls.size;
  }

  run(job: Job): Promise<ThreadReport> {
    return new Promise((resolve) => {
      const end = (report: ThreadReport): void => {
        this.calls.delete(job);
        resolve(report);
      };
      this.calls.set(job, end);
      // A start may be given up while the thread lives, and it must not then hold a job whose memory is freed.
      this.started
        .then(async () => (this.isDead ? undefined : end(await this.scheduler.run(job))))
        .catch((error: unknown) => end({ actors: [], failure: toFailure(error) }));
    });
  }

  /** Undefined if the job is starting or ending here. It never settles if the thread dies, which ends the job. */
  async sightings(job: Job): Promise<Sighting[] | undefined> {
    return this.calls.has(job) ? this.scheduler.sightings(job.owner) : [];
  }

  private mourn(): void {
    if (this.isDead) return;
    this.isDead = true;
    countActors(this.thread, -countActors(this.thread, 0));
    const message = `A worker thread was lost: ${this.cause}`;
    for (const end of this.calls.values()) end({ actors: [], failure: { code: 'WORKER_LOST', message } });
  }
}

class Pool {
  private readonly threads: PoolThread[] = [];
  private readonly watched = new WeakSet<Worker>();
  private readonly piscina = threads().piscina;
  private size = 1;

  get workers(): readonly Worker[] {
    return this.piscina.threads;
  }

  /** Settles when one thread is up. The others would slow a first query, so they start a little later unless it needs them. */
  async grow(size: number): Promise<void> {
    await this.thread(1).started;
    if (size <= this.size) return;
    this.size = size;
    setTimeout(() => {
      for (let thread = 2; thread <= size; thread++) this.thread(thread);
    }, OTHER_THREADS_AFTER_MS).unref();
  }

  /** A query that needs few threads gets those with the fewest queries, from among the first `size`. */
  host(instances: number, size: number): Host {
    const chosen = Array.from({ length: size }, (_, index) => index + 1)
      .sort((a, b) => (this.threads[a]?.load ?? 0) - (this.threads[b]?.load ?? 0))
      .slice(0, instances);
    return {
      threads: chosen,
      start: (job) => job.threads.map((thread) => this.thread(thread).run(job)),
      progress: (rings) => mainDoorbell.next(rings),
      watch: (job, found) => watchForDeadlock(() => this.sightings(chosen, job), found),
    };
  }

  private async sightings(chosen: readonly number[], job: Job): Promise<Sighting[] | undefined> {
    const seen = await Promise.all(chosen.map((thread) => this.threads[thread].sightings(job)));
    return seen.every((actors) => actors !== undefined) ? seen.flat() : undefined;
  }

  private thread(thread: number): PoolThread {
    if (this.threads[thread]?.isDead !== false) {
      this.threads[thread] = new PoolThread(this.piscina, thread);
      this.watchStartingWorkers();
    }
    return this.threads[thread];
  }

  /** Piscina says nothing of a worker that ends before it has a task, and the task would wait for ever. */
  private watchStartingWorkers(): void {
    for (const worker of this.piscina.threads.filter((other) => !this.watched.has(other))) {
      const { threadId } = worker;
      this.watched.add(worker);
      worker.once('exit', () => {
        if (!threads().hosting.delete(threadId)) this.piscina.emit('error', new Error('it was terminated'));
      });
    }
  }
}

let shared: Pool | undefined;

export function pool(): Pool {
  shared ??= new Pool();
  return shared;
}

export function liveActors(): number {
  return Array.from({ length: MAX_THREADS + 1 }, (_, thread) => countActors(thread, 0)).reduce(
    (a, b) => a + b,
  );
}
