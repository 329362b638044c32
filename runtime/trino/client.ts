/** Trino's client protocol: POST a statement, then GET each `nextUri` until there is none. */
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { SqlError } from '../../planner/index.ts';
import { type Call, Refusal, send } from '../files/index.ts';
import { systemCode } from '../storage/disk/errors.ts';
import type { TrinoOptions } from './options.ts';
import { type Page, pageIn, type Rows } from './pages.ts';

const STATEMENTS = '/v1/statement';
const BUSY_STATUSES = [429, 502, 503, 504];
const FIRST_PAUSE_MS = 50;
const MAX_PAUSE_MS = 2000;
const MAX_BUSY_MS = 120_000;
const MAX_BREAKS = 5;
const CANCEL_WITHIN_MS = 2000;
/** Trino abandons a query whose client has been silent for five minutes. */
const HEARTBEAT_MS = 30_000;

export class TrinoClient {
  // Truly private, so that no logger or inspector can show the secrets.
  readonly #options: TrinoOptions;
  private readonly server: URL;
  /** The path under which a proxy serves it, or nothing. */
  private readonly prefix: string;

  constructor(options: TrinoOptions) {
    this.#options = { ...options };
    this.server = new URL(options.url);
    this.prefix = this.server.pathname.replace(/\/$/, '');
  }

  get catalog(): string {
    return this.#options.catalog.toLowerCase();
  }

  get schema(): string {
    return this.#options.schema.toLowerCase();
  }

  /** Many have no rows. Leaving early, for whatever reason, ends the query in Trino. */
  async *pages(sql: string, signal: AbortSignal): AsyncGenerator<Page, void> {
    signal.throwIfAborted();
    let next: string | undefined;
    try {
      let page = await this.fetch('POST', this.prefix + STATEMENTS, signal, sql);
      for (;;) {
        next = page.nextUri === undefined ? undefined : this.pathOf(page.nextUri);
        signal.throwIfAborted();
        if (page.failure !== undefined) throw page.failure;
        const heartbeat = setInterval(() => void this.tell('HEAD', next), HEARTBEAT_MS).unref();
        try {
          yield page;
        } finally {
          clearInterval(heartbeat);
        }
        if (next === undefined) return;
        page = await this.fetch('GET', next, signal);
      }
    } finally {
      await this.tell('DELETE', next);
    }
  }

  async rows(sql: string, signal: AbortSignal): Promise<Rows> {
    const pages: Rows[] = [];
    for await (const { rows } of this.pages(sql, signal)) pages.push(rows);
    return pages.flat();
  }

  /** Credentials go only to the server that the user named, whatever it calls itself behind a proxy. */
  private pathOf(uri: string): string {
    const { pathname, search } = new URL(uri, this.server);
    return (pathname.startsWith(STATEMENTS) ? this.prefix : '') + pathname + search;
  }

  /** If a DELETE does not arrive, Trino abandons the query by itself. Before version 475 it refuses a HEAD. */
  private async tell(method: 'HEAD' | 'DELETE', path: string | undefined): Promise<void> {
    if (path !== undefined)
      await this.exchange(method, path, AbortSignal.timeout(CANCEL_WITHIN_MS)).catch(() => {});
  }

  /** Asking for a page again is safe. A POST that broke may have arrived, and only one that was refused is repeated. */
  private async fetch(
    method: 'GET' | 'POST',
    path: string,
    signal: AbortSignal,
    sql?: string,
  ): Promise<Page> {
    const deadline = performance.now() + MAX_BUSY_MS;
    let breaks = 0;
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(MAX_PAUSE_MS, 2 * pauseMs)) {
      // Only the answer to a POST tells how to cancel, so an abort gives it a moment to come.
      const patience = method === 'POST' ? afterAWhile(signal) : { signal, end: (): void => {} };
      let wantedMs = 0;
      try {
        const page = pageIn(await this.exchange(method, path, patience.signal, sql), this.server);
        if (page === undefined) throw new Error('what it sent is not a result of the protocol');
        return page;
      } catch (error) {
        signal.throwIfAborted();
        const isBusy = error instanceof Refusal && BUSY_STATUSES.includes(error.status);
        wantedMs = isBusy ? error.pauseMs : 0;
        const mayRepeat = isBusy
          ? performance.now() + wantedMs < deadline
          : method === 'GET' && systemCode(error) !== undefined && ++breaks < MAX_BREAKS;
        if (!mayRepeat)
          throw this.trouble(
            error instanceof Error ? error.message || String(systemCode(error)) : String(error),
          );
      } finally {
        patience.end();
      }
      await setTimeout(Math.max(pauseMs, wantedMs), undefined, { signal }).catch(() =>
        signal.throwIfAborted(),
      );
    }
  }

  private async exchange(
    method: Call['method'],
    path: string,
    signal: AbortSignal,
    sql?: string,
  ): Promise<string> {
    const body = sql === undefined ? undefined : Buffer.from(sql);
    const call = {
      method,
      origin: this.server,
      path,
      headers: { ...(await this.headers()), ...(body && { 'Content-Type': 'text/plain; charset=utf-8' }) },
      body,
      ca: this.#options.ca,
    };
    const response = await send(call, signal);
    const answer = await text(response);
    if (response.statusCode === 200) return answer;
    const isPlain =
      response.headers['content-type']?.startsWith('text/plain') === true && response.statusCode !== 401;
    throw new Refusal(response, isPlain ? answer.trim().slice(0, 200) : undefined);
  }

  private async headers(): Promise<Call['headers']> {
    const { password, token, session } = this.#options;
    // A token names its own user. To name another is to ask for the right to impersonate.
    const user = this.#options.user ?? (token === undefined ? 'bobbin' : undefined);
    const bearer = typeof token === 'function' ? await token() : token;
    // Without this, Hive rounds timestamps to milliseconds.
    const properties = { ...session, [`${this.catalog}.timestamp_precision`]: 'MICROSECONDS' };
    return {
      ...(user !== undefined && { 'X-Trino-User': user }),
      'X-Trino-Source': 'bobbin',
      'X-Trino-Catalog': this.catalog,
      'X-Trino-Schema': this.schema,
      'X-Trino-Time-Zone': 'UTC',
      'X-Trino-Language': 'en-US',
      'X-Trino-Client-Capabilities': 'PARAMETRIC_DATETIME',
      'X-Trino-Session': Object.entries(properties)
        .map(([name, value]) => `${name}=${encodeURIComponent(value)}`)
        .join(),
      ...(bearer !== undefined && { Authorization: `Bearer ${bearer}` }),
      ...(password !== undefined && {
        Authorization: `Basic ${Buffer.from(`${user}:${password}`, 'latin1').toString('base64')}`,
      }),
    };
  }

  private trouble(problem: string): SqlError {
    return new SqlError('REMOTE_ERROR', `Trino at ${this.server.origin} gave no answer: ${problem}`);
  }
}

function afterAWhile(signal: AbortSignal): { signal: AbortSignal; end: () => void } {
  const [later, ended] = [new AbortController(), new AbortController()];
  const wait = (): void =>
    void setTimeout(CANCEL_WITHIN_MS, undefined, { signal: ended.signal }).then(
      () => later.abort(signal.reason),
      () => {},
    );
  signal.addEventListener('abort', wait, { signal: ended.signal });
  return { signal: later.signal, end: () => ended.abort() };
}
