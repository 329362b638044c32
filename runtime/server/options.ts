import { BlockList, isIP } from 'node:net';

export interface ServerOptions {
  readonly host: string;
  /** Each is left out if it is not to be served. With 0 the system chooses. */
  readonly pgPort?: number;
  readonly httpPort?: number;
  readonly password?: string;
  /** In PEM. */
  readonly tls?: { readonly cert: Buffer; readonly key: Buffer };
  readonly requiresTls: boolean;
  readonly maxConnections: number;
  readonly maxMessageBytes: number;
  /** How long statements and transactions have to end, once the server is to stop. */
  readonly drainMs: number;
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  return isIP(host) === 0 ? host === 'localhost' : LOOPBACK.check(host, isIP(host) === 4 ? 'ipv4' : 'ipv6');
}
