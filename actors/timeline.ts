/** What one actor did when, for the picture of a query. */
export interface Span {
  /** In milliseconds since 1970, which all threads agree on. */
  readonly start: number;
  readonly end: number;
  /** How much of it the actor worked. It is all or none, unless spans have been merged. */
  readonly busyMs: number;
  /** What it waited for in the rest, or in most of that. */
  readonly waitedFor?: string;
}

/** Past this, neighbours are merged, so a long query has a coarser timeline and not a larger one. */
const MAX_SPANS = 256;
/** A shorter pause is the scheduler's own work. */
const LEAST_WAIT_MS = 0.05;

export class Timeline {
  spans: Span[] = [];
  private leastSpanMs = 0;

  /** The times are those of `performance.now`. The actor has been waiting since its last step. */
  noteStep(began: number, ended: number, waitedFor: string): void {
    const [start, end] = [performance.timeOrigin + began, performance.timeOrigin + ended];
    const last = this.spans.at(-1);
    if (last !== undefined && start - last.end >= LEAST_WAIT_MS)
      this.add({ start: last.end, end: start, busyMs: 0, waitedFor });
    this.add({ start, end, busyMs: ended - began });
    while (this.spans.length > MAX_SPANS) {
      this.leastSpanMs = Math.max(2 * this.leastSpanMs, (2 * (end - this.spans[0].start)) / MAX_SPANS);
      for (const span of this.spans.splice(0)) this.add(span);
    }
  }

  private add(span: Span): void {
    const last = this.spans.at(-1);
    const continues = last?.waitedFor === undefined && span.waitedFor === undefined;
    if (last === undefined || !(continues || last.end - last.start < this.leastSpanMs)) this.spans.push(span);
    else this.spans[this.spans.length - 1] = merged(last, span);
  }
}

function merged(first: Span, second: Span): Span {
  const idleMs = ({ start, end, busyMs, waitedFor }: Span): number =>
    waitedFor === undefined ? -1 : end - start - busyMs;
  const { waitedFor } = idleMs(first) >= idleMs(second) ? first : second;
  return { start: first.start, end: second.end, busyMs: first.busyMs + second.busyMs, waitedFor };
}
