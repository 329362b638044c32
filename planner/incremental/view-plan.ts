/** Binds a materialized view's query, and works out how much of it a refresh can spare. */
import { Context } from '../bind/context.ts';
import type { Site } from '../bind/decorrelate/index.ts';
import { bindViewQuery } from '../bind/materialized-views.ts';
import { markToSemi, pruneColumns, singleToLeft } from '../optimize/index.ts';
import {
  type Catalog,
  type ColumnIds,
  type MaterializedView,
  type Plan,
  type Query,
  type Relation,
  standIn,
  type Table,
  visitPlan,
} from '../plan/index.ts';
import { asOneLayer, cutIntoLayers, type Layer } from './layers.ts';
import type { Paddings } from './matching.ts';
import { mapPartitions, type PartitionMapping } from './partitions.ts';

export interface ViewPlan {
  readonly site: Site;
  /** The last is the view. */
  readonly layers: readonly Layer[];
  readonly paddings: Paddings;
  /** How many of the view's columns its readers see. */
  readonly width: number;
  /** The construct that rules out a delta plan. */
  readonly obstacle?: string;
  readonly isIncremental: boolean;
  /** The tables and views that the query names, at any depth, in lower case. */
  readonly reads: readonly string[];
  /** The tables that stand for stored ones in the layers, by name. Absent if the rows depend on more than those. */
  readonly sources?: ReadonlyMap<string, Table>;
  /** The position of the partition column. It is -1 if the query has lost that column. */
  readonly partitionColumn?: number;
  readonly partitions?: PartitionMapping;
  /** Stored layers can be carried on from only under the same signature. */
  readonly signature: string;
}

/** Stops the binding of a query that cannot go on without real rows. */
class NeedsRows extends Error {}

const SERIES = ['range', 'generate_series'];

export function planView(view: MaterializedView, catalog: Catalog, ids: ColumnIds, now: bigint): ViewPlan {
  const bind = (probe: Probe): { site: Site; query: Query } => {
    const site = {
      context: new Context(probe, { ...view.settings, parameters: [], now }, ids),
      at: { line: 1, column: 1 },
    };
    const query = bindViewQuery(site.context, view);
    if (site.context.readsClock) probe.outside ??= 'the current time, as now() gives it';
    for (const name of site.context.volatileCalls) probe.outside ??= `the volatile function ${name}()`;
    for (const name of site.context.userCalls) probe.outside ??= `the user function ${name}()`;
    return { site, query };
  };
  const probe = new Probe(catalog, 'stand-ins');
  let bound: ReturnType<typeof bind> | undefined;
  try {
    bound = bind(probe);
  } catch (error) {
    if (!(error instanceof NeedsRows)) throw error;
  }
  const plain = bound && plainer(bound.query);
  const obstacle = probe.outside ?? (plain && obstacleIn(plain.plan));
  const isIncremental = obstacle === undefined && ['auto', 'incremental'].includes(view.request.method);
  const isTracked =
    probe.outside === undefined && (isIncremental || !(bound && readsComputed(bound.query.plan)));
  const real = isTracked ? probe : new Probe(catalog, 'real tables');
  const { site, query } = isTracked && bound ? bound : bind(real);

  const { layers, paddings } =
    isIncremental && plain
      ? cutIntoLayers(site, plain)
      : { layers: [asOneLayer(site, query)], paddings: new Map() };
  const partitionColumn =
    view.partitionBy === undefined
      ? undefined
      : query.outputs.findIndex(({ name }) => name.toLowerCase() === view.partitionBy?.toLowerCase());
  const isMappable = isTracked && partitionColumn !== undefined && partitionColumn >= 0;
  return {
    site,
    layers,
    paddings,
    width: query.outputs.length,
    obstacle,
    isIncremental,
    reads: [...real.relations.keys()],
    sources: isTracked ? probe.standIns() : undefined,
    partitionColumn,
    partitions: isMappable ? mapPartitions(layers, partitionColumn, catalog.functions) : undefined,
    signature: JSON.stringify(layers.map(layoutOf)),
  };
}

