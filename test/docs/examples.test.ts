/**
 * Runs every example of the manual as its reader would, in a process of its own. A summary of syntax is fenced as
 * `text`. Servers elsewhere are replaced by ours on loopback.
 */
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Server } from '../files/server.ts';
import { newFolder } from '../storage/scratch.ts';
import { blocksIn, PAGES } from './pages.ts';
import { furnish, TABLES, VARIABLES } from './scenery.ts';

const { scripts } = JSON.parse(readFileSync('package.json', 'utf8'));
const s3 = new Server();
const trino = new Server();
const helps = new Map<string, string>();

beforeAll(async () => {
  await Promise.all([s3.start(), trino.start()]);
  // It remembers the tables that were published, and has no rows.
  const published = [];
  trino.meddle = (_, response) => {
    const text = String(trino.requests.at(-1).body);
    const [, ...table] = /^COMMENT ON TABLE "(\w+)" IS '(.*)'/.exec(text) ?? [];
    if (table.length > 0) published.push(table);
    const data = text.includes('table_comments') ? published : [];
    return response.end(JSON.stringify({ id: 'q', stats: { state: 'FINISHED' }, data }));
  };
});
afterAll(() => Promise.all([s3.stop(), trino.stop()]));

function local(code: string) {
  return code
    .replaceAll('http://localhost:9000', s3.url)
    .replace(/https:\/\/(app@)?trino\.example\.com:8443/g, (_, user = '') =>
      trino.url.replace('//', `//${user}`),
    )
    .replace(', password }', ' }')
    .replaceAll('/shared/sales', 'published');
}

function inFolder(cwd: string) {
  const PATH = `${join(cwd, 'node_modules/.bin')}:${process.env.PATH}`;
  return { cwd, env: { PATH, BOBBIN_CHECK_STORES: '1', AWS_ENDPOINT_URL: s3.url } };
}

async function shell(cwd: string, command: string) {
  const running = promisify(execFile)(
    'bash',
    ['--norc', '-o', 'pipefail', '-c', local(command)],
    inFolder(cwd),
  );
  running.child.stdin.end();
  return (await running).stdout;
}

function runModule(cwd: string, code: string) {
  const given = ['open', 'sql'].filter((name) => !new RegExp(`import {[^}]*\\b${name}\\b`).test(code));
  const opening = code.includes('await open(') ? '' : "const db = await open('./data');";
  writeFileSync(
    join(cwd, 'example.mjs'),
    `import { ${given.join()} } from 'bobbin-sql';${VARIABLES}${opening}\n${local(code)}`,
  );
  return shell(cwd, 'node example.mjs');
}

const runSql = (cwd: string, script: string) => runModule(cwd, `await db.exec(${JSON.stringify(script)});`);

/** These take minutes or hours, so only their words are checked, against what the script takes. */
function checkScript(line: string) {
  const [, name, rest = ''] = /^(?:\w+=\S+ )*npm (?:run )?(\S+)(?: -- (.*))?/.exec(line);
  expect(scripts).toHaveProperty([name]);
  if (rest === '' || name.startsWith('test')) return;
  if (!helps.has(name))
    helps.set(name, execFileSync('npm', ['run', name, '--', '--help'], { encoding: 'utf8' }));
  for (const word of rest.match(/^[a-z][\w-]*|(?<= |^)--[\w-]+/g)) expect(helps.get(name)).toContain(word);
}

/** On free ports, which then stand for the example's own in the next line. */
async function serveFor(cwd: string, line: string, client: string | undefined) {
  const server = spawn(
    'bash',
    ['--norc', '-c', `exec ${line.replace(/ (5433|9464)\b/g, ' 0')}`],
    inFolder(cwd),
  );
  const ended = once(server, 'close');
  const said = String(await Promise.race([once(server.stdout, 'data'), once(server.stderr, 'data')]));
  try {
    expect(said).toMatch(/127\.0\.0\.1:\d+/);
    if (client !== undefined) await shell(cwd, client.replace('5433', /127\.0\.0\.1:(\d+)/.exec(said)[1]));
  } finally {
    server.kill();
    await ended;
  }
}

async function runCommands(cwd: string, code: string) {
  const lines = code
    .split('\n')
    .map((line) => line.replace(/\s+# .*/, '').trim())
    .filter(Boolean);
  for (let line = lines.shift(); line !== undefined; line = lines.shift()) {
    if (/^(\w+=\S+ )*npm /.test(line)) checkScript(line);
    else if (line.startsWith('bobbin serve')) await serveFor(cwd, line, lines.shift());
    // The shell needs a terminal, which test/tools gives it.
    else await shell(cwd, line.replace(/^bobbin --db \S+$/, '$& "SELECT 1"'));
  }
}

/** `…` stands for anything. */
async function checkTranscript(cwd: string, transcript: string) {
  const [command, ...lines] = transcript.slice('$ '.length).trimEnd().split('\n');
  const output = await shell(
    cwd,
    `${command} ${command.includes('describe') ? '--format table' : ''} 2>&1 || true`,
  );
  const squeezed = (text: string) => text.replace(/[\s│]+/g, ' ').trim();
  for (const piece of lines.flatMap((line) => line.split('…')))
    expect(squeezed(output)).toContain(squeezed(piece));
}

/** An entry of a table in the source, which its own tests run. */
function checkQuotation(code: string) {
  const folders = ['operators/functions', 'test/fuzz/generate'];
  for (const line of code.trim().split('\n')) execFileSync('grep', ['-rqF', '--', line.trim(), ...folders]);
}

const RUNNERS = {
  sql: runSql,
  sh: runCommands,
  ts: (cwd, code) => (code.trimEnd().endsWith(',') ? checkQuotation(code) : runModule(cwd, code)),
  console: checkTranscript,
  json: (_, code) => JSON.parse(code),
};

/** Output, diagrams, summaries of syntax, and a rule for Prometheus. */
const NOT_RUN = ['', 'text', 'mermaid', 'yaml'];

describe.concurrent.each(PAGES)('%s', (page) => {
  const examples = blocksIn(page).filter(({ language }) => !NOT_RUN.includes(language));
  test.skipIf(examples.length === 0)('has examples that work', async () => {
    const cwd = newFolder();
    await furnish(cwd);
    const tables = TABLES[basename(page, '.md')];
    if (tables !== undefined) await runSql(cwd, tables);
    for (const { language, code } of examples) await RUNNERS[language](cwd, code);
  });
});
