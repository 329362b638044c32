import type { WriteStream } from 'node:tty';
import type { Progress } from '../index.ts';
import { isDumb, widthOf } from './terminal.ts';

const SHOWN_AFTER_MS = 500;
const MOST_CELLS = 40;
/** For the figures beside the bar. */
const TEXT_CELLS = 20;

/** One line on a terminal, once a statement has run for a while. */
export class ProgressBar {
  /** Undefined if there is nowhere to draw. */
  readonly listener: ((progress: Progress) => void) | undefined;
  private readonly startedAt = performance.now();
  private state: 'waiting' | 'shown' | 'removed' = 'waiting';

  constructor(private readonly stream: WriteStream) {
    this.listener = stream.isTTY && !isDumb() ? ({ fraction }) => this.draw(fraction) : undefined;
  }

  /** For good. */
  remove(): void {
    if (this.state === 'shown') this.stream.write('\r\x1b[K');
    this.state = 'removed';
  }

  private draw(fraction: number): void {
    const elapsedMs = performance.now() - this.startedAt;
    if (this.state === 'removed' || elapsedMs < SHOWN_AFTER_MS) return;
    this.state = 'shown';
    const cells = Math.max(0, Math.min(MOST_CELLS, widthOf(this.stream) - TEXT_CELLS));
    const bar = '█'.repeat(Math.floor(fraction * cells)).padEnd(cells, '░');
    const percent = String(Math.floor(fraction * 100)).padStart(3);
    this.stream.write(`\r${percent}% ${bar} ${(elapsedMs / 1000).toFixed(1)} s\x1b[K`);
  }
}
