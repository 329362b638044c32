/** The judges of every other test must themselves be able to fail. */
import { afterAll, describe, expect, test } from 'vitest';
import { mismatch } from '../../bench/match.ts';
import { orderingOf } from '../../bench/ordering.ts';
import { open } from '../../runtime/index.ts';
import { parseScript, runScript } from './slt.ts';

describe('matching an answer', () => {
  const answer = (rows) => ({ names: ['a', 'b'], rows });
  const judge = (query, actual, expected, unlimited = expected) =>
    mismatch(query, answer(actual), answer(expected), { answer: async () => answer(unlimited) });
  const [x, y, z] = [
    ['1', 'x'],
    ['1', 'y'],
    ['2', 'z'],
  ];

  test('order counts only as far as ORDER BY fixes it', async () => {
    expect(await judge('FROM t', [z, y, x], [x, y, z])).toBeUndefined();
    expect(await judge('FROM t ORDER BY a', [y, x, z], [x, y, z])).toBeUndefined();
    expect(await judge('FROM t ORDER BY a', [z, x, y], [x, y, z])).toMatch(/^row 1/);
    expect(await judge('FROM t ORDER BY a, b', [y, x, z], [x, y, z])).toMatch(/^row 1/);
  });

  test('every copy of a row counts', async () => {
    expect(await judge('FROM t', [x, x, y], [x, y, y])).toBe("has ('1', 'x'), lacks ('1', 'y')");
    expect(await judge('FROM t', [x], [x, x])).toBe('1 rows, expected 2');
  });

  test('a LIMIT may keep any of the rows that tie, and no other', async () => {
    expect(await judge('FROM t ORDER BY a LIMIT 1', [y], [x], [x, y, z])).toBeUndefined();
    expect(await judge('FROM t ORDER BY a LIMIT 1', [['1', 'w']], [x], [x, y, z])).toBeDefined();
  });

  test('doubles agree to one part in 10^9, and all else exactly', async () => {
    expect(await judge('FROM t', [[1 + 1e-10, null]], [[1, null]])).toBeUndefined();
    expect(await judge('FROM t', [[1 + 1e-8, null]], [[1, null]])).toBeDefined();
    expect(await judge('FROM t', [['1.50', null]], [['1.5', null]])).toBeDefined();
    expect(await judge('FROM t', [['1', 'NULL']], [['1', null]])).toBeDefined();
  });

  test('only the outermost ORDER BY and LIMIT are read', () => {
    expect(orderingOf("FROM (FROM t ORDER BY a LIMIT 1) WHERE b = 'order by a'", ['a', 'b'])).toEqual({
      keys: [],
    });
    expect(orderingOf('FROM t ORDER BY 2 DESC NULLS LAST LIMIT 3', ['a', 'b'])).toEqual({
      keys: [1],
      unlimited: 'FROM t ORDER BY 2 DESC NULLS LAST ',
    });
  });
});

describe('running an .slt script', async () => {
  const db = await open();
  afterAll(() => db.close());

  test.each([
    ['a wrong value', 'query\nSELECT 1\n----\n2'],
    ['a wrong double', 'query\nSELECT 1 / 3\n----\n0.3333'],
    ['a missing row', 'query\nSELECT 1\n----\n1\n1'],
    ['a missing column', 'query\nSELECT 1 / 2\n----\n0.5 | 1'],
    ['a wrong order', 'query\nFROM range(2)\n----\n1\n0'],
    ['a failure', 'statement ok\nSELECT nothing'],
    ['a success', 'statement error DATA_ERROR\nSELECT 1'],
    ['a wrong code', 'statement error DATA_ERROR\nSELECT nothing'],
    ['a wrong message', 'statement error QUERY_VALIDATION something\nSELECT nothing'],
  ])('reports %s', async (_, script) => {
    expect(await runScript(db, 'a.slt', parseScript(script))).toEqual([expect.stringMatching(/^a.slt:1\n/)]);
  });

  test('refuses a malformed record', () => {
    expect(() => parseScript('# A comment\n\nquery\nSELECT 1')).toThrow('Line 3');
  });
});
