/** Cuts a plan into stages, with an exchange only where rows must change hands. */
import { internalError } from '../errors.ts';
import { estimateRows } from '../optimize/index.ts';
import {
  type Aggregate,
  type ColumnId,
  type ColumnRef,
  columnsIn,
  expressionsOf,
  type Join,
  outputsOf,
  type Plan,
  passThrough,
  project,
  type Project,
  type Query,
  type Sort,
  type Union,
  visitPlan,
  type Window,
} from '../plan/index.ts';
import { CALLER, type Edge, type Exchange, type Stage, type StageGraph } from './graph.ts';
import { yieldsBuildRowsLast } from './pipelines.ts';
import { placeRuntimeFilters } from './runtime-filters.ts';

/** Below these sizes one instance is done before several would have shared out the work. */
const MIN_SHUFFLED_GROUPS = 2000;
const MIN_RANGE_SORTED_ROWS = 50_000;
const MIN_SHUFFLED_WINDOW_ROWS = 10_000;

const GATHER: Exchange = { kind: 'gather', ordered: false };

/** The top of a stage that is still open. */
interface Fragment {
  readonly plan: Plan;
  readonly instances: number;
  /** Its rows come in an order that a user may rely on. */
  readonly ordered: boolean;
  /** Rows that agree on these columns are in one instance. */
  readonly hashedBy?: readonly ColumnRef[];
}

/** What the operators above ask of a node. */
interface Demand {
  readonly columns: ReadonlySet<ColumnId>;
  readonly order: boolean;
}

export function cutIntoStages({ plan, outputs }: Query, threads: number): StageGraph {
  const columns = outputs.map(({ column }) => column);
  const cutter = new Cutter(threads);
  const top = cutter.cut(placeRuntimeFilters(plan), { columns: columnsIn(columns), order: true });
  cutter.close(top, { kind: 'gather', ordered: top.ordered }, columns);
  return cutter.graph();
}

class Cutter {
  private readonly stages: Stage[] = [];
  private readonly edges: Omit<Edge, 'to'>[] = [];
  private readonly estimates = new Map<Plan, number>();

  constructor(private readonly threads: number) {}

  graph(): StageGraph {
    const receivers = new Map<number, number>();
    for (const { id, plan } of this.stages) {
      visitPlan(plan, (node) => {
        if (node.kind === 'receive') for (const edge of node.edges) receivers.set(edge, id);
      });
    }
    const edges = this.edges.map((edge) => ({ ...edge, to: receivers.get(edge.id) ?? CALLER }));
    return { stages: this.stages, edges, estimates: this.estimates };
  }

  /** Ends a stage, and gives the id of the edge that leaves it. */
  close({ plan, instances }: Fragment, exchange: Exchange, columns: readonly ColumnRef[]): number {
    const from = this.stages.push({ id: this.stages.length + 1, plan, instances });
    return this.edges.push({ id: this.edges.length, from, exchange, columns }) - 1;
  }

  cut(plan: Plan, demand: Demand): Fragment {
    const rows = estimateRows(plan);
    const fragment = this.cutNode(plan, demand, rows);
    this.estimates.set(fragment.plan, rows);
    return fragment;
  }

  private cutNode(plan: Plan, demand: Demand, rows: number): Fragment {
    const columns = columnsIn(expressionsOf(plan), new Set(demand.columns));
    switch (plan.kind) {
      case 'scan': {
        const instances = Math.max(1, Math.min(this.threads, plan.table.morsels));
        return { plan: { ...plan }, instances, ordered: true };
      }
      case 'values':
        return { plan: { ...plan }, instances: 1, ordered: true };
      case 'filter':
      case 'unnest':
        return above(this.cut(plan.inputs[0], { ...demand, columns }), plan);
      case 'project':
        return this.cutProject(plan, demand.order);
      case 'limit': {
        const input = this.cut(plan.inputs[0], { columns, order: true });
        return above(this.gathered(input, { kind: 'gather', ordered: input.ordered }, columns), plan);
      }
      case 'join':
        return this.cutJoin(plan, { ...demand, columns });
      case 'aggregate':
        return this.cutAggregate(plan, rows);
      case 'sort':
        return this.cutSort(plan, columns, rows);
      case 'union':
        return this.cutUnion(plan, demand.order);
      case 'window':
        return this.cutWindow(plan, columns, rows);
      case 'receive':
        throw internalError('The plan is cut already');
    }
  }

  private cutProject(plan: Project, order: boolean): Fragment {
    const input = this.cut(plan.inputs[0], { columns: columnsIn(expressionsOf(plan)), order });
    const passes = ({ id }: ColumnRef): boolean =>
      plan.assignments.some(
        ({ column, expr }) => column.id === id && expr.kind === 'column' && expr.id === id,
      );
    return { ...above(input, plan), hashedBy: input.hashedBy?.every(passes) ? input.hashedBy : undefined };
  }

  /** The probe side stays fused with its scan. */
  private cutJoin(join: Join, { columns, order }: Demand): Fragment {
    const keepsOrder = !yieldsBuildRowsLast(join.type);
    const right = this.cut(join.inputs[1], { columns, order: false });
    const build = this.exchange(right, { kind: 'broadcast' }, columns, 1);
    const probe = this.cut(join.inputs[0], { columns, order: order && keepsOrder });
    const plan = { ...join, inputs: [probe.plan, build.plan] };
    return { plan, instances: probe.instances, ordered: probe.ordered && keepsOrder };
  }

