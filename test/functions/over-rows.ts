/** Compares expressions with DuckDB's over the rows of a table `t`, which has a column `id`. */
import { afterAll, beforeAll, expect } from 'vitest';
import { open } from '../../runtime/index.ts';
import { openOracle } from '../support/oracle.ts';

/** Makes the table in both engines, for the tests of one file. */
export function overRows(setup: string[]) {
  let db, oracle;
  beforeAll(async () => {
    [db, oracle] = await Promise.all([open(), openOracle(setup)]);
    for (const statement of setup) await db.exec(statement);
  });
  afterAll(() => Promise.all([db.close(), oracle.close()]));

  const ours = async (query) => (await db.query(query, { rowMode: 'array' })).rows;
  const theirs = async (query) => (await oracle.answer(query)).rows;
  const select = (expr) => `SELECT id::VARCHAR, typeof(${expr}), (${expr})::VARCHAR FROM t ORDER BY t.id`;
  const lines = (text) => text.split('\n').flatMap((line) => line.trim() || []);

  return {
    ours,
    /** Takes an expression on each line. Both engines must give the same type and text for every row. */
    expectSame: async (exprs: string) => {
      for (const expr of lines(exprs)) {
        const [got, wanted] = await Promise.all([ours, theirs].map((ask) => ask(select(expr)).catch(String)));
        if (typeof got === 'string' || typeof wanted === 'string') {
          expect
            .soft(
              [got, wanted].map((answer) => (typeof answer === 'string' ? answer : '')),
              expr,
            )
            .toEqual(['', '']);
          continue;
        }
        const row = wanted.findIndex((cells, at) => JSON.stringify(cells) !== JSON.stringify(got[at]));
        expect.soft(JSON.stringify(got[row]), expr).toBe(JSON.stringify(wanted[row]));
      }
    },
    /** Both engines must fail on each, and ours with this code. */
    expectFailure: async (code: string, exprs: string) => {
      for (const expr of lines(exprs)) {
        await expect.soft(ours(select(expr)), expr).rejects.toMatchObject({ code });
        await expect.soft(theirs(select(expr)), expr).rejects.toThrow();
      }
    },
  };
}
