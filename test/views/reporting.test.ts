/** What a refresh says of itself: in tasks(), in the summary and in the metrics. */
import { setTimeout } from 'node:timers/promises';
import { afterAll, describe, expect, test } from 'vitest';
import { expectNoLeak } from '../support/leaks.ts';
import { newFolder } from '../storage/scratch.ts';
import { DAILY, outcomeOf, Rig, SALES } from './rig.ts';

afterAll(expectNoLeak);

const view = (options: string, query = DAILY) => `CREATE MATERIALIZED VIEW v ${options} AS ${query};`;
const UNREPAIRED = 'PARTITION BY (day) WITH (min_max_repair = false)';

test('seven refreshes of one view, and the counters that each moves', async () => {
  const rig = await Rig.open(SALES + view(`BUILD DEFERRED ${UNREPAIRED}`));
  const steps: [change: string, request: string, outcome: string, ...moved: string[]][] = [
    ['', 'AUTO', 'SUCCESS COMPLETE', 'tasks{success,complete}'],
    [
      'INSERT INTO sales VALUES (1, 3, 15)',
      'INCREMENTAL',
      'SUCCESS INCREMENTAL',
      'tasks{success,incremental}',
    ],
    ['', 'INCREMENTAL', 'SUCCESS NONE', 'tasks{no_change,none}'],
    [
      'DELETE FROM sales WHERE amount = 10',
      'INCREMENTAL',
      'FAILED NONE MIN_MAX_BOUNDARY_HIT',
      'tasks{failed,none}',
      'failures{min_max_boundary_hit}',
    ],
    [
      '',
      'INCREMENTAL FALLBACK',
      'SUCCESS COMPLETE MIN_MAX_BOUNDARY_HIT',
      'tasks{success,complete}',
      'fallbacks{min_max_boundary_hit}',
    ],
    ['', 'COMPLETE', 'SUCCESS COMPLETE', 'tasks{success,complete}'],
    [
      'TRUNCATE TABLE sales PARTITION (2); INSERT INTO sales VALUES (3, 2, 5)',
      'INCREMENTAL',
      'SUCCESS MIXED',
      'tasks{success,mixed}',
    ],
  ];
  for (const [change, request, outcome, ...moved] of steps) {
    const before = await rig.rows('FROM v ORDER BY ALL');
    await rig.exec(change);
    expect([await rig.refresh(request), await rig.moved()]).toEqual([outcome, moved]);
    if (outcome.startsWith('SUCCESS')) await rig.expectFresh(DAILY);
    else expect(await rig.rows('FROM v ORDER BY ALL')).toEqual(before);
  }
  expect(
    await rig.rows(
      'SELECT Status, IvmRefreshMethod, IvmFallbackReason, RefreshMode, IvmRebuiltPartitions FROM tasks("type"="mv") ORDER BY TaskId',
    ),
  ).toEqual([
    ['SUCCESS', 'COMPLETE', null, 'COMPLETE', 0],
    ['SUCCESS', 'INCREMENTAL', null, 'PARTIAL', 0],
    ['SUCCESS', 'NONE', null, 'NOT_REFRESH', 0],
    ['FAILED', 'NONE', 'MIN_MAX_BOUNDARY_HIT', null, null],
    ['SUCCESS', 'COMPLETE', 'MIN_MAX_BOUNDARY_HIT', 'COMPLETE', 0],
    ['SUCCESS', 'COMPLETE', null, 'COMPLETE', 0],
    ['SUCCESS', 'MIXED', null, 'PARTIAL', 1],
  ]);
  expect((await rig.db.query("FROM tasks('mv') ORDER BY TaskId")).rows).toEqual(rig.ended);
  const [, , , failed, fellBack, , last] = rig.ended;
  expect(await rig.status()).toEqual({
    mv_name: 'v',
    is_stale: false,
    consecutive_failures: 0,
    failure_count: 1,
    last_success_time: last.FinishTime,
    last_failure_time: failed.FinishTime,
    last_failure_reason: 'MIN_MAX_BOUNDARY_HIT',
    last_failure_message: failed.ErrorMsg,
    last_method: 'MIXED',
    last_duration_ms: last.DurationMs,
    fallback_count: 1,
    last_fallback_reason: 'MIN_MAX_BOUNDARY_HIT',
    last_fallback_time: fellBack.FinishTime,
  });
  const series = await rig.series();
  expect(series.get('refresh_duration_seconds_total{none}')).toBeCloseTo(
    (rig.ended[2].DurationMs! + failed.DurationMs!) / 1000,
    9,
  );
  expect(Object.fromEntries([...series].filter(([name]) => name.startsWith('view_')))).toEqual({
    'view_stale{v}': 0,
    'view_consecutive_failures{v}': 0,
    'view_fallbacks{v}': 1,
    'view_last_duration_seconds{v}': last.DurationMs! / 1000,
    'view_last_success_timestamp_seconds{v}': Date.parse(last.FinishTime!) / 1000,
    'view_last_failure_timestamp_seconds{v}': Date.parse(failed.FinishTime!) / 1000,
  });
});

