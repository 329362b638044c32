// node scripts/run.mjs FOLDER [arguments]: builds the package, then runs FOLDER/main.ts against that build.
import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { bundle, ROOT } from './bundle.mjs';

const [folder, ...args] = process.argv.slice(2);
const outdir = join(ROOT, '.cache/build', folder);

// Each source file becomes one module, so a program can list, import and spawn its own files.
const sources = readdirSync(join(ROOT, folder), { recursive: true }).filter((name) => name.endsWith('.ts'));
const entryPoints = Object.fromEntries(sources.map((name) => [name.slice(0, -3), join(folder, name)]));

execFileSync(process.execPath, [join(ROOT, 'scripts/build.mjs'), '--no-types'], { stdio: 'inherit' });
await bundle(entryPoints, outdir, { splitting: true, chunkNames: 'chunks/[name]-[hash]' });

const run = spawnSync(process.execPath, [join(outdir, 'main.js'), ...args], { cwd: ROOT, stdio: 'inherit' });
process.exitCode = run.status ?? 1;
