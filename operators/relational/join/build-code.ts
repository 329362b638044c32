/**
 * The build side of a hash join: one table that all instances fill and then share, or one for each class.
 *
 * Each instance appends rows to its own store. The last to finish sizes the directory exactly, and then each
 * links its own rows into it by atomic exchange. A row is `[next in chain][matched?][keys][other columns]`.
 * With no keys every row is on one chain, and the probe is a nested loop, unless a range index takes over.
 */
import {
  type ColumnId,
  exprKey,
  type Join,
  outputsOf,
  required,
  underlyingColumn,
  yieldsBuildRowsLast,
} from '../../../planner/index.ts';
import { Scope } from '../../expressions/index.ts';
import { POINTER_BYTES } from '../../memory/index.ts';
import { BARRIER_BYTES } from '../../pipeline/barrier.ts';
import { type StageCompiler, stateOf } from '../../pipeline/compiler.ts';
import type { LoopSpec } from '../../pipeline/context.ts';
import { type Flow, forEachRow } from '../../pipeline/flow.ts';
import { type Field, loadField, RowLayout } from '../../pipeline/row-layout.ts';
import { type Shared, sharedBase } from '../../pipeline/sharing.ts';
import { type Emitter, isWide, type Value } from '../../values/index.ts';
import { type I32, i32, select } from '../../wasm/index.ts';
import { emitAddToFilter, filterMap } from './filter-bitmap.ts';
import { KEY_MAP_BYTES, KeyMapCode, STRETCH_BITS } from './key-map.ts';
import { hasNullKey, hasOwnWord, type JoinKeys, joinWord, keyValues } from './keys.ts';
import { RangeIndexCode, type RangeIndexSpec } from './range-index.ts';

export const ROW_NEXT = 0;
export const ROW_MATCHED = POINTER_BYTES;

/** What all instances know of the table once it is built: flags, and then the directory's key map. */
export const HAS_ROWS = 0;
export const HAS_NULL_KEY = 4;
export const HAS_CHAINS = 8;
/** How many slots of the directory are in use. Counted only where a range index could help. */
export const CHAINS = 12;
export const BARRIERS = 16;
export const DIRECTORY = BARRIERS + 4 * BARRIER_BYTES;

/** What one instance reports for sizing: its rows, then the least and greatest of each key, and its advances. */
const REPORT_HEADER = 8;
/** How often the greatest so far moved on to another stretch. */
export const ADVANCES = 16;
export const BOUNDS_BYTES = 24;

export interface BuildSpec {
  readonly table: Shared;
  /** An offset in the same data. */
  readonly reports: number;
  /** Among how many such tables the keys are divided, and how far apart those of one lie. */
  readonly classes: number;
  readonly keySpacing: number;
  readonly rowBytes: number;
  readonly directory: DirectoryLimits;
  readonly append: LoopSpec;
  readonly link: LoopSpec;
  /** For each key that is a plain integer, the offset in the state of its bounds so far. */
  readonly keyBounds: readonly (number | undefined)[];
  readonly hasOwnWord: boolean;
  readonly filters: readonly FilterBuild[];
  readonly ranges?: RangeIndexSpec;
}

interface DirectoryLimits {
  /** Unless it is hashed, it may have so many slots in any case, or so many for each row. */
  readonly slots: number;
  readonly slotsARow: number;
  /** Keys that come in order share the slot of their stretch only if there are no more than this on average. */
  readonly rowsAStretch: number;
}

interface FilterBuild {
  readonly key: number;
  readonly map: Shared;
  readonly maxBuildRows: number;
  readonly fill: LoopSpec;
}

export interface CompiledBuild {
  readonly spec: BuildSpec;
  readonly keyFields: readonly Field[];
  readonly fields: ReadonlyMap<ColumnId, Field>;
  readonly maxRows: bigint;
  readonly ranges?: RangeIndexCode;
}

export function directoryOf(table: Shared): Shared {
  return { ...table, offset: table.offset + DIRECTORY };
}

