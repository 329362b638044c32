import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

/** Vitest does not transform what worker threads and child processes load, so they run from dist/. */
export default function build(): void {
  try {
    execFileSync(process.execPath, ['scripts/build.mjs', '--no-types'], { stdio: 'pipe' });
  } catch (e) {
    console.warn('BUILD FAILED, dist/ may be stale:', String(e.stderr).slice(0, 600));
  }
}
