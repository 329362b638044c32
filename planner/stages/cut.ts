/** Cuts a plan into stages, with an exchange only where rows must change hands. */
import { internalError } from '../errors.ts';
import { colocatedBuckets, estimateRows, hasExactlyOneRow } from '../optimize/index.ts';
import {
  type Aggregate,
  type ColumnId,
  type ColumnIds,
  type ColumnRef,
  columnsIn,
  expressionsOf,
  filter,
  type Functions,
  type Join,
  type Limit,
  outputsOf,
  type Plan,
  passThrough,
  type Project,
  type Scan,
  type Sort,
  splitConditions,
  type Table,
  type Union,
  type Window,
} from '../plan/index.ts';
import { groupAt, keySpacing } from './colocation/groups.ts';
import { Leaves, morselsLeft } from './colocation/leaves.ts';
import type { Verdicts } from './pruning/verdicts.ts';
import { above, type Demand, type Fragment, isSorted, receive, withLimitedBranches } from './fragment.ts';
import type { Colocation, Exchange, StageGraph } from './graph.ts';
import { ANY, GraphBuilder } from './graph-builder.ts';
import {
  type HalfColocation,
  halfColocation,
  inProbeOrder,
  needsShuffle,
  withKeyColumns,
} from './join-inputs.ts';
import { yieldsBuildRowsLast } from './pipelines.ts';
import { mayBroadcast } from './schedule/adapt.ts';
import type { SharedQuery, Spool } from './spools/spool.ts';

/** Below these sizes one instance is done before several would have shared out the work. */
const MIN_SHUFFLED_GROUPS = 2000;
const MIN_RANGE_SORTED_ROWS = 50_000;
const MIN_SHUFFLED_WINDOW_ROWS = 10_000;

const GATHER: Exchange = { kind: 'gather', ordered: false };
const BROADCAST: Exchange = { kind: 'broadcast' };
const COLOCATED: Exchange = { kind: 'colocated' };

export interface CuttingOptions {
  readonly threads: number;
  readonly colocates: boolean;
  readonly verdicts: Verdicts;
  readonly ids: ColumnIds;
  /** Whether joins may spill. */
  readonly spills?: boolean;
  readonly maxConcurrentStages?: number;
  /** Set if instances are to be tasks. */
  readonly tasks?: TaskOptions;
}

export interface TaskOptions {
  /** Of a scan. */
  readonly pieces: number;
  /** Of a hash exchange. */
  readonly partitions: number;
  /** The shuffled joins whose builds have turned out small. */
  readonly broadcasts: ReadonlySet<number>;
  /** Set if a join's side that is in buckets stays there, and the other is put into them with these functions. */
  readonly bucketing?: Functions;
  /** Whether the last stage writes a table, which only instances that share memory can do together. */
  readonly writes: boolean;
}

export function cutIntoStages(
  { query, spools }: SharedQuery,
  options: CuttingOptions,
  inOrder = new Set<Spool>(),
): StageGraph {
  const columns = query.outputs.map(({ column }) => column);
  const builder = new GraphBuilder(options.tasks !== undefined);
  const cutter = new Cutter(builder, options, spools, inOrder);
  let top = cutter.cut(query.plan, { columns: columnsIn(columns), order: true });
  if (options.tasks?.writes)
    top = builder.gathered(top, { kind: 'gather', ordered: top.ordered }, columnsIn(columns));
  // A spool is cut for its first reader. A later one may turn out to need its rows in order.
  if (cutter.hasMissedOrder) return cutIntoStages({ query, spools }, options, inOrder);
  builder.addStage(top, { exchange: { kind: 'gather', ordered: top.ordered }, columns });
  return builder.graph();
}

class Cutter {
  hasMissedOrder = false;
  private readonly spoolStages = new Map<Spool, { readonly id: number; readonly top: Fragment }>();
  /** How many instances a stage has at most, if it scans, and if it receives partitions. */
  private readonly pieces: number;
  private readonly partitions: number;
  private readonly leaves: Leaves;
  private spoolReads = 0;
  private joins = 0;

  constructor(
    private readonly builder: GraphBuilder,
    private readonly options: CuttingOptions,
    private readonly spools: ReadonlyMap<Table, Spool>,
    private readonly inOrder: Set<Spool>,
  ) {
    this.pieces = options.tasks?.pieces ?? options.threads;
    this.partitions = options.tasks?.partitions ?? options.threads;
    this.leaves = new Leaves(options.verdicts);
  }

  cut(plan: Plan, demand: Demand): Fragment {
    const rows = estimateRows(plan);
    const { colocates, verdicts, tasks, threads } = this.options;
    const group = demand.group ?? (colocates ? groupAt(plan, verdicts, tasks ? 1 : threads) : undefined);
    const fragment = this.cutNode(plan, { ...demand, group }, rows);
    this.builder.estimates.set(fragment.plan, rows);
    return fragment;
  }

