/** What each client has been told, in a file that outlasts its process. */
import { ok } from 'node:assert';
import { openSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import type { Marks } from './model.ts';

const ENTRY_BYTES = 8;

export class Ledger {
  private descriptor: number | undefined;

  constructor(private readonly path: string) {}

  create(clients: number): void {
    writeFileSync(this.path, Buffer.alloc(clients * ENTRY_BYTES));
  }

  /** So many of its commits are acknowledged, and so many may have been made. */
  note(client: number, acknowledged: number, possible: number): void {
    this.descriptor ??= openSync(this.path, 'r+');
    writeSync(this.descriptor, Uint32Array.of(acknowledged, possible), 0, ENTRY_BYTES, client * ENTRY_BYTES);
  }

  get acknowledged(): Marks {
    return this.column(0);
  }

  get possible(): Marks {
    return this.column(4);
  }

  private column(offset: number): Marks {
    const bytes = readFileSync(this.path);
    return Array.from({ length: bytes.length / ENTRY_BYTES }, (_, client) =>
      bytes.readUInt32LE(client * ENTRY_BYTES + offset),
    );
  }
}

export function checkNoneLost(found: Marks, acknowledged: Marks, where: string): void {
  ok(
    found.length === acknowledged.length && acknowledged.every((commits, client) => found[client] >= commits),
    `Lost commit: ${where} has ${found.join()}, but ${acknowledged.join()} were acknowledged`,
  );
}
