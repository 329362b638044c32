/**
 * A t-digest: points with weights, which stand for many values in the middle of the order and for few at its ends.
 * Generated code appends `[mean][weight]` pairs to an array. When that is full, JavaScript merges neighbours.
 */
import { arena, emitAllocate } from '../../memory/index.ts';
import type { Emitter, TextValue, Value } from '../../values/index.ts';
import { F64, f64, hostRoutine, I32, i32, select } from '../../wasm/index.ts';
import type { Accumulator, Slot } from '../definition.ts';
import { asNumber } from './interpolate.ts';
import { setWord, WORD, wordOf } from './pile.ts';

const POINT_BYTES = 16;
const MAX_POINTS = 2048;
/** About how many points are left after merging. */
const COMPRESSION = 300;

interface Point {
  mean: number;
  weight: number;
}

function viewOf(address: number, count: number): DataView {
  const { buffer, byteOffset, length } = arena().slice(address >>> 0, count * POINT_BYTES);
  return new DataView(buffer, byteOffset, length);
}

/** Most points are single values, which a typed array sorts fast. */
function sortedPoints(view: DataView): Point[] {
  const singles = new Float64Array(view.byteLength / POINT_BYTES);
  const heavy: Point[] = [];
  let count = 0;
  for (let at = 0; at < view.byteLength; at += POINT_BYTES) {
    const [mean, weight] = [view.getFloat64(at, true), view.getFloat64(at + 8, true)];
    if (weight === 1) singles[count++] = mean;
    else heavy.push({ mean, weight });
  }
  heavy.sort((a, b) => a.mean - b.mean);
  const points: Point[] = [];
  let next = 0;
  for (const mean of singles.subarray(0, count).toSorted()) {
    while (next < heavy.length && heavy[next].mean < mean) points.push(heavy[next++]);
    points.push({ mean, weight: 1 });
  }
  return points.concat(heavy.slice(next));
}

function totalWeight(points: readonly Point[]): number {
  return points.reduce((sum, { weight }) => sum + weight, 0);
}

/** How far through the order a point that begins at `share` may reach. */
function reach(share: number): number {
  const angle = Math.asin(2 * share - 1) + Math.PI / COMPRESSION;
  return (Math.sin(Math.min(angle, Math.PI / 2)) + 1) / 2;
}

/** Gives how many points are left. The least and the greatest value stay as they are. */
const compress = hostRoutine('compressDigest', [I32, I32], [I32], (address, count) => {
  const view = viewOf(address, count);
  const points = sortedPoints(view);
  const total = totalWeight(points);
  const merged: Point[] = [];
  let [seen, limit] = [0, 0];
  for (const point of points) {
    if (seen + point.weight <= limit) {
      const last = merged[merged.length - 1];
      last.weight += point.weight;
      last.mean = between(last.mean, point.mean, point.weight / last.weight);
    } else {
      merged.push(point);
      limit = seen === 0 ? 0 : Math.min(total - 1, total * reach(seen / total));
    }
    seen += point.weight;
  }
  for (const [index, { mean, weight }] of merged.entries()) {
    view.setFloat64(index * POINT_BYTES, mean, true);
    view.setFloat64(index * POINT_BYTES + 8, weight, true);
  }
  return merged.length;
});

function between(a: number, b: number, share: number): number {
  return Math.max(a, Math.min(b, a * (1 - share) + b * share));
}

/** Each point lies at the middle of the values that it stands for. */
const findQuantile = hostRoutine('digestQuantile', [I32, I32, F64], [F64], (address, count, fraction) => {
  const points = sortedPoints(viewOf(address, count));
  let rest = fraction * totalWeight(points) - points[0].weight / 2;
  for (let index = 0; index + 1 < count; index++) {
    const [here, next] = [points[index], points[index + 1]];
    const gap = (here.weight + next.weight) / 2;
    if (rest < gap) return between(here.mean, next.mean, Math.max(0, rest / gap));
    rest -= gap;
  }
  return points[count - 1].mean;
});

function add({ f }: Emitter, [address, size, room]: readonly Slot[], mean: F64, weight: F64): void {
  const [points, count] = [f.let(wordOf(address.get())), f.let(wordOf(size.get()))];
  const grow = (): void => {
    const capacity = f.let(select(count, count.shl(1), i32(2)));
    const larger = emitAllocate(f, address.heap, capacity.mul(POINT_BYTES));
    f.copy(larger, points, count.mul(POINT_BYTES));
    points.set(larger);
    setWord(address, larger);
    setWord(room, capacity);
  };
  f.if(count.eq(wordOf(room.get())), () =>
    f.if(count.eq(MAX_POINTS), () => count.set(f.call(compress, points, count)[0]), grow),
  );
  f.storeF64(points.at(count, POINT_BYTES), mean);
  f.storeF64(points.at(count, POINT_BYTES), weight, 8);
  setWord(size, count.add(1));
}

/** The fields are the array's address, its size and its room. NaN and the infinities are left out. */
export const DIGEST: Accumulator = {
  name: 'digest',
  isBounded: true,
  fields: () => [WORD, WORD, WORD],
  update(e, state, [value]) {
    const number = asNumber(e, value);
    e.f.if(number.abs().lt(Infinity), () => add(e, state, number, f64(1)));
  },
  merge(e, state, other) {
    const { pointer, length } = other[0].kind === 'text' ? other[0] : flatten(e, other);
    e.f.for(
      pointer,
      pointer.add(length),
      (point) => add(e, state, point.loadF64(), point.loadF64(8)),
      POINT_BYTES,
    );
  },
  flatten,
};

function flatten({ f }: Emitter, [address, size]: readonly Value[]): TextValue {
  return {
    kind: 'text',
    pointer: f.let(wordOf(address)),
    length: f.let(wordOf(size).mul(POINT_BYTES)),
    pinned: false,
  };
}

export function isDigestEmpty([, size]: readonly Value[]): I32 {
  return wordOf(size).isZero();
}

export function digestQuantile({ f }: Emitter, [address, size]: readonly Value[], fraction: F64): F64 {
  return f.call(findQuantile, wordOf(address), wordOf(size), fraction)[0];
}
