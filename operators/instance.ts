/** One instance of a compiled stage: its builds, one after another, and then its main pipeline. */
import { dropsUnmatchedProbeRows } from '../planner/index.ts';
import { type ClassesSpec, forEachClass } from './classes.ts';
import { sinkFor } from './exchange/outputs.ts';
import { rangesStep } from './exchange/ranges.ts';
import { receive } from './exchange/receive.ts';
import { formatNamed } from './formats/readers.ts';
import type { Reader } from './formats/source.ts';
import { FileWriter } from './formats/write/file-writer.ts';
import { type Copied, prepareOutput } from './formats/write/index.ts';
import { Context, type Surroundings } from './pipeline/context.ts';
import { drive, type Meter, type Pace } from './pipeline/driver.ts';
import type { Sink, Step, Wait, Work } from './pipeline/step.ts';
import type { StageProgram, StepSpec } from './program.ts';
import { aggregateStep } from './relational/aggregate/groups.ts';
import { spillingAggregateStep } from './relational/aggregate/spilling.ts';
import { filterStep } from './relational/filter.ts';
import { Build, type JoinBuild } from './relational/join/build.ts';
import { runtimeFiltersStep } from './relational/join/runtime-filters.ts';
import { SpillingBuild } from './relational/join/spilling.ts';
import { limitStep } from './relational/limit.ts';
import { projectStep } from './relational/project.ts';
import { openReader, scan } from './relational/scan.ts';
import { sortStep } from './relational/sort/sort.ts';
import { unnestStep } from './relational/unnest.ts';
import { userCallStep } from './relational/user-call.ts';
import { WindowStep } from './relational/window/step.ts';
import { TableWriter, type Written } from './tables/table-writer.ts';
import { Stopped } from './wasm/index.ts';

export interface InstanceReport {
  /** In the order of `Program.metered`. */
  readonly meters: readonly Meter[];
  readonly rowsOut: number;
  readonly scanned: Context['scanned'];
  readonly written?: Written;
  readonly copied?: Copied;
}

/** Loads what the stages' readers and writers cannot load synchronously. Undefined when this thread has it all. */
export function prepareStages(stages: readonly StageProgram[]): Promise<unknown> | undefined {
  const loading = stages.flatMap(({ source }) =>
    source.kind === 'scan' ? (formatNamed(source.reader.format).prepare?.(source.reader.details) ?? []) : [],
  );
  loading.push(...stages.flatMap(({ copier }) => (copier && prepareOutput(copier.target)) ?? []));
  return loading.length === 0 ? undefined : Promise.all(loading);
}

export class StageInstance {
  private readonly context: Context;
  private readonly meters: Meter[];
  private reader: Reader | undefined;
  private writer: TableWriter | undefined;
  private copier: FileWriter | undefined;

  constructor(
    private readonly program: StageProgram,
    around: Surroundings,
    private readonly pace: Pace,
  ) {
    this.context = new Context(around, program.stateBytes);
    const meters = 2 * program.builds.length + program.steps.length + 2;
    this.meters = Array.from({ length: meters }, () => ({ rows: 0, ms: 0 }));
  }

  /** Yields what it must wait for, or nothing when it only pauses. */
  *run(): Generator<Wait | undefined> {
    try {
      yield* this.runPipelines();
    } catch (error) {
      if (!(error instanceof Stopped)) throw error;
      // To end would pass for a complete result, and to fail would hide why the query was stopped.
      for (;;) yield;
    }
  }

  private *runPipelines(): Generator<Wait | undefined> {
    const { program, context, pace } = this;
    const { classes } = program;
    const builds = yield* this.build([], context, false);
    const steps = program.steps.slice(classes?.steps).map((spec) => createStep(spec, context, builds));
    const sink = classes?.sendsPerClass ? undefined : this.sink(context);
    const lasting = sink === undefined ? [] : [...steps, sink];
    if (classes !== undefined) {
      const hasEnough = (): boolean => lasting.some((step) => step.isSatisfied?.());
      yield* forEachClass(classes, context, hasEnough, (own) =>
        this.runClass(classes, own, builds, lasting, sink),
      );
    }
    const source = classes === undefined && sink !== undefined ? this.source(context, sink) : noRows();
    const meters = this.meters.slice(2 * program.builds.length + (classes?.steps ?? 0));
    const afterSource = (): void => {
      context.around.quitInputs();
      context.around.reach('doneReading');
    };
    yield* drive({ source, steps: lasting, meters, afterSource }, pace);
  }

