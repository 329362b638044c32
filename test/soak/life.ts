/** One life of the process that writes. It ends when it is killed, when its time is up, or at its first finding. */
import { deepStrictEqual, ok } from 'node:assert';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { open } from 'bobbin-sql';
import { inspectCaches, inspectEngine, replaceDisk } from 'bobbin-sql/inspect';
import { pino } from 'pino';
import { audit } from './audit.ts';
import { Chance } from '../support/chance.ts';
import { Client } from './client.ts';
import { type Reading, readGauges } from './gauges.ts';
import { checkNoneLost, Ledger } from './ledger.ts';
import { Mischief } from './mischief.ts';

export interface Orders {
  readonly home: string;
  readonly seed: number;
  readonly ms: number;
  /** How long the clients work between two readings of the gauges. */
  readonly shiftMs: number;
}

export type News = { counts: Record<string, number> } | { reading: Reading } | { finding: string };

const HANG_AFTER_MS = 120_000;
const MEMORY_LIMIT = '400MB';

const { home, seed, ms, shiftMs } = JSON.parse(process.argv[2]) as Orders;
const endsAt = performance.now() + ms;
let counts: Record<string, number> = {};

function tell(news: News): Promise<unknown> {
  return new Promise((resolve) => process.send?.(news, resolve));
}

function count(what: string): void {
  counts[what] = (counts[what] ?? 0) + 1;
}

function tellCounts(): Promise<unknown> {
  const told = tell({ counts });
  counts = {};
  return told;
}

function found(finding: string): void {
  void tell({ finding }).then(() => process.kill(process.pid, 'SIGKILL'));
}

async function watched<Result>(work: Promise<Result>, what: () => string): Promise<Result> {
  const timer = setTimeout(() => found(`Hang: ${what()}`), HANG_AFTER_MS);
  try {
    return await work;
  } catch (cause) {
    throw new Error(what(), { cause });
  } finally {
    clearTimeout(timer);
  }
}

/** Dropped streams end once they are collected, and a scheduled refresh soon does. */
async function untilIdle(): Promise<void> {
  do {
    gc?.();
    await sleep(100);
  } while (inspectEngine().liveActors + inspectCaches().pins > 0);
}

process.on('uncaughtException', (error) => found(inspect(error, { depth: 5 })));
process.on('warning', (warning) => found(inspect(warning)));
process.on('disconnect', () => process.exit());
setInterval(() => void tellCounts(), 1000);

// What no caller hears of, such as a failed compaction or scheduled refresh, is only logged.
const logger = pino({ level: 'info' }, { write: (line) => /INTERNAL|CORRUPT/.test(line) && found(line) });
const mischief = new Mischief(new Chance(seed), count);
const ledger = new Ledger(join(home, 'ledger'));
replaceDisk(mischief.disk);
const db = await watched(open(join(home, 'db'), { memoryLimit: MEMORY_LIMIT, logger }), () => 'Opening');

const marks = await watched(audit(db, ledger.acknowledged, 'the reopened database'), () => 'The first audit');
checkNoneLost(ledger.possible, marks, 'the list of commits that were tried');
for (const [client, commits] of marks.entries()) ledger.note(client, commits, commits);

const world = { db, ledger, mischief, count, scratch: join(home, 'scratch') };
const clients = marks.map((commits, id) => new Client(world, id, commits, new Chance(seed + 1 + id)));

/** A view that nobody refreshes rightly makes its table keep changes, as do those that a failure has left undropped. */
function readAllChanges(): Promise<void> {
  const drops = marks.map((_, id) => `DROP MATERIALIZED VIEW IF EXISTS own_${id}_M`);
  return db.exec(
    [...drops, 'REFRESH MATERIALIZED VIEW extremes', 'REFRESH MATERIALIZED VIEW round_sums'].join(';'),
  );
}

while (performance.now() < endsAt) {
  const shiftEnd = Math.min(endsAt, performance.now() + shiftMs);
  const repeat = async (step: () => Promise<void>): Promise<void> => {
    while (performance.now() < shiftEnd) await step();
  };
  await Promise.all([
    repeat(() => mischief.strikeOnce(shiftEnd)),
    ...clients.map((client) => repeat(() => watched(client.doOneThing(), () => client.doing))),
  ]);
  await watched(clients[0].checkRefreshOnCommit(), () => 'Committing while the others rest');
  await watched(readAllChanges(), () => 'Refreshing and dropping views');
  await watched(untilIdle(), () => `Actors or pins are left: ${inspect([inspectEngine(), inspectCaches()])}`);
  await tell({ reading: readGauges(home) });
}

await watched(clients[0].untilScheduledRefresh(), () => 'The scheduled view does not catch up');
deepStrictEqual(
  await watched(audit(db, ledger.acknowledged, 'the database'), () => 'The last audit'),
  ledger.acknowledged,
);
await watched(db.close(), () => 'Closing');
ok(inspectEngine().pagesInUse === 0, 'Leak: pages are in use after the database has closed');
await tellCounts();
process.disconnect();
