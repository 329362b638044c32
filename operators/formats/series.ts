/** `range()` and `generate_series()`: evenly spaced integers. */
import { BIGINT, type Range, type Series } from '../../planner/index.ts';
import { type Chunk, exactWidth, kernels } from '../memory/index.ts';
import { I32, I64, routine, type Width } from '../wasm/index.ts';
import type { Format, ScanSource } from './source.ts';

interface SeriesDetails extends Series {
  readonly morselRows: bigint;
  readonly columns: number;
}

const MORSEL_ROWS = 65536n;
/** Morsels are counted in 32 bits, so a longer series has larger ones. */
const MAX_MORSELS = 2n ** 24n;
const CHUNK_ROWS = 2048;

function rangeOf({ start, step, count }: Series): Range {
  const last = count === 0n ? start : start + step * (count - 1n);
  return step > 0n ? { min: start, max: last } : { min: last, max: start };
}

export function seriesSource(name: string, series: Series): ScanSource {
  const morselRows = MORSEL_ROWS * (1n + series.count / (MORSEL_ROWS * MAX_MORSELS));
  const morsels = Number((series.count + morselRows - 1n) / morselRows);
  const range = rangeOf(series);
  const rows = Number(series.count);
  return {
    name,
    columns: [{ name, type: BIGINT, statistics: { nullable: false, range, distinct: rows } }],
    rows,
    series,
    maxRows: series.count,
    morsels,
    shape: () => ({ kind: 'exact', nullable: false, range }),
    plan: (columns) => ({
      format: 'series',
      morsels,
      details: { ...series, morselRows, columns: columns.length } satisfies SeriesDetails,
    }),
  };
}

const seriesKernels = kernels(() => ({
  count: routine('count', [I32, I32, I32, I64, I64], [], (f, target, width, rows, value, step) => {
    for (const candidate of [1, 2, 4, 8] satisfies Width[]) {
      f.if(width.eq(candidate), () =>
        f.for(0, rows, (row) => {
          f.storeLow(candidate, target.at(row, candidate), value);
          value.set(value.add(step));
        }),
      );
    }
  }),
}));

export const seriesFormat: Format<SeriesDetails> = {
  reader(series, { workspace }) {
    const { start, step, count, morselRows, columns } = series;
    const width = exactWidth(rangeOf(series));
    const vector = { data: workspace.reserve(CHUNK_ROWS * width), nulls: 0, width };
    const vectors = Array.from({ length: columns }, () => vector);
    const morselAt = (morsel: number): Series => {
      const first = BigInt(morsel) * morselRows;
      return {
        start: start + first * step,
        step,
        count: count - first < morselRows ? count - first : morselRows,
      };
    };
    let value = 0n;
    let left = 0;
    return {
      bounds: (morsel) => rangeOf(morselAt(morsel)),
      open(morsel) {
        const part = morselAt(morsel);
        value = part.start;
        left = Number(part.count);
      },
      next(): Chunk | undefined {
        const rows = Math.min(CHUNK_ROWS, left);
        if (rows === 0) return undefined;
        if (columns > 0) seriesKernels().count(vector.data, width, rows, value, step);
        value += BigInt(rows) * step;
        left -= rows;
        return { rows, vectors };
      },
    };
  },
};
