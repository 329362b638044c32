/** The package as a user gets it: packed or from git, in an empty folder. It needs the registry and micromamba. */
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { buildSync } from 'esbuild';
import { beforeAll, describe, expect, test } from 'vitest';
import { newFolder } from '../storage/scratch.ts';

/** It reaches whatever is loaded on first use. */
const APPLICATION = `
  async function main() {
    const db = await open(undefined, { threads: 2, memoryLimit: '64MB' });
    db.function('twice', { args: ['BIGINT'], returns: 'BIGINT' }, (n) => 2 * n);
    const file = process.env.TMPDIR + '/' + process.pid + '.parquet';
    await db.query(sql\`COPY (FROM range(4)) TO \${file} (COMPRESSION zstd)\`);
    const table = await db.arrow(sql\`SELECT sum(twice(range))::INT AS n FROM read_parquet(\${file}) WHERE regexp_matches(range::TEXT, '[1-3]+')\`);
    const { stats } = await db.query('SELECT count(*) FROM (SELECT DISTINCT range * 7919 FROM range(5000000))', { profile: true });
    const others = [stats.spilledBytes > 0, (await drawProfile(stats.profile, 'html')).includes('<svg'), (await db.metrics()).includes('bobbin_')];
    console.log(table.get(0).n, ...others);
  }
  main();`;
const NAMES = '{ drawProfile, open, sql }';
const ANSWER = '12 true true true\n';

const TYPED = `
  import { open, sql } from 'bobbin-sql';
  export async function total(): Promise<number> {
    const db = await open();
    db.function('km', { args: ['DOUBLE', 'TEXT[]'], returns: 'DOUBLE' }, (miles, notes) => miles * notes.length);
    // @ts-expect-error A DECIMAL arrives as a string.
    db.function('wrong', { args: ['DECIMAL(4,1)'], returns: 'INT' }, (price: number) => price);
    // @ts-expect-error There is no such mode.
    await db.query('SELECT 1', { executionMode: 'fast' });
    return (await db.query<{ n: number }>(sql\`SELECT \${1} AS n\`)).rows[0].n;
  }`;

function emptyFolder() {
  const folder = newFolder();
  mkdirSync(folder, { recursive: true });
  return folder;
}

const TMPDIR = emptyFolder();
const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', env: { ...process.env, TMPDIR, NO_COLOR: '1' } });
const tool = (name) => resolve('node_modules/.bin', name);

function installed(source) {
  const folder = emptyFolder();
  writeFileSync(join(folder, 'package.json'), '{ "private": true }');
  run(folder, 'npm', 'install', '--no-audit', '--no-fund', source);
  writeFileSync(join(folder, 'imports.mjs'), `import ${NAMES} from 'bobbin-sql';${APPLICATION}`);
  writeFileSync(join(folder, 'requires.cjs'), `const ${NAMES} = require('bobbin-sql');${APPLICATION}`);
  for (const [format, outfile] of [
    ['esm', 'out/bundled.mjs'],
    ['cjs', 'out/bundled.cjs'],
  ])
    buildSync({
      absWorkingDir: folder,
      entryPoints: ['imports.mjs'],
      outfile,
      format,
      bundle: true,
      platform: 'node',
      external: ['bobbin-sql'],
    });
  return folder;
}

function expectToWork(folder, node) {
  for (const program of ['imports.mjs', 'requires.cjs', 'out/bundled.mjs', 'out/bundled.cjs'])
    expect(run(folder, node, program), program).toBe(ANSWER);
  expect(run(folder, node, 'node_modules/.bin/bobbin', 'SELECT 6 * 7 AS n')).toBe('n\n42\n');
}

function nodeOf(version) {
  if (process.version.startsWith(`v${version}.`)) return process.execPath;
  const prefix = resolve(`.cache/node-${version}`);
  if (!existsSync(join(prefix, 'bin/node')))
    run('.', 'micromamba', 'create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', `nodejs=${version}`);
  return join(prefix, 'bin/node');
}

describe('the packed file', () => {
  let tarball;
  let folder;

  beforeAll(() => {
    const destination = emptyFolder();
    run('.', 'npm', 'pack', '--silent', '--pack-destination', destination);
    tarball = join(destination, readdirSync(destination)[0]);
    folder = installed(tarball);
  });

  test.each([20, 22, 24])('works on Node %i', (version) => expectToWork(folder, nodeOf(version)));

  test('holds only the product, and nothing in its tree has an install script', () => {
    expect(readdirSync(join(folder, 'node_modules/bobbin-sql')).sort()).toEqual([
      'LICENSE',
      'README.md',
      'dist',
      'docs',
      'package.json',
    ]);
    expect(readFileSync(join(folder, 'package-lock.json'), 'utf8')).not.toContain('hasInstallScript');
  });

  test('loads no native addon', () => {
    expect(run(folder, process.execPath, '--no-addons', 'imports.mjs')).toBe(ANSWER);
  });

  test.runIf(spawnSync('unshare', ['-rm', 'true']).status === 0)(
    'works where only the temporary folder can be written',
    () => {
      const script =
        'mount --bind "$TMPDIR" "$TMPDIR" && mount -o remount,bind,ro / && cd "$PWD" && ! touch probe 2>/dev/null && "$0" imports.mjs';
      expect(run(folder, 'unshare', '-rm', 'sh', '-c', script, process.execPath)).toBe(ANSWER);
    },
  );

  test('passes publint and attw', () => {
    expect(run('.', tool('publint'), 'run', tarball, '--strict')).toContain('All good');
    expect(run('.', tool('attw'), tarball)).toContain('No problems found');
  });

  test('has types for import and for require', () => {
    for (const name of ['typed.mts', 'typed.cts']) writeFileSync(join(folder, name), TYPED);
    const options = '--noEmit --strict --module nodenext --target es2022 --types node typed.mts typed.cts';
    expect(spawnSync(tool('tsc'), options.split(' '), { cwd: folder, encoding: 'utf8' }).stdout).toBe('');
  });
});

test('an install from a git URL of the last commit works', () => {
  expectToWork(installed(`git+file://${resolve('.')}`), process.execPath);
});