  private cutNode(plan: Plan, demand: Demand, rows: number): Fragment {
    const columns = columnsIn(expressionsOf(plan), new Set(demand.columns));
    switch (plan.kind) {
      case 'scan': {
        const spool = this.spools.get(plan.table);
        if (spool !== undefined) return this.readSpool(spool, plan, { ...demand, columns });
        return this.cutScan(plan, demand.group);
      }
      case 'values':
        return { plan: { ...plan }, instances: 1, ordered: true };
      case 'filter':
      case 'unnest':
        return above(this.cut(plan.inputs[0], { ...demand, columns }), plan);
      case 'project':
        return this.cutProject(plan, demand);
      case 'limit':
        return this.cutLimit(plan, columns);
      case 'join':
        return this.cutJoin(plan, { ...demand, columns });
      case 'aggregate':
        return demand.group
          ? this.cutAggregateInClasses(plan, rows, demand.group)
          : this.cutAggregate(plan, rows);
      case 'sort':
        return this.cutSort(plan, columns, rows);
      case 'union':
        return this.cutUnion(plan, demand);
      case 'window':
        return demand.group
          ? this.cutWindowInClasses(plan, columns, demand.group)
          : this.cutWindow(plan, columns, rows);
      case 'receive':
        throw internalError('The plan is cut already');
    }
  }

  private cutScan(scan: Scan, colocation: Colocation | undefined): Fragment {
    const plan = this.leaves.place(scan, colocation);
    const pieces = colocation ? colocation.classes.length * colocation.width : morselsLeft(plan);
    return { plan, instances: Math.max(1, Math.min(this.pieces, pieces)), ordered: !colocation, colocation };
  }

  private readSpool(spool: Spool, reader: Scan, { columns, order }: Demand): Fragment {
    const { id: from, top } = this.stageOf(spool, order);
    const read = reader.columns.filter(({ column }) => columns.has(column.id));
    const ordered = top.ordered && (order || top.instances === 1);
    const edge = this.builder.addEdge({
      from,
      exchange: ordered && top.instances > 1 ? { kind: 'gather', ordered } : ANY,
      columns: read.map(({ index }) => spool.columns[index]),
      reader,
    });
    const plan = receive(
      read.map(({ column }) => column),
      [edge],
    );
    this.builder.estimates.set(plan, reader.table.rows);
    this.spoolReads++;
    const instances = ordered ? 1 : top.instances;
    return { plan: filter(plan, reader.filters), instances, ordered, spooled: 'streaming' };
  }

  private stageOf(spool: Spool, order: boolean): { readonly id: number; readonly top: Fragment } {
    let stage = this.spoolStages.get(spool);
    if (order && !this.inOrder.has(spool)) {
      this.inOrder.add(spool);
      this.hasMissedOrder ||= stage !== undefined;
    }
    if (stage === undefined) {
      const top = this.cut(spool.plan, { columns: columnsIn(spool.columns), order: this.inOrder.has(spool) });
      stage = { id: this.builder.stageFor(top), top };
      this.spoolStages.set(spool, stage);
    }
    return stage;
  }

  private cutProject(plan: Project, demand: Demand): Fragment {
    const input = this.cut(plan.inputs[0], { ...demand, columns: columnsIn(expressionsOf(plan)) });
    const passes = ({ id }: ColumnRef): boolean =>
      plan.assignments.some(
        ({ column, expr }) => column.id === id && expr.kind === 'column' && expr.id === id,
      );
    return { ...above(input, plan), hashedBy: input.hashedBy?.every(passes) ? input.hashedBy : undefined };
  }

  /** Nothing tells a stage that stores its rows that the limit has been reached, so it must stop there by itself. */
  private cutLimit(limit: Limit, columns: ReadonlySet<ColumnId>): Fragment {
    const { tasks, maxConcurrentStages = Infinity } = this.options;
    const enough = { ...limit, count: limit.count + limit.offset, offset: 0 };
    const mustStop = enough.count < Infinity && (tasks !== undefined || maxConcurrentStages < Infinity);
    const [rows] = limit.inputs;
    let input = this.cut(mustStop ? withLimitedBranches(rows, enough) : rows, { columns, order: true });
    if (mustStop && tasks && input.instances > 1) input = above(input, enough);
    return above(this.builder.gathered(input, { kind: 'gather', ordered: input.ordered }, columns), limit);
  }