test('every series is there from 0, and a view that is not incremental is in none', async () => {
  const rig = await Rig.open(
    `${SALES} ${view('REFRESH COMPLETE')} CREATE MATERIALIZED VIEW top AS FROM sales ORDER BY amount LIMIT 1`,
  );
  expect([
    await rig.refresh(),
    await rig.refresh('', 'top'),
    await rig.refresh('INCREMENTAL', 'top'),
  ]).toEqual(['SUCCESS NULL', 'SUCCESS NULL', 'FAILED NULL']);
  expect([...(await rig.series()).values()]).toEqual(Array(20 + 5 + 4 + 8 + 1).fill(0));
  expect(await rig.rows('FROM information_schema.ivm_mv_status')).toEqual([]);
});

describe('no fallback is counted for', () => {
  const expectNone = async (rig: Rig) => {
    expect((await rig.moved()).filter((name) => name.startsWith('fallbacks'))).toEqual([]);
    expect(await rig.status()).toMatchObject({ fallback_count: 0, last_fallback_reason: null });
  };

  test('the first baseline, also after a failed attempt at it', async () => {
    const rig = await Rig.open(`${SALES} ${view('BUILD DEFERRED')} ALTER TABLE sales RENAME TO away`);
    expect(await rig.refresh()).toBe('FAILED NONE QUERY_UNUSABLE');
    await rig.exec('ALTER TABLE away RENAME TO sales');
    expect(await rig.refresh('INCREMENTAL FALLBACK')).toBe('SUCCESS COMPLETE');
    await expectNone(rig);
  });

  test('the rebuild of invalidated partitions', async () => {
    const rig = await Rig.open(`${SALES} ${view(UNREPAIRED)} TRUNCATE sales PARTITION (1)`);
    expect(await rig.refresh('AUTO')).toBe('SUCCESS PARTITION_REBUILD');
    await rig.exec('TRUNCATE sales');
    expect(await rig.refresh('AUTO')).toBe('SUCCESS COMPLETE');
    await expectNone(rig);
  });

  test('a request for COMPLETE or PARTITIONS', async () => {
    const rig = await Rig.open(`${SALES} ${view(UNREPAIRED)} DELETE FROM sales WHERE amount = 10`);
    expect(await rig.refresh('PARTITIONS FALLBACK')).toBe('SUCCESS PARTITION_REBUILD');
    await rig.exec('DELETE FROM sales WHERE amount = 30');
    expect(await rig.refresh('COMPLETE')).toBe('SUCCESS COMPLETE');
    await expectNone(rig);
  });

  test('an attempt that commits nothing', async () => {
    const rig = await Rig.open(
      SALES +
        view(
          UNREPAIRED,
          'SELECT day, (min(amount) * 5)::TINYINT AS low FROM sales WHERE day = 1 GROUP BY day',
        ),
    );
    await rig.exec('UPDATE sales SET amount = amount + 100');
    expect(await rig.refresh('AUTO')).toBe('FAILED NONE MIN_MAX_BOUNDARY_HIT EXECUTION_FAILED');
    await expectNone(rig);
  });
});

