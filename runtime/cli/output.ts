import type { WriteStream } from 'node:tty';

const BUFFER_CHARACTERS = 65536;

/** Gathers small pieces of text into large writes. A slow reader holds the writer back. */
export class Output {
  /** Why the stream takes no more, once it has failed. */
  failure?: NodeJS.ErrnoException;
  isEmpty = true;
  private pending = '';
  private lastWrite = Promise.resolve();
  private wake?: () => void;

  /** A failed write aborts `stop`, and once that is aborted for any reason, flushing fails. */
  constructor(
    readonly stream: WriteStream,
    private readonly stop: AbortController,
  ) {
    stream.on('error', this.fail);
    stop.signal.addEventListener('abort', () => this.wake?.());
  }

  /** For a stream that outlives this. */
  detach(): void {
    this.stream.off('error', this.fail);
  }

  /** False when the caller should flush before it writes more. */
  write(text: string): boolean {
    if (text === '') return true;
    // What is pending goes out as soon as the query pauses, so the rows of a slow one show as they come.
    if (this.pending === '') setImmediate(() => this.send());
    this.pending += text;
    this.isEmpty = false;
    return this.pending.length + this.stream.writableLength < BUFFER_CHARACTERS;
  }

  async flush(): Promise<void> {
    this.stop.signal.throwIfAborted();
    this.send();
    await new Promise<void>((resolve) => {
      this.wake = resolve;
      // Writes to a file end at once, and without a turn of the event loop no Ctrl-C would be seen.
      void this.lastWrite.then(() => setImmediate(resolve));
    });
    this.stop.signal.throwIfAborted();
  }

  private send(): void {
    const text = this.pending;
    if (text === '' || this.stop.signal.aborted) return;
    this.pending = '';
    this.lastWrite = new Promise<void>((resolve, reject) => {
      this.stream.write(text, (error) => (error ? reject(error) : resolve()));
    }).catch(this.fail);
  }

  private readonly fail = (error: NodeJS.ErrnoException): void => {
    this.failure ??= error;
    this.stop.abort();
  };
}
