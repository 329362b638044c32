import { describe, expect, test } from 'vitest';
import { functions } from '../../operators/functions/index.ts';
import {
  BIGINT,
  BLOB,
  BOOLEAN,
  constant,
  DATE,
  DOUBLE,
  decimal,
  HUGEINT,
  INTEGER,
  VARCHAR,
} from '../../planner/index.ts';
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

  test('on splitting and overlaying', async () => {
    await expectLikeDuckDb('string_split', TEXTS, strings(['', ' ', 'bc', 'a', null]));
    const [few, counts] = [strings('|héllo'), values(BIGINT, '-2|0|1|3|9')];
    await expectLikeDuckDb('overlay', few, few, counts);
    await expectLikeDuckDb('overlay', few, few, counts, counts);
  });

  test('on accents and graphemes', async () => {
    const texts = strings(['', 'abc', 'ae\u0301b🇳🇿👩‍👩‍👧ø한', `x${'🇳🇿e\u0301'.repeat(100)}`]);
    for (const name of 'strip_accents nfc_normalize length_grapheme reverse'.split(' '))
      await expectLikeDuckDb(name, texts);
    for (const name of ['left_grapheme', 'right_grapheme', 'substring_grapheme'])
      await expectLikeDuckDb(name, texts, COUNTS);
    await expectLikeDuckDb(
      'substring_grapheme',
      strings(texts.texts.slice(1, 3)),
      values(BIGINT, '-3|0|1|2'),
      COUNTS,
    );
  });

  test('on digests', async () => {
    for (const name of 'sha1 md5_number md5_number_lower md5_number_upper'.split(' '))
      await expectLikeDuckDb(name, TEXTS);
    await expectLikeDuckDb('md5', strings([55, 56, 63, 64, 65, 200].map((length) => 'x'.repeat(length))));
    for (const name of ['md5', 'sha256', 'md5_number']) await expectLikeDuckDb(name, values(BLOB, '|abc'));
  });

  test('on bytes as text', async () => {
    await expectLikeDuckDb('unhex', strings('|F|0aFf|g'));
    await expectLikeDuckDb('unbin', strings('|1|100000001|2'));
    await expectLikeDuckDb('from_base64', strings('|/w==|YWI=|YWJj|YQ|Y!=='));
  });

  test('on the similarity of ASCII', async () => {
    const words = strings('|a|ca|abc|martha|marhta|dixon|dicksonx|abcabc|bacbca');
    for (const name of 'levenshtein damerau_levenshtein hamming jaccard jaro_similarity jaro_winkler_similarity'.split(
      ' ',
    ))
      await expectLikeDuckDb(name, words, words);
    await expectLikeDuckDb('jaro_winkler_similarity', strings('martha'), words, values(DOUBLE, '0.5|0.95'));
  });

  test('on paths and URLs', async () => {
    const paths = strings('|/|a|/a|//a/|a/b.tar.gz|a.b/c|é\\b/.c|\\a\\b.c');
    for (const name of 'parse_path parse_dirname parse_dirpath parse_filename'.split(' ')) {
      await expectLikeDuckDb(name, paths);
      await expectLikeDuckDb(name, paths, strings('forward_slash|backslash'));
    }
    await expectLikeDuckDb('parse_filename', paths, values(BOOLEAN, 'true|false'));
    for (const name of ['url_encode', 'url_decode'])
      await expectLikeDuckDb(name, strings("|a b/é~*_.-!'()|a+%2x%41%c3%A9%|%ff"));
  });

  test('on writing numbers', async () => {
    const numbers = values(
      BIGINT,
      '-9223372036854775808|-1|0|1|999|1000|1023|1024|2047|1999999|9223372036854775807',
    );
    for (const name of 'hex bin format_bytes formatreadabledecimalsize'.split(' '))
      await expectLikeDuckDb(name, numbers);
    await expectLikeDuckDb('hex', values(HUGEINT, '-2|18446744073709551616'));
    await expectLikeDuckDb('to_base', numbers, values(INTEGER, '1|2|36'), values(INTEGER, '0|5|65'));
    await expectLikeDuckDb('parse_formatted_bytes', strings('1.5 KiB|2mb|3 bytes|1e3 G|2|x|1 terabyte'));
    const [low, high] = [values(DOUBLE, '0|5'), values(DOUBLE, '5|10')];
    await expectLikeDuckDb('bar', values(DOUBLE, '-1|3.3|7|11|nan'), low, high, values(DOUBLE, '0|3.5|20'));
  });

  test('on format and printf', async () => {
    const integers = values(BIGINT, '0|-42|1234567');
    const floats = values(DOUBLE, '0|0.5|2.5|-0.125|1234567.891|9.9999999|1e-7|1e23|inf');
    const texts = strings('|héllo');
    const cases = [
      [
        'format',
        '{}|{0}{0}{{}}|{:8}.|{:*^9}|{:<+6}.|{:=+6}|{:06}|{:,}|{:_}|{:t.}|{:#x}|{:#X}|{:#o}|{:b}|{:f}|{:.2}|{1}|{|}',
        integers,
      ],
      ['format', '{}|{:.0f}|{:.2f}|{:,.1f}|{:,}|{:>12.3e}|{:g}|{:.3G}|{:.3}|{:+.25f}|{:d}', floats],
      ['format', '{}|{:7}.|{:>7}|{:-^8s}|{:d}', texts],
      ['format', '{}|{:d}', values(BOOLEAN, 'true')],
      ['format', '{}', values(DATE, '2024-02-29')],
      ['format', '{}|{:.1f}', values(decimal(4, 2), '1.50')],
      ['printf', '%d|%5i|%-5d.|%05d|%+d|% d|%,d|%.d|%.4d|%u|%llx|%#X|%o|%1$d%%|%s|%f|%d%d|%', integers],
      ['printf', '%f|%.0f|%.2f|%,.2f|%-9.1f.|%e|%.0E|%g|%.2g|%#g|%d', floats],
      ['printf', '%s|%7s|%-7s.|%07s|%d', texts],
    ];
    for (const [name, templates, column] of cases) await expectLikeDuckDb(name, strings(templates), column);
    await expectLikeDuckDb('printf', strings('%*d|%c%d|%2$d%1$d'), values(INTEGER, '65'), integers);
    await expectLikeDuckDb('format', strings('{:{}}|{1:{0}}'), values(INTEGER, '5'), values(INTEGER, '7'));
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
