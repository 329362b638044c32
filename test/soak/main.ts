/** `npm run soak`. See docs/soak.md. */
import { fork } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { open } from 'bobbin-sql';
import { Command } from 'commander';
import { amount, whole } from '../support/arguments.ts';
import { audit } from './audit.ts';
import { Chance } from '../support/chance.ts';
import { judgeLevels, type Reading } from './gauges.ts';
import { Ledger } from './ledger.ts';
import type { News, Orders } from './life.ts';
import { tablesFor } from './model.ts';
import { VIEWS } from './questions.ts';

/** Of the time. A kill hides a leak, so the last life is long, and ends by closing. */
const SHARE_OF_SHORT_LIVES = 0.4;
const LONGEST_SHORT_LIFE_MS = 40_000;
const READINGS = 30;
const LEAST_SHIFT_MS = 5000;
/** A life says something every second, unless its event loop is stuck. */
const SILENCE_MS = 120_000;

const { minutes, seed, clients } = new Command('npm run soak --')
  .option('--minutes <n>', 'how long to run', amount, 2)
  .option(
    '--seed <n>',
    'seeds the choices; the timing still differs from run to run',
    whole,
    randomInt(2 ** 30),
  )
  .option('--clients <n>', 'how many work at once', whole, 32)
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts<{ minutes: number; seed: number; clients: number }>();

const chance = new Chance(seed);
const home = mkdtempSync(join(tmpdir(), 'bobbin-soak-'));
const ledger = new Ledger(join(home, 'ledger'));
const tally = new Map<string, number>();
const startedAt = performance.now();

function count(what: string, times = 1): void {
  tally.set(what, (tally.get(what) ?? 0) + times);
}

function say(line: string): void {
  console.log(`${String(Math.round((performance.now() - startedAt) / 1000)).padStart(5)} s  ${line}`);
}

async function create(): Promise<void> {
  mkdirSync(join(home, 'scratch'));
  ledger.create(clients);
  const db = await open(join(home, 'db'));
  await db.exec(tablesFor(clients));
  for (const { name, clauses, text } of VIEWS)
    await db.exec(`CREATE MATERIALIZED VIEW ${name} ${clauses} AS ${text}`);
  await db.close();
}

/** Throws its finding, if it has one. */
async function live(ms: number, killedAfterMs?: number): Promise<Reading[]> {
  const orders: Orders = {
    home,
    ms,
    seed: chance.below(2 ** 30),
    shiftMs: Math.max(LEAST_SHIFT_MS, ms / READINGS),
  };
  const child = fork(new URL('life.js', import.meta.url), [JSON.stringify(orders)], {
    execArgv: ['--expose-gc', '--enable-source-maps'],
  });
  const readings: Reading[] = [];
  let finding: string | undefined;
  const end = (reason?: string): void => {
    finding ??= reason;
    child.kill('SIGKILL');
  };
  const killer = killedAfterMs === undefined ? undefined : setTimeout(end, killedAfterMs);
  const watchdog = setTimeout(end, SILENCE_MS, 'Hang: the process has stopped answering');
  child.on('message', (news: News) => {
    watchdog.refresh();
    if ('finding' in news) end(news.finding);
    else if ('counts' in news) for (const [what, times] of Object.entries(news.counts)) count(what, times);
    else {
      readings.push(news.reading);
      say(
        Object.entries(news.reading)
          .map(([name, value]) => `${name} ${Math.round(value)}`)
          .join(', '),
      );
    }
  });
  const [code] = await once(child, 'exit');
  for (const timer of [killer, watchdog]) clearTimeout(timer);
  if (code !== 0 && !child.killed) finding ??= 'The process died by itself';
  if (finding !== undefined) throw new Error(finding);
  return readings;
}

async function readBesideWriter(afterMs: number): Promise<void> {
  await sleep(afterMs);
  const db = await open(join(home, 'db'), { readOnly: true });
  try {
    for (let round = 0; round < 2; round++) await audit(db, ledger.acknowledged, 'a reader');
  } finally {
    await db.close();
  }
  count('readers in another process');
}

async function soak(totalMs: number): Promise<void> {
  await create();
  const leftMs = (share: number): number => startedAt + totalMs * share - performance.now();
  while (leftMs(SHARE_OF_SHORT_LIVES) > 0) {
    // Some end during recovery.
    const longest = chance.pick([2000, LONGEST_SHORT_LIFE_MS, LONGEST_SHORT_LIFE_MS]);
    const ms = Math.min(chance.below(longest), leftMs(SHARE_OF_SHORT_LIVES));
    const ends = await Promise.allSettled([live(totalMs, ms), readBesideWriter(chance.below(ms))]);
    for (const ending of ends) if (ending.status === 'rejected') throw ending.reason;
    count('processes killed');
    say(`killed, after ${ledger.acknowledged.reduce((a, b) => a + b)} commits in all`);
  }
  const { lines, growing } = judgeLevels(await live(leftMs(1)));
  await readBesideWriter(0);
  console.log(`\n${lines.join('\n')}`);
  if (growing.length > 0) throw new Error(`Leak: ${growing.join(' and ')} did not level off`);
}

console.log(`Seed ${seed}`);
try {
  await soak(minutes * 60_000);
  rmSync(home, { recursive: true });
} catch (error) {
  console.log(`\n-- Finding. The database is kept in ${home}\n`, error);
  process.exitCode = 1;
}
console.log(
  `\n${[...tally]
    .map(([what, times]) => `${what}: ${times}`)
    .sort()
    .join('\n')}`,
);
console.log(`Findings: ${process.exitCode ?? 0}`);
