import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { newFolder } from '../storage/scratch.ts';

/** For loopback, in PEM. */
export function selfSigned() {
  const folder = newFolder();
  const options = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert';
  const names = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=IP:127.0.0.1,DNS:localhost'];
  execFileSync('openssl', [...options.split(' '), ...names], { cwd: folder, stdio: 'ignore' });
  const [cert, key] = ['cert', 'key'].map((name) => readFileSync(join(folder, name), 'utf8'));
  return { cert, key };
}