  /** The probe side stays fused with its scan, unless tasks would each have to build a large table. */
  private cutJoin(join: Join, { columns, order, group }: Demand): Fragment {
    if (group && colocatedBuckets(join) !== undefined) return this.cutJoinInClasses(join, columns, group);
    const keepsOrder = !yieldsBuildRowsLast(join.type);
    const { spills, tasks, ids } = this.options;
    if ((spills || tasks) && isSorted(join, this.spools) && !hasExactlyOneRow(join.inputs[1]))
      return this.cut(inProbeOrder(join, ids), { columns, order });
    const isShuffled = tasks !== undefined && group === undefined && needsShuffle(join);
    const half = isShuffled && tasks.bucketing && halfColocation(join, this.partitions, tasks.bucketing);
    if (half) return this.cutJoinInBucketsOfOneSide(join, columns, half);
    const id = ++this.joins;
    const earlierReads = this.spoolReads;
    const right = this.cut(join.inputs[1], { columns, order: false });
    const build = isShuffled
      ? this.shuffled(right, join, id, 'right', columns)
      : this.builder.exchange(right, BROADCAST, columns, 1);
    const buildNeedsSpool = this.spoolReads > earlierReads;
    let probe = this.cut(join.inputs[0], { columns, order: order && keepsOrder, group });
    if (isShuffled && !tasks.broadcasts.has(id)) probe = this.shuffled(probe, join, id, 'left', columns);
    else if (tasks && !mayBroadcast(join.type)) probe = this.builder.gathered(probe, GATHER, columns);
    // In this stage, the operator that drains the spool would not start before the build has ended.
    if (buildNeedsSpool && probe.spooled === 'drained' && !tasks)
      probe = this.builder.apart(probe, columns, order && keepsOrder);
    const isProbeSorted = join.type === 'inner' && isSorted(join, this.spools);
    const plan = { ...join, inputs: [probe.plan, build.plan], isProbeSorted };
    return { ...probe, plan, ordered: probe.ordered && keepsOrder, hashedBy: undefined };
  }

  /** A build that is broadcast after all has been stored in partitions by then, and must keep its columns. */
  private shuffled(
    input: Fragment,
    join: Join,
    id: number,
    side: 'left' | 'right',
    needed: ReadonlySet<ColumnId>,
  ): Fragment {
    const exprs = splitConditions(join).keys.map((key) => key[side]);
    const columns = outputsOf(input.plan).filter((column) => needed.has(column.id));
    const { fragment, keys } = withKeyColumns(input, exprs, columns, this.options.ids);
    this.builder.inherit(fragment.plan, input);
    const shuffled = { id, type: join.type, probeRows: estimateRows(join.inputs[0]) };
    const exchange: Exchange = this.options.tasks?.broadcasts.has(id)
      ? BROADCAST
      : { kind: 'hash', keys, join: shuffled };
    return this.builder.exchange(fragment, exchange, columnsIn([...columns, ...keys]), this.partitions);
  }

  private cutJoinInBucketsOfOneSide(
    join: Join,
    needed: ReadonlySet<ColumnId>,
    half: HalfColocation,
  ): Fragment {
    const { builder } = this;
    const { bucketed, group, classOf } = half;
    const instances = group.modulus;
    this.leaves.confineFilters(join, group);
    const inClasses = (side: Plan): Fragment => this.cut(side, { columns: needed, order: false, group });
    const intoClasses = (side: Plan): Fragment => {
      const input = this.cut(side, { columns: needed, order: false });
      const columns = outputsOf(input.plan).filter(({ id }) => needed.has(id));
      const { fragment, keys } = withKeyColumns(input, [classOf], columns, this.options.ids);
      builder.inherit(fragment.plan, input);
      return builder.exchange(
        fragment,
        { kind: 'hash', keys: [keys[0]], classes: instances },
        needed,
        instances,
      );
    };
    const [left, right] = join.inputs;
    const build =
      bucketed === 'left'
        ? intoClasses(right)
        : builder.exchange(inClasses(right), COLOCATED, needed, instances);
    const probe = bucketed === 'left' ? inClasses(left) : intoClasses(left);
    const plan = { ...join, inputs: [probe.plan, build.plan], isPerClass: true };
    return { plan, instances, ordered: false, colocation: group };
  }

  private cutJoinInClasses(join: Join, columns: ReadonlySet<ColumnId>, group: Colocation): Fragment {
    this.leaves.confineFilters(join, group);
    const right = this.cut(join.inputs[1], { columns, order: false, group });
    const build = this.builder.exchange(right, COLOCATED, columns, right.instances);
    const probe = this.cut(join.inputs[0], { columns, order: false, group });
    const inputs = [probe.plan, build.plan];
    return { ...probe, plan: { ...join, inputs, isPerClass: true, keySpacing: keySpacing(join, group) } };
  }

