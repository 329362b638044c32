import { execFileSync } from 'node:child_process';

/** Vitest does not transform what worker threads and child processes load, so they run from dist/. */
export default function build(): void {
  execFileSync(process.execPath, ['scripts/build.mjs', '--no-types'], { stdio: 'inherit' });
}
