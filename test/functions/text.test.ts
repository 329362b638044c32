import { describe, expect, test } from 'vitest';
import { functions } from '../../operators/functions.ts';
import { BIGINT, constant, INTEGER, VARCHAR } from '../../planner/index.ts';
import { call, expectLikeDuckDb, strings, values } from './compare.ts';

const LONG = 'the special packages wake, and special requests sleep';
const TEXTS = strings(['', 'a', 'abcabc', ' \u00a0é😀ß a ', 'ÀΣİǅ'.repeat(5), LONG, null]);
const PARTS = strings(['', 'a', 'bc', '😀', 'ǅÀ', ' a', 'special', 'and special requests sleep']);
const COUNTS = values(BIGINT, '-60|-3|-1|0|1|2|17|60');

describe('agrees with DuckDB', () => {
  test('on functions of one string', async () => {
    for (const name of 'length strlen lower upper trim ltrim rtrim reverse ascii unicode md5 sha256'.split(
      ' ',
    ))
      await expectLikeDuckDb(name, TEXTS);
    await expectLikeDuckDb('reverse', strings(['ae\u0301b']));
    await expectLikeDuckDb('chr', values(INTEGER, '-1|65|233|55296|128512|1114112'));
  });

  test('on searching', async () => {
    for (const name of 'contains starts_with ends_with strpos trim ltrim rtrim'.split(' '))
      await expectLikeDuckDb(name, TEXTS, PARTS);
    for (const name of ['replace', 'translate']) await expectLikeDuckDb(name, TEXTS, PARTS, strings('|é—'));
    await expectLikeDuckDb('split_part', TEXTS, strings('| |bc'), values(BIGINT, '-9|-1|0|1|2|30'));
  });

  test('on parts', async () => {
    for (const name of ['substring', 'left', 'right', 'repeat']) await expectLikeDuckDb(name, TEXTS, COUNTS);
    await expectLikeDuckDb('substring', strings(TEXTS.texts.slice(2, 6)), COUNTS, COUNTS);
  });

  test('on joining and padding', async () => {
    const some = strings(['', 'é', LONG, null]);
    await expectLikeDuckDb('||', some, some);
    await expectLikeDuckDb('concat', some, values(INTEGER, ['-1', null]), some);
    await expectLikeDuckDb('concat_ws', strings([', ', null]), some, some, some);
    for (const name of ['lpad', 'rpad'])
      await expectLikeDuckDb(name, TEXTS, values(INTEGER, '-1|0|3|30'), strings('|x|é😀-'));
  });

  test.each(['like', 'ilike'])('on %s', async (name) => {
    const patterns =
      '|%|_|a|A%|%c|%b%b%|a%c%c|abc%abc|abca%cabc|%é_ß%|%àσ%|_%_|%special%requests%|%requests%special%';
    await expectLikeDuckDb(name, TEXTS, strings(`${patterns}|%and special requests sl%|the%sleep|%%s_eep`));
    await expectLikeDuckDb(name, strings('a%|a_|ab|a!'), strings('a!%|a!_|a!!|%!%|a_'), strings('!|'));
  });
});

test('a string that would be too long is refused', () => {
  const [result] = functions.evaluate([
    call('repeat', [constant('ab', VARCHAR), constant(2n ** 62n, BIGINT)]),
  ]);
  expect(result).toMatchObject({ code: 'LIMIT_EXCEEDED' });
});