  /** Instances that share a class must still bring each of its groups together. */
  private cutAggregateInClasses(plan: Aggregate, groups: number, group: Colocation): Fragment {
    const input = this.cut(plan.inputs[0], { columns: columnsIn(expressionsOf(plan)), order: false, group });
    const aggregate = { ...plan, isPerClass: true };
    if (group.width === 1) return above(input, aggregate);
    const keys = plan.groups.map(({ column }) => column);
    return this.inTwoPhases(input, aggregate, groups, { kind: 'colocated', keys });
  }

  private cutWindowInClasses(window: Window, columns: ReadonlySet<ColumnId>, group: Colocation): Fragment {
    let input = this.builder.narrowed(this.cut(window.inputs[0], { columns, order: false, group }), columns);
    if (group.width > 1)
      input = this.builder.exchange(
        input,
        { kind: 'colocated', keys: window.partition },
        columns,
        input.instances,
      );
    return above(input, { ...window, isPerClass: true });
  }

  private cutAggregate(aggregate: Aggregate, groups: number): Fragment {
    const columns = columnsIn(expressionsOf(aggregate));
    // A list of rows that the query has sorted is in their order.
    const order =
      aggregate.calls.some(({ fn }) => fn.ordered !== undefined) &&
      isSorted(aggregate.inputs[0], this.spools);
    let input = this.cut(aggregate.inputs[0], { columns, order });
    if (order) input = this.builder.gathered(input, { kind: 'gather', ordered: input.ordered }, columns);
    if (input.instances === 1) return { ...above(input, aggregate), ordered: false };
    const keys = aggregate.groups.map(({ column }) => column);
    const exchange: Exchange = groups < MIN_SHUFFLED_GROUPS ? GATHER : { kind: 'hash', keys };
    return this.inTwoPhases(input, aggregate, groups, exchange);
  }

  private inTwoPhases(input: Fragment, aggregate: Aggregate, groups: number, exchange: Exchange): Fragment {
    const partial = above(input, { ...aggregate, phase: 'partial' });
    this.builder.estimates.set(partial.plan, groups);
    const instances = exchange.kind === 'gather' ? 1 : this.partitions;
    const merged = this.builder.exchange(partial, exchange, columnsIn(outputsOf(aggregate)), instances);
    const keys = aggregate.groups.map(({ column }) => passThrough(column));
    return above(merged, { ...aggregate, groups: keys, phase: 'final' });
  }

  private cutSort(sort: Sort, columns: ReadonlySet<ColumnId>, rows: number): Fragment {
    let input = this.builder.narrowed(this.cut(sort.inputs[0], { columns, order: false }), columns);
    if (input.instances > 1 && sort.limit !== undefined) {
      input = above(input, sort);
      this.builder.estimates.set(input.plan, rows);
    }
    const isLarge = input.instances > 1 && sort.limit === undefined && rows >= MIN_RANGE_SORTED_ROWS;
    // Senders agree on the ranges in shared memory.
    const shares =
      isLarge && !this.options.tasks
        ? this.builder.exchange(input, { kind: 'range', keys: sort.keys }, columns, this.partitions)
        : this.builder.gathered(input, GATHER, columns);
    return { ...above(shares, sort), ordered: true };
  }

  /** An instance must see the whole of a partition. */
  private cutWindow(window: Window, columns: ReadonlySet<ColumnId>, rows: number): Fragment {
    const { partition, order } = window;
    const keepsOrder = partition.length === 0 && order.length === 0;
    const input = this.builder.narrowed(this.cut(window.inputs[0], { columns, order: keepsOrder }), columns);
    if (keepsOrder)
      return above(this.builder.gathered(input, { kind: 'gather', ordered: input.ordered }, columns), window);
    const isInPlace = input.hashedBy?.every((key) => partition.some(({ id }) => id === key.id));
    if (isInPlace) return above(input, window);
    if (partition.length > 0 && this.partitions > 1 && rows >= MIN_SHUFFLED_WINDOW_ROWS)
      return above(
        this.builder.exchange(input, { kind: 'hash', keys: partition }, columns, this.partitions),
        window,
      );
    return { ...above(this.builder.gathered(input, GATHER, columns), window), ordered: true };
  }

  /** One instance reads the inputs in turn where order matters. Elsewhere each reads what its thread made. */
  private cutUnion({ inputs, columns, sources }: Union, { order, group }: Demand): Fragment {
    let instances = 1;
    let spooled: Fragment['spooled'];
    const edges = inputs.map((input, index) => {
      const branch = this.cut(input, { columns: columnsIn(sources[index]), order, group });
      if (!order) instances = Math.max(instances, branch.instances);
      if (branch.spooled === 'streaming') spooled = 'streaming';
      const exchange: Exchange = order ? { kind: 'gather', ordered: branch.ordered } : ANY;
      return this.builder.close(branch, group ? COLOCATED : exchange, sources[index]);
    });
    return { plan: receive(columns, edges), instances, ordered: order, spooled, colocation: group };
  }
}