describe('the incremental attempt gives up', () => {
  const CHANGE = 'DELETE FROM sales WHERE amount = 10';
  const QUERY = 'SELECT day, amount FROM sales';
  const causes: Record<string, readonly [next: string, cause: (rig: Rig) => Promise<unknown>]> = {
    CHANGELOG_BROKEN: [
      'COMPLETE',
      (rig) => setTimeout(5).then(() => rig.reopen({ changeLogRetention: '1 ms' })),
    ],
    PLAN_SIGNATURE_MISMATCH: [
      'COMPLETE',
      (rig) =>
        rig.tamper('v', ({ materialized, ...table }) => ({
          ...table,
          materialized: {
            ...materialized!,
            baseline: { ...materialized!.baseline!, signature: 'of another release' },
          },
        })),
    ],
    INCREMENTAL_EXECUTION_FAILED: [
      'PARTITION_REBUILD',
      (rig) =>
        rig.tamper('v', (table) => ({
          ...table,
          parts: table.parts.filter(({ segment }) => segment.partition[0] !== 1n),
        })),
    ],
  };

  test.each(Object.keys(causes))('for %s', async (reason) => {
    const [[next, cause], label] = [causes[reason], reason.toLowerCase()];
    const rig = await Rig.open(SALES + view('PARTITION BY (day)', QUERY) + CHANGE, {}, newFolder());
    await cause(rig);
    expect(await rig.refresh('INCREMENTAL')).toBe(`FAILED NONE ${reason}`);
    expect(await rig.moved()).toEqual(['tasks{failed,none}', `failures{${label}}`]);
    if (next === 'COMPLETE') expect(await rig.refresh('PARTITIONS')).toBe(`FAILED NONE ${reason}`);
    await rig.moved();
    expect(await rig.refresh('AUTO')).toBe(`SUCCESS ${next} ${reason}`);
    expect(await rig.moved()).toEqual([`tasks{success,${next.toLowerCase()}}`, `fallbacks{${label}}`]);
    await rig.reopen();
    await rig.exec('DELETE FROM sales WHERE amount = 20');
    expect(await rig.refresh('INCREMENTAL')).toBe('SUCCESS INCREMENTAL');
    await rig.expectFresh(QUERY);
  });
});

test('a failure is told by its stage, whatever its message says', async () => {
  const rig = await Rig.open(`
    CREATE TABLE t (k INTEGER, s VARCHAR); CREATE VIEW u AS FROM t;
    ${view('PARTITION BY (k)', 'SELECT * REPLACE (s::INTEGER AS s) FROM u')}`);
  for (const [change, stage] of [
    ["INSERT INTO t VALUES (1, 'Unknown table (MIN_MAX_BOUNDARY_HIT)')", 'EXECUTION_FAILED'],
    ['CREATE OR REPLACE VIEW u AS SELECT s FROM t', 'PARTITION_SYNC_FAILED'],
    ['DROP TABLE t', 'QUERY_UNUSABLE'],
  ]) {
    await rig.exec(change);
    await rig.moved();
    expect(await rig.refresh()).toBe(`FAILED NONE ${stage}`);
    expect(await rig.moved()).toEqual(['tasks{failed,none}', `failures{${stage.toLowerCase()}}`]);
    if (stage === 'PARTITION_SYNC_FAILED')
      expect((await rig.rows('EXPLAIN REFRESH MATERIALIZED VIEW v')).join()).toMatch(
        /would fail.*partition column/,
      );
  }
  expect(await rig.status()).toMatchObject({ consecutive_failures: 3, is_stale: true });
});

test('each request makes its own attempts', async () => {
  const rig = await Rig.open(SALES + view(`BUILD DEFERRED REFRESH INCREMENTAL ${UNREPAIRED}`));
  expect(await rig.refresh()).toBe('SUCCESS PARTITION_REBUILD');
  const [one, all] = [
    'INSERT INTO sales VALUES (1, 1, 1)',
    'INSERT INTO sales VALUES (1, 1, 1), (2, 1, 1), (3, 1, 1)',
  ];
  const altered = 'ALTER TABLE sales ADD COLUMN note VARCHAR';
  for (const [change, request, outcome] of [
    [one, 'AUTO', 'SUCCESS INCREMENTAL'],
    [one, 'PARTITIONS', 'SUCCESS PARTITION_REBUILD'],
    ['', 'PARTITIONS', 'SUCCESS NONE'],
    [all, 'PARTITIONS', 'SUCCESS PARTITION_REBUILD'],
    [all, 'PARTITIONS FALLBACK', 'SUCCESS COMPLETE'],
    [altered, 'PARTITIONS', 'FAILED NONE PARTITION_SYNC_FAILED'],
    ['', 'INCREMENTAL', 'SUCCESS COMPLETE'],
    ['DELETE FROM sales WHERE day = 2 AND amount = 1', '', 'FAILED NONE MIN_MAX_BOUNDARY_HIT'],
    ['', 'AUTO', 'SUCCESS COMPLETE MIN_MAX_BOUNDARY_HIT'],
  ]) {
    await rig.exec(change);
    expect(await rig.refresh(request), `${change}; ${request}`).toBe(outcome);
    if (outcome.startsWith('SUCCESS')) await rig.expectFresh(DAILY);
  }
});

