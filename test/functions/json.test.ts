import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseJson, printJson, tryParseJson } from '../../operators/functions/json/parse.ts';
import { overRows } from './over-rows.ts';

const SCALARS = String.raw`null true false 0 -0 7 -12 1.5 1.50 2.0 -0.0 0.001 0.0000001 1e2 1E+22 18446744073709551616 NaN "" "a" "é😀" "a\"b\\" "\u00e9\n" "\ud83d\ude00" "longer_than_one_vector_of_bytes"`;
const space = fc.constantFrom('', '', '', '', ' ', '\n\t');
const key = fc.constantFrom('"a"', '"a"', '"b"', '"0"', '"a.b"', '"ab"', String.raw`"\u0062"`);
const { value: document } = fc.letrec((tie) => ({
  value: fc
    .tuple(
      space,
      fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom(...SCALARS.split(' ')),
        tie('array'),
        tie('object'),
        tie('object'),
      ),
      space,
    )
    .map((parts) => parts.join('')),
  array: fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items.join()}]`),
  object: fc
    .uniqueArray(fc.tuple(key, space, tie('value')), { maxLength: 4, selector: ([name]) => JSON.parse(name) })
    .map((members) => `{${members.map(([name, gap, value]) => `${name}${gap}:${String(value)}`).join()}}`),
}));
const documents = fc.sample(document, { seed: 5, numRuns: 300 });

/** One character dropped or replaced, which mostly makes the text malformed. */
const damaged = fc
  .sample(fc.tuple(fc.nat(), fc.constantFrom('', '', ...'"\\{}[],:0-.eu\t'.split(''))), {
    seed: 6,
    numRuns: 300,
  })
  .map(([place, replacement], id) => {
    const characters = Array.from(documents[id]);
    return characters
      .with(place % characters.length, replacement)
      .join('')
      .replaceAll(/,(?=\s*[\]}])/g, '');
  });

const PATHS = ["'a'", "'$.a.b'", "'/0'", "'$[1]'", 'NULL'];
const { expectSame, expectFailure, ours } = overRows([
  'CREATE TABLE t (id INT, s VARCHAR, j JSON, bad VARCHAR, p VARCHAR)',
  `INSERT INTO t VALUES ${documents.map((text, id) => `(${id}, '${text}', '${text}', '${damaged[id]}', ${PATHS[id % 5]})`).join()}`,
  'INSERT INTO t VALUES (300, NULL, NULL, NULL, NULL)',
]);

describe('the parser', () => {
  test('keeps digits, order and repeated keys', () => {
    const text = '{"2":1.10,"1":[123456789012345678901234567890,1E+400,-0],"2":"\\u001F"}';
    expect(printJson(parseJson(text))).toBe(text);
  });

  test('refuses what is not JSON', () => {
    for (const text of [
      '',
      '[1,]',
      '{"a":1,}',
      '01',
      '1.',
      '+1',
      '"\\x"',
      '"\n"',
      '"\\ud800"',
      '1 2',
      '{a:1}',
      'nul',
    ])
      expect(tryParseJson(text), text).toBeUndefined();
  });

  test('limits the depth, in generated code too', async () => {
    const nested = (depth) => `SELECT json_array_length(repeat('[', ${depth}) || repeat(']', ${depth}))`;
    expect(await ours(nested(1000))).toEqual([[1]]);
    for (const depth of [1001, 1_000_000])
      await expect(ours(nested(depth))).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  });
});

describe('JSON agrees with DuckDB', () => {
  test('paths', () =>
    expectSame(String.raw`
      json(s)
      json_extract_string(s, '$')
      [s -> 'a', j -> 'b', s -> '$.a.a', j -> '$.a[1]', s -> '/0', j -> '/a/0', s -> 1, j -> (-1), j -> '$."a.b"']
      [s ->> 'a', j ->> 'b', s ->> '$.a.a', j ->> '$[0]', s ->> '$[#-1]', j ->> '$[#]', (j -> 'a') ->> 'b']
      [j.a, j['b'], j[0], j.a.b]
      [s -> p, j -> (id % 3 - 1)]
      [j -> '$.*', j -> '$[*].a', j -> '$..a', j -> '$..[0]', j -> '$.**', j -> ['a', '/b', '$[0]']]
      j ->> '$.*[*]'
      [json_value(s, 'a'), json_value(j, '$'), json_value(j, p)]
      [json_exists(s, 'a'), json_exists(j, '$.a[0]'), json_exists(j, p)]
      json_exists(j, ['a', 'b'])
      [json_type(s), json_type(j, 'a')]
      json_type(j, '$..*')
      [json_keys(s), json_keys(j, 'a')]
      [json_array_length(s), json_array_length(j, 'a')]`));

  test('whole documents', () =>
    expectSame(`
      [json_valid(s), json_valid(bad)]
      CASE WHEN json_valid(bad) THEN bad ->> 'a' END
      json_pretty(regexp_replace(s, 'NaN|18446744073709551616', '1', 'g'))
      json_structure(j)
      [json_contains(j, '{"a": 7}'), json_contains(j, '[]'), json_contains(s, '1.5'), json_contains(j, j -> 'b')]
      json_merge_patch(j, j -> 'a', '{"b": null, "c": {"d": null}}')
      json_merge_patch(j -> 'b', j -> 'a')`));

  test('to and from SQL values', () =>
    expectSame(`
      to_json({i: id, f: id / 8, d: id * 0.10, t: DATE '2024-02-28' + id, l: [p, s], m: MAP {id: true}, r: (1, p), j: j})
      [to_json(p), to_json(j), json_array(id, p, j), json_object('a', p, 'b', [id])]
      from_json(regexp_replace(s, '0[.]0000001|-0[.]0', '1', 'g'), '{"a": "VARCHAR", "b": ["DOUBLE"], "ab": {"a": "JSON"}}')
      from_json(j, '"JSON"')
      from_json(json_object('a', id, 'b', p), '{"a": "TINYINT", "c": "DATE"}')
      from_json_strict(json_object('a', [id], 'b', p), '{"a": ["DECIMAL(5,1)"]}')`));

  test('bad input', async () => {
    await expectFailure(
      'DATA_ERROR',
      `bad -> 'a'
      json_extract('{"a": 1} x' || id, 'a')
      json_keys(bad)
      j -> (p || '[*]')
      json_object(p, 1)
      from_json(bad, '"INT"')
      from_json_strict(j, '{"a": "INT"}')`,
    );
    await expectFailure(
      'QUERY_VALIDATION',
      `j -> '$a'
      j -> '$.'
      j -> '$[a]'
      json_object('a')
      from_json(j, '["INT", "INT"]')
      from_json(j, p)`,
    );
  });
});
