import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, describe, expect, test } from 'vitest';
import { decimal, FLOAT, VARCHAR } from '../../planner/index.ts';
import { describeError } from '../../runtime/cli/describe-error.ts';
import { FORMATS } from '../../runtime/cli/formats.ts';
import { addParameter } from '../../runtime/cli/named-parameters.ts';
import { describeColumns } from '../../runtime/results/columns.ts';

const folder = mkdtempSync(join(tmpdir(), 'bobbin-cli-'));
afterAll(() => rmSync(folder, { recursive: true }));

const lines = (...texts) => `${texts.join('\n')}\n`;

function start(args) {
  const child = spawn(process.execPath, [resolve('dist/cli.js'), ...args], { cwd: folder });
  const ended = Promise.all([once(child, 'exit'), text(child.stderr)]);
  return { child, ended: ended.then(([[code], stderr]) => ({ code, stderr })) };
}

async function bobbin(args, input = '') {
  const { child, ended } = start(args);
  child.stdin.end(input);
  return { stdout: await text(child.stdout), ...(await ended) };
}

describe('a format', () => {
  const columns = [
    { name: 'n', type: decimal(20, 2) },
    { name: 'x', type: FLOAT },
    { name: 'n', type: VARCHAR },
  ];
  const rows = [
    ['123456789012345678.90', Math.fround(0.1), 'a,"b"|\n'],
    [null, Number.NaN, ''],
    ['-0.50', 1, null],
  ];
  const print = (format, printed = rows) => {
    const printer = FORMATS[format](describeColumns(columns));
    return printer.heading + printed.map((row) => printer.row(row)).join('') + printer.end();
  };
  const objects = [
    '{"n":123456789012345678.90,"x":0.1,"n_1":"a,\\"b\\"|\\n"}',
    '{"n":null,"x":"NaN","n_1":""}',
    '{"n":-0.50,"x":1.0,"n_1":null}',
  ];

  test('csv tells NULL from the empty string', () => {
    expect(print('csv')).toBe(
      lines('n,x,n', '123456789012345678.90,0.1,"a,""b""|\n"', ',nan,""', '-0.50,1.0,'),
    );
    expect(print('csv', [])).toBe('n,x,n\n');
  });

  test('json and ndjson keep every digit', () => {
    expect(print('ndjson')).toBe(lines(...objects));
    expect(print('json')).toBe(lines('[', `  ${objects.join(',\n  ')}`, ']'));
    expect(print('json', [])).toBe('[]\n');
  });

  test('markdown escapes what would break its table', () => {
    expect(print('markdown', [rows[0]])).toBe(
      lines('| n | x | n |', '| ---: | ---: | --- |', '| 123456789012345678.90 | 0.1 | a,"b"\\|\\\\n |'),
    );
  });

  test('a table aligns wide characters, and shows control characters', () => {
    expect(
      print('table', [
        ['1.50', null, '日本'],
        ['10.00', 1, '\x1b'],
      ]),
    ).toBe(
      lines(
        '┌───────┬──────┬──────┐',
        '│     n │    x │ n    │',
        '├───────┼──────┼──────┤',
        '│  1.50 │ NULL │ 日本 │',
        '│ 10.00 │  1.0 │ \\x1b │',
        '└───────┴──────┴──────┘',
        '2 rows',
      ),
    );
  });

  test('a long table loses no row', () => {
    const numbers = Array.from({ length: 501 }, (_, row) => `${row}.00`);
    const printed = print(
      'table',
      numbers.map((number) => [number, null, null]),
    );
    expect(printed.match(/\d+\.00/g)).toEqual(numbers);
  });
});

test.each([
  ['42', 42],
  ['-2.5', -2.5],
  ['9007199254740993', 9007199254740993n],
  ['00501', '00501'],
  ['0.12345678901234567890', '0.12345678901234567890'],
  ["'42'", '42'],
  ['a=b', 'a=b'],
  ['', ''],
])('--param x=%s loses nothing', (written, value) => {
  expect(addParameter(`x=${written}`).x).toBe(value);
});

test('the caret stays under its place after tabs, wide characters and a long line', () => {
  const excerpt = (source) => {
    const error = { code: 'SQL_SYNTAX', message: 'Bad', line: 1, column: source.indexOf('!') + 1 };
    return describeError(error, { text: source }).split('\n').slice(1);
  };
  expect(excerpt("\t'日本' !")).toEqual(["  1 |  '日本' !", '    |         ^']);
  const [source, caret] = excerpt(`${'a'.repeat(999)}!${'b'.repeat(999)}`);
  expect(caret.indexOf('^')).toBe(source.indexOf('!'));
  expect(source.length).toBeLessThan(130);
});

