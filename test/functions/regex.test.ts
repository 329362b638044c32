import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { open } from '../../runtime/index.ts';
import { duck, quoted } from './compare.ts';

const db = await open(undefined, { threads: 1 });
afterAll(() => db.close());

const TEXTS = [
  ...'|a|b|ab|abab|aaab|ba ab|a\nb|ab\n|Ab1_ 22|é|aÉb😀a|K\u212ak|a.b*|the cab, a crab; a baobab'.split('|'),
  null,
];

async function load(name, texts) {
  const rows = texts.map((text, id) => `(${id}, ${quoted(text)})`).join(', ');
  const statement = `CREATE TABLE ${name} AS SELECT * FROM (VALUES ${rows}) AS v(id, s)`;
  await Promise.all([db.exec(statement), duck.run(statement)]);
}
await load('texts', TEXTS);

/** DuckDB is given constants, as it compiles any other pattern anew for each row. */
const VARYING = /CASE WHEN id >= 0 OR s = '' THEN (.*?) ELSE s END/g;

async function expectSame(exprs, table = 'texts') {
  const query = `SELECT s, ${exprs.map((expr) => `(${expr})::VARCHAR`).join(', ')} FROM ${table} ORDER BY id`;
  const { rows } = await db.query(query, { rowMode: 'array' });
  const expected = (await duck.runAndReadAll(query.replaceAll(VARYING, '$1'))).getRows();
  const differences = expected.flatMap(([text, ...answers], row) =>
    answers.flatMap((answer, at) =>
      rows[row][at + 1] === answer
        ? []
        : JSON.stringify({ expr: exprs[at], ours: rows[row][at + 1], answer, text }).slice(0, 300),
    ),
  );
  expect(differences.slice(0, 5)).toEqual([]);
}

/** The same text, which the compiler cannot know. */
const varying = (text) => `CASE WHEN id >= 0 OR s = '' THEN ${quoted(text)} ELSE s END`;

const everyUse = (p, options = '') => [
  `regexp_matches(s, ${p}, '${options}')`,
  `regexp_full_match(s, ${p}, '${options}')`,
  `regexp_extract(s, ${p}, 1, '${options}')`,
  `regexp_replace(s, ${p}, '<\\0>', 'g${options}')`,
  `regexp_split_to_array(s, ${p}, '${options}')`,
];

const { pattern } = fc.letrec((tie) => ({
  atom: fc.oneof(
    { maxDepth: 1 },
    fc.constantFrom(...'a a b b k . é 😀 \\w \\W \\d \\s [ab] [^a] [^é] [b-é] \\.'.split(' ')),
    tie('pattern').map((inner) => `(${String(inner)})`),
  ),
  piece: fc.oneof(
    {
      weight: 6,
      arbitrary: fc.tuple(
        tie('atom'),
        fc.constantFrom('', '', '', '*', '+', '?', '*?', '+?', '{2}', '{1,2}'),
      ),
    },
    fc.tuple(fc.constantFrom('^', '$', '\\b', '(?m:^)', '(?m:$)')),
  ),
  branch: fc.array(tie('piece'), { minLength: 1, maxLength: 3 }).map((pieces) => pieces.flat().join('')),
  pattern: fc.array(tie('branch'), { minLength: 1, maxLength: 2 }).map((branches) => branches.join('|')),
}));

