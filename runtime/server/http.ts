/** `/metrics` and `/health`. */
import { timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, type RequestListener, type Server } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { Database } from '../database.ts';
import { isLoopback, type ServerOptions } from './options.ts';
import { sha256 } from './scram.ts';

const TIMEOUTS = { headersTimeout: 10_000, requestTimeout: 10_000, connectionsCheckingInterval: 5000 };

type Reply = readonly [status: number, body: string, headers?: Readonly<Record<string, string>>];

export function httpServer(
  db: Database,
  { password, tls }: ServerOptions,
  isDraining: () => boolean,
): Server {
  async function reply({ method, url = '', headers }: IncomingMessage): Promise<Reply> {
    const [path] = url.split('?');
    if (path !== '/health' && path !== '/metrics') return [404, 'There are /health and /metrics\n'];
    if (method !== 'GET' && method !== 'HEAD') return [405, 'Use GET\n', { allow: 'GET, HEAD' }];
    if (path === '/health') return isDraining() ? [503, 'draining\n'] : [200, 'ok\n'];
    if (
      password !== undefined &&
      !timingSafeEqual(sha256(passwordIn(headers.authorization)), sha256(password))
    )
      return [401, 'The password is needed\n', { 'www-authenticate': 'Basic realm="bobbin"' }];
    // A web page can point a name of its own at loopback, and then read what is there.
    if (password === undefined && !isLoopback((headers.host ?? 'localhost').replace(/:\d*$|[[\]]/g, '')))
      return [403, 'Without a password, the host must be localhost\n'];
    return [200, await db.metrics(), { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }];
  }

  const listener: RequestListener = (request, response) => {
    void reply(request)
      .catch((): Reply => [500, 'The metrics could not be read\n'])
      .then(([status, body, headers]) =>
        response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', ...headers }).end(body),
      );
  };
  return tls === undefined
    ? createServer(TIMEOUTS, listener)
    : createSecureServer({ ...TIMEOUTS, ...tls, handshakeTimeout: 10_000 }, listener);
}

function passwordIn(authorization = ''): string {
  const [, scheme = '', credentials = ''] = /^(\w+) +(.*)$/.exec(authorization) ?? [];
  if (scheme.toLowerCase() !== 'basic') return credentials;
  return Buffer.from(credentials, 'base64')
    .toString()
    .replace(/^[^:]*:/, '');
}
