import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { FAMILIES } from '../../operators/functions/registry.ts';
import { open } from '../../runtime/index.ts';
import { problemsIn } from '../../scripts/reference/examples.ts';
import { FAMILY_FOLDER, INDEX_PAGE, referencePages } from '../../scripts/reference/pages.ts';

const db = await open(undefined, { threads: 1 });
afterAll(() => db.close());

test.each(FAMILIES)(
  'every function of $title is described, with an example that is right',
  async (family) => {
    expect(await problemsIn(db, family)).toEqual([]);
  },
);

test('a missing description and a wrong example are noticed', async () => {
  const functions = [
    { name: 'a' },
    { name: 'b', about: 'B.' },
    { name: 'c', about: 'C.', example: ['1 + 1', '3'] },
  ];
  expect(await problemsIn(db, { functions })).toEqual([
    'a has no description',
    'b has no example',
    '1 + 1 gives 2, not 3',
  ]);
});

test('the pages are up to date', () => {
  const pages = referencePages();
  const written = [INDEX_PAGE, ...readdirSync(FAMILY_FOLDER).map((name) => `${FAMILY_FOLDER}/${name}`)];
  const stale = [...new Set([...written, ...pages.keys()])].filter(
    (path) => !written.includes(path) || readFileSync(path, 'utf8') !== pages.get(path),
  );
  expect(stale, 'Run `npm run docs`').toEqual([]);
});
