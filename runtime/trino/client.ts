/** Trino's client protocol: POST a statement, then GET each `nextUri` until there is none. */
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { type ErrorCode, SqlError, UNSUPPORTED_VALUE } from '../../planner/index.ts';
import { type Call, Refusal, send } from '../files/remote/http.ts';
import { systemCode } from '../storage/disk/errors.ts';
import type { TrinoOptions } from './options.ts';

export interface Page {
  readonly id: string;
  readonly nextUri?: string;
  readonly data?: readonly (readonly unknown[])[];
  readonly stats: {
    readonly state: string;
    readonly progressPercentage?: number;
    readonly processedRows?: number;
  };
  readonly error?: { readonly message?: string; readonly errorName: string; readonly errorType: string };
}

const BUSY_STATUSES = [429, 502, 503, 504];
const FIRST_PAUSE_MS = 50;
const MAX_PAUSE_MS = 2000;
const MAX_BUSY_MS = 120_000;
const MAX_BREAKS = 5;
const CANCEL_WITHIN_MS = 2000;

const CODES: readonly (readonly [RegExp, ErrorCode])[] = [
  [/^(USER_CANCELED|ADMINISTRATIVELY_|ABANDONED_QUERY)/, 'CANCELLED'],
  [/^EXCEEDED_(TIME|CPU)_LIMIT/, 'TIMEOUT'],
  [/MEMORY/, 'OUT_OF_MEMORY'],
  [
    /^(DIVISION_BY_ZERO|NUMERIC_VALUE_OUT|INVALID_(CAST|FUNCTION)_ARG|SUBQUERY_MULTIPLE|GENERIC_USER|INVALID_WINDOW_FRAME)/,
    'DATA_ERROR',
  ],
  [
    /^(QUERY_TEXT_TOO_LARGE|QUERY_HAS_TOO_MANY|COMPILER_ERROR|TOO_MANY_ARGUMENTS|EXCEEDED_)/,
    'LIMIT_EXCEEDED',
  ],
  [/^NOT_SUPPORTED/, 'NOT_SUPPORTED'],
  [/^QUERY_QUEUE_FULL/, 'QUEUE_FULL'],
];

export class TrinoClient {
  // Truly private, so that no logger or inspector can show the secrets.
  readonly #options: TrinoOptions;
  private readonly server: URL;

  constructor(options: TrinoOptions) {
    this.#options = { ...options };
    this.server = new URL(options.url);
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
      // Only the answer tells how to cancel, so an abort gives it a moment to come.
      let page = await this.fetch(
        'POST',
        `${this.server.pathname.replace(/\/$/, '')}/v1/statement`,
        signal,
        sql,
      );
      for (;;) {
        next = page.nextUri === undefined ? undefined : this.pathOf(page.nextUri);
        signal.throwIfAborted();
        if (page.error !== undefined) throw failureOf(page.id, page.error);
        if (next === undefined && page.stats.state === 'FAILED')
          throw this.trouble('the query failed, and no reason was given');
        yield page;
        if (next === undefined) return;
        page = await this.fetch('GET', next, signal);
      }
    } finally {
      if (next !== undefined) await this.cancel(next);
    }
  }

  async rows(sql: string, signal: AbortSignal): Promise<(readonly unknown[])[]> {
    const pages: NonNullable<Page['data']>[] = [];
    for await (const { data = [] } of this.pages(sql, signal)) pages.push(data);
    return pages.flat();
  }

  /** Credentials go only to the server that the user named, whatever it calls itself behind a proxy. */
  private pathOf(uri: string): string {
    const { pathname, search } = new URL(uri, this.server);
    return pathname + search;
  }

  private async cancel(path: string): Promise<void> {
    const signal = AbortSignal.timeout(CANCEL_WITHIN_MS);
    // If it does not arrive, Trino abandons the query by itself.
    await this.exchange('DELETE', path, signal).catch(() => {});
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
      const patience = method === 'POST' ? afterAWhile(signal) : { signal, end: (): void => {} };
      let wantedMs = 0;
      try {
        return pageIn(await this.exchange(method, path, patience.signal, sql));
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
      headers: await this.headers(),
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
    const { user = 'bobbin', password, token, session } = this.#options;
    const bearer = typeof token === 'function' ? await token() : token;
    // Without this, Hive rounds timestamps to milliseconds.
    const properties = { ...session, [`${this.catalog}.timestamp_precision`]: 'MICROSECONDS' };
    return {
      'X-Trino-User': user,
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
        Authorization: `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`,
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

/** Anything else, such as a proxy's `{}`, would pass for the last page. */
function pageIn(answer: string): Page {
  let page: Partial<Page> | null = null;
  try {
    page = JSON.parse(answer) as Partial<Page> | null;
  } catch {
    // It is refused below.
  }
  if (typeof page?.id === 'string' && typeof page.stats?.state === 'string' && Array.isArray(page.data ?? []))
    return page as Page;
  throw new Error('what it sent is not a result of the protocol');
}

function failureOf(id: string, { errorName, message = errorName }: NonNullable<Page['error']>): SqlError {
  if (message.startsWith(UNSUPPORTED_VALUE)) return new SqlError('NOT_SUPPORTED', message);
  const code = CODES.find(([names]) => names.test(errorName))?.[1] ?? 'REMOTE_ERROR';
  return new SqlError(code, `Trino: ${message}`, { hint: `It was ${errorName}, in query ${id}.` });
}
