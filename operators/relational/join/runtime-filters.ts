/**
 * A runtime filter is one bit for each slot of a key map: exact where keys are dense, and otherwise
 * a Bloom filter with one hash. A scan tries each that was built, and rests those that drop too little.
 * A spool may start a scan before the build has ended, so nothing of a filter is read until it is published.
 */
import { type ColumnId, isByteString, type Scan } from '../../../planner/index.ts';
import { arena } from '../../memory/index.ts';
import type { StageCompiler } from '../../pipeline/compiler.ts';
import type { Context, Loop, LoopSpec } from '../../pipeline/context.ts';
import { type Flow, keepRows } from '../../pipeline/flow.ts';
import type { Mask } from '../../pipeline/mask.ts';
import type { Shared } from '../../pipeline/sharing.ts';
import { Batch, type Step } from '../../pipeline/step.ts';
import type { VectorSlot } from '../../pipeline/vectors.ts';
import { decoded, type Emitter, keyWord, type Value } from '../../values/index.ts';
import { type I32, type I64, i32 } from '../../wasm/index.ts';
import { narrow } from '../filter.ts';
import {
  compileDenseRuntimeFilter,
  type DenseRuntimeFilter,
  suitsDenseLoop,
} from './dense-runtime-filter.ts';
import { hasSlots, isDirect, KEY_MAP_BYTES, KeyMapCode, keyBounds, type Sizing } from './key-map.ts';

export interface RuntimeFiltersSpec {
  readonly kind: 'runtimeFilters';
  readonly loops: readonly (LoopSpec & { readonly map: Shared; readonly dense?: DenseRuntimeFilter })[];
  readonly mask: Mask;
  readonly isMasked: boolean;
}

/** What the scan's own filters have left. */
export interface Scanned {
  readonly mask: Mask;
  /** Absent if a filter has dropped rows without the mask, or they are few. */
  readonly slots: ReadonlyMap<ColumnId, VectorSlot> | undefined;
  /** Otherwise the batch is whole. */
  readonly isMasked: boolean;
}

/** Where a filter's key map lies. */
export function filterMap(c: StageCompiler, id: number, isPerClass = false): Shared {
  const offset = c.query.named(`runtime filter ${id}`, () =>
    c.sharing(isPerClass).reserve(KEY_MAP_BYTES + 4),
  );
  return { offset, isPerClass };
}

export function publishFilter(map: number): void {
  Atomics.store(arena().words, (map + KEY_MAP_BYTES) >>> 2, 1);
}

export function isPublished(map: number): boolean {
  return Atomics.load(arena().words, (map + KEY_MAP_BYTES) >>> 2) === 1;
}

/** An exact bitmap of a megabyte still fits the second-level cache. Sixteen bits a key let 6% through. */
export function bitmapSizing(keys: number, classes: number): Sizing {
  return {
    maxDirect: Math.min(2 ** 30, Math.max(2 ** 23 / classes, 64 * keys)),
    hashed: Math.min(2 ** 30, Math.max(4096, 16 * keys)),
  };
}

export function emitAddToFilter(e: Emitter, map: KeyMapCode, key: Value, isShared: boolean): void {
  const { f } = e;
  const slot = map.slot(keyWord(f, key));
  const word = f.let(map.slots.at(slot.shrU(5), 4));
  const bit = f.let(i32(1).shl(slot));
  if (isShared) f.if(word.loadI32().and(bit).isZero(), () => f.atomicOr32(word, bit));
  else f.store32(word, word.loadI32().or(bit));
}

