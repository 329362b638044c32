/** Stage graphs with spools, wherever they may fall. Every row is one small number, and every block one row. */
import fc from 'fast-check';
import { type ScanSource, seriesSource } from '../../../operators/index.ts';
import {
  asOutputs,
  BIGINT,
  ColumnIds,
  type ColumnRef,
  compare,
  constant,
  DEFAULT_FRAME,
  type ExecutionMode,
  filter,
  type JoinType,
  join,
  type Plan,
  passThrough,
  project,
  type StageGraph,
  scanAll,
  type Table,
  unionAll,
} from '../../../planner/index.ts';
import { Verdicts } from '../../../planner/stages/pruning/verdicts.ts';
import { cutIntoStages } from '../../../planner/stages/cut.ts';
import { withBuffers } from '../../../planner/stages/spools/buffers.ts';
import { type Spool, tableFor } from '../../../planner/stages/spools/spool.ts';

const ROWS = 14;
const MORSEL_ROWS = 4;
const UNARY = ['filter', 'aggregate', 'sort', 'top', 'limit', 'window', 'numbering'] as const;
const JOINS: JoinType[] = ['inner', 'semi', 'semi', 'left', 'anti', 'full', 'rightSemi'];

/** A spool reads only those before it. One that claims to be large gets hash and range exchanges. */
export type Shape =
  | { readonly op: 'read'; readonly spool: number; readonly claimsLarge: boolean }
  | { readonly op: (typeof UNARY)[number]; readonly inputs: readonly [Shape] }
  | { readonly op: 'join'; readonly type: JoinType; readonly inputs: readonly Shape[] }
  | { readonly op: 'union'; readonly inputs: readonly Shape[] };

export interface Design {
  readonly spools: readonly Shape[];
  readonly top: Shape;
  readonly threads: number;
  readonly scheduleSeed: number;
  /** How it is run once more, with its spools stored. */
  readonly storing: { readonly mode: ExecutionMode; readonly maxConcurrentStages: number };
}

function shapes(depth: number, branchesAtTop = false): fc.Arbitrary<Shape> {
  const read = fc.record({ op: fc.constant('read' as const), spool: fc.nat(3), claimsLarge: fc.boolean() });
  // Most bare reads would be rejected, and it is the accepted graphs that put the guard to the test.
  const drained = fc.record({ op: fc.constantFrom('aggregate', 'sort', 'window'), inputs: fc.tuple(read) });
  const leaf = fc.oneof(read, drained);
  if (depth === 0) return leaf;
  const input = shapes(depth - 1);
  const branching = [
    {
      weight: 3,
      arbitrary: fc.record({
        op: fc.constant('join' as const),
        type: fc.constantFrom(...JOINS),
        inputs: fc.tuple(input, input),
      }),
    },
    {
      weight: 1,
      arbitrary: fc.record({
        op: fc.constant('union' as const),
        inputs: fc.array(input, { minLength: 2, maxLength: 3 }),
      }),
    },
  ];
  if (branchesAtTop) return fc.oneof(...branching);
  const unary = fc.record({ op: fc.constantFrom(...UNARY), inputs: fc.tuple(input) });
  return fc.oneof({ weight: 2, arbitrary: leaf }, { weight: 6, arbitrary: unary }, ...branching);
}

/** Joins that run side by side, where alone a cycle of several deferrals can be the only one. */
const sideBySide: fc.Arbitrary<Shape> = fc.record({
  op: fc.constant('union' as const),
  inputs: fc.array(
    fc.tuple(fc.nat(1), fc.nat(1)).map((spools): Shape => {
      const inputs = spools.map((spool): Shape => ({ op: 'read', spool, claimsLarge: false }));
      return { op: 'sort', inputs: [{ op: 'join', type: 'inner', inputs }] };
    }),
    { minLength: 2, maxLength: 3 },
  ),
});

export const designs: fc.Arbitrary<Design> = fc.record({
  spools: fc.array(fc.oneof(shapes(0), shapes(1)), { minLength: 1, maxLength: 3 }),
  top: fc.oneof(
    { weight: 3, arbitrary: shapes(2, true) },
    { weight: 3, arbitrary: shapes(3, true) },
    { weight: 1, arbitrary: sideBySide },
  ),
  threads: fc.integer({ min: 1, max: 3 }),
  scheduleSeed: fc.nat(),
  storing: fc.oneof(
    {
      weight: 4,
      arbitrary: fc.record({
        mode: fc.constant('pipeline' as const),
        maxConcurrentStages: fc.integer({ min: 2, max: 4 }),
      }),
    },
    {
      weight: 1,
      arbitrary: fc.record({
        mode: fc.constantFrom('grouped', 'staged'),
        maxConcurrentStages: fc.constantFrom(1, 2, Infinity),
      }),
    },
  ),
});

