/**
 * `promised.txt` lists what programs may rely on, and no line may ever leave it. `PROMISE=1 npx vitest run test/promises`
 * adds what is new.
 */
import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { functionsIn } from '../../operators/index.ts';
import { REWRITE_NAMES } from '../../planner/index.ts';
import { open } from '../../runtime/index.ts';
import { defaultSettings } from '../../runtime/settings.ts';
import { newFolder } from '../storage/scratch.ts';
import { declarationsFrom } from './declarations.ts';

const PROMISED = 'test/promises/promised.txt';
const ENTRIES = { index: 'bobbin-sql', kysely: 'bobbin-sql/kysely', inspect: 'bobbin-sql/inspect' };
const OF_THE_MACHINE = ['threads', 'memoryLimit'];

const node = (...args) => execFileSync(process.execPath, args, { encoding: 'utf8' });

function types() {
  const folder = newFolder();
  node('node_modules/typescript/bin/tsc', '-p', 'tsconfig.build.json', '--outDir', folder);
  return Object.entries(ENTRIES).flatMap(([file, specifier]) =>
    declarationsFrom(join(folder, `runtime/${file}.d.ts`), specifier),
  );
}

function settings() {
  return Object.entries(defaultSettings()).map(([name, value]) =>
    `setting ${name}${OF_THE_MACHINE.includes(name) ? '' : ` = ${String(value)}`}`.trim(),
  );
}

function names() {
  return [
    ...REWRITE_NAMES.map((name) => `disabledRewrites takes ${name}`),
    ...functionsIn('UTC')
      .names()
      .map((name) => `SQL function ${name}`),
  ];
}

function flags(...command) {
  const help = node('dist/cli.js', ...command, '--help').split('Global Options')[0];
  const name = ['bobbin', ...command].join(' ');
  const own = help.split(/\n(?= {2}-)|\n\n/).flatMap((entry) => {
    const flag = /^ {2}(-.*?)(?: {2}|$)/.exec(entry)?.[1];
    const choices = /choices:[^)]*/.exec(entry)?.[0].match(/"\w+"/g) ?? [];
    return flag === undefined
      ? []
      : [`${name} ${flag}`, ...choices.map((choice) => `${name} ${flag} takes ${choice}`)];
  });
  const commands = /\nCommands:\n([^]*?)\n\n/.exec(help)?.[1].match(/(?<=^ {2})\w+/gm) ?? [];
  return [name, ...own, ...commands.flatMap((each) => flags(each))];
}

async function metricsAndSystemTables() {
  await using db = await open();
  await db.exec(
    `CREATE TABLE t AS SELECT 1 AS n; CREATE MATERIALIZED VIEW v AS FROM t; REFRESH MATERIALIZED VIEW v`,
  );
  const text = await db.metrics();
  const metrics = [...text.matchAll(/^# TYPE (.*)/gm)].map(([, type]) => `metric ${type}`);
  const series = [...text.matchAll(/^\w+\{(?!le=).*\}/gm)].map(([name]) => `series ${name}`);
  const columns = [];
  for (const table of [
    "tasks('mv')",
    ...['tables', 'columns', 'table_layouts', 'ivm_mv_status'].map((name) => `information_schema.${name}`),
  ]) {
    for (const { name, type } of (await db.query(`FROM ${table}`)).columns)
      columns.push(`${table} has ${name} ${type}`);
  }
  return [...metrics, ...series, ...columns];
}

let offered: Set<string>;
let promised: Set<string>;

beforeAll(async () => {
  offered = new Set([...types(), ...settings(), ...names(), ...flags(), ...(await metricsAndSystemTables())]);
  promised = new Set(readFileSync(PROMISED, 'utf8').split('\n').filter(Boolean));
});

test('nothing that was promised is removed or changed', () => {
  expect([...promised].filter((line) => !offered.has(line))).toEqual([]);
});

test('all that is offered is promised', () => {
  const added = [...offered].filter((line) => !promised.has(line));
  if (process.env.PROMISE) appendFileSync(PROMISED, added.map((line) => `${line}\n`).join(''));
  else expect(added).toEqual([]);
});
