import { once } from 'node:events';
import { connect } from 'node:net';
import pg from 'pg';
import { open } from '../../runtime/index.ts';
import { FieldReader, FieldWriter } from '../../runtime/server/fields.ts';
import { Server } from '../../runtime/server/index.ts';

export const host = '127.0.0.1';
export const ENDLESS = 'SELECT max(i % 7) FROM range(1000000000000) t(i)';

export async function served(options = {}, allowedDirectories: string[] = []) {
  const db = await open(undefined, { threads: 2, allowedDirectories });
  const limits = { maxConnections: 20, maxMessageBytes: 2 ** 20, drainMs: 0, requiresTls: false };
  const server = new Server(db, { host, pgPort: 0, httpPort: 0, ...limits, ...options });
  const { pg: port, http } = await server.listen();
  return {
    db,
    server,
    port,
    http,
    async client(config = {}) {
      const client = new pg.Client({ host, port, user: 'tester', ...config }).on('error', () => {});
      await client.connect();
      return client;
    },
    async [Symbol.asyncDispose]() {
      await server.drain();
      await db.close();
    },
  };
}

/** A client that says exactly what a test tells it to. */
export class RawClient {
  readonly out = new FieldWriter();
  readonly socket;
  readonly closed;
  private received = Buffer.alloc(0);

  constructor(port: number) {
    this.socket = connect(port, host).on('error', () => {});
    this.closed = new Promise((resolve) => this.socket.on('close', resolve));
    this.socket.on('data', (chunk) => {
      this.received = Buffer.concat([this.received, chunk]);
    });
  }

  static async started(port: number) {
    const client = new RawClient(port);
    client.out.counted(
      () =>
        client.out
          .int32(3 << 16)
          .string('user')
          .string('tester')
          .string(''),
      4,
    );
    const key = (await client.exchange()).find(({ type }) => type === 'K').fields.rest();
    return Object.assign(client, { key });
  }

  say(type: string, body: (out: FieldWriter) => unknown = () => {}) {
    this.out.message(type, () => body(this.out));
    return this;
  }

  parse(sql: string, oids: number[] = [], name = '') {
    return this.say('P', (out) =>
      oids.reduce((_, oid) => out.int32(oid), out.string(name).string(sql).int16(oids.length)),
    );
  }

  /** All in binary. */
  bind(values: Buffer[] = [], portal = '') {
    return this.say('B', (out) => {
      out.string(portal).string('').int16(1).int16(1).int16(values.length);
      for (const value of values) out.counted(() => out.bytes(value));
      out.int16(1).int16(1);
    });
  }

  execute(rows = 0, portal = '') {
    return this.say('E', (out) => out.string(portal).int32(rows));
  }

  send() {
    this.socket.write(this.out.take());
  }

  /** Sends what has been said, and gives the replies up to ReadyForQuery or the end. */
  async exchange() {
    this.send();
    const messages = [];
    while (messages.at(-1)?.type !== 'Z') {
      const end = this.received.length < 5 ? Infinity : 1 + this.received.readInt32BE(1);
      if (this.received.length >= end) {
        messages.push({
          type: String.fromCharCode(this.received[0]),
          fields: new FieldReader(this.received.subarray(5, end)),
        });
        this.received = this.received.subarray(end);
      } else if (this.socket.closed) break;
      else await Promise.race([once(this.socket, 'data').catch(() => {}), this.closed]);
    }
    return messages;
  }

  /** The types of the replies, with an error's code in place of its type. */
  async replies() {
    const summary = ({ type, fields }) =>
      type === 'E' ? /\0C(\w+)/.exec(fields.rest().toString())[1] : type;
    return (await this.exchange()).map(summary).join(' ');
  }
}
