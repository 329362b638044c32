/**
 * Aggregation is two loops a batch: find each row's group, then update the groups' states.
 * A partial aggregate yields states instead of results, and starts afresh whenever its hash table outgrows
 * the cache or it has collected many values; the final one merges them.
 */
import { type Aggregate, type Assignment, type ColumnId, mayFlushEarly } from '../../../planner/index.ts';
import { POINTER_BYTES } from '../../memory/index.ts';
import { type StageCompiler, wordsAt } from '../../pipeline/compiler.ts';
import type { LoopSpec } from '../../pipeline/context.ts';
import { type Column, type Flow, Frame, forEachRow } from '../../pipeline/flow.ts';
import { loadField, RowLayout } from '../../pipeline/row-layout.ts';
import { consecutiveRows, type RowFinder } from '../../pipeline/stored-rows.ts';
import { compileProject } from '../project.ts';
import { compileFindGroups, type FindGroupsSpec, MAX_KEYS_IN_LOOP } from './find-groups.ts';
import { compileSlowResult } from './results.ts';
import { compileSliceLength } from './slices.ts';
import { CallStates, hasGrowingState } from './states.ts';

/** States that grow are passed on after this many rows, so that no one copy of them takes long. */
const PARTIAL_COLLECTED_ROWS = 2 ** 17;
const CALLS_A_LOOP = 16;
const USELESS_SHARE = 0.8;

export interface AggregateSpec {
  readonly kind: 'aggregate';
  readonly rowBytes: number;
  readonly batchRows: number;
  /** Compute the keys beforehand, if there are very many of them or of the groups. */
  readonly keyLoops: readonly LoopSpec[];
  /** Absent when there is one group. */
  readonly find?: FindGroupsSpec;
  /** Each takes a selection, the heap and, if there is one group, its row. */
  readonly updates: readonly LoopSpec[];
  readonly slowResults: readonly LoopSpec[];
  /** Set when it merges states that grow. */
  readonly sliceLength?: LoopSpec;
  /** How many rows it takes before it yields what it has and starts afresh. */
  readonly rowsAtOnce: number;
  /** The same for groups. */
  readonly groupsAtOnce: number;
  /** If it then has more groups than this share of the rows that it took, it stops combining them for a while. */
  readonly uselessShare: number;
  /** The word of the state through which groups are yielded. */
  readonly firstRow: number;
}

interface CompiledAggregate {
  readonly spec: AggregateSpec;
  readonly flow: Flow;
  /** The same groups, with their calls' states in place of the results. */
  asStates(): Flow;
}

