// Bundles the package into dist/, then writes its type declarations unless given --no-types.
import { spawnSync } from 'node:child_process';
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { bundle, ROOT } from './bundle.mjs';

// The library, its inspection hooks and the command share chunks, so a process has one arena and one pool.
const EXPORTED = ['index', 'inspect', 'kysely'];
const MAIN_THREAD = {
  ...Object.fromEntries(EXPORTED.map((name) => [name, `runtime/${name}.ts`])),
  cli: 'runtime/cli/main.ts',
};
// The worker is one file, which a new thread loads in one read.
const WORKER = { worker: 'actors/worker.ts' };

/** Only a full build does this: a quick one may run while another process is loading older chunks. */
function removeStaleChunks(current) {
  const folder = join(ROOT, 'dist/chunks');
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    if (!current.includes(path) && !path.endsWith('.tmp')) rmSync(path, { force: true });
  }
}

/** Node loads the one ES module for `require` too. These only let TypeScript and older tools see that. */
function writeCommonJsEntries() {
  for (const name of EXPORTED) {
    writeFileSync(join(ROOT, `dist/${name}.cjs`), `module.exports = require('./${name}.js');\n`);
    writeFileSync(join(ROOT, `dist/${name}.d.cts`), `export * from './types/runtime/${name}.js';\n`);
  }
}

function writeDeclarations() {
  rmSync(join(ROOT, 'dist/types'), { recursive: true, force: true });
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  const run = spawnSync(process.execPath, [tsc, '-p', 'tsconfig.build.json'], {
    cwd: ROOT,
    stdio: 'inherit',
  });
  process.exitCode = run.status ?? 1;
  if (run.status === 0) removeUnreachedDeclarations();
}

function removeUnreachedDeclarations() {
  const folder = join(ROOT, 'dist/types');
  const reached = new Set(EXPORTED.map((name) => join(folder, `runtime/${name}.d.ts`)));
  for (const file of reached) {
    for (const [, path] of readFileSync(file, 'utf8').matchAll(/['"](\.\.?\/[^'"]*)\.[jt]s['"]/g))
      reached.add(join(dirname(file), `${path}.d.ts`));
  }
  for (const name of readdirSync(folder, { recursive: true }))
    if (name.endsWith('.d.ts') && !reached.has(join(folder, name))) rmSync(join(folder, name));
}

// Every thread holds its source text, at two bytes a character if one comment is not Latin-1.
const COMPACT = { minifyWhitespace: true, lineLimit: 200 };

// Its package is fifty times the size of its code, so the code is bundled.
const DAGRE = '@dagrejs/dagre';

/** A worker uses little of the planner, which has no effects, so the rest can be left out. */
const purePlanner = {
  name: 'pure-planner',
  setup: (build) =>
    build.onResolve({ filter: /^\.\.?\// }, ({ path, resolveDir }) => {
      const file = join(resolveDir, path);
      return file.startsWith(join(ROOT, 'planner')) ? { path: file, sideEffects: false } : undefined;
    }),
};

const [written] = await Promise.all([
  bundle(MAIN_THREAD, 'dist', {
    ...COMPACT,
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    alias: { [DAGRE]: `./node_modules/${DAGRE}/dist/dagre.esm.js` },
  }),
  bundle(WORKER, 'dist', { ...COMPACT, plugins: [purePlanner] }),
]);

writeCommonJsEntries();
if (!process.argv.includes('--no-types')) {
  removeStaleChunks(written);
  copyFileSync(join(ROOT, 'node_modules', DAGRE, 'LICENSE'), join(ROOT, 'dist/dagre.LICENSE'));
  writeDeclarations();
}
