/** The shell in a real terminal, which tmux provides. Each test reads what a person would see. */
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { newFolder } from '../storage/scratch.ts';
import { CLI, program } from './programs.ts';

let folder;

const tmux = (...args) =>
  execFileSync(program('tmux'), ['-u', '-f', '/dev/null', '-S', join(folder, 'socket'), ...args], {
    encoding: 'utf8',
  });
const type = (text) => tmux('send-keys', '-l', '--', text.replace(/;$/, '\\;'));
const press = (...keys) => tmux('send-keys', ...keys);
const captured = (...flags) => tmux('capture-pane', '-p', ...flags).trimEnd();
const screen = () => expect.poll(() => captured());

async function start(variables = '') {
  const command = `env -u NO_COLOR ${variables} BOBBIN_HISTORY=history '${process.execPath}' '${CLI}' --db data; echo "exit $?"; sleep 600`;
  tmux('new-session', '-d', '-x', '60', '-y', '40', '-c', folder, command);
  await screen().toMatch(/bobbin>$/);
}

/** On a cleared screen. */
async function enter(text) {
  press('C-l');
  await screen().toMatch(/^bobbin\*?>$/);
  type(text);
  press('Enter');
  await screen().toMatch(/\nbobbin\*?>$/);
  return captured();
}

beforeEach(async () => {
  folder = newFolder();
  mkdirSync(folder, { recursive: true });
  await start();
});
afterEach(() => tmux('kill-server'));

test('an earlier line can be edited, and the whole entry comes back in a later shell', async () => {
  type("SELECT '日本;' AS a,");
  press('Enter');
  type('2 AS b');
  press('Up', 'End', 'BSpace', 'BSpace');
  type('word,');
  press('Down', 'C-e');
  type(';');
  press('Enter');
  await screen().toMatch(
    /> SELECT '日本;' AS word,\n {6}> 2 AS b;\n┌.*\n│ word {2}│ b │\n.*\n│ 日本; │ 2 │\n.*\n1 row\n[\d.]+ m?s\n/,
  );
  press('C-d');
  await screen().toContain('exit 0');
  await start();
  press('Up');
  await screen().toMatch(/bobbin> SELECT '日本;' AS word,\n {6}> 2 AS b;$/);
});

test('a line that is wider than the screen is edited in place, and a paste is not run', async () => {
  press('C-l');
  tmux('set-buffer', `SELECT 1;\n\tSELECT '${'長'.repeat(30)}'`);
  tmux('paste-buffer', '-p');
  press('Home', 'DC', 'C-e', 'Left', 'BSpace');
  await screen().toBe(`bobbin> SELECT 1;\n      > SELECT '${'長'.repeat(21)}\n${'長'.repeat(8)}'`);
  press('C-c');
  await screen().toMatch(/\^C\nbobbin>$/);
});

test('Tab completes tables, columns, functions and commands', async () => {
  await enter('CREATE TABLE flights (delay INT, "dest city" TEXT, distance INT);');
  for (const [typed, completed] of [
    ['FROM fl', 'FROM flights'],
    ['FROM flights SELECT des', 'FROM flights SELECT "dest city"'],
    ['SELECT approx_count_d', 'SELECT approx_count_distinct('],
    ['.sch', '.schema'],
  ]) {
    press('C-u', 'C-l');
    type(typed);
    press('Tab');
    await screen().toBe(`bobbin> ${completed}`);
  }
  press('C-u');
  type('FROM flights SELECT d');
  press('Tab');
  await screen().toContain('\n"dest city"  delay  distance\n');
});

test('commands list and show tables, and errors keep the shell', async () => {
  await enter('CREATE TABLE t (k INT PRIMARY KEY) DISTRIBUTED BY HASH (k) BUCKETS 2; BEGIN;');
  expect(await enter('.tables')).toMatch(/│ t +│ base table │.*bobbin\*>$/s);
  expect(await enter('.schema t')).toContain(
    'CREATE TABLE t (\n  k INTEGER NOT NULL,\n  PRIMARY KEY (k)\n)\nDISTRIBUTED BY HASH (k) BUCKETS 2;',
  );
  expect(await enter('.help')).toContain('.timer on|off');
  expect(await enter('.tabels')).toContain('Did you mean ".tables"?');
  expect(await enter('SELECT kk FROM t;')).toContain('1 | SELECT kk FROM t;\n    |        ^');
});

test('long work shows a bar, and Ctrl-C cancels it and nothing else', async () => {
  type('SELECT max(i % 7) FROM range(1000000000000) t(i);');
  press('Enter');
  await screen().toMatch(/\d+% ░+ [\d.]+ s$/);
  press('C-c');
  await screen().toMatch(/t\(i\);\nCancelled\nbobbin>$/);
  expect(await enter('SELECT 42 AS n;')).toContain('│ 42 │');
});

test('a table is cut to the screen', async () => {
  await enter('.rows 4');
  const long = await enter("SELECT i, repeat('長', 50) AS s FROM range(1000) t(i);");
  const cut = `${'長'.repeat(24)}… `;
  expect(long).toContain(
    [0, 1, '⋮', 998, 999]
      .map((i) => `│ ${String(i).padStart(3)} │ ${i === '⋮' ? i.padEnd(50) : cut} │`)
      .join('\n'),
  );
  expect(long).toContain('1000 rows (4 shown)');
  const wide = await enter('PIVOT range(100, 130) ON range USING sum(range) + 0;');
  expect(wide).toMatch(/│ 100 │ 101 │.*│ … │.*│ 129 │\n└─.*┘\n1 row, 30 columns \(9 shown\)/);
});

test.each(['table', 'csv'])('a value cannot command the terminal, as %s', async (format) => {
  await enter(`.format ${format}`);
  expect(await enter("SELECT chr(27) || '[2J' AS s; SELECT (chr(27) || '[2J')::INT;")).toMatch(
    /\\x1b\[2J.*DATA_ERROR.*\\x1b\[2J/s,
  );
});

test('NO_COLOR turns colours off', async () => {
  await enter('SELECT 1; SELECT nope;');
  expect(captured('-e')).toContain('\x1b[31m');
  press('C-d');
  await screen().toContain('exit 0');
  await start('NO_COLOR=1');
  await enter('SELECT 1; SELECT nope;');
  expect(captured('-e')).not.toContain('\x1b[');
});
