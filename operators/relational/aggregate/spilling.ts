/**
 * An aggregate that may outgrow memory. When it must, it writes its groups out as partial states, partitioned by key,
 * and starts afresh. In the end it merges one partition at a time, and treats one that is still too large the same way.
 *
 *   rows ─▶ partial ─▶ spillway ─▶ final ─▶ results
 *                         ▲          │ states
 *                         └── file ◀─┘
 */
import { type Aggregate, outputsOf, passThrough, required } from '../../../planner/index.ts';
import { hashOfSome } from '../../exchange/partitioning.ts';
import type { StageCompiler } from '../../pipeline/compiler.ts';
import type { Context } from '../../pipeline/context.ts';
import type { Flow } from '../../pipeline/flow.ts';
import { Pacer } from '../../pipeline/pacer.ts';
import { Batch, batchesOf, forEachBatch, type Step, type Work } from '../../pipeline/step.ts';
import type { Allowance } from '../../spill/allowance.ts';
import {
  compileSpillway,
  compileSpillWriter,
  MAX_DEPTH,
  Spillway,
  type SpillwaySpec,
  SpillWriter,
  type SpillWriterSpec,
  STRING_BYTES_AT_ONCE,
} from '../../spill/spillway.ts';
import type { Extent } from '../../spill/temp-files.ts';
import { type AggregateSpec, compileAggregate } from './aggregate.ts';
import { Groups } from './groups.ts';

export interface SpillingAggregateSpec {
  readonly kind: 'spillingAggregate';
  /** Absent if its input is states already. */
  readonly partial?: AggregateSpec;
  /** Absent if its output is states. */
  readonly merging?: Merging;
}

interface Merging {
  readonly spillway: SpillwaySpec;
  readonly final: AggregateSpec;
  readonly states: SpillWriterSpec;
}

export function compileSpillingAggregate(
  c: StageCompiler,
  input: Flow,
  plan: Aggregate,
): { spec: SpillingAggregateSpec; flow: Flow } {
  const expectedGroups = c.query.estimate(plan);
  const partial =
    plan.phase === 'final'
      ? undefined
      : compileAggregate(c, input, { ...plan, phase: 'partial' }, expectedGroups);
  const spec = { kind: 'spillingAggregate', partial: partial?.spec } as const;
  if (partial !== undefined && plan.phase === 'partial') return { spec, flow: partial.flow };
  const columns = outputsOf(plan);
  const keys = plan.groups.map(({ column }) => column);
  const spillway = compileSpillway(c, partial?.flow ?? input, columns);
  const final = compileAggregate(
    c,
    spillway.flow,
    {
      ...plan,
      groups: keys.map(passThrough),
      phase: 'final',
    },
    expectedGroups,
  );
  const states = compileSpillWriter(c, final.asStates(), columns, (row) => hashOfSome(row, keys));
  const merging = { spillway: spillway.spec, final: final.spec, states };
  return { spec: { ...spec, merging }, flow: final.flow };
}

export function spillingAggregateStep({ partial, merging }: SpillingAggregateSpec, context: Context): Step {
  const first = partial && flushingWhenFull(partial, context);
  const second = merging && new Merger(merging, context);
  if (first === undefined || second === undefined) return required(first ?? second, 'aggregate');
  const merge = (batch: Batch): Work => second.push(batch);
  return {
    push: (batch) => forEachBatch(first.push(batch), merge),
    *finish() {
      yield* forEachBatch(first.finish(), merge);
      yield* second.finish();
    },
  };
}

function flushingWhenFull(spec: AggregateSpec, context: Context): Required<Pick<Step, 'push' | 'finish'>> {
  const groups = new Groups(spec, context);
  const allowance = context.allowance();
  const pacer = new Pacer(STRING_BYTES_AT_ONCE);
  function* finish(): Work {
    allowance.release();
    yield* groups.finish();
  }
  return {
    *push({ selection, count }) {
      for (let done = 0; done < count; ) {
        const [rows, earlierBytes] = [Math.min(count - done, pacer.rows), groups.stringBytes];
        allowance.release();
        yield* batchesOf(groups.push(new Batch(selection + 2 * done, rows)));
        pacer.note(rows, groups.stringBytes - earlierBytes);
        done += rows;
        if (!allowance.covers(groups.need)) yield* finish();
      }
    },
    finish,
  };
}

class Merger implements Step {
  private readonly spillway: Spillway;
  private readonly groups: Groups;
  private readonly allowance: Allowance;
  private writer: SpillWriter | undefined;
  private depth = 0;

  constructor(
    private readonly spec: Merging,
    private readonly context: Context,
  ) {
    this.spillway = new Spillway(spec.spillway, context);
    this.groups = new Groups(spec.final, context);
    this.allowance = context.allowance();
  }

  push(batch: Batch): Work {
    return forEachBatch(this.spillway.pass(batch), (passed) => this.merge(passed));
  }

  *finish(): Work {
    this.spillway.close();
    this.allowance.release();
    const { writer, depth } = this;
    if (writer === undefined) return yield* this.groups.finish();
    yield* this.writeStates();
    this.writer = undefined;
    const partitions = yield* writer.finish();
    for (const extents of partitions) yield* this.finishPartition(extents, depth + 1);
    this.context.around.files.remove(partitions.flat());
  }

  private *finishPartition(extents: readonly Extent[], depth: number): Work {
    this.depth = depth;
    yield* forEachBatch(this.spillway.read(extents, this.spec.states.layout), (batch) => this.merge(batch));
    yield* this.finish();
  }

  /** No partitioning makes one group smaller. */
  private *merge(batch: Batch): Work {
    const { groups, allowance } = this;
    allowance.release();
    yield* batchesOf(groups.push(batch));
    const { need } = groups;
    if (need.rows > 1 && this.depth < MAX_DEPTH && !allowance.covers(need)) yield* this.writeStates();
  }

  private writeStates(): Work {
    const writer = (this.writer ??= new SpillWriter(this.spec.states, this.context, this.depth));
    return forEachBatch(this.groups.giveUpStates(), (batch) => writer.push(batch));
  }
}