  private *runClass(
    classes: ClassesSpec,
    context: Context,
    sharedBuilds: readonly JoinBuild[],
    lasting: readonly Step[],
    lastingSink: Sink | undefined,
  ): Generator<Wait | undefined> {
    const { program, pace } = this;
    const builds = yield* this.build(sharedBuilds, context, true);
    const own = program.steps.slice(0, classes.steps).map((spec) => createStep(spec, context, builds));
    const sink = lastingSink ?? this.sink(context);
    if (lastingSink === undefined) own.push(sink);
    const meters = this.meters.slice(2 * program.builds.length);
    yield* drive(
      { source: this.source(context, sink), steps: [...own, ...lasting], ending: own.length, meters },
      pace,
    );
  }

  /** Adds to the earlier builds those that all instances share, or else those of one class. */
  private *build(
    earlier: readonly JoinBuild[],
    context: Context,
    isPerClass: boolean,
  ): Generator<Wait | undefined, JoinBuild[]> {
    const builds = [...earlier];
    for (const [index, { source, build, spilling }] of this.program.builds.entries()) {
      if (build.table.isPerClass !== isPerClass) continue;
      builds[index] = spilling ? new SpillingBuild(spilling, context) : new Build(build, context);
      const meters = this.meters.slice(2 * index);
      if (this.isNeeded(index, builds))
        yield* drive({ source: receive(source, context), steps: [builds[index]], meters }, this.pace);
      else if (!isPerClass) for (const { id } of source.edges) context.around.inlet(id).quit();
    }
    return builds;
  }

  /** Once a join can yield nothing, the joins below it need not build. Nor need those of a class, if there is none. */
  private isNeeded(build: number, builds: readonly (JoinBuild | undefined)[]): boolean {
    const { steps, classes } = this.program;
    const probe = steps.findIndex((step) => step.kind === 'probe' && step.build === build);
    if (classes?.count === 0 && probe < classes.steps) return false;
    return !steps
      .slice(probe + 1)
      .some(
        (step) => step.kind === 'probe' && dropsUnmatchedProbeRows(step.type) && builds[step.build]?.isEmpty,
      );
  }

  private sink(context: Context): Sink {
    const { writer, copier, sends } = this.program;
    this.writer = writer && new TableWriter(writer, context);
    this.copier = copier && new FileWriter(copier, context);
    return this.writer?.sink ?? this.copier ?? sinkFor(sends, context);
  }

  /** Call once, however the run ended, and before the workspace is freed. */
  close(): InstanceReport {
    for (const cleanup of this.context.cleanups) cleanup();
    const { meters } = this;
    return {
      meters,
      rowsOut: meters[meters.length - 2].rows,
      scanned: this.context.scanned,
      written: this.writer?.written(),
      copied: this.copier?.copied(),
    };
  }

  private *source(context: Context, sink: Sink): Work {
    const { source } = this.program;
    if (source.kind === 'scan') {
      this.reader ??= openReader(source, this.context);
      return yield* scan(source, this.reader, context, sink);
    }
    // After a range exchange, the order of the instances is the order of the rows.
    yield* sink.beginMorsel(this.context.around.index);
    yield* receive(source, context);
  }
}

function* noRows(): Work {}

function createStep(spec: StepSpec, context: Context, builds: readonly JoinBuild[]): Step {
  switch (spec.kind) {
    case 'filter':
      return filterStep(spec, context);
    case 'runtimeFilters':
      return runtimeFiltersStep(spec, context);
    case 'project':
      return projectStep(spec, context);
    case 'userCall':
      return userCallStep(spec, context);
    case 'probe':
      return builds[spec.build].probe(spec, context);
    case 'aggregate':
      return aggregateStep(spec, context);
    case 'spillingAggregate':
      return spillingAggregateStep(spec, context);
    case 'sort':
      return sortStep(spec, context);
    case 'window':
      return new WindowStep(spec, context);
    case 'unnest':
      return unnestStep(spec, context);
    case 'limit':
      return limitStep(spec);
    case 'ranges':
      return rangesStep(spec, context);
  }
}
