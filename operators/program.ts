/** Compiles a stage graph: one WebAssembly module for all its loops, and plain data that says how to call them. */
import {
  asBatchedCall,
  CALLER,
  type Colocation,
  type Edge,
  internalError,
  type Join,
  onlyNumbersRows,
  outputsByStage,
  outputsOf,
  type Pausable,
  type Plan,
  pipelinesOf,
  type SourceNode,
  type Stage,
  type StageGraph,
  type Table,
} from '../planner/index.ts';
import type { ClassesSpec } from './classes.ts';
import type { BlockLayout } from './exchange/block.ts';
import { compileSends } from './exchange/outputs.ts';
import { compileRanges, type RangesSpec } from './exchange/ranges.ts';
import { compileReceive, type ReceiveSpec } from './exchange/receive.ts';
import { compileSend, type SendSpec } from './exchange/send.ts';
import type { ScanSource } from './formats/source.ts';
import { compileFileWriter, type FileWriterSpec } from './formats/write/file-writer.ts';
import type { FileTarget } from './formats/write/index.ts';
import { alignUp } from './memory/index.ts';
import { BARRIER_BYTES } from './pipeline/barrier.ts';
import { type CompileOptions, QueryCompiler, StageCompiler } from './pipeline/compiler.ts';
import type { Flow } from './pipeline/flow.ts';
import { BATCH_ROWS, WIDE_BATCH_ROWS } from './pipeline/step.ts';
import { type AggregateSpec, compileAggregate } from './relational/aggregate/aggregate.ts';
import { compileSpillingAggregate, type SpillingAggregateSpec } from './relational/aggregate/spilling.ts';
import { compileFilter, type FilterSpec } from './relational/filter.ts';
import { type BuildProgram, columnsWanted, compileJoin } from './relational/join/join.ts';
import type { ProbeSpec } from './relational/join/probe-code.ts';
import type { RuntimeFiltersSpec } from './relational/join/runtime-filters.ts';
import type { LimitSpec } from './relational/limit.ts';
import { compileProject, type ProjectSpec } from './relational/project.ts';
import {
  type CompiledScan,
  compileScan,
  compileValues,
  readingOf,
  type ScanSpec,
} from './relational/scan.ts';
import { compileSort, type SortSpec } from './relational/sort/sort.ts';
import { compileUnnest, type UnnestSpec } from './relational/unnest.ts';
import { compileUserCall, type UserCallSpec } from './relational/user-call.ts';
import { compileNumbering } from './relational/window/numbering.ts';
import { compileWindow, type WindowSpec } from './relational/window/window.ts';
import { compileTableWriter, type TableTarget, type TableWriterSpec } from './tables/table-writer.ts';
import type { DataBlock } from './values/index.ts';
import { compileModule } from './wasm/index.ts';

/** Where the last stage's rows go, if not to the caller. */
export type Target = TableTarget | FileTarget;

export type StepSpec =
  | FilterSpec
  | RuntimeFiltersSpec
  | ProjectSpec
  | UserCallSpec
  | ProbeSpec
  | AggregateSpec
  | SpillingAggregateSpec
  | SortSpec
  | WindowSpec
  | UnnestSpec
  | LimitSpec
  | RangesSpec;

export interface StageProgram {
  readonly id: number;
  /** How many work together. */
  readonly instances: number;
  readonly stateBytes: number;
  /** In the order in which they run. */
  readonly builds: readonly BuildProgram[];
  readonly source: ScanSpec | ReceiveSpec;
  readonly steps: readonly StepSpec[];
  /** One, unless it is a spool whose consumers want their rows partitioned in different ways. */
  readonly sends: readonly SendSpec[];
  /** Set when blocks become a table instead of leaving on their edge. */
  readonly writer?: TableWriterSpec;
  /** Set when they become the files of a COPY. */
  readonly copier?: FileWriterSpec;
  /** Set in a colocated stage. */
  readonly classes?: ClassesSpec;
}

type UnplacedClasses = Omit<ClassesSpec, 'data'>;

const CACHE_LINE_BYTES = 64;
const WIDE_OPERATORS: readonly Plan['kind'][] = ['scan', 'receive', 'filter', 'project', 'join', 'aggregate'];
const MAX_WIDE_COLUMNS = 32;
const LEAST_WIDE_MEMORY = 2 ** 29;

