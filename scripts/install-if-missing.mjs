// Lets `npm test` and `npm run demo` work on a fresh clone. It may import nothing but Node itself.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const packages = Object.keys({ ...manifest.dependencies, ...manifest.devDependencies });

if (!packages.every((name) => existsSync(join(root, 'node_modules', name, 'package.json')))) {
  console.error('Installing dependencies with npm ci');
  // No dependency needs its install script, and the caller builds next.
  const command = 'npm ci --include=dev --ignore-scripts --no-audit --no-fund';
  process.exitCode = spawnSync(command, { cwd: root, shell: true, stdio: ['ignore', 2, 2] }).status ?? 1;
}
