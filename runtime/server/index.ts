/**
 * Serves a database over version 3 of PostgreSQL's protocol, and its metrics over HTTP.
 *
 *   wire.ts, fields.ts            a socket as messages
 *   handshake.ts, scram.ts        TLS and the password
 *   conversation.ts, backend.ts   what each message does, and to what
 *   encode.ts, decode.ts          values
 *   catalog/                      pg_catalog
 */
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server as Listener, type Socket } from 'node:net';
import { createSecureContext } from 'node:tls';
import { asSqlError, SqlError } from '../../planner/index.ts';
import type { Database } from '../database.ts';
import { Backend } from './backend.ts';
import { Conversation, SHUTTING_DOWN } from './conversation.ts';
import { errorFields, fatal } from './errors.ts';
import { type Gate, shakeHands } from './handshake.ts';
import { httpServer } from './http.ts';
import { isLoopback, type ServerOptions } from './options.ts';
import { Scram } from './scram.ts';
import { Wire } from './wire.ts';

const HANDSHAKE_MS = 10_000;
/** Besides the sessions: those that are shaking hands, or have come to cancel. */
const SPARE_SOCKETS = 100;

export class Server {
  private readonly gate: Gate;
  private readonly pg = createServer((socket) => this.welcome(socket));
  private readonly http: ReturnType<typeof httpServer>;
  /** Each with what settles when its session has been closed. */
  private readonly wires = new Map<Wire, Promise<void>>();
  private readonly conversations = new Map<
    number,
    { readonly secret: number; readonly conversation: Conversation }
  >();
  private lastId = 0;
  private isDraining = false;

  /** What its clients may read and write is up to the database's `allowedDirectories`. */
  constructor(
    private readonly db: Database,
    private readonly options: ServerOptions,
  ) {
    const { host, password, tls, requiresTls, maxConnections } = options;
    if (password === undefined && !isLoopback(host))
      throw new SqlError('QUERY_VALIDATION', `To listen on ${host}, the server needs a password`);
    this.gate = {
      scram: password === undefined ? undefined : new Scram(password),
      tls: tls && createSecureContext(tls),
      requiresTls,
    };
    this.http = httpServer(db, options, () => this.isDraining);
    this.pg.maxConnections = maxConnections + SPARE_SOCKETS;
    this.http.maxConnections = SPARE_SOCKETS;
  }

  /** Gives the ports. */
  async listen(): Promise<{ readonly pg?: number; readonly http?: number }> {
    const { host, pgPort, httpPort } = this.options;
    const start = async (listener: Listener, port: number | undefined): Promise<number | undefined> => {
      if (port === undefined) return undefined;
      await once(listener.listen(port, host), 'listening');
      // One connection that could not be accepted must not end the others.
      listener.on('error', () => {});
      return (listener.address() as AddressInfo).port;
    };
    return { pg: await start(this.pg, pgPort), http: await start(this.http, httpPort) };
  }

  /** Takes no more clients, and waits for the statements and transactions of those that it has. */
  async drain(): Promise<void> {
    this.isDraining = true;
    for (const { conversation } of this.conversations.values()) conversation.drain();
    const deadline = setTimeout(() => this.abandon(), this.options.drainMs);
    await Promise.all(this.wires.values());
    clearTimeout(deadline);
    this.pg.close();
    this.abandon();
    this.http.close().closeAllConnections();
  }

  /** Cancels and rolls back whatever is left. */
  abandon(): void {
    for (const wire of this.wires.keys()) wire.close(SHUTTING_DOWN);
  }

  private welcome(socket: Socket): void {
    const wire = new Wire(socket);
    const served = this.serve(wire)
      .then(
        () => wire.close(),
        (error: unknown) => wire.close(fatal(errorFields(error).C ?? '', asSqlError(error).message)),
      )
      .finally(() => this.wires.delete(wire));
    this.wires.set(wire, served);
  }

  private async serve(wire: Wire): Promise<void> {
    const { out } = wire;
    const impatience = setTimeout(
      () => wire.close(fatal('08006', 'The handshake took too long')),
      HANDSHAKE_MS,
    );
    const greeting = await shakeHands(wire, this.gate).finally(() => clearTimeout(impatience));
    if (greeting.kind === 'cancel') {
      const meant = this.conversations.get(greeting.id);
      if (meant?.secret === greeting.secret) meant.conversation.cancel();
      return;
    }
    if (this.isDraining) throw fatal('57P03', SHUTTING_DOWN.message);
    if (this.conversations.size >= this.options.maxConnections)
      throw fatal('53300', 'There are too many connections');
    const [id, secret] = [++this.lastId, randomInt(-(2 ** 31), 2 ** 31)];
    const backend = new Backend(this.db, wire, id, greeting.parameters);
    const conversation = new Conversation(wire, backend, this.options.maxMessageBytes);
    this.conversations.set(id, { secret, conversation });
    try {
      await backend.open();
      out.message('K', () => out.int32(id).int32(secret));
      await conversation.run();
    } finally {
      this.conversations.delete(id);
      await backend.close();
    }
  }
}
