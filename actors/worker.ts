/** What piscina loads on each thread. */
import type { MessagePort } from 'node:worker_threads';
import { type Endpoint, expose } from 'comlink';
import { attachArena } from '../operators/index.ts';
import { Scheduler } from './scheduler.ts';

export interface Appointment {
  readonly thread: number;
  readonly memory: WebAssembly.Memory;
  readonly port: MessagePort;
}

/** The scheduler outlives this task: a task left pending would keep the whole process alive. */
export default function hostScheduler({ thread, memory, port }: Appointment): void {
  attachArena(memory);
  expose(new Scheduler(thread), port as unknown as Endpoint);
}