export function compileBuild(
  c: StageCompiler,
  input: Flow,
  join: Join,
  conditions: JoinKeys,
  sharing = c.sharing(join.isPerClass),
): CompiledBuild {
  const { keys, bounds } = conditions;
  const { isPerClass, instances } = sharing;
  const classes = isPerClass ? required(c.colocation, 'colocation').modulus : 1;
  const keepsUnmatched = yieldsBuildRowsLast(join.type);
  const layout = new RowLayout(POINTER_BYTES + (keepsUnmatched ? 1 : 0));
  const fields = new Map<ColumnId, Field>();
  const keyFields: Field[] = [];
  const keyBounds: (number | undefined)[] = [];

  const append = c.loop('build', (e, selection, count, row, heap) => {
    const { f } = e;
    const stored = f.let(i32(0));
    forEachRow(e, input, { selection, count }, (scope) =>
      f.block((skip) => {
        const values = keyValues(scope, keys, 'right');
        const isNull = hasNullKey(keys, values);
        if (isNull !== undefined && !keepsUnmatched) skip.jumpIf(isNull);
        for (const [index, value] of values.entries()) {
          keyFields.push(layout.put(e, row, value, heap));
          keyBounds.push(trackBounds(c, e, value));
          const column = underlyingColumn(keys[index].right);
          if (column !== undefined) fields.set(column.id, keyFields[index]);
        }
        for (const { id } of outputsOf(join.inputs[1])) {
          if (!fields.has(id)) fields.set(id, layout.put(e, row, scope.column(id), heap));
        }
        if (keepsUnmatched) f.store8(row, 0, ROW_MATCHED);
        row.set(row.add(layout.bytes));
        stored.set(stored.add(1));
      }),
    );
    return stored;
  });

  const table = sharing.place(DIRECTORY + KEY_MAP_BYTES, 64);
  /** Visits the rows that can match, last first, so that a chain lists them as they came. */
  const forEachStored = (
    e: Emitter,
    first: I32,
    count: I32,
    body: (row: I32, values: Value[]) => void,
  ): void => {
    const row = e.f.let(first.at(count, layout.bytes));
    e.f.while(row.ne(first), () => {
      row.set(row.sub(layout.bytes));
      const values = keyFields.map((field) => loadField(e, field, row));
      const isNull = keepsUnmatched ? hasNullKey(keys, values) : undefined;
      if (isNull === undefined) body(row, values);
      else e.f.if(isNull.isZero(), () => body(row, values));
    });
  };

  const link = c.loop('link', (e, first, count) => {
    const { f } = e;
    const directory = new KeyMapCode(e, directoryOf(table));
    const chained = f.let(i32(0));
    const started = f.let(i32(0));
    forEachStored(e, first, count, (row, values) => {
      const head = f.let(directory.slots.at(directory.slot(joinWord(f, keys, values)), POINTER_BYTES));
      const next = instances > 1 ? f.atomicExchange32(head, row) : f.let(head.loadI32());
      if (instances === 1) f.store32(head, row);
      f.store32(row, next, ROW_NEXT);
      chained.set(chained.or(next));
      if (bounds.length > 0) started.set(started.add(next.isZero()));
    });
    f.if(chained, () => f.store32(sharedBase(e, table), 1, table.offset + HAS_CHAINS));
    return started;
  });

  const filters = (join.runtimeFilters ?? []).flatMap(({ id, key: expr, maxBuildRows }) => {
    const key = keys.findIndex(({ right, nullsMatch }) => !nullsMatch && exprKey(right) === exprKey(expr));
    // A filter that is never filled lets every row through.
    if (key === -1) return [];
    const map = filterMap(c, id, isPerClass);
    const fill = c.loop('fillFilter', (e, first, count) => {
      const code = new KeyMapCode(e, map);
      forEachStored(e, first, count, (_row, values) => emitAddToFilter(e, code, values[key], instances > 1));
    });
    return { key, map, maxBuildRows: maxBuildRows / classes, fill };
  });

  const storedRow = (e: Emitter, row: I32): { scope: Scope; keys: Value[] } => ({
    scope: new Scope(e, (_, id) => loadField(e, required(fields.get(id), `column ${id}`), row)),
    keys: keyFields.map((field) => loadField(e, field, row)),
  });
  const ranges =
    bounds.length === 0 ? undefined : new RangeIndexCode(c, sharing, conditions, layout.bytes, storedRow);

  const spec: BuildSpec = {
    table,
    reports: sharing.reserve(instances * reportBytes(keys.length)),
    classes,
    keySpacing: join.keySpacing ?? 1,
    rowBytes: layout.bytes,
    directory: directoryLimits(c, input, classes),
    append,
    link,
    keyBounds,
    hasOwnWord: hasOwnWord(keys),
    filters,
    ranges: ranges?.spec,
  };
  return { spec, keyFields, fields, ranges, maxRows: input.maxRows };
}

function directoryLimits(c: StageCompiler, input: Flow, classes: number): DirectoryLimits {
  const { query } = c;
  // A build that may spill has counted on no more than a hashed directory could take.
  const [slots, slotsARow] = c.maySpill(input) ? [2 ** 16, 4] : [2 ** 18 / classes, 12];
  return {
    slots: query.threshold(slots, 0),
    slotsARow: query.threshold(slotsARow, 1 / 2),
    rowsAStretch: query.threshold(3, Infinity),
  };
}

/** Whatever lies under a NULL is counted too, which can only widen the bounds. */
function trackBounds(c: StageCompiler, e: Emitter, key: Value): number | undefined {
  if (key.kind !== 'exact' || isWide(key.range)) return undefined;
  const offset = c.reserve(BOUNDS_BYTES);
  const state = stateOf(e);
  e.f.store64(state, select(key.low.lt(state.loadI64(offset)), key.low, state.loadI64(offset)), offset);
  const greatest = e.f.let(state.loadI64(offset + 8));
  const advances = key.low.shr(STRETCH_BITS).gt(greatest.shr(STRETCH_BITS));
  e.f.store32(state, state.loadI32(offset + ADVANCES).add(advances), offset + ADVANCES);
  e.f.store64(state, select(key.low.gt(greatest), key.low, greatest), offset + 8);
  return offset;
}

export function reportBytes(keys: number): number {
  return REPORT_HEADER + keys * BOUNDS_BYTES;
}
