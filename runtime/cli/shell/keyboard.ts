import { emitKeypressEvents, type Key } from 'node:readline';
import type { ReadStream, WriteStream } from 'node:tty';

/** `name` is such as `left`, `ctrl-a` or `meta-b`. Whatever is typed or pasted is `text`. */
export interface Stroke {
  readonly name: string;
  readonly text?: string;
}

const MARK_PASTES = { on: '\x1b[?2004h', off: '\x1b[?2004l' };

/** The keys that are pressed, in order. Those typed while a statement runs wait their turn, except Ctrl-C. */
export class Keyboard {
  private readonly strokes: Stroke[] = [];
  private wake: (() => void) | undefined;
  private interrupt: (() => void) | undefined;
  private pasted: string | undefined;

  constructor(
    private readonly input: ReadStream,
    private readonly output: WriteStream,
  ) {
    emitKeypressEvents(input);
    input.on('keypress', (text: string | undefined, key: Key) => this.press(text, key));
    input.on('end', () => this.add({ name: 'hangup' })).on('error', () => this.add({ name: 'hangup' }));
    this.take();
  }

  get hasMore(): boolean {
    return this.strokes.length > 0;
  }

  async next(): Promise<Stroke> {
    for (;;) {
      const stroke = this.strokes.shift();
      if (stroke !== undefined) return stroke;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
  }

  /** Until `work` ends, Ctrl-C calls `interrupt` and drops what was typed ahead. */
  async interruptibly(interrupt: () => void, work: () => Promise<void>): Promise<void> {
    this.interrupt = interrupt;
    process.on('SIGINT', interrupt);
    try {
      await work();
    } finally {
      process.off('SIGINT', interrupt);
      this.interrupt = undefined;
    }
  }

  /** Gives the terminal back to the user's shell until that continues us. */
  suspend(): void {
    if (process.platform === 'win32') return;
    this.release();
    process.kill(process.pid, 'SIGTSTP');
    this.take();
  }

  release(): void {
    this.output.write(MARK_PASTES.off);
    this.input.setRawMode(false).pause();
  }

  private take(): void {
    this.input.setRawMode(true).resume();
    this.output.write(MARK_PASTES.on);
  }

  private press(text: string | undefined, { name, ctrl, meta }: Key): void {
    if (name === 'paste-start') this.pasted = '';
    else if (name === 'paste-end') {
      this.add({ name: 'text', text: this.pasted?.replace(/\r\n?/g, '\n') });
      this.pasted = undefined;
    } else if (this.pasted !== undefined) this.pasted += text ?? '';
    else if (ctrl && name === 'c' && this.interrupt !== undefined) {
      this.strokes.length = 0;
      this.interrupt();
    } else if (text !== undefined && !ctrl && !meta && !/\p{Cc}/u.test(text))
      this.add({ name: 'text', text });
    else this.add({ name: `${ctrl ? 'ctrl-' : meta ? 'meta-' : ''}${name}` });
  }

  private add(stroke: Stroke): void {
    this.strokes.push(stroke);
    this.wake?.();
  }
}
