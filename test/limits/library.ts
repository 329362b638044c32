import { nest } from './capped.ts';
import { type Limit, type Limits, upTo } from './limit.ts';

function setting(name: string, least: number, most: number): Limit {
  const at = (value: number) => ({ sql: 'SELECT count(*) FROM t', options: { [name]: value } });
  return {
    past: () => [at(least - 1), at(most + 1)],
    says: new RegExp(`${name} must be a whole number from ${least} to ${most}`),
    within: () => [at(most), 10],
  };
}

export const LIBRARY: Limits = {
  '`threads`': setting('threads', 1, 256),
  '`mailboxCapacity`': setting('mailboxCapacity', 1, 1024),
  '`blockRows`': setting('blockRows', 1, 65_536),
  '`concurrentBuckets`': setting('concurrentBuckets', 1, 1024),
  '`scheduleSeed`': setting('scheduleSeed', -(2 ** 31), 2 ** 32 - 1),
  '`memoryLimit`': {
    past: () => ({ sql: 'SELECT 1', options: { memoryLimit: 2 ** 20 - 1 } }),
    says: /from 1MB up/,
    within: () => [{ sql: 'SELECT 1', options: { memoryLimit: 2 ** 20 } }, 1],
  },
  'Time of a statement': {
    past: () => ({ sql: 'SELECT max(i % 7) FROM range(1000000000000) r(i)', options: { timeoutMs: 1 } }),
    says: /limit of 1 ms/,
    within: () => [{ sql: 'SELECT 1', options: { timeoutMs: 2 ** 31 } }, 1],
  },
  'Tables in memory, and what queries cannot spill': {
    past: () => [
      { sql: 'SELECT len(list(i)) FROM range(4000000) r(i)', options: { memoryLimit: '16MB' } },
      async (_, { open }) => {
        const small = await open(undefined, { memoryLimit: '16MB' });
        await small
          .exec('CREATE TABLE t AS SELECT hash(i) FROM range(2100000) r(i)')
          .finally(() => small.close());
      },
    ],
    says: /memory|limit/i,
  },
  'Databases and queries that are open in a process': {
    past:
      () =>
      async (_, { open }) => {
        const all = [];
        try {
          while (all.length < 16_383) all.push(await open(undefined, { threads: 1 }));
        } finally {
          for (const db of all) await db.close();
        }
      },
    says: /More than 16383 databases and queries/,
  },
  'Rows that `query` collects': {
    past: () => `SELECT repeat('x', 1000) || i FROM range(2000000) r(i)`,
    says: /does not fit in JavaScript's heap/,
  },
  'An integer as a JavaScript number': upTo(
    2 ** 53 - 1,
    /too large for a JavaScript number/,
    (n) => `SELECT ${n}`,
  ),
  'A string in JavaScript': {
    past: () => `SELECT format(repeat('{0:1000000}', 537), a) FROM t WHERE a = 1`,
    says: /longer than JavaScript allows/,
  },
  'Depth of a parameter': upTo(
    64,
    /nested more than 64 deep/,
    (n) => ({ sql: 'SELECT len($1)', options: { params: [nest<unknown>(n, 1, (inner) => [inner])] } }),
    1,
  ),
  'Depth of a value that `register` infers a type from': {
    past: () => (db) => db.register('deep', [{ x: JSON.parse(`${'['.repeat(65)}1${']'.repeat(65)}`) }]),
    says: /nested more than 64 deep/,
    within: () => [
      (db) =>
        db.register('deep', [{ x: JSON.parse(`${'['.repeat(64)}1${']'.repeat(64)}`) }]).then(() => [[1]]),
      1,
    ],
  },
  'Text in one column of an Arrow batch': {
    past: () => (db) =>
      db.arrow(`SELECT repeat('x', ${2 ** 20}) AS x FROM range(2048)`).then(() => undefined),
    says: /more than 2 GiB of text/,
  },
  'An interval in Arrow': {
    past: () => (db) => db.arrow('SELECT to_microseconds(9223372036854776)').then(() => undefined),
    says: /too long for Arrow/,
  },
};
