import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { open } from '../runtime/index.ts';
import { pretendLarge } from '../runtime/inspect.ts';
import { expectNoLeak } from './support/leaks.ts';
import { parseScript, runScript } from './support/slt.ts';

const FOLDER = 'test/sql';
const CONFIGURATIONS = {
  defaults: {},
  'one thread': { threads: 1, useSpools: 'off' },
  'tiny blocks': { threads: 3, mailboxCapacity: 1, blockRows: 2, spoolFallback: 'buffer' },
  'seeded schedule': { scheduleSeed: 1, spoolFallback: 'recompute' },
} as const;

const scripts = readdirSync(FOLDER, { recursive: true, encoding: 'utf8' }).filter((name) =>
  name.endsWith('.slt'),
);

// One script under one configuration: npx vitest run test/sql.test.ts -t 'joins.slt.*defaults'
describe.each(scripts.sort())('%s', (script) => {
  test.each(Object.entries(CONFIGURATIONS))('%s', async (configuration, settings) => {
    const path = join(FOLDER, script);
    const records = parseScript(readFileSync(path, 'utf8'));
    expect(records).not.toHaveLength(0);
    const db = await open(undefined, settings);
    pretendLarge(configuration === 'one thread');
    const problems = await runScript(db, path, records).finally(() => {
      pretendLarge(false);
      return db.close();
    });
    if (problems.length > 0)
      expect.fail(`${problems.length} of ${records.length} failed\n\n${problems.join('\n\n')}`);
    expectNoLeak();
  });
});