export function compileAggregate(
  c: StageCompiler,
  input: Flow,
  plan: Aggregate,
  expectedGroups = c.query.estimate(plan),
): CompiledAggregate {
  const { groups, calls, phase } = plan;
  const isGrouped = groups.length > 0;
  const layout = new RowLayout();
  const states = new CallStates(layout, isGrouped, c.query.usesFiles);
  const groupOfRow = isGrouped ? c.array(POINTER_BYTES) : 0;

  const updates = Array.from({ length: Math.ceil(calls.length / CALLS_A_LOOP) }, (_, share) =>
    c.loop('update', (e, selection, count, heap, onlyGroup) => {
      const own = calls.slice(share * CALLS_A_LOOP, (share + 1) * CALLS_A_LOOP);
      forEachRow(e, input, { selection, count }, (scope, _position, index) => {
        const target = { heap, row: isGrouped ? e.f.let(wordsAt(e, groupOfRow).get(index)) : onlyGroup };
        if (phase === 'final') states.emitMerge(scope, own, target);
        else states.emitUpdate(scope, own, target, input.maxRows);
      });
    }),
  );
  const areMany = c.query.isLarge(2 * expectedGroups);
  const keys = withKeysAtHand(c, input, plan, areMany);
  const flushesEarly = mayFlushEarly(plan);
  const rowsAtOnce = flushesEarly && calls.some(hasGrowingState) ? PARTIAL_COLLECTED_ROWS : Infinity;
  const maxDirectSlots = affordableSlots(c, plan, rowsAtOnce);
  const found = isGrouped
    ? compileFindGroups(c, keys.flow, {
        groups: keys.groups,
        layout,
        into: groupOfRow,
        maxDirectSlots,
        areMany,
      })
    : undefined;

  const frame = new Frame();
  const firstRow = c.reserve(4);
  const rowOf = consecutiveRows(frame, firstRow, layout.bytes);
  const columns = new Map<ColumnId, Column>();
  for (const [index, field] of found?.keyFields.entries() ?? []) {
    columns.set(groups[index].column.id, (scope) => loadField(scope.e, field, rowOf(scope)));
  }
  const output = { columns, frame, rowOf, rowBytes: layout.bytes };
  const slowResults = addCallColumns(c, plan, states, output);
  const growing = phase === 'final' ? calls.filter(hasGrowingState) : [];
  const sliceLength = growing.length > 0 ? compileSliceLength(c, input, growing) : undefined;
  const loops = { keyLoops: keys.loops, find: found?.spec, updates, slowResults, sliceLength };
  const maxUngrouped =
    BigInt(c.mostInstances) + (rowsAtOnce === Infinity ? 0n : input.maxRows / BigInt(rowsAtOnce));
  const flow = { frame, columns, maxRows: isGrouped ? input.maxRows : maxUngrouped };
  return {
    spec: {
      kind: 'aggregate',
      rowBytes: layout.bytes,
      batchRows: c.batchRows,
      ...loops,
      groupsAtOnce: flushesEarly && found?.spec.directSlots === undefined ? partialGroups(c) : Infinity,
      uselessShare: c.query.threshold(USELESS_SHARE, 0),
      rowsAtOnce,
      firstRow,
    },
    flow,
    asStates() {
      const own = new Map(columns);
      addCallColumns(c, { ...plan, phase: 'partial' }, states, { ...output, columns: own });
      return { ...flow, columns: own };
    },
  };
}

interface Output {
  readonly columns: Map<ColumnId, Column>;
  readonly frame: Frame;
  readonly rowOf: RowFinder;
  readonly rowBytes: number;
}

/** Gives the loops that must run before the columns are read. */
function addCallColumns(
  c: StageCompiler,
  { calls, phase }: Aggregate,
  states: CallStates,
  output: Output,
): LoopSpec[] {
  const { columns, rowOf } = output;
  const loops: LoopSpec[] = [];
  for (const call of calls) {
    const { id } = call.column;
    if (phase === 'partial') columns.set(id, (scope) => states.partialState(scope.e, call, rowOf(scope)));
    else if (hasGrowingState(call)) {
      const { loop, column } = compileSlowResult(c, states, call, output);
      loops.push(loop);
      columns.set(id, column);
    } else columns.set(id, (scope) => states.result(scope.e, call, rowOf(scope)));
  }
  return loops;
}

/** As plain columns, where more than one loop or function will read them. */
function withKeysAtHand(
  c: StageCompiler,
  input: Flow,
  { groups, inputs }: Aggregate,
  areMany: boolean,
): { groups: readonly Assignment[]; flow: Flow; loops: readonly LoopSpec[] } {
  if (groups.length <= MAX_KEYS_IN_LOOP && !areMany) return { groups, flow: input, loops: [] };
  const { spec, flow } = compileProject(c, input, { kind: 'project', inputs, assignments: groups });
  return { groups: groups.map(({ column }) => ({ column, expr: column })), flow, loops: spec.loops };
}

/** With one more batch, they half fill a table that fits the cache. */
function partialGroups({ query, batchRows }: StageCompiler): number {
  return query.threshold(2 ** 17 - batchRows, 2);
}

/** Zeroing a slot costs a fraction of hashing a row, so a direct index may have several for each input row. */
function affordableSlots(c: StageCompiler, plan: Aggregate, rowsAtOnce: number): number {
  const classes = plan.isPerClass ? Math.max(1, c.colocation?.classes.length ?? 1) : 1;
  const worthZeroing = Math.max(
    2 ** 16,
    8 * Math.min(rowsAtOnce, c.query.estimate(plan.inputs[0]) / classes),
  );
  const bytes = Math.min(2 ** 26, c.query.options.memoryLimit / 16);
  return Math.min(c.query.threshold(worthZeroing, 4), bytes / POINTER_BYTES / Math.max(2, c.instances));
}
