/** Which partition each row goes to, and the loop that deals a batch's rows out among them. */
import type { ColumnRef, Edge } from '../../planner/index.ts';
import type { Scope } from '../expressions/index.ts';
import { type StageCompiler, stateOf, wordsAt } from '../pipeline/compiler.ts';
import type { LoopSpec } from '../pipeline/context.ts';
import { type Flow, forEachRow } from '../pipeline/flow.ts';
import { decoded, expect, hashValues } from '../values/index.ts';
import type { I32, I64 } from '../wasm/index.ts';

/** So many spread the rows well enough, and keep the loop small. */
const MAX_HASHED_KEYS = 32;

export interface Routing {
  readonly partitions: number;
  readonly route: LoopSpec;
  /** In the state, for each partition: how many rows of the batch go there, and which. */
  readonly counts: number;
  readonly selections: number;
  readonly selectionBytes: number;
}

export interface Partitioning {
  readonly partitions: number;
  partitionOf(row: Scope): I32;
}

/** Two senders have different dictionaries, so keys that must meet another's are decoded. */
export function hashOfSome(row: Scope, keys: Edge['columns'], decodes = false): I64 {
  const spacing = Math.ceil(keys.length / MAX_HASHED_KEYS);
  const values = keys.filter((_, index) => index % spacing === 0).map(({ id }) => row.column(id));
  return hashValues(row.e.f, decodes ? values.map((value) => decoded(row.e, value)) : values);
}

export function byHash(keys: Edge['columns'], partitions: number, decodes?: boolean): Partitioning {
  return {
    partitions,
    // Hash tables use the top half, so the receiver's table is not left with a part of its slots.
    partitionOf: (row) => hashOfSome(row, keys, decodes).toI32().toI64U().mul(partitions).shrU(32).toI32(),
  };
}

export function byNumber({ id }: ColumnRef, partitions: number): Partitioning {
  return { partitions, partitionOf: (row) => expect('exact', row.column(id)).low.toI32() };
}

export function compileRouting(c: StageCompiler, flow: Flow, partitioning: Partitioning): Routing {
  const { partitions } = partitioning;
  const counts = c.reserve(partitions * 4);
  const selectionBytes = 2 * c.batchRows;
  const selections = c.reserve(partitions * selectionBytes);
  const route = c.loop('route', (e, selection, count) => {
    const { f } = e;
    forEachRow(e, flow, { selection, count }, (row, position) => {
      const partition = f.let(partitioning.partitionOf(row));
      const routed = f.let(wordsAt(e, counts).get(partition));
      f.store16(stateOf(e).at(partition, selectionBytes).at(routed, 2), position, selections);
      wordsAt(e, counts).set(partition, routed.add(1));
    });
  });
  return { partitions, route, counts, selections, selectionBytes };
}
