/**
 * The scan's side of runtime filters. It tries each that was built, and rests those that drop too little.
 * A NULL may pass or not: the join drops it.
 */
import { type ColumnId, required, type Scan } from '../../../planner/index.ts';
import { bytesOfFlags, SHUFFLES } from '../../pipeline/compact.ts';
import { widthOf } from '../../memory/index.ts';
import type { StageCompiler } from '../../pipeline/compiler.ts';
import type { Context, Loop, LoopSpec } from '../../pipeline/context.ts';
import { type Flow, keepRows } from '../../pipeline/flow.ts';
import { MASKED_ROWS, type Mask } from '../../pipeline/mask.ts';
import type { Shared } from '../../pipeline/sharing.ts';
import { Batch, type Step } from '../../pipeline/step.ts';
import type { VectorSlot } from '../../pipeline/vectors.ts';
import { decoded, keyWord } from '../../values/index.ts';
import { narrow } from '../filter.ts';
import { bitAt, filterMap, isPublished } from './filter-bitmap.ts';
import { DENSE_KERNELS, SPARSE_KERNELS, suitsDenseLoop } from './integer-filters.ts';
import { hasSlots, isDirect, KeyMapCode, keyBounds } from './key-map.ts';

type FilterLoop = { readonly map: Shared } & (
  | LoopSpec
  /** For a kernel. The offset is that of the word of the state that points at the column. */
  | { readonly column: number; readonly width: number }
);

export interface RuntimeFiltersSpec extends Scanned {
  readonly kind: 'runtimeFilters';
  readonly loops: readonly FilterLoop[];
  /** Offsets of what the kernels need: the first in the state, and the other in the query's data. */
  readonly scratch: number;
  readonly shuffles: number;
}

export interface Scanned {
  readonly mask: Mask;
  /** What the scan's own filters leave: the whole batch, the rows in the mask, or only a selection. */
  readonly rows: 'whole' | 'masked' | 'selected';
}

export function compileRuntimeFilters(
  c: StageCompiler,
  flow: Flow,
  filters: NonNullable<Scan['runtimeFilters']>,
  slots: ReadonlyMap<ColumnId, VectorSlot>,
  scanned: Scanned,
): RuntimeFiltersSpec {
  const room = { kept: scanned.mask.kept, batchRows: c.batchRows };
  const loops = filters.map(({ id, column, isPerClass }): FilterLoop => {
    const place = filterMap(c, id, isPerClass);
    const { shape, data } = required(slots.get(column.id), 'scanned column');
    if (shape.kind === 'exact' && SPARSE_KERNELS.has(widthOf(shape)))
      return { map: place, column: data, width: widthOf(shape) };
    const loop = c.loop('runtimeFilter', (e, selection, count) => {
      const map = new KeyMapCode(e, place);
      return keepRows(e, flow, { selection, count }, room, (row) =>
        bitAt(e.f, map.slots, map.slot(keyWord(e.f, decoded(e, row.column(column.id))))),
      );
    });
    return { ...loop, map: place };
  });
  const scratch = c.reserve(loops.length === 0 ? 0 : bytesOfFlags(c.batchRows));
  return { kind: 'runtimeFilters', loops, scratch, shuffles: c.query.data.add(SHUFFLES), ...scanned };
}

/** A filter is judged each time it has seen this many rows. */
const TRIAL_ROWS = 8192;
const USELESS_PASS_RATE = 0.75;
const RESTING_BATCHES = 64;

interface Trial {
  readonly loop: Loop;
  /** Takes the batch's rows, and whether the mask already says which are left. */
  readonly dense?: Loop;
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
    trials.push(...published.flatMap((loop) => trialOf(loop, spec, context) ?? []));
  };
  return {
    push(input) {
      if (awaited.length > 0) admitPublished();
      const rows = spec.rows === 'masked' ? context.word(spec.mask.bits + MASKED_ROWS) : input.count;
      let batch = input;
      let left = spec.rows;
      let isJudged = false;
      for (let at = 0; at < trials.length && batch.count > 0; at++) {
        const trial = trials[at];
        if (trial.resting-- > 0) continue;
        trial.seen += batch.count;
        const { dense } = trial;
        if (dense !== undefined && left !== 'selected' && batch.count * (trial.isClustered ? 8 : 2) > rows) {
          const count = dense(rows, Number(left === 'masked'));
          trial.isClustered = 4 * context.word(spec.scratch) < rows;
          batch = count === batch.count ? batch : new Batch(kept, count);
          left = 'masked';
        } else {
          batch = narrow(batch, trial.loop, kept);
          left = 'selected';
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

function trialOf(filter: FilterLoop, spec: RuntimeFiltersSpec, context: Context): Trial | undefined {
  const map = context.addressOf(filter.map);
  if (!hasSlots(map)) return undefined;
  const { loop, dense } = loopsOf(filter, map, spec, context);
  return { loop, dense, isClustered: true, seen: 0, passed: 0, passRate: 0, resting: 0 };
}

function loopsOf(
  filter: FilterLoop,
  map: number,
  spec: RuntimeFiltersSpec,
  context: Context,
): Pick<Trial, 'loop' | 'dense'> {
  if ('name' in filter) return { loop: context.loop(filter) };
  const [scratch, bits, kept] = [spec.scratch, spec.mask.bits, spec.mask.kept].map(
    (at) => context.state + at,
  );
  const [shuffles, positions] = [spec.shuffles, spec.mask.positions].map((at) => context.around.data + at);
  const sparse = required(SPARSE_KERNELS.get(filter.width), 'kernel');
  const dense = isDirect(map) && suitsDenseLoop(keyBounds(map)) ? DENSE_KERNELS.get(filter.width) : undefined;
  return {
    loop: (selection = 0, count = 0) =>
      sparse().keep(context.word(filter.column), map, selection, count, scratch, shuffles, kept),
    dense:
      dense &&
      ((rows = 0, isMasked = 0) =>
        dense().keep(context.word(filter.column), map, rows, isMasked, bits, positions, kept, scratch)),
  };
}

function judge(trial: Trial): void {
  trial.passRate = trial.passed / trial.seen;
  trial.resting = trial.passRate > USELESS_PASS_RATE ? RESTING_BATCHES : 0;
  trial.seen = 0;
  trial.passed = 0;
}
