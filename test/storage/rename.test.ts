import fs from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { open } from '../../runtime/index.ts';
import { newFolder } from './scratch.ts';

afterEach(() => vi.restoreAllMocks());

test('a rename that Windows refuses for a moment is tried again', async () => {
  const folder = newFolder();
  await using db = await open(folder);
  await db.exec('CREATE TABLE t AS SELECT 1 AS n');
  const { renameSync } = fs;
  let calls = 0;
  vi.spyOn(fs, 'renameSync').mockImplementation((from, to) => {
    if (++calls % 3 === 0) return renameSync(from, to);
    vi.spyOn(process, 'platform', 'get').mockReturnValueOnce('win32');
    throw Object.assign(new Error('The file is in use'), { code: 'EPERM' });
  });
  await db.exec(`CHECKPOINT; COPY t TO '${join(folder, 't.csv')}'`);
  expect(calls).toBe(6);
  expect(fs.readFileSync(join(folder, 't.csv'), 'utf8')).toBe('n\n1\n');
});