  private cutAggregate(aggregate: Aggregate, groups: number): Fragment {
    const columns = columnsIn(expressionsOf(aggregate));
    // A list of rows that the query has sorted is in their order.
    const order = aggregate.calls.some(({ fn }) => fn.ordered !== undefined) && isSorted(aggregate.inputs[0]);
    let input = this.cut(aggregate.inputs[0], { columns, order });
    if (order) input = this.gathered(input, { kind: 'gather', ordered: input.ordered }, columns);
    if (input.instances === 1) return { ...above(input, aggregate), ordered: false };
    const partial = above(input, { ...aggregate, phase: 'partial' });
    this.estimates.set(partial.plan, groups);
    const keys = aggregate.groups.map(({ column }) => column);
    const states = columnsIn(outputsOf(aggregate));
    const merged =
      groups < MIN_SHUFFLED_GROUPS
        ? this.exchange(partial, GATHER, states, 1)
        : this.exchange(partial, { kind: 'hash', keys }, states, this.threads);
    return above(merged, { ...aggregate, groups: keys.map(passThrough), phase: 'final' });
  }

  private cutSort(sort: Sort, columns: ReadonlySet<ColumnId>, rows: number): Fragment {
    let input = this.narrowed(this.cut(sort.inputs[0], { columns, order: false }), columns);
    if (input.instances > 1 && sort.limit !== undefined) {
      input = above(input, sort);
      this.estimates.set(input.plan, rows);
    }
    const isLarge = input.instances > 1 && sort.limit === undefined && rows >= MIN_RANGE_SORTED_ROWS;
    const shares = isLarge
      ? this.exchange(input, { kind: 'range', keys: sort.keys }, columns, this.threads)
      : this.gathered(input, GATHER, columns);
    return { ...above(shares, sort), ordered: true };
  }

  /** An instance must see the whole of a partition. */
  private cutWindow(window: Window, columns: ReadonlySet<ColumnId>, rows: number): Fragment {
    const { partition, order } = window;
    const keepsOrder = partition.length === 0 && order.length === 0;
    const input = this.narrowed(this.cut(window.inputs[0], { columns, order: keepsOrder }), columns);
    if (keepsOrder)
      return above(this.gathered(input, { kind: 'gather', ordered: input.ordered }, columns), window);
    const isInPlace = input.hashedBy?.every((key) => partition.some(({ id }) => id === key.id));
    if (isInPlace) return above(input, window);
    if (partition.length > 0 && this.threads > 1 && rows >= MIN_SHUFFLED_WINDOW_ROWS)
      return above(this.exchange(input, { kind: 'hash', keys: partition }, columns, this.threads), window);
    return { ...above(this.gathered(input, GATHER, columns), window), ordered: true };
  }

  /** One instance reads the inputs in turn where order matters. Elsewhere each reads what its thread made. */
  private cutUnion({ inputs, columns, sources }: Union, order: boolean): Fragment {
    let instances = 1;
    const edges = inputs.map((input, index) => {
      const branch = this.cut(input, { columns: columnsIn(sources[index]), order });
      if (!order) instances = Math.max(instances, branch.instances);
      const exchange: Exchange = order ? { kind: 'gather', ordered: branch.ordered } : { kind: 'any' };
      return this.close(branch, exchange, sources[index]);
    });
    return { plan: { kind: 'receive', inputs: [], columns, edges }, instances, ordered: order };
  }

  private gathered(input: Fragment, gather: Exchange, needed: ReadonlySet<ColumnId>): Fragment {
    return input.instances === 1 ? input : this.exchange(input, gather, needed, 1);
  }

  private exchange(
    input: Fragment,
    exchange: Exchange,
    needed: ReadonlySet<ColumnId>,
    instances: number,
  ): Fragment {
    const columns = outputsOf(input.plan).filter(({ id }) => needed.has(id));
    const plan: Plan = {
      kind: 'receive',
      inputs: [],
      columns,
      edges: [this.close(input, exchange, columns)],
    };
    this.estimates.set(plan, this.estimates.get(input.plan) ?? 0);
    const hashedBy = exchange.kind === 'hash' ? exchange.keys : undefined;
    return { plan, instances, ordered: exchange.kind === 'gather' && exchange.ordered, hashedBy };
  }

  /** A sort or a window copies every column it is given, so give it no more than is needed. */
  private narrowed(input: Fragment, needed: ReadonlySet<ColumnId>): Fragment {
    const all = outputsOf(input.plan);
    const kept = all.filter(({ id }) => needed.has(id));
    if (kept.length === all.length) return input;
    const plan = project(input.plan, kept.map(passThrough));
    this.estimates.set(plan, this.estimates.get(input.plan) ?? 0);
    return { ...input, plan };
  }
}

function isSorted({ kind, inputs }: Plan): boolean {
  return kind === 'sort' || (['project', 'filter', 'unnest'].includes(kind) && isSorted(inputs[0]));
}

function above(input: Fragment, operator: Plan): Fragment {
  return { ...input, plan: { ...operator, inputs: [input.plan] } };
}
