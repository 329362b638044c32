/** One client's socket, as messages. Neither what it sends nor what it fails to read can pile up in memory. */
import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { type SecureContext, TLSSocket } from 'node:tls';
import { errorFields, fatal, protocolViolation } from './errors.ts';
import { FieldReader, FieldWriter } from './fields.ts';

const BUFFER_BYTES = 65536;
/** For the last words to reach a client that may not be reading. */
const PARTING_MS = 1000;

export class Wire {
  readonly out = new FieldWriter();
  /** Aborted once the client has gone. */
  readonly gone = new AbortController();
  private chunks: Buffer[] = [];
  private buffered = 0;
  private wanted = 0;
  private wake: (() => void) | undefined;

  constructor(private socket: Socket) {
    socket.setNoDelay(true).setKeepAlive(true, 60_000);
    this.listen();
  }

  get isEncrypted(): boolean {
    return this.socket instanceof TLSSocket;
  }

  /** The first message has no type. */
  async opening(maxBytes: number): Promise<FieldReader> {
    const length = (await this.read(4)).readInt32BE();
    if (length < 8) throw protocolViolation('A message has an impossible length');
    if (length > maxBytes) throw fatal('54000', `A message is longer than ${maxBytes} bytes`);
    return new FieldReader(await this.read(length - 4));
  }

  async next(maxBytes: number): Promise<{ readonly type: string; readonly fields: FieldReader }> {
    const head = await this.read(5);
    const length = head.readInt32BE(1);
    if (length < 4) throw protocolViolation('A message has an impossible length');
    if (length > maxBytes) throw fatal('54000', `A message is longer than ${maxBytes} bytes`);
    return { type: String.fromCharCode(head[0]), fields: new FieldReader(await this.read(length - 4)) };
  }

  async nextType(): Promise<string> {
    await this.fill(1);
    return String.fromCharCode(this.chunks[0][0]);
  }

  get isFull(): boolean {
    return this.out.length >= BUFFER_BYTES;
  }

  /** Waits until the client has room for more, or `signal` is aborted. Other clients get a turn meanwhile. */
  async flush(signal?: AbortSignal): Promise<void> {
    this.send();
    await setImmediate();
    const onAbort = (): void => this.wake?.();
    signal?.addEventListener('abort', onAbort);
    try {
      await this.until(() => !this.socket.writableNeedDrain || signal?.aborted === true);
    } finally {
      signal?.removeEventListener('abort', onAbort);
    }
  }

  send(): void {
    if (this.out.length > 0 && this.socket.writable) this.socket.write(this.out.take());
  }

  report(type: 'E' | 'N', fields: Readonly<Record<string, string | undefined>>): void {
    const { out } = this;
    out.message(type, () => {
      for (const [letter, value] of Object.entries(fields))
        if (value !== undefined) out.text(letter).string(value);
      out.string('');
    });
  }

  encrypt(secureContext: SecureContext): void {
    // Whoever stands between us and the client could have added them.
    if (this.buffered > 0) throw protocolViolation('Unencrypted bytes followed the request for TLS');
    this.socket.write('S');
    this.socket.removeAllListeners('data');
    this.socket = new TLSSocket(this.socket, { isServer: true, secureContext });
    this.listen();
  }

  close(error?: unknown): void {
    if (this.gone.signal.aborted) return;
    if (error !== undefined) this.report('E', errorFields(error));
    this.send();
    this.socket.end().resume();
    setTimeout(() => this.socket.destroy(), PARTING_MS).unref();
    this.lose();
  }

  private listen(): void {
    const { socket } = this;
    socket.on('data', (chunk: Buffer) => {
      if (this.gone.signal.aborted) return;
      this.chunks.push(chunk);
      this.buffered += chunk.length;
      // Reading on is how a client that has vanished is noticed, so it stops only if that is far ahead.
      if (this.buffered > this.wanted + 16 * BUFFER_BYTES) socket.pause();
      this.wake?.();
    });
    socket.on('drain', () => this.wake?.());
    socket.on('error', () => socket.destroy());
    socket.on('end', () => this.close()).on('close', () => this.lose());
  }

  private lose(): void {
    this.gone.abort(fatal('08006', 'The connection was lost'));
    this.wake?.();
  }

  private async read(bytes: number): Promise<Buffer> {
    if (bytes === 0) return Buffer.alloc(0);
    await this.fill(bytes);
    if (this.chunks[0].length < bytes) this.chunks = [Buffer.concat(this.chunks)];
    const [first] = this.chunks;
    if (first.length === bytes) this.chunks.shift();
    else this.chunks[0] = first.subarray(bytes);
    this.buffered -= bytes;
    return first.subarray(0, bytes);
  }

  /** The client may be waiting for our answers before it says more. */
  private async fill(bytes: number): Promise<void> {
    if (this.buffered < bytes) {
      this.send();
      this.wanted = bytes;
      this.socket.resume();
    }
    await this.until(() => this.buffered >= bytes);
    this.wanted = 0;
  }

  private async until(isOver: () => boolean): Promise<void> {
    for (;;) {
      this.gone.signal.throwIfAborted();
      if (isOver()) return;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
  }
}