describe.concurrent('the command', () => {
  test('prints exact CSV in a pipe', async () => {
    writeFileSync(join(folder, 'towns.csv'), 'state,town\nVT,Stowe\nNH,Keene\nVT,Barre\n');
    const query = `SELECT state, count(*) AS n, 9007199254740993 AS big, TIMESTAMP '2024-02-29 08:30:00' AS t
      FROM 'towns.csv' GROUP BY 1 ORDER BY 1`;
    const rest = '9007199254740993,2024-02-29 08:30:00';
    expect(await bobbin([query])).toEqual({
      code: 0,
      stdout: lines('state,n,big,t', `NH,1,${rest}`, `VT,2,${rest}`),
      stderr: '',
    });
  });

  test('runs a script from standard input, with parameters and settings', async () => {
    const script = `CREATE TABLE t (i BIGINT); INSERT INTO t FROM range($count);
      SELECT $Zip AS zip, '$zip;' AS s, i / 2 AS half FROM t WHERE i = $count - 1; SELECT ? AS first; SELECT $2 AS second`;
    const flags =
      '-f - --param count=4 --param zip=00501 --param 1=a --param 2=b --set threads=1 --format ndjson';
    expect(await bobbin(flags.split(' '), script)).toEqual({
      code: 0,
      stdout: lines('{"zip":"00501","s":"$zip;","half":1.5}', '{"first":"a"}', '{"second":"b"}'),
      stderr: '',
    });
  });

  test('stops at the first error, and points at it in the file', async () => {
    const script = lines(
      'SELECT 1 AS a;',
      '',
      'SELECT 2 AS b; SELECT $long, rnage FROM range(3);',
      'SELECT 3;',
    );
    writeFileSync(join(folder, 'report.sql'), script);
    const { code, stdout, stderr } = await bobbin(['-f', 'report.sql', '--param', 'long=1']);
    expect([code, stdout]).toEqual([1, 'a\n1\n\nb\n2\n']);
    expect(stderr).toMatch(/^QUERY_VALIDATION: .*rnage/);
    expect(stderr).toContain(
      lines('at report.sql:3:30', `  3 | ${script.split('\n')[2]}`, `    | ${' '.repeat(29)}^`),
    );
  });

  test.each([
    [1, 'Pass --param since=VALUE', ['SELECT $since']],
    [1, 'SQL_SYNTAX', ["SELECT 'open"]],
    [1, 'TIMEOUT', ['SELECT max(i % 7) FROM range(1000000000000) t(i)', '--set', 'timeoutMs=20']],
    [2, 'Usage: bobbin', []],
    [2, 'not both', ['SELECT 1', '-f', 'a.sql']],
    [2, 'cannot read missing.sql', ['-f', 'missing.sql']],
    [2, '--read-only needs --db', ['SELECT 1', '--read-only']],
    [2, '--output needs a query', ['CREATE TABLE t (a INT)', '-o', 'none.csv']],
    [2, 'xml', ['SELECT 1', '--format', 'xml']],
    [2, 'give a password', ['serve', '--host', '192.0.2.1']],
    [2, 'needs both', ['serve', '--require-tls']],
    [2, 'thread', ['SELECT 1', '--set', 'thread=1']],
  ])('exits with %i, saying %s', async (code, message, args) => {
    expect(await bobbin(args)).toEqual({ code, stdout: '', stderr: expect.stringContaining(message) });
  });

  test('keeps what a script commits, and warns of what it does not', async () => {
    const script = 'BEGIN; CREATE TABLE t AS SELECT 1 AS a; COMMIT; BEGIN; INSERT INTO t VALUES (2)';
    expect(await bobbin(['--db', 'data', script])).toEqual({
      code: 0,
      stdout: '',
      stderr: expect.stringContaining('without COMMIT'),
    });
    expect(await bobbin(['--db', 'data', '--read-only', 'BEGIN; FROM t; END'])).toEqual({
      code: 0,
      stdout: 'a\n1\n',
      stderr: '',
    });
  });

  test('writes the last query to a file, and prints the others', async () => {
    const script = 'BEGIN; SELECT 1 AS a; FROM range($n) ORDER BY 1 DESC -- last\n; COMMIT';
    expect(await bobbin([script, '--param', 'n=3', '-o', "it's.parquet"])).toEqual({
      code: 0,
      stdout: 'a\n1\n',
      stderr: '',
    });
    expect(readFileSync(join(folder, "it's.parquet"), 'latin1')).toMatch(/^PAR1.+PAR1$/s);
  });

  test('points at an error in the query that it writes, and leaves no file', async () => {
    const { code, stderr } = await bobbin(['SET threads = 1; SELECT nope', '-o', 'failed.csv']);
    expect([code, existsSync(join(folder, 'failed.csv'))]).toEqual([1, false]);
    expect(stderr).toContain(lines('  1 | SET threads = 1; SELECT nope', `    | ${' '.repeat(24)}^`));
  });

  test('describes a file, as text or in a format', async () => {
    writeFileSync(join(folder, "it's.csv"), 'zip;n\n00501;1\n');
    const { stdout } = await bobbin(['describe', "it's.csv"]);
    expect(stdout).toMatch(/^delimiter +; +it splits/m);
    expect(stdout).toMatch(/^column zip +VARCHAR +.*'00501'/m);
    const piped = await bobbin(['describe', '-', '--format', 'json'], '{"n":1}');
    expect(JSON.parse(piped.stdout)[0]).toMatchObject({ item: 'format', value: 'json' });
  });

  test('knows its version', async () => {
    const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
    expect(await bobbin(['--version'])).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' });
  });

  test('ends quietly when nobody reads its help', async () => {
    const { child, ended } = start(['--help']);
    child.stdout.destroy();
    expect(await ended).toEqual({ code: 0, stderr: '' });
  });

  test('ends quietly when its reader has had enough', async () => {
    const { child, ended } = start(['FROM range(1000000000000)']);
    await once(child.stdout, 'data');
    child.stdout.destroy();
    expect(await ended).toEqual({ code: 0, stderr: '' });
  });

  test.each([
    ['SIGINT', 'a query', 130, 'SELECT 1; SELECT max(i % 7) FROM range(1000000000000) t(i)'],
    ['SIGTERM', 'output that nobody reads', 143, 'FROM range(1000000000000)'],
  ])('%s cancels %s', async (signal, _, code, script) => {
    const { child, ended } = start([script]);
    await once(child.stdout, 'readable');
    child.kill(signal);
    expect(await ended).toEqual({ code, stderr: 'Cancelled\n' });
  });
});
