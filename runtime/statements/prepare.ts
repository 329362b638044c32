/** From a syntax tree to a program that actors can run. */
import { type Executable, isPretendingLarge, squeezedRows } from '../../actors/index.ts';
import { compileProgram, functionsIn, type Program, type Target } from '../../operators/index.ts';
import {
  atOnce,
  type BindOptions,
  type BoundStatement,
  bind,
  type Catalog,
  type ColumnIds,
  expectedBytes,
  growsAfterFirstRow,
  type Parameter,
  type Pausable,
  type Query,
  type StagedQuery,
  type Statement,
  stageQuery,
} from '../../planner/index.ts';
import type { Settings } from '../settings.ts';
import { type Strategy, strategiesFor } from './strategy.ts';

export interface Purpose {
  readonly target?: Target;
  /** A stream cannot start again once it has given a row. */
  readonly isStreamed?: boolean;
  /** What its database has for queries, if that is less than its limit. */
  readonly workingBytes?: number;
  /** Gets the time that planning and compiling take, also later. */
  readonly times?: { planMs: number; compileMs: number };
}

/** An operator with no more rows than one batch holds nothing worth spilling. */
const SPILLS_ABOVE_ROWS = 2048;

export function bindStatement(
  statement: Statement,
  catalog: Catalog,
  parameters: readonly Parameter[],
  { integerDivision, defaultNullOrder, timeZone }: Settings,
  ids: ColumnIds,
  undecided?: BindOptions['undecided'],
): BoundStatement {
  const now = BigInt(Date.now()) * 1000n;
  return bind(
    statement,
    catalog,
    { parameters, integerDivision, defaultNullOrder, timeZone, now, undecided },
    ids,
  );
}

export function planStages(
  query: Query,
  ids: ColumnIds,
  settings: Settings,
  purpose: Purpose = {},
): StagedQuery {
  return atOnce(new Preparation(query, ids, settings, purpose).first()).staged;
}

export function* prepare(
  query: Query,
  ids: ColumnIds,
  settings: Settings,
  purpose: Purpose = {},
): Pausable<Executable> {
  const preparation = new Preparation(query, ids, settings, purpose);
  const { staged, strategies } = yield* preparation.first();
  return yield* preparation.compile(staged, strategies);
}

class Preparation {
  constructor(
    private readonly query: Query,
    private readonly ids: ColumnIds,
    private readonly settings: Settings,
    private readonly purpose: Purpose,
  ) {}

  /** The first plan that is worth trying, and the strategies from its own on. */
  *first(): Pausable<{ staged: StagedQuery; strategies: Strategy[] }> {
    const { isStreamed = false, workingBytes = Infinity } = this.purpose;
    const strategies = strategiesFor(this.settings, isStreamed);
    const canSkip = !strategies[0].spills && strategies[1].spills;
    if (!canSkip || squeezedRows() === undefined) {
      const staged = yield* this.stage(strategies[0]);
      const fits = expectedBytes(staged.graph) <= Math.min(this.settings.memoryLimit, workingBytes) / 2;
      if (!canSkip || (fits && !(isStreamed && growsAfterFirstRow(staged.graph))))
        return { staged, strategies };
    }
    return { staged: yield* this.stage(strategies[1]), strategies: strategies.slice(1) };
  }

  *compile(staged: StagedQuery, strategies: readonly Strategy[]): Pausable<Executable> {
    const { graph, schedule, decisions } = staged;
    const [{ mode, spills, blockRows, spoolFallback, concurrentTasks }, ...later] = strategies;
    const { memoryLimit, timeZone } = this.settings;
    const { target } = this.purpose;
    const spillsAboveRows = spills ? (squeezedRows() ?? SPILLS_ABOVE_ROWS) : undefined;
    const options = { blockRows, memoryLimit, timeZone, spillsAboveRows, isAllLarge: isPretendingLarge() };
    const program = yield* this.timed('compileMs', compileProgram(graph, options, target));
    const rest = mustHoldAllRows(program, target) ? later.map((strategy) => ({ ...strategy, mode })) : later;
    const isBuffered = decisions.some(({ fallback }) => fallback === 'buffer');
    const hasLeaner =
      rest.length > 0 && (rest[0].spills || (isBuffered && rest[0].spoolFallback !== spoolFallback));
    let leaner: Executable | undefined;
    return {
      graph,
      schedule,
      decisions,
      program,
      mode,
      concurrentTasks,
      leaner: hasLeaner
        ? () => (leaner ??= atOnce(this.compile(atOnce(this.stage(rest[0])), rest)))
        : undefined,
      withBroadcast: (join) => atOnce(this.compile(staged.withBroadcast(join), strategies)),
    };
  }

  private stage({ mode, spills, threads, spoolFallback }: Strategy): Pausable<StagedQuery> {
    const { settings, ids } = this;
    const { joinOrder, disabledRewrites, useSpools, usePartitionPruning, memoryLimit, maxConcurrentStages } =
      settings;
    const { target } = this.purpose;
    const options = {
      functions: functionsIn(settings.timeZone),
      ids,
      joinOrder,
      disabledRewrites,
      useSpools,
      spoolFallback,
      usePartitionPruning,
      threads,
      memoryLimit,
      mode,
      spills,
      maxConcurrentStages,
      isFaultTolerant: settings.faultTolerance,
      writes: target !== undefined,
      hasDurableResult: target !== undefined && isDurable(target),
    };
    return this.timed('planMs', stageQuery(this.query, options));
  }

  private *timed<Result>(figure: 'planMs' | 'compileMs', work: Pausable<Result>): Pausable<Result> {
    for (;;) {
      const start = performance.now();
      const step = work.next();
      if (this.purpose.times !== undefined) this.purpose.times[figure] += performance.now() - start;
      if (step.done) return step.value;
      yield;
    }
  }
}

/** Then to go over to storing stages would only fill the disk before it failed. */
function mustHoldAllRows({ stages }: Program, target: Target | undefined): boolean {
  const collectsOneGroup = stages.some(({ steps }) =>
    steps.some((step) => step.kind === 'aggregate' && step.find === undefined && step.slowResults.length > 0),
  );
  return collectsOneGroup || (target !== undefined && !isDurable(target));
}

function isDurable(target: Target): boolean {
  return 'format' in target || target.files !== undefined;
}
