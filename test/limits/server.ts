/** `bobbin serve` with its defaults, in a process of its own. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { RawClient } from '../server/served.ts';
import { freePorts } from '../support/ports.ts';
import { HEAP_CAP, list } from './capped.ts';

export async function startServer() {
  const [port] = await freePorts(1);
  const child = spawn(process.execPath, [HEAP_CAP, 'dist/cli.js', 'serve', '--pg', String(port)]);
  await Promise.race([once(child.stdout, 'data'), once(child.stderr, 'data')]);
  return { port, end: () => child.kill('SIGKILL') };
}

/** Sends what `say` says, and gives the SQLSTATE of the first error, if there is one. */
async function stateAfter(client: RawClient, say: (client: RawClient) => unknown) {
  say(client);
  const replies = await client.replies();
  client.socket.end();
  await client.closed;
  return /\w{5}/.exec(replies)?.[0];
}

const inSession = (say: (client: RawClient, size: number) => unknown) => async (port: number, size: number) =>
  stateAfter(await RawClient.started(port), (client) => say(client, size));

function startUp({ out }: RawClient, bytes: number) {
  out.counted(
    () =>
      out
        .int32(3 << 16)
        .string('user')
        .string('x'.repeat(bytes - 15))
        .string(''),
    4,
  );
}

function withText(client: RawClient, oid: number, text: string) {
  client.parse('SELECT $1 IS NULL', [oid]).say('B', (out) => {
    out.string('').string('').int16(0).int16(1);
    out.counted(() => out.text(text));
    out.int16(0);
  });
  client.execute().say('S');
}

/** Each limit, and what happens at a size. */
export const SERVER: Record<
  string,
  [most: number, (port: number, size: number) => Promise<string | undefined>]
> = {
  Connections: [
    100,
    async (port, size) => {
      const others = [];
      while (others.length < size - 1) others.push(await RawClient.started(port));
      const state = await stateAfter(new RawClient(port), (client) => startUp(client, 20));
      for (const other of others) await stateAfter(other, (client) => client.say('X'));
      return state;
    },
  ],
  'A message before login': [
    10_000,
    (port, size) => stateAfter(new RawClient(port), (client) => startUp(client, size)),
  ],
  'A later message': [
    2 ** 24,
    inSession((client, size) => client.say('Q', (out) => out.string('SELECT 1'.padEnd(size - 5)))),
  ],
  'Parameters of a statement': [
    65_535,
    inSession((client, size) => client.parse(`SELECT 1 IN (${list(size, (i) => `$${i + 1}`)})`).say('S')),
  ],
  'Prepared statements of a connection': [
    10_000,
    inSession((client, size) => {
      for (let name = 0; name < size; name++) client.parse('', [], String(name));
      client.say('S');
    }),
  ],
  'Their text and names together': [
    2 ** 25,
    inSession((client, size) => {
      for (const name of 'abc') client.parse(''.padEnd(2 ** 23 - 1), [], name);
      client.parse(''.padEnd(size - 3 * 2 ** 23 - 1), [], 'd').say('S');
    }),
  ],
  'Portals of a connection': [
    64,
    inSession((client, size) => {
      client.parse('SELECT 1');
      for (let name = 0; name < size; name++) client.bind([], String(name));
      client.say('S');
    }),
  ],
  'Dimensions of an array': [
    6,
    inSession((client, size) => withText(client, 1007, `${'{'.repeat(size)}1${'}'.repeat(size)}`)),
  ],
  'Characters of a `numeric`': [
    1000,
    inSession((client, size) => withText(client, 1700, '1'.padStart(size, '0'))),
  ],
};