/** None of these rewrites goes by the tables' rows. */
function plainer(query: Query): Query {
  const simple = markToSemi(pruneColumns(query));
  return { ...simple, plan: singleToLeft(simple.plan) };
}

function layoutOf(layer: Layer): unknown[] {
  const state = layer.kind === 'groups' ? layer.measures.map(({ whole }) => whole.fn.name) : [];
  return [layer.kind, layer.table.columns.map(({ type }) => type), ...state];
}

function readsComputed(root: Plan): boolean {
  return root.kind === 'scan' ? root.table.recipe !== undefined : root.inputs.some(readsComputed);
}

function obstacleIn(root: Plan): string | undefined {
  let obstacle: string | undefined;
  visitPlan(root, (plan) => {
    obstacle ??= obstacleAt(plan);
  });
  return obstacle;
}

function obstacleAt(plan: Plan): string | undefined {
  switch (plan.kind) {
    case 'limit':
      return 'LIMIT or OFFSET';
    case 'sort':
      return 'ORDER BY';
    case 'window':
      return plan.partition.length === 0 ? 'a window without PARTITION BY' : undefined;
    case 'join':
      return plan.type === 'single' ? 'a scalar subquery that is not an aggregate' : undefined;
    case 'scan': {
      const { recipe } = plan.table;
      return recipe?.kind === 'once' ? obstacleIn(recipe.query.plan) : recipe && 'WITH RECURSIVE';
    }
    default:
      return undefined;
  }
}

/** A catalog that notes what a query asks of it. */
class Probe implements Catalog {
  readonly relations = new Map<string, Relation>();
  /** The first thing that the query's rows depend on besides stored tables. */
  outside: string | undefined;
  readonly functions: Catalog['functions'];
  private isDescribing = false;

  constructor(
    private readonly catalog: Catalog,
    private readonly gives: 'stand-ins' | 'real tables',
  ) {
    this.functions = catalog.functions;
  }

  relation(name: string): Relation | undefined {
    if (this.isDescribing) return this.catalog.relation(name);
    const key = name.toLowerCase();
    let relation = this.relations.get(key) ?? this.catalog.relation(name);
    if (relation === undefined || this.relations.has(key)) return relation;
    if (relation.kind === 'table' && this.gives === 'stand-ins') {
      const { name: own, definition } = relation.table;
      relation = { ...relation, table: { ...standIn(own, definition?.columns ?? []), definition } };
    }
    this.relations.set(key, relation);
    return relation;
  }

  relationNames(): readonly string[] {
    return this.catalog.relationNames();
  }

  describing<Result>(construct: string, describe: () => Result): Result {
    this.outside ??= construct;
    const was = this.isDescribing;
    this.isDescribing = true;
    try {
      return describe();
    } finally {
      this.isDescribing = was;
    }
  }

  file(path: string): Table | undefined {
    this.outside ??= `the file ${path}`;
    return this.catalog.file(path);
  }

  tableFunction(...call: Parameters<Catalog['tableFunction']>): Table | undefined {
    if (!SERIES.includes(call[0])) this.outside ??= `the table function ${call[0]}()`;
    return this.catalog.tableFunction(...call);
  }

  tableFunctionNames(): readonly string[] {
    return this.catalog.tableFunctionNames();
  }

  answer(query: Query): ReturnType<Catalog['answer']> {
    if (this.gives === 'real tables') return this.catalog.answer(query);
    this.outside ??= 'a PIVOT that does not list its values';
    throw new NeedsRows();
  }

  standIns(): Map<string, Table> {
    return new Map(
      [...this.relations].flatMap(([key, found]) => (found.kind === 'table' ? [[key, found.table]] : [])),
    );
  }
}