export interface Program {
  readonly bytes: Uint8Array;
  readonly module: WebAssembly.Module;
  readonly data: DataBlock;
  readonly stages: readonly StageProgram[];
  readonly result: BlockLayout;
  readonly maySpill: boolean;
  /**
   * For each stage, the node that each of an instance's meters belongs to: two for each build, one for the
   * source, and one for each step. Those that follow belong to sending.
   */
  readonly metered: readonly (readonly Plan[])[];
}

export function* compileProgram(
  graph: StageGraph,
  options: CompileOptions,
  target?: Target,
): Pausable<Program> {
  const query = new QueryCompiler(graph, options);
  const outputs = outputsByStage(graph);
  const compiled: CompiledStage[] = [];
  for (const stage of graph.stages)
    compiled.push(yield* compileStage(query, stage, outputs[stage.id], target));
  const dataOf = placeClassData(query);
  const stages = compiled.map(({ program, classes }, index) => {
    const data = dataOf.get(graph.stages[index].colocation);
    return classes && data ? { ...program, classes: { ...classes, data } } : program;
  });
  const bytes = query.module.encode();
  yield;
  return {
    bytes,
    module: compileModule(bytes),
    data: query.data,
    stages,
    result: stages[stages.length - 1].sends[0].layout,
    maySpill: options.spillsAboveRows !== undefined,
    metered: compiled.map(({ metered }) => metered),
  };
}

/** The same code, to read other sources of the same `fit` and to write to another target of the same layout. */
export function withOtherRows(
  program: Program,
  graph: StageGraph,
  sourceFor: (table: Table) => ScanSource,
  target: TableTarget | undefined,
): Program {
  const stages = program.stages.map((stage, index) => {
    const { source: node } = pipelinesOf(graph.stages[index].plan);
    const reader = node.kind === 'scan' && { reader: readingOf(node, sourceFor(node.table)) };
    return {
      ...stage,
      source: { ...stage.source, ...reader },
      writer: stage.writer && target && { ...stage.writer, target },
    };
  });
  return { ...program, stages };
}

/** Only once all the stages of a group are compiled is it known how much each of its classes needs. */
function placeClassData(query: QueryCompiler): Map<Colocation | undefined, ClassesSpec['data']> {
  const groups = new Set(query.graph.stages.flatMap(({ colocation }) => colocation ?? []));
  return new Map(
    [...groups].map((group) => {
      const bytes = alignUp(query.dataOfClass(group).bytes, CACHE_LINE_BYTES);
      return [group, { offset: query.data.reserve(bytes * group.classes.length, CACHE_LINE_BYTES), bytes }];
    }),
  );
}

interface CompiledStage {
  readonly program: StageProgram;
  readonly metered: Plan[];
  readonly classes?: UnplacedClasses;
}

function* compileStage(
  query: QueryCompiler,
  { id, instances: planned, plan, colocation }: Stage,
  outputs: readonly Edge[],
  target: Target | undefined,
): Pausable<CompiledStage> {
  const instances = query.graph.runsAsTasks ? 1 : planned;
  const pipelines = pipelinesOf(plan);
  const batchRows =
    target === undefined && takesWideBatches(query, pipelines, outputs) ? WIDE_BATCH_ROWS : BATCH_ROWS;
  const c = new StageCompiler(query, id, instances, colocation, batchRows);
  // What starts afresh for each class is compiled in one stretch, so that its state is in one piece.
  let from = c.stateBytes;
  const joins = pipelines.builds.map(({ join, input }, index) => {
    const compiled = compileJoin(c, join, input, index);
    if (!join.isPerClass) from = c.stateBytes;
    return compiled;
  });
  const probe = (input: Flow, join: Join): Compiled =>
    joins[pipelines.builds.findIndex((build) => build.join === join)].probe(input, () =>
      columnsWanted(join, pipelines.operators, outputs),
    );

  yield;
  const source = compileSource(c, pipelines.source);
  const steps: StepSpec[] = [...source.filters];
  const metered = [
    ...pipelines.builds.flatMap(({ input }) => [input, input]),
    ...[source.spec, ...source.filters].map(() => pipelines.source),
    ...pipelines.operators,
  ];
  let { flow } = source;
  const stateEnds = [c.stateBytes];
  for (const operator of pipelines.operators) {
    const step = operator.kind === 'join' ? probe(flow, operator) : compileOperator(c, flow, operator);
    steps.push(step.spec);
    stateEnds.push(c.stateBytes);
    flow = step.flow;
    yield;
  }

  const { before = [], ...output } = compileOutputs(c, flow, outputs, target);
  const program = {
    id,
    instances,
    stateBytes: c.stateBytes,
    builds: joins.map(({ build }) => build),
    source: source.spec,
    steps: [...steps, ...before],
    ...output,
  };
  if (colocation === undefined) return { program, metered };
  const sendsPerClass = outputs[0].exchange.kind === 'colocated';
  const classes = {
    count: colocation.classes.length,
    width: colocation.width,
    steps: sendsPerClass ? steps.length : source.filters.length + pipelines.perClassOperators,
    sendsPerClass,
    state: { from, to: sendsPerClass ? c.stateBytes : stateEnds[pipelines.perClassOperators] },
    exit: c.sharing(true).reserve(BARRIER_BYTES),
  };
  return { program, metered, classes };
}

