/** `useSpools = auto` against `off`: on subplans that are used three times, and wherever it changes a TPC plan. */
import { type Figures, inTurns, type Measurement, median, type Options } from '../suite.ts';
import { medianMs } from '../timed-run.ts';
import type { Engines } from '../engines.ts';
import { checkedRun, type NamedQuery, runWorkload } from '../workload.ts';
import { workload as tpcds } from './tpcds.ts';
import { workload as tpch } from './tpch.ts';

const SPENDING = `WITH spending AS (
  SELECT o_custkey, year(o_orderdate) AS year, sum(l_extendedprice * (1 - l_discount)) AS spent
  FROM lineitem JOIN orders ON l_orderkey = o_orderkey GROUP BY ALL)`;

const THRICE: readonly NamedQuery[] = [
  {
    name: 'streamed',
    text: `WITH words AS (SELECT o_orderpriority, regexp_extract(o_comment, '[a-z]+ly') AS word FROM orders)
      SELECT 'words', count(DISTINCT word) FROM words
      UNION ALL SELECT 'longest', max(length(word)) FROM words
      UNION ALL SELECT o_orderpriority, count(*) FROM words GROUP BY o_orderpriority, word > 'f'`,
  },
  {
    name: 'summarized',
    text: `${SPENDING}
      SELECT 'year', year, max(spent) FROM spending GROUP BY year
      UNION ALL (SELECT 'customer', o_custkey, spent FROM spending ORDER BY spent DESC LIMIT 10)
      UNION ALL SELECT 'least', NULL, min(spent) FROM spending`,
  },
  {
    name: 'buffered',
    text: `${SPENDING}
      SELECT count(*), sum(spent) FROM spending
      WHERE spent > (SELECT avg(spent) FROM spending) AND spent < (SELECT max(spent) / 2 FROM spending)`,
  },
];

export async function* run(options: Options): AsyncIterable<Measurement> {
  for (const [prefix, load, own] of [
    ['h', tpch, THRICE],
    ['ds', tpcds, []],
  ] as const) {
    const { setup, queries: standard } = await load(options);
    const all = [...own, ...standard.map(({ name, text }) => ({ name: `${prefix}${name}`, text }))];
    const queries = all.filter(({ name }) => options.query?.includes(name) ?? true);
    if (queries.length > 0)
      yield* runWorkload({ setup, queries }, { ...options, query: undefined }, againstOff);
  }
}

async function againstOff(engines: Engines, query: string, options: Options): Promise<Figures | undefined> {
  const { stats } = await engines.bobbin.query(`EXPLAIN ${query}`, { spoolsFeedback: true });
  const shared = stats.spools?.filter(({ fallback }) => fallback !== 'recompute') ?? [];
  if (shared.length === 0) return undefined;
  const { answer } = await engines.duckdb.timed(query);
  const runs = await inTurns(['off', 'auto'] as const, options, (useSpools) =>
    checkedRun(engines, query, answer, { useSpools }),
  );
  if (options.check) return {};
  const [off, auto] = runs.map(medianMs);
  const [planningOff, planning] = runs.map((own) => median(own.map(({ stats }) => stats.planMs)));
  const buffered = shared.filter(({ applied }) => !applied).length;
  return {
    ms: auto,
    'off ms': off,
    'auto / off': auto / off,
    streamed: shared.length - buffered,
    buffered,
    'more plan ms': planning - planningOff,
  };
}