describe('agrees with DuckDB', () => {
  test('on random patterns, constant or not', async () => {
    const cases = fc.sample(fc.tuple(pattern, fc.constantFrom('', '', 'i', 's')), {
      seed: 1,
      numRuns: 20,
    });
    for (const [source, options] of cases)
      await expectSame([quoted(source), varying(source)].flatMap((p) => everyUse(p, options)));
  });

  test('on plain text, classes of Unicode and options', async () => {
    for (const source of ['', 'ab', '^a', 'b$', '^ab$', '^$', 'a\\.b', '\\*$', 'é'])
      await expectSame(everyUse(quoted(source)));
    await expectSame(everyUse("'(\\p{Lu})\\PL?'"));
    await expectSame([...everyUse("'.b*'", 'l'), ...everyUse("'A.'", 'li'), ...everyUse("'é'", 'i')]);
  });

  test('on groups', async () => {
    await expectSame([
      "regexp_extract(s, 'x', 0, 'k')",
      "regexp_extract(s, 'B', 'i')",
      "regexp_extract(s, '(c)?(a)b', ['c', 'a'])",
      "regexp_extract_all(s, '(c)?(A)b', ['c', 'a'], 'i')",
      "regexp_extract_all(s, 'b*')",
      "regexp_extract_all(s, '(c)?(a)', id % 4 - 1)",
      `regexp_extract_all(s, ${varying('(c)?(a)')}, 1)`,
      "regexp_replace(s, '(a)|(b)', '\\2\\\\\\1')",
      `regexp_replace(s, '(a)|(b)', ${varying('\\2-\\1')}, 'g')`,
      'regexp_split_to_array(s, NULL)',
      'regexp_escape(s)',
    ]);
  });

  test('on texts too long for the compiled search', async () => {
    await load(
      'long',
      [1000, 2047, 2049, 8190, 8192].flatMap((n) => [`b ${'a'.repeat(n - 3)}b`, 'a'.repeat(n)]),
    );
    await expectSame(
      ['(a*)b', '^(a|b| )+$', 'a{500}b'].flatMap((source) => everyUse(quoted(source))),
      'long',
    );
  });

  test('on globs', async () => {
    await load('names', ['', 'a', 'ab', 'a/b', 'a\nb', '*', ']', '-', '[', '!', '\\', '^']);
    const globs =
      '|*|a*|*b|a*b|?|a?b|[ab]|[!a]|[^a]|[]]|[!]]|[a-]|[c-a]|[!c-a]|[a-c]*|\\*|[|[!]|[]|a\\|[\\]]|[\\]|[a\\-c]'.split(
        '|',
      );
    await expectSame(
      globs.flatMap((glob) => [`s GLOB ${quoted(glob)}`, `s GLOB (${varying(glob)})`]),
      'names',
    );
  });
});

test('a pattern that would make plain backtracking explode ends', async () => {
  const { rows } = await db.query(`
    SELECT regexp_matches(repeat('a', n), '^(a+)+$b') AS nested, regexp_full_match(repeat('a', n), '(a|aa)*(a*)*c') AS split
    FROM (VALUES (100), (20000)) AS v(n)`);
  expect(rows).toEqual([100, 20000].map(() => ({ nested: false, split: false })));
});

test.each([
  ["regexp_matches(s, '(')", 'DATA_ERROR', 'missing closing )'],
  [`regexp_matches(s, ${varying('a(?=b)')})`, 'DATA_ERROR', 'Invalid regular expression'],
  ["regexp_matches(s, 'a', 'g')", 'DATA_ERROR', "no option 'g'"],
  ["regexp_matches(s, 'a', s)", 'QUERY_VALIDATION', 'must be a constant'],
  ["regexp_replace(s, '(a)', '\\2')", 'DATA_ERROR', 'In a replacement'],
  [`regexp_replace(s, '(a)', ${varying('\\2')})`, 'DATA_ERROR', 'In a replacement'],
  [`regexp_replace(s, 'a', ${varying('x\\')})`, 'DATA_ERROR', 'In a replacement'],
  ["regexp_extract(s, 'a', -1)", 'DATA_ERROR', 'No such group'],
  ["regexp_extract_all(s, 'a', 1)", 'DATA_ERROR', 'No such group'],
  ["regexp_extract(s, '(a)', ['x', 'y'])", 'QUERY_VALIDATION', 'a group for each name'],
  ["regexp_extract(s, '(a)(b)', ['x', 'X'])", 'QUERY_VALIDATION', 'different, constant strings'],
])('%s is refused', async (expr, code, message) => {
  await expect(db.query(`SELECT ${expr} FROM texts`)).rejects.toMatchObject({
    code,
    message: expect.stringContaining(message),
  });
});
