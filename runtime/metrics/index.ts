/** What a database counts. The counts are plain numbers, so that prom-client is loaded only when they are read. */
import type { Registry } from 'prom-client';
import type { SpoolDecision, SqlError } from '../../planner/index.ts';
import { viewsIn } from '../storage/materialized.ts';
import type { Timeline } from '../storage/timeline.ts';
import { isStale } from '../views/backlog.ts';
import { Durations } from './durations.ts';
import { RefreshMetrics, type Registrar } from './refreshes.ts';

const RESULTS = ['success', 'error', 'cancelled', 'timeout'] as const;

type Result = (typeof RESULTS)[number];

export class Metrics {
  readonly refreshes = new RefreshMetrics();
  private readonly queries: Record<Result, number> = { success: 0, error: 0, cancelled: 0, timeout: 0 };
  private readonly durations = new Durations();
  private spoolsApplied = 0;
  private spoolsRejected = 0;

  constructor(
    private readonly memoryInUse: () => number,
    private readonly timeline: Timeline,
  ) {}

  countQuery(error: SqlError | undefined, elapsedMs: number): void {
    this.queries[resultOf(error)]++;
    this.durations.observe(elapsedMs / 1000);
  }

  countSpools(decisions: readonly SpoolDecision[]): void {
    for (const { applied, isRejectedByGuard } of decisions) {
      if (applied) this.spoolsApplied++;
      if (isRejectedByGuard) this.spoolsRejected++;
    }
  }

  async text(): Promise<string> {
    const { Counter, Gauge, Registry } = await import('prom-client');
    const registry: Registry = new Registry();
    const registers = [registry];
    const add: Registrar = {
      counter: (name, help, labelNames = []) =>
        new Counter({ name: `bobbin_${name}`, help, labelNames, registers }),
      gauge: (name, help, labelNames = []) =>
        new Gauge({ name: `bobbin_${name}`, help, labelNames, registers }),
    };

    const queries = add.counter('queries_total', 'Statements that have ended.', ['result']);
    for (const result of RESULTS) queries.inc({ result }, this.queries[result]);
    registry.registerMetric(
      this.durations.asMetric('bobbin_query_duration_seconds', 'How long statements took.'),
    );
    add
      .gauge('memory_in_use_bytes', 'Memory held by tables, caches and running queries.')
      .set(this.memoryInUse());
    add
      .counter('spools_applied_total', 'Copies of a subplan that were streamed from a spool.')
      .inc(this.spoolsApplied);
    add
      .counter(
        'spools_rejected_by_guard_total',
        'Copies that were recomputed or buffered, lest they deadlock.',
      )
      .inc(this.spoolsRejected);
    const version = this.timeline.visible;
    const views = viewsIn(version).filter(({ materialized }) => materialized.isIncremental);
    this.refreshes.report(
      add,
      views.map((view) => ({ view, isStale: isStale(view, version) })),
    );
    return registry.metrics();
  }
}

function resultOf(error: SqlError | undefined): Result {
  if (error === undefined) return 'success';
  if (error.code === 'CANCELLED') return 'cancelled';
  return error.code === 'TIMEOUT' ? 'timeout' : 'error';
}
