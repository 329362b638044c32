/** What the manual points to exists. */
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { PAGES, proseOf } from './pages.ts';

const FILES = execFileSync('git', ['ls-files', '-co', '--exclude-standard'], { encoding: 'utf8' }).split(
  '\n',
);

function anchorsOf(page: string) {
  return Array.from(proseOf(page).matchAll(/^#+ (.*)/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test.each(PAGES)('the links of %s lead somewhere', (page) => {
  const links = Array.from(proseOf(page).matchAll(/\]\((?!https:)([^)]*)\)/g), ([, link]) => link);
  const broken = links.filter((link) => {
    const [file, anchor] = link.split('#');
    const target = file === '' ? page : join(dirname(page), file);
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test.each(PAGES)('the source files that %s names exist', (page) => {
  const named = proseOf(page).match(
    /(?<=`)([\w/-]+\.ts|(planner|operators|actors|runtime|test|bench)\/[\w/-]*)(?=`)/g,
  );
  expect(named?.filter((path) => !FILES.some((file) => `/${file}`.includes(`/${path}`))) ?? []).toEqual([]);
});

test("the README's table leads to every page", () => {
  const readme = readFileSync('README.md', 'utf8');
  expect(PAGES.slice(1).filter((page) => !readme.includes(`](${page})`))).toEqual([]);
});
