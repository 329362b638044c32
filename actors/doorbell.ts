/**
 * Each thread has one doorbell: a counter that anyone raises after changing something the thread may be
 * waiting for. A thread reads the counter, looks at all its waits, and sleeps only while the counter is as
 * it read it, so no ring is lost. There is one sleeper a thread, because abandoned ones would stay queued.
 */
import { arena, DOORBELLS } from '../operators/index.ts';
import { MAX_THREADS } from './threads.ts';

/** Threads of the pool count from 1. */
export const MAIN_THREAD = 0;
/** From here on are the bells of the threads that the seeded scheduler imitates. Nobody sleeps on them. */
export const FIRST_IMITATED_THREAD = MAX_THREADS + 1;

const CACHE_LINE_BYTES = 64;

function wordOf(thread: number): number {
  return (DOORBELLS + thread * CACHE_LINE_BYTES) / 4;
}

export function ring(thread: number): void {
  const { words } = arena();
  Atomics.add(words, wordOf(thread), 1);
  Atomics.notify(words, wordOf(thread));
}

/** For news from the outside world, which does not know who waits for it. */
export function wakeAll(): void {
  for (let thread = 0; thread < FIRST_IMITATED_THREAD + MAX_THREADS; thread++) ring(thread);
}

/** The word after a thread's doorbell counts the actors that live on it. */
export function countActors(thread: number, change: number): number {
  return Atomics.add(arena().words, wordOf(thread) + 1, change) + change;
}

/** For tests and benchmarks: makes a straggler of a thread, which then rests for so long after each slice of work. */
export function slowThread(thread: number, restMs: number): void {
  Atomics.store(arena().words, wordOf(thread) + 2, restMs);
}

export function restMsOf(thread: number): number {
  return Atomics.load(arena().words, wordOf(thread) + 2);
}

export class Doorbell {
  private sleepers: (() => void)[] = [];
  private isListening = false;

  constructor(private readonly thread: number) {}

  rings(): number {
    return Atomics.load(arena().words, wordOf(this.thread));
  }

  /** Settles once the bell has been rung more than `rings` times, or sooner. It does not keep Node alive. */
  next(rings: number): Promise<void> {
    if (this.rings() !== rings) return Promise.resolve();
    if (!this.isListening) {
      const { value } = Atomics.waitAsync(arena().words, wordOf(this.thread), rings);
      if (typeof value === 'string') return Promise.resolve();
      this.isListening = true;
      void value.then(() => {
        this.isListening = false;
        this.wake();
      });
    }
    return new Promise((resolve) => this.sleepers.push(resolve));
  }

  /** Like `next`, but nothing else runs on the thread meanwhile. */
  block(rings: number): void {
    Atomics.wait(arena().words, wordOf(this.thread), rings);
  }

  /** For news from this same thread. */
  wake(): void {
    for (const resolve of this.sleepers.splice(0)) resolve();
  }
}
