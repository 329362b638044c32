/** What a join that may outgrow memory has beside its build and its probe. See `spilling.ts`. */
import { type ColumnRef, type Join, outputsOf } from '../../../planner/index.ts';
import { BARRIER_BYTES } from '../../pipeline/barrier.ts';
import type { StageCompiler } from '../../pipeline/compiler.ts';
import type { Flow } from '../../pipeline/flow.ts';
import { type Shared, sharedBase } from '../../pipeline/sharing.ts';
import {
  compileSpillway,
  compileSpillWriter,
  type HashOf,
  type SpillwaySpec,
  type SpillWriterSpec,
} from '../../spill/spillway.ts';
import { DataBlock, hashValues } from '../../values/index.ts';
import { type BuildSpec, type CompiledBuild, compileBuild } from './build-code.ts';
import { hasNullKey, type JoinKeys, keyValues } from './keys.ts';

/** The words that the instances share. */
export const HAS_OVERFLOWED = 0;
export const SAW_NULL_KEY = 4;
export const NEXT_PARTITION = 8;
export const MEETINGS = 12;
/** For each side and instance, the address and the length of its list of extents. */
export const LISTS = MEETINGS + 4 * BARRIER_BYTES;
export const LIST_BYTES = 8;

/** One side's way to its partitions and back. */
export interface SideSpec {
  readonly spillway: SpillwaySpec;
  readonly writer: SpillWriterSpec;
}

export interface SpillingBuildSpec {
  readonly build: BuildSpec;
  readonly side: SideSpec;
  readonly words: Shared;
  /** The table's own shared words. Code finds them through the word `base` of the state, so a copy can stand in. */
  readonly tableData: { readonly offset: number; readonly bytes: number; readonly base: number };
}

function compileSide(
  c: StageCompiler,
  input: Flow,
  columns: readonly ColumnRef[],
  hashOf: HashOf | undefined,
): { side: SideSpec; flow: Flow } {
  const { spec: spillway, flow } = compileSpillway(c, input, columns);
  return { side: { spillway, writer: compileSpillWriter(c, flow, columns, hashOf) }, flow };
}

export function compileSpillingBuild(
  c: StageCompiler,
  input: Flow,
  join: Join,
  conditions: JoinKeys,
): CompiledBuild & { readonly spilling: SpillingBuildSpec } {
  const { keys } = conditions;
  const team = c.sharing(join.isPerClass);
  const words = team.place(LISTS + 2 * team.instances * LIST_BYTES);
  const hashOf: HashOf = (row) => {
    const { e } = row;
    const values = keyValues(row, keys, 'right');
    const isNull = conditions.keyIsMarkTest ? hasNullKey(keys, values) : undefined;
    if (isNull !== undefined)
      e.f.if(isNull, () => e.f.store32(sharedBase(e, words), 1, words.offset + SAW_NULL_KEY));
    return hashValues(e.f, values);
  };
  const { side, flow } = compileSide(
    c,
    input,
    outputsOf(join.inputs[1]),
    keys.length > 0 ? hashOf : undefined,
  );
  const [data, base] = [new DataBlock(), c.reserve(4)];
  const build = compileBuild(c, flow, join, conditions, team.through(base, data));
  const tableData = { offset: team.reserve(data.bytes, 64), bytes: data.bytes, base };
  return { ...build, spilling: { build: build.spec, side, words, tableData } };
}

/** Gives the flow that the probe must read. */
export function compileProbeSide(
  c: StageCompiler,
  input: Flow,
  columns: readonly ColumnRef[],
  { keys }: JoinKeys,
): { side: SideSpec; flow: Flow } {
  const hashOf: HashOf = (row) => hashValues(row.e.f, keyValues(row, keys, 'left'));
  return compileSide(c, input, columns, keys.length > 0 ? hashOf : undefined);
}
