/**
 * Holds what a caller gives until all of it has come: a little in memory, and more in a temporary file. So a slow
 * iterator holds up no other writer, a long one needs no memory, and the query that stores it can be run again.
 */
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import type { FileVersion } from '../../operators/index.ts';
import { blaming } from '../files/index.ts';
import type { Runner } from '../statements/runner.ts';

const MOST_IN_MEMORY = 2 ** 21;
const SLICE_MS = 5;

export class Staging {
  bytes = 0;
  private held: Uint8Array[] = [];
  private heldBytes = 0;
  private path: string | undefined;
  private sliceEnd = performance.now() + SLICE_MS;

  constructor(private readonly runner: Runner) {}

  /** The main thread is the user's. Whoever works on it asks this now and then, and if so calls `rest`. */
  get isDue(): boolean {
    return this.heldBytes > MOST_IN_MEMORY || performance.now() > this.sliceEnd;
  }

  /** The bytes must not change afterwards. */
  add(bytes: Uint8Array): void {
    this.held.push(bytes);
    this.heldBytes += bytes.length;
    this.bytes += bytes.length;
  }

  async rest(): Promise<void> {
    await (this.heldBytes > MOST_IN_MEMORY ? this.toFile() : setImmediate());
    this.runner.checkInterrupted();
    this.sliceEnd = performance.now() + SLICE_MS;
  }

  async content(): Promise<Uint8Array | FileVersion> {
    return this.path === undefined ? new Uint8Array(Buffer.concat(this.held)) : this.toFile();
  }

  async toFile(): Promise<FileVersion> {
    const { copies } = this.runner.inputs;
    const held = this.held.splice(0);
    this.heldBytes = 0;
    const write = async (): Promise<string> => {
      this.path ??= await copies.newFile();
      await pipeline(held, createWriteStream(this.path, { flags: 'a' }));
      return this.path;
    };
    const copy = await copies.during(write()).catch(blaming('Cannot keep the rows in a temporary file'));
    return { path: 'the given rows', size: this.bytes, copy };
  }
}
