import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** Bundles our own code, leaving packages as imports. Returns the paths that it wrote. */
export async function bundle(entryPoints, outdir, options = {}) {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints,
    outdir,
    bundle: true,
    packages: 'external',
    external: ['#worker', 'bobbin-sql'],
    platform: 'node',
    format: 'esm',
    target: 'node20.19',
    sourcemap: true,
    sourcesContent: false,
    write: false,
    logLevel: 'warning',
    ...options,
  });
  // Chunks go first, so that no entry point ever names a file that is not there yet.
  const isChunk = (file) => Number(dirname(file.path).endsWith('chunks'));
  for (const file of outputFiles.toSorted((a, b) => isChunk(b) - isChunk(a))) writeAtomically(file);
  return outputFiles.map((file) => file.path);
}

/** A process that is loading the old build never sees half a file. */
function writeAtomically({ path, contents, text }) {
  const temporary = `${path}.${process.pid}.tmp`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(temporary, contents, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  renameSync(temporary, path);
}