export function compileRuntimeFilters(
  c: StageCompiler,
  flow: Flow,
  filters: NonNullable<Scan['runtimeFilters']>,
  { mask, slots, isMasked }: Scanned,
): RuntimeFiltersSpec {
  const loops = filters.map(({ id, column, isPerClass }) => {
    const place = filterMap(c, id, isPerClass);
    const loop = c.loop('runtimeFilter', (e, selection, count) => {
      const map = new KeyMapCode(e, place);
      const keepPresent = (slotOf: (word: I64) => I32): I32 =>
        keepRows(e, flow, { selection, count }, { kept: mask.kept, batchRows: c.batchRows }, (row) => {
          // A NULL may pass or not: the join drops it.
          const slot = slotOf(keyWord(e.f, decoded(e, row.column(column.id))));
          return map.slots.at(slot.shrU(5), 4).loadI32().shrU(slot).and(1);
        });
      if (!isByteString(column.type)) {
        e.f.if(map.isDirect, () => e.f.return(keepPresent((word) => map.directSlot(word))));
      }
      return keepPresent((word) => map.slot(word));
    });
    const slot = slots?.get(column.id);
    return {
      ...loop,
      map: place,
      dense: slot && compileDenseRuntimeFilter(c, slot, place, mask),
    };
  });
  return { kind: 'runtimeFilters', loops, mask, isMasked };
}

/** A filter is judged each time it has seen this many rows. */
const TRIAL_ROWS = 8192;
const USELESS_PASS_RATE = 0.75;
const RESTING_BATCHES = 64;

interface Trial {
  readonly loop: Loop;
  readonly dense: { readonly loop: Loop; readonly scattered: number } | undefined;
  /** When its dense loop last ran, most rows had their neighbours near. */
  isClustered: boolean;
  seen: number;
  passed: number;
  passRate: number;
  resting: number;
}

export function runtimeFiltersStep(spec: RuntimeFiltersSpec, context: Context): Step {
  const kept = context.state + spec.mask.kept;
  const trials: Trial[] = [];
  let awaited = spec.loops;
  const admitPublished = (): void => {
    const published = awaited.filter(({ map }) => isPublished(context.addressOf(map)));
    awaited = awaited.filter((loop) => !published.includes(loop));
    trials.push(...published.flatMap((loop) => trialOf(loop, context) ?? []));
  };
  return {
    push(input) {
      if (awaited.length > 0) admitPublished();
      const rows = spec.isMasked ? context.word(spec.mask.rows) : input.count;
      let batch = input;
      let mask: 'whole' | 'current' | 'stale' = spec.isMasked ? 'current' : 'whole';
      let isJudged = false;
      for (let at = 0; at < trials.length && batch.count > 0; at++) {
        const trial = trials[at];
        if (trial.resting-- > 0) continue;
        trial.seen += batch.count;
        const { dense } = trial;
        if (dense !== undefined && mask !== 'stale' && batch.count * (trial.isClustered ? 8 : 2) > rows) {
          const count = dense.loop(rows, Number(mask === 'current'));
          trial.isClustered = 4 * context.word(dense.scattered) < rows;
          batch = count === batch.count ? batch : new Batch(kept, count);
          mask = 'current';
        } else {
          batch = narrow(batch, trial.loop, kept);
          mask = 'stale';
        }
        trial.passed += batch.count;
        if (trial.seen < TRIAL_ROWS) continue;
        judge(trial);
        isJudged = true;
      }
      if (isJudged && trials.length > 1) trials.sort((a, b) => a.passRate - b.passRate);
      return batch;
    },
  };
}

function trialOf(spec: RuntimeFiltersSpec['loops'][number], context: Context): Trial | undefined {
  const map = context.addressOf(spec.map);
  if (!hasSlots(map)) return undefined;
  const dense = isDirect(map) && suitsDenseLoop(keyBounds(map)) ? spec.dense : undefined;
  return {
    loop: context.loop(spec),
    dense: dense && { loop: context.loop(dense.loop), scattered: dense.scattered },
    isClustered: true,
    seen: 0,
    passed: 0,
    passRate: 0,
    resting: 0,
  };
}

function judge(trial: Trial): void {
  trial.passRate = trial.passed / trial.seen;
  trial.resting = trial.passRate > USELESS_PASS_RATE ? RESTING_BATCHES : 0;
  trial.seen = 0;
  trial.passed = 0;
}
