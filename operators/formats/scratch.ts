import { copy, type Workspace } from '../memory/index.ts';
import { type Span, TARGET_SLACK } from './codecs/index.ts';

/** Below this, buffers share pages, which matters when thousands of columns are read. */
const SMALL_BYTES = 4096;

/** Memory that is used again and again, and grows to the largest request. Kernels may write a little past it. */
export class Scratch {
  private address = 0;
  private capacity = 0;

  constructor(private readonly workspace: Workspace) {}

  /** What the buffer held is lost. */
  take(bytes: number): Span {
    const needed = bytes + TARGET_SLACK;
    if (needed > this.capacity) this.grow(needed);
    return { address: this.address, bytes };
  }

  /** Like `take`, but the result begins with `kept`, which lies in this buffer. */
  keep(kept: Span, bytes: number): Span {
    const [address, capacity] = [this.address, this.capacity];
    if (bytes + TARGET_SLACK > capacity) this.allocate(bytes + TARGET_SLACK);
    copy(this.address, kept.address, kept.bytes);
    if (this.address !== address && capacity > SMALL_BYTES) this.workspace.free(address);
    return { address: this.address, bytes };
  }

  private grow(needed: number): void {
    if (this.capacity > SMALL_BYTES) this.workspace.free(this.address);
    this.capacity = 0;
    this.allocate(needed);
  }

  private allocate(needed: number): void {
    // Pages of one column are much alike, so a little to spare saves growing again.
    const capacity = needed <= SMALL_BYTES ? 2 ** Math.ceil(Math.log2(needed)) : needed + (needed >>> 4);
    this.address =
      capacity <= SMALL_BYTES ? this.workspace.reserve(capacity) : this.workspace.allocate(capacity);
    this.capacity = capacity;
  }
}
