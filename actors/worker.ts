/** What piscina loads on each thread. */
import type { MessagePort } from 'node:worker_threads';
import { type Endpoint, expose } from 'comlink';
import { attachArena } from '../operators/index.ts';
import { Scheduler } from './scheduler.ts';
import { connectToMainThread } from './user-calls.ts';

export interface Appointment {
  readonly thread: number;
  readonly memory: WebAssembly.Memory;
  readonly port: MessagePort;
  /** For calls of user functions. */
  readonly line: MessagePort;
}

/** The scheduler outlives this task: a task left pending would keep the whole process alive. */
export default function hostScheduler({ thread, memory, port, line }: Appointment): void {
  attachArena(memory);
  connectToMainThread(line, thread);
  // Comlink would leave such a call unanswered for ever. The death of a thread is heard of.
  port.on('messageerror', (error) => {
    throw error;
  });
  expose(new Scheduler(thread), port as unknown as Endpoint);
}