/** The graph, the same with the buffers that the guard asks for, and the same as tasks. */
export function graphsOf(design: Design): Record<'plain' | 'buffered' | 'tasked', () => StageGraph> {
  const ids = new ColumnIds();
  const spools = new Map<Table, Spool>();
  for (const shape of design.spools) {
    const { plan, column } = build(shape, ids, [...spools.keys()]);
    const spool = { plan, columns: [column], mayBuffer: true };
    spools.set(tableFor('spool', spool), spool);
  }
  const { plan, column } = build(design.top, ids, [...spools.keys()]);
  const shared = { query: { plan, outputs: asOutputs([column]) }, spools };
  const options = { threads: design.threads, colocates: false, verdicts: new Verdicts(() => [], false), ids };
  const plain = cutIntoStages(shared, options);
  const tasks = { pieces: 2, partitions: 2, broadcasts: new Set<number>(), writes: false };
  return {
    plain: () => plain,
    buffered: () => withBuffers(plain, shared),
    tasked: () => cutIntoStages(shared, { ...options, tasks }),
  };
}

interface Built {
  readonly plan: Plan;
  readonly column: ColumnRef;
}

function build(shape: Shape, ids: ColumnIds, spools: readonly Table[]): Built {
  if (shape.op === 'read') {
    const { plan, columns } = scanAll(ids, spools[shape.spool] ?? numbers(shape.claimsLarge));
    return { plan, column: columns[0] };
  }
  const inputs = shape.inputs.map((input) => build(input, ids, spools));
  if (shape.op === 'union') {
    const { plan, columns } = unionAll(
      ids,
      inputs.map((input) => ({ plan: input.plan, columns: [input.column] })),
    );
    return { plan, column: columns[0] };
  }
  if (shape.op !== 'join') return { plan: above(inputs[0], shape.op, ids), column: inputs[0].column };
  const [left, right] = inputs;
  const { column } = shape.type === 'rightSemi' ? right : left;
  // An anti join of equal inputs would leave no row to wait for room.
  const test = compare(shape.type === 'anti' ? '<' : '=', left.column, right.column);
  const conditions =
    shape.type === 'anti' ? [test, compare('<', right.column, constant(2n, BIGINT))] : [test];
  return {
    plan: project(join(shape.type, left.plan, right.plan, conditions), [passThrough(column)]),
    column,
  };
}

function above({ plan, column }: Built, op: (typeof UNARY)[number], ids: ColumnIds): Plan {
  const inputs = [plan];
  const keys = [{ column, descending: false, nullsFirst: false }];
  const numbering = {
    column: ids.fresh('n', BIGINT),
    fn: 'row_number',
    args: [],
    frame: DEFAULT_FRAME,
    distinct: false,
    ignoreNulls: false,
  } as const;
  switch (op) {
    case 'filter':
      return filter(plan, [compare('<>', column, constant(3n, BIGINT))]);
    case 'aggregate':
      return { kind: 'aggregate', inputs, groups: [passThrough(column)], calls: [] };
    case 'sort':
      return { kind: 'sort', inputs, keys };
    case 'top':
      return { kind: 'sort', inputs, keys, limit: ROWS - 2 };
    case 'limit':
      return { kind: 'limit', inputs, count: ROWS / 2, offset: 0 };
    case 'window':
      return { kind: 'window', inputs, partition: [column], order: [], calls: [numbering] };
    case 'numbering':
      return { kind: 'window', inputs, partition: [], order: [], calls: [numbering] };
  }
}

function numbers(claimsLarge: boolean): ScanSource {
  const series = seriesSource('numbers', { start: 0n, step: 1n, count: BigInt(ROWS) });
  const morsels = Math.ceil(ROWS / MORSEL_ROWS);
  return {
    ...series,
    columns: [{ name: 'k', type: BIGINT, statistics: { nullable: false } }],
    rows: claimsLarge ? 60_000 : ROWS,
    morsels,
    plan(columns) {
      const { format, details } = series.plan(columns);
      return { format, morsels, details: { ...(details as object), morselRows: BigInt(MORSEL_ROWS) } };
    },
  };
}
