import { arena, type Owner } from './arena.ts';
import { freeHeap, HEAP_RECORD_BYTES, initHeap } from './heap.ts';

const SMALL_BYTES = 8192;
const SMALL_RUN_BYTES = 65536;

/** The memory of one stage instance, which is all freed when the instance ends. */
export class Workspace {
  private readonly runs = new Set<number>();
  private readonly heaps: number[] = [];
  private smallCursor = 0;
  private smallEnd = 0;

  constructor(readonly owner: Owner) {}

  /** Whole pages, which may be freed early. */
  allocate(bytes: number): number {
    const address = arena().allocate(this.owner, bytes);
    this.runs.add(address);
    return address;
  }

  free(address: number): void {
    if (this.runs.delete(address)) arena().free(address);
  }

  /** Memory that stays until the end, so that small pieces can share a page. Aligned to 16 bytes. */
  reserve(bytes: number): number {
    if (bytes > SMALL_BYTES) return this.allocate(bytes);
    if (this.smallCursor === 0 || this.smallCursor + bytes > this.smallEnd) {
      this.smallCursor = this.allocate(SMALL_RUN_BYTES);
      this.smallEnd = this.smallCursor + SMALL_RUN_BYTES;
    }
    const address = this.smallCursor;
    this.smallCursor += (bytes + 15) & ~15;
    return address;
  }

  /** Starts a heap, whose record lies at the given address or in reserved memory. */
  heap(record = this.reserve(HEAP_RECORD_BYTES)): number {
    initHeap(record, this.owner);
    this.heaps.push(record);
    return record;
  }

  close(): void {
    for (const heap of this.heaps.splice(0)) freeHeap(heap);
    for (const run of this.runs) this.free(run);
    this.smallCursor = 0;
  }
}
