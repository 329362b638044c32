/** The series of incremental views. Only the process that runs a task counts it, while any can read a view's summary. */
import type { Counter, Gauge } from 'prom-client';
import type { ViewTable } from '../storage/materialized.ts';
import { FAILURE_STAGES, GIVE_UP_REASONS, METHODS, type TaskRecord } from '../storage/task-journal.ts';

/** Makes a metric with this name after the prefix, this help and these labels. */
export interface Registrar {
  counter(name: string, help: string, labelNames?: readonly string[]): Counter;
  gauge(name: string, help: string, labelNames?: readonly string[]): Gauge;
}

export interface ReportedView {
  readonly view: ViewTable;
  readonly isStale: boolean;
}

const RESULTS = ['success', 'no_change', 'failed', 'canceled'];

/** Every series is there from 0. */
const COUNTERS = {
  refresh_tasks: ['Refresh tasks that have ended.', { result: RESULTS, method: METHODS }],
  refresh_duration_seconds: ['The run time of the tasks that succeeded or failed.', { method: METHODS }],
  fallbacks: [
    'Tasks that committed another attempt in place of the incremental one.',
    { reason: GIVE_UP_REASONS },
  ],
  refresh_failures: ['Tasks that failed.', { reason: [...GIVE_UP_REASONS, ...FAILURE_STAGES] }],
  schedule_rejected: ['Tasks that the full queue turned away.', {}],
} as const satisfies Record<string, readonly [string, Record<string, readonly string[]>]>;

type Summary = ViewTable['materialized']['journal']['summary'];

const GAUGES: Record<string, readonly [string, (summary: Summary, isStale: boolean) => number]> = {
  stale: ['1 if the view has not read all the changes of its tables.', (_, isStale) => Number(isStale)],
  consecutive_failures: [
    'Failed refreshes since the last success.',
    (summary) => summary.consecutiveFailures,
  ],
  fallbacks: ['Refreshes that have fallen back since the view was created.', (summary) => summary.fallbacks],
  last_duration_seconds: [
    'The run time of the last refresh.',
    ({ lastDurationMs = 0 }) => lastDurationMs / 1000,
  ],
  last_success_timestamp_seconds: [
    'When a refresh last succeeded, or 0.',
    ({ lastSuccessTime = 0 }) => lastSuccessTime / 1000,
  ],
  last_failure_timestamp_seconds: [
    'When a refresh last failed, or 0.',
    ({ lastFailure }) => (lastFailure?.time ?? 0) / 1000,
  ],
};

export class RefreshMetrics {
  /** By a counter's name and the values of its labels. */
  private readonly counts = new Map<string, number>();

  countTask({ status, method, durationMs, fellBack, gaveUp, failure }: TaskRecord): void {
    if (method === undefined) return;
    const isIdle = status === 'SUCCESS' && method === 'NONE';
    this.add(1, 'refresh_tasks', isIdle ? 'no_change' : status, method);
    this.add((durationMs ?? 0) / 1000, 'refresh_duration_seconds', method);
    if (fellBack === true && gaveUp !== undefined) this.add(1, 'fallbacks', gaveUp);
    if (failure !== undefined) this.add(1, 'refresh_failures', failure);
  }

  countRejection(isIncremental: boolean): void {
    if (isIncremental) this.add(1, 'schedule_rejected');
  }

  report(registrar: Registrar, views: readonly ReportedView[]): void {
    for (const [name, [help, labels]] of Object.entries(COUNTERS)) {
      const counter = registrar.counter(`ivm_${name}_total`, help, Object.keys(labels));
      const series = Object.values<readonly string[]>(labels).reduce<string[][]>(
        (sofar, values) =>
          sofar.flatMap((earlier) => values.map((value) => [...earlier, value.toLowerCase()])),
        [[]],
      );
      for (const values of series)
        counter.labels(...values).inc(this.counts.get([name, ...values].join()) ?? 0);
    }
    for (const [name, [help, valueOf]] of Object.entries(GAUGES)) {
      const gauge = registrar.gauge(`ivm_view_${name}`, help, ['view']);
      for (const { view, isStale } of views)
        gauge.set({ view: view.name }, valueOf(view.materialized.journal.summary, isStale));
    }
  }

  private add(amount: number, name: keyof typeof COUNTERS, ...labels: string[]): void {
    const key = [name, ...labels].join().toLowerCase();
    this.counts.set(key, (this.counts.get(key) ?? 0) + amount);
  }
}
