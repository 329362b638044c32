/** Bobbin in a process of its own, so that a full heap or an endless loop fails one test. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';

export const HEAP_CAP = '--max-old-space-size=1024';
/** Only for what would never end. */
const KILL_AFTER_MS = 200_000;

/** It is sent as text, so it can use nothing from around it. */
export type Program = (db, bobbin) => unknown;
export type Request = string | Program | { sql: string; options: object };

export class Capped {
  private child: ChildProcess | undefined;

  constructor(private readonly heapCap = HEAP_CAP) {}

  async run(request: Request) {
    if (this.child === undefined) {
      const options = { execArgv: [this.heapCap], serialization: 'advanced' } as const;
      this.child = fork(new URL('./child.mjs', import.meta.url), options);
      await this.reply();
    }
    if (typeof request === 'function') this.child.send({ program: String(request) });
    else this.child.send(typeof request === 'string' ? { sql: request } : request);
    const { value, error } = await this.reply();
    if (error !== undefined) throw error;
    return value;
  }

  end() {
    this.child?.kill('SIGKILL');
    this.child = undefined;
  }

  private async reply() {
    const over = new AbortController();
    const killer = setTimeout(() => this.child.kill('SIGKILL'), KILL_AFTER_MS);
    const death = once(this.child, 'exit', over).then(([status, signal]) => {
      this.child = undefined;
      throw new Error(`The process ended with ${signal ?? status}`);
    });
    try {
      return (await Promise.race([once(this.child, 'message', over), death]))[0];
    } finally {
      clearTimeout(killer);
      over.abort();
    }
  }
}

export function list(length: number, item: (index: number) => string | number, separator = ', ') {
  return Array.from({ length }, (_, index) => item(index)).join(separator);
}

export function nest<Value>(depth: number, innermost: Value, wrap: (inner: Value, level: number) => Value) {
  let value = innermost;
  for (let level = 0; level < depth; level++) value = wrap(value, level);
  return value;
}
