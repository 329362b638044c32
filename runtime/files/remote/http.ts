/** One HTTP exchange, tried again a few times where that may help. `fetch` would unpack bodies and rewrite paths. */
import type { IncomingMessage } from 'node:http';
import { setTimeout } from 'node:timers/promises';

export interface Call {
  readonly method: 'GET' | 'HEAD' | 'PUT' | 'POST' | 'DELETE';
  /** Gives the scheme, the host, the port and any user. */
  readonly origin: URL;
  /** With its query, as it is sent. */
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: Uint8Array;
  /** Certificates to trust in place of the system's. */
  readonly ca?: string;
}

/** A file on some server. */
export interface Resource {
  /** For people, so without a password. */
  readonly name: string;
  /** Throws a `Refusal` unless the status is 200, 206, 412 or 416. */
  get(headers: Call['headers'], signal: AbortSignal): Promise<IncomingMessage>;
}

export const ANSWERS = [200, 206, 412, 416];

const TRIES = 5;
const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 10_000;
const SILENCE_MS = 30_000;
const MAX_REDIRECTS = 8;
const PASSING_STATUSES = [408, 429, 500, 502, 503, 504];
const PASSING_CODES = [
  'ECONNRESET',
  'ECONNREFUSED',
  'EPIPE',
  'ETIMEDOUT',
  'EAI_AGAIN',
  'ERR_STREAM_PREMATURE_CLOSE',
];

/** The server answered, but not as was hoped. */
export class Refusal extends Error {
  readonly status: number;
  readonly pauseMs: number;

  constructor({ statusCode = 0, statusMessage, headers }: IncomingMessage, detail = statusMessage) {
    super(`the server answered ${statusCode} ${detail}`);
    this.status = statusCode;
    this.pauseMs = 1000 * Number(headers['retry-after']) || 0;
  }
}

export async function send({ origin, body, ...call }: Call, signal: AbortSignal): Promise<IncomingMessage> {
  const { request } = await (origin.protocol === 'https:' ? import('node:https') : import('node:http'));
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const sent = request(origin, { ...call, timeout: SILENCE_MS }, resolve).on('error', reject);
    // Given the signal itself, Node would leave it on the socket, which later statements use too.
    const abort = (): void => void sent.destroy(signal.reason as Error);
    signal.addEventListener('abort', abort);
    sent.on('close', () => signal.removeEventListener('abort', abort));
    sent.on('timeout', () => sent.destroy(passingError(`the server was silent for ${SILENCE_MS / 1000} s`)));
    sent.end(body);
  });
}

export function passingError(message: string): Error {
  return Object.assign(new Error(message), { code: 'ECONNRESET' });
}

/** `exchange` reads the body too, since a connection may break in the middle of it. */
export async function withRetries<Result>(
  exchange: () => Promise<Result>,
  signal: AbortSignal,
): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await exchange();
    } catch (error) {
      const { code = '', message } = error as NodeJS.ErrnoException;
      const isRefusal = error instanceof Refusal;
      if (!(isRefusal ? PASSING_STATUSES.includes(error.status) : PASSING_CODES.includes(code))) throw error;
      if (tries === TRIES)
        throw new Error(`${message || code}, at the last of ${TRIES} tries`, { cause: error });
      const pauseMs = Math.max(
        FIRST_PAUSE_MS * 2 ** (tries - 1) * (0.5 + Math.random() / 2),
        isRefusal ? error.pauseMs : 0,
      );
      await setTimeout(Math.min(pauseMs, MAX_PAUSE_MS), undefined, { signal });
    }
  }
}

export function webResource(url: URL): Resource {
  const shown = new URL(url);
  shown.username = shown.password = '';
  return { name: shown.href, get: (headers, signal) => following(url, headers, signal) };
}

async function following(
  first: URL,
  headers: Call['headers'],
  signal: AbortSignal,
): Promise<IncomingMessage> {
  for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await send(
      { method: 'GET', origin: url, path: url.pathname + url.search, headers },
      signal,
    );
    const { statusCode = 0, headers: answer } = response;
    if (ANSWERS.includes(statusCode)) return response;
    response.destroy();
    if (statusCode < 300 || statusCode >= 400 || answer.location === undefined) throw new Refusal(response);
    const next = new URL(answer.location, url);
    if (next.protocol !== 'https:' && next.protocol !== url.protocol)
      throw new Error(`it redirects from ${url.protocol} to ${next.protocol}`);
    url = next;
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}
