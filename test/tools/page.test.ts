/** The page of `bobbin --profile`, in Chromium. */
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { newFolder } from '../storage/scratch.ts';
import { CLI, program } from './programs.ts';

const NAME = '<img src=x onerror=alert(1)>';
const SCRIPT = `
  CREATE TABLE "${NAME}" DISTRIBUTED BY MODULO (k) BUCKETS 8 AS SELECT i AS k, i % 9 AS v FROM range(200000) r(i);
  CREATE TABLE t AS FROM "${NAME}";
  SET joinOrder = as_written; SET spoolFallback = buffer; SET maxConcurrentStages = 4;
  SELECT count(*) FROM t a JOIN t b USING (k)
  UNION ALL SELECT sum(a.v) FROM "${NAME}" a JOIN "${NAME}" b USING (k) WHERE k IN (1, 2) AND a.v::TEXT <> '</pre>'`;

let browser;
let page;
const [requests, complaints] = [[], []];

beforeAll(async () => {
  const file = join(newFolder(), 'plan.html');
  mkdirSync(join(file, '..'), { recursive: true });
  execFileSync(process.execPath, [CLI, SCRIPT, '--profile', file, '--set', 'threads=2']);
  const executablePath = program('chromium', 'chromium-browser', 'google-chrome');
  browser = await chromium.launch({
    executablePath,
    args: ['--disable-background-networking', '--disable-quic'],
  });
  page = await browser.newPage({ viewport: { width: 500, height: 600 } });
  page.on('request', (request) => requests.push(request.url()));
  for (const event of ['console', 'pageerror', 'dialog']) page.on(event, (what) => complaints.push(what));
  await page.goto(pathToFileURL(file).href);
});
afterAll(() => browser.close());

const texts = (selector) => page.locator(selector).allTextContents();

test('loads nothing else, and shows names as text', async () => {
  expect([requests.length, complaints, await page.locator('img, script').count()]).toEqual([1, [], 0]);
  expect(await page.locator('pre').innerText()).toContain(`<> '</pre>'`);
  expect(await texts('td')).toContainEqual(expect.stringContaining(`Scan ${NAME}`));
});

test('draws rows, spools, rejections, classes and groups', async () => {
  expect(await texts('.label')).toContain('200,000 rows');
  expect(await texts('.spool .title')).toEqual([expect.stringContaining('(spool)')]);
  expect((await texts('.rejection text')).join(' ')).toContain(
    'deadlock in a cycle: the probe of a join waits for its build',
  );
  const colocated = page.locator('.stage', { hasText: '6 of 8 classes pruned' }).first();
  expect([await colocated.locator('.kept').count(), await colocated.locator('.pruned').count()]).toEqual([
    2, 6,
  ]);
  expect(await texts('.stage text')).toContainEqual(expect.stringMatching(/^group 2, [\d.]+ ms$/));
});

test('no box covers another, and no text leaves its box', async () => {
  const boxes = await page.locator('.graph .box').evaluateAll((all) =>
    all.map((box) => ({
      ...box.getBoundingClientRect().toJSON(),
      textEnd: Math.max(
        ...[...box.parentElement.querySelectorAll('text')].map((text) => text.getBoundingClientRect().right),
      ),
    })),
  );
  const overlap = (a, b) =>
    a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  expect(boxes.length).toBeGreaterThan(5);
  expect(
    boxes.filter((box) => box.textEnd > box.right || boxes.some((other) => overlap(box, other))),
  ).toEqual([]);
});

test('the timeline says who ran and who waited for what', async () => {
  expect(await texts('.timeline .title')).toEqual(['Thread 1', 'Thread 2']);
  expect(await texts('.lane title')).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/: ran [\d.]+ ms$/),
      expect.stringMatching(/waited .* for rows on edge/),
    ]),
  );
});

test('the graph fits the window until it is enlarged, and a stage leads to its operators', async () => {
  const width = async () => (await page.locator('.graph').boundingBox()).width;
  expect(await width()).toBeLessThan(500);
  await page.getByLabel('Full size').check();
  expect(await width()).toBeGreaterThan(500);
  await page.locator('.spool').click();
  expect(await page.locator(':target').innerText()).toContain('Scan t');
});
