/** Each row of the table in docs/limits.md, which also gives the error to expect. */
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Capped } from './capped.ts';
import { FILES, web } from './files.ts';
import { LIBRARY } from './library.ts';
import { SERVER, startServer } from './server.ts';
import { STATEMENTS, TABLES } from './statements.ts';
import { VALUES } from './values.ts';

const ROWS = readFileSync('docs/limits.md', 'utf8')
  .split('\n')
  .filter((line) => line.startsWith('|'))
  .slice(2)
  .map((line) => line.split('|').map((cell) => cell.trim()))
  .map(([, , what, , error]) => [what, error.replaceAll('`', '')] as const);
const CODES = new Map(ROWS);
const AREAS = { STATEMENTS, TABLES, VALUES, LIBRARY, FILES };

beforeAll(() => web.start());
afterAll(() => web.stop());

test('each row has a case, and each case a row', () => {
  const cases = [...Object.values(AREAS), SERVER].flatMap(Object.keys);
  expect(ROWS.map(([what]) => what)).toEqual(cases);
  expect(CODES.size).toBe(cases.length);
});

describe.each(Object.entries(AREAS))('%s', (_, limits) => {
  const bobbin = new Capped();
  afterAll(() => bobbin.end());

  test.for(Object.keys(limits))('%s', async (what) => {
    const limit = limits[what];
    const refusal = { name: 'SqlError', code: CODES.get(what), message: expect.stringMatching(limit.says) };
    for (const request of [limit.past()].flat()) {
      const outcome = await bobbin.run(request).then(
        () => 'It was accepted',
        (error) => error,
      );
      expect.soft(outcome).toEqual(refusal);
    }
    const [request, value] = limit.within?.() ?? ['SELECT count(*) FROM t', 10];
    expect((await bobbin.run(request))[0]?.[0]).toEqual(value);
  });
});

describe('SERVER', () => {
  let server;
  beforeAll(async () => {
    server = await startServer();
  });
  afterAll(() => server.end());

  test.for(Object.keys(SERVER))('%s', async (what) => {
    const [most, stateAt] = SERVER[what];
    expect([await stateAt(server.port, most + 1), await stateAt(server.port, most)]).toEqual([
      CODES.get(what),
      undefined,
    ]);
  });
});