test('a repaired minimum is INCREMENTAL, and a view that is computed again as a whole is not', async () => {
  const whole = 'SELECT median(amount) FROM sales';
  const rig = await Rig.open(
    `${SALES} ${view('')} CREATE MATERIALIZED VIEW whole AS ${whole}; DELETE FROM sales WHERE amount = 10`,
  );
  expect([await rig.refresh('INCREMENTAL'), await rig.refresh('INCREMENTAL', 'whole')]).toEqual([
    'SUCCESS INCREMENTAL',
    'SUCCESS COMPLETE',
  ]);
  await rig.expectFresh(DAILY);
  await rig.expectFresh(whole, 'whole');
});

test.each([0, 1, 3])(
  'with a history of %i, the summary outlasts it, a replay and a checkpoint',
  async (taskHistory) => {
    const path = newFolder();
    const rig = await Rig.open(
      `${SALES} ${view(UNREPAIRED)} DELETE FROM sales WHERE amount = 10`,
      { taskHistory },
      path,
    );
    await rig.refresh('AUTO');
    await rig.exec('DELETE FROM sales WHERE amount = 30');
    await rig.refresh('INCREMENTAL');
    await rig.refresh('INCREMENTAL');
    const status = await rig.status();
    expect(status).toMatchObject({
      consecutive_failures: 2,
      fallback_count: 1,
      last_method: 'NONE',
      is_stale: true,
    });
    const expectReport = async (other: Rig) => {
      expect(await other.status()).toEqual(status);
      expect((await other.db.query("FROM tasks('mv')")).rows).toEqual(rig.ended.slice(4 - taskHistory));
      expect(await other.moved()).toEqual([]);
      expect((await other.series()).get('view_consecutive_failures{v}')).toBe(2);
    };
    await expectReport(await Rig.open('', { readOnly: true }, path));
    await rig.reopen();
    await expectReport(rig);
    await rig.exec('CHECKPOINT');
    await rig.reopen();
    await expectReport(rig);
  },
);

test('task ids go on rising after a restart, though no history has them', async () => {
  const rig = await Rig.open(SALES + view(''), { taskHistory: 0 }, newFolder());
  await rig.refresh();
  await rig.reopen();
  await rig.refresh();
  expect(rig.ended[2].TaskId).toBeGreaterThan(rig.ended[1].TaskId);
});

test('a process that only reads follows the refreshes, runs none and counts none', async () => {
  const path = newFolder();
  const rig = await Rig.open(SALES + view('ON COMMIT'), {}, path);
  const reader = await Rig.open('', { readOnly: true }, path);
  await rig.exec('INSERT INTO sales VALUES (4, 1, 1)');
  await reader.expectFresh(DAILY);
  await expect(reader.exec('REFRESH MATERIALIZED VIEW v')).rejects.toThrow('read-only');
  expect(await reader.status()).toEqual(await rig.status());
  expect([await reader.moved(), reader.ended]).toEqual([[], []]);
  expect(rig.ended.map(outcomeOf)).toEqual(['SUCCESS COMPLETE', 'SUCCESS INCREMENTAL']);
});

test('the summary cuts a message to 512 characters, and no change ends a run of failures', async () => {
  const name = '🧵'.repeat(600);
  const rig = await Rig.open(
    `CREATE TABLE "${name}" (n INTEGER); ${view('', `FROM "${name}"`)} ALTER TABLE "${name}" RENAME TO away`,
  );
  await rig.refresh();
  const whole = Array.from(rig.ended[1].ErrorMsg!);
  expect(whole.length).toBeGreaterThan(600);
  await rig.exec(`ALTER TABLE away RENAME TO "${name}"`);
  expect(await rig.refresh()).toBe('SUCCESS NONE');
  expect(await rig.status()).toMatchObject({
    consecutive_failures: 0,
    last_failure_message: whole.slice(0, 512).join(''),
  });
});

test('REFRESH and the listeners give the row of tasks(), and a listener that throws harms nothing', async () => {
  const rig = await Rig.open(SALES + view(''));
  let calls = 0;
  const faulty = () => {
    calls++;
    throw new Error('A fault of the listener');
  };
  rig.db.on('refresh', faulty);
  expect((await rig.db.query('REFRESH MATERIALIZED VIEW V')).rows).toEqual([rig.ended[1]]);
  rig.db.off('refresh', faulty);
  await rig.refresh();
  expect([calls, rig.ended.map(({ Trigger }) => Trigger)]).toEqual([1, ['CREATE', 'MANUAL', 'MANUAL']]);
  expect(() => rig.db.on('refreshed' as 'refresh', faulty)).toThrow("the event 'refresh'");
});
