import type { Workspace } from '../../../memory/index.ts';
import { Problem } from '../../files/problems.ts';
import { Scratch } from '../../scratch.ts';

const MAX_BYTES = 2 ** 31 - 2 ** 16;

/** Buffers follow the largest row, which a few bytes of a file can make as large as they like. */
export function checkedSize(bytes: number): number {
  if (bytes <= MAX_BYTES) return bytes;
  throw new Problem('a list, struct or map takes more than 2 GiB', 'LIMIT_EXCEEDED');
}

/** Bytes that are added at one end and taken from the other. Kernels do both, and the addresses are then moved. */
export class ByteQueue {
  start = 0;
  end = 0;
  private limit = 0;
  private readonly memory: Scratch;

  constructor(workspace: Workspace) {
    this.memory = new Scratch(workspace);
  }

  get bytes(): number {
    return this.end - this.start;
  }

  clear(): void {
    this.start = this.end;
  }

  /** Makes room for this much at the end, and a little more, and gives the end. It may move what is queued. */
  reserve(bytes: number): number {
    if (this.limit !== 0 && this.end + bytes <= this.limit) return this.end;
    const kept = { address: this.start, bytes: this.bytes };
    // Room for as much again as was moved pays for the move.
    const room = this.memory.keep(kept, Math.min(MAX_BYTES, checkedSize(kept.bytes + bytes) + kept.bytes));
    this.start = room.address;
    this.end = room.address + kept.bytes;
    this.limit = room.address + room.bytes;
    return this.end;
  }
}