/** Every array of the state grows with the batch, so it is only for narrow rows and ample memory. */
function takesWideBatches(
  query: QueryCompiler,
  { source, operators }: ReturnType<typeof pipelinesOf>,
  outputs: readonly Edge[],
): boolean {
  const isSimple = (node: Plan): boolean =>
    WIDE_OPERATORS.includes(node.kind) && outputsOf(node).length <= MAX_WIDE_COLUMNS;
  return (
    query.isLarge(source.kind === 'scan' ? source.table.rows : query.estimate(source)) &&
    !query.usesFiles &&
    query.options.memoryLimit >= LEAST_WIDE_MEMORY &&
    [source, ...operators].every(isSimple) &&
    outputs.every(({ exchange }) => exchange.kind !== 'range')
  );
}

interface Compiled {
  readonly spec: StepSpec;
  readonly flow: Flow;
}

function compileSource(
  c: StageCompiler,
  source: SourceNode,
): Omit<CompiledScan, 'spec'> & { spec: ScanSpec | ReceiveSpec } {
  if (source.kind === 'receive') return { ...compileReceive(c, source), filters: [] };
  return source.kind === 'scan' ? compileScan(c, source) : compileValues(c, source);
}

function compileOperator(c: StageCompiler, flow: Flow, plan: Plan): Compiled {
  switch (plan.kind) {
    case 'filter':
      return { spec: compileFilter(c, flow, plan.predicates), flow };
    case 'project': {
      const batched = asBatchedCall(plan);
      return batched === undefined ? compileProject(c, flow, plan) : compileUserCall(c, flow, batched);
    }
    case 'aggregate':
      return plan.groups.length > 0 && c.maySpill(flow)
        ? compileSpillingAggregate(c, flow, plan)
        : compileAggregate(c, flow, plan);
    case 'sort':
      return compileSort(c, flow, plan);
    case 'window':
      return onlyNumbersRows(plan) ? compileNumbering(c, flow, plan) : compileWindow(c, flow, plan);
    case 'unnest':
      return compileUnnest(c, flow, plan);
    case 'limit':
      return { spec: { kind: 'limit', count: plan.count, offset: plan.offset }, flow };
    default:
      throw internalError(`A ${plan.kind} cannot stand in the middle of a stage`);
  }
}

function compileOutputs(
  c: StageCompiler,
  flow: Flow,
  edges: readonly Edge[],
  target: Target | undefined,
): Pick<StageProgram, 'sends' | 'writer' | 'copier'> & { before?: StepSpec[] } {
  const [edge] = edges;
  if (edge.to === CALLER && target !== undefined) {
    const { send, ...writing } =
      'format' in target
        ? compileFileWriter(c, flow, edge, target)
        : compileTableWriter(c, flow, edge, target);
    return { sends: [send], ...writing };
  }
  if (edge.exchange.kind !== 'range') return { sends: compileSends(c, flow, edges) };
  if (edges.length > 1) throw internalError('A spool cannot send ranges');
  const ranges = compileRanges(
    c,
    flow,
    edge,
    edge.exchange.keys,
    c.query.graph.stages[edge.to - 1].instances,
  );
  return { before: [ranges.spec], sends: [compileSend(c, ranges.flow, edges, ranges)] };
}
