/** `bobbin serve`. */
import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Database, OpenOptions } from '../index.ts';
import { isLoopback, type ServerOptions } from '../server/options.ts';
import { UsageError } from './usage-error.ts';

export interface ServeFlags {
  readonly pg?: number;
  readonly http?: number;
  readonly host: string;
  readonly allow?: readonly string[];
  readonly passwordFile?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly requireTls?: boolean;
  readonly maxConnections: number;
  readonly maxMessageMb: number;
  readonly drainSeconds: number;
  readonly log?: string;
}

const PG_PORT = 5433;

export function addServeOptions(command: Command): Command {
  return command
    .description("serve the database over PostgreSQL's protocol, and its metrics over HTTP")
    .configureHelp({ showGlobalOptions: true })
    .option('--pg <port>', `default: ${PG_PORT}, unless only --http is given`, within(0, 65535))
    .option('--http <port>', 'for /metrics and /health', within(0, 65535))
    .option('--host <address>', 'any but loopback needs a password', '127.0.0.1')
    .option('--password-file <file>', 'holds the password; default: $BOBBIN_PASSWORD')
    .option('--tls-cert <file>', 'a certificate chain in PEM, to offer TLS')
    .option('--tls-key <file>', 'its private key')
    .option('--require-tls', 'refuse clients that do not use it')
    .option('--allow <folder>', 'one that clients may read and write; may be repeated', added)
    .option('--max-connections <count>', 'at one time', within(1, 10_000), 100)
    .option('--max-message-mb <size>', 'of a statement, or of its values', within(1, 256), 16)
    .option('--drain-seconds <count>', 'for work to end after SIGTERM', within(0, 86_400), 30)
    .addOption(
      new Option('--log <level>', 'as JSON, to standard error').choices(['error', 'warn', 'info', 'debug']),
    );
}

function added(folder: string, earlier: readonly string[] = []): string[] {
  return [...earlier, folder];
}

function within(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
  };
}

export async function readServeFlags(
  flags: ServeFlags,
): Promise<{ database: OpenOptions; server: ServerOptions }> {
  const { host, passwordFile, tlsCert, tlsKey, requireTls = false, log } = flags;
  const password =
    passwordFile === undefined
      ? process.env.BOBBIN_PASSWORD
      : (await contentsOf(passwordFile)).toString().replace(/\r?\n$/, '');
  if (password === '') throw new UsageError('the password is empty');
  if (password === undefined && !isLoopback(host))
    throw new UsageError(`to listen on "${host}", give a password in BOBBIN_PASSWORD or --password-file`);
  if ((tlsCert === undefined) !== (tlsKey === undefined) || (requireTls && tlsCert === undefined))
    throw new UsageError('TLS needs both --tls-cert and --tls-key');
  return {
    database: {
      allowedDirectories: flags.allow ?? [],
      logger: log === undefined ? undefined : await loggerAt(log),
    },
    server: {
      host,
      pgPort: flags.pg ?? (flags.http === undefined ? PG_PORT : undefined),
      httpPort: flags.http,
      password,
      tls: tlsCert && tlsKey ? { cert: await contentsOf(tlsCert), key: await contentsOf(tlsKey) } : undefined,
      requiresTls: requireTls,
      maxConnections: flags.maxConnections,
      maxMessageBytes: flags.maxMessageMb * 2 ** 20,
      drainMs: flags.drainSeconds * 1000,
    },
  };
}

async function loggerAt(level: string): Promise<OpenOptions['logger']> {
  const { pino } = await import('pino');
  return pino({ level }, process.stderr);
}

function contentsOf(file: string): Promise<Buffer> {
  return readFile(file).catch((error: Error) =>
    Promise.reject(new UsageError(`cannot read ${file}: ${error.message}`)),
  );
}

export async function serveUntilStopped(db: Database, options: ServerOptions): Promise<void> {
  const { Server } = await import('../server/index.ts');
  let server: InstanceType<typeof Server> | undefined;
  const stopped = new Promise<void>((resolve) => {
    let signals = 0;
    const stop = (): void => (signals++ === 0 ? resolve() : server?.abandon());
    process.on('SIGTERM', stop).on('SIGINT', stop);
  });
  try {
    server = new Server(db, options);
    const { pg, http } = await server.listen();
    const host = isIPv6(options.host) ? `[${options.host}]` : options.host;
    if (pg !== undefined) console.log(`Listening on postgresql://${host}:${pg}`);
    if (http !== undefined) console.log(`Listening on ${options.tls ? 'https' : 'http'}://${host}:${http}`);
    await stopped;
  } catch (error) {
    throw new UsageError(`cannot serve: ${error instanceof Error ? error.message : String(error)}`);
  } finally {
    await server?.drain();
  }
}
