/** The ways in which a table's list of parts changes. */
import {
  eitherMarks,
  isMarked,
  type Marks,
  markRange,
  marksWithout,
  NO_MARKS,
} from '../../operators/index.ts';
import { MICROS_A_DAY, type Datum, datumKey, type Place } from '../../planner/index.ts';
import type { Part, Row, Segment, Selection } from './model.ts';

/** An inline segment takes no more rows once it has this many, and compaction then makes a real one of it. */
export const INLINE_ROWS = 2048;
const BYTES_PER_INLINE_ROW = 512;

/** By the array that an inline segment's versions share: the length of the text and bytes up to each row's end. */
const runningLengths = new WeakMap<readonly Row[], number[]>();

/** Its rows, of which a long inline one counts as several: those are held in memory, and are in every manifest. */
export function weightOf({ rows, data }: Segment): number {
  if (data.kind !== 'inline') return rows;
  const lengths = runningLengths.get(data.values) ?? [0];
  runningLengths.set(data.values, lengths);
  for (let row = lengths.length - 1; row < rows; row++) {
    let length = lengths[row];
    for (const value of data.values[row])
      if (typeof value === 'string' || value instanceof Uint8Array) length += value.length;
    lengths.push(length);
  }
  return Math.max(rows, lengths[rows] / BYTES_PER_INLINE_ROW);
}

/** Each commit asks for those of all its table's segments. */
const placeKeys = new WeakMap<Place, string>();

export function placeKey(place: Place): string {
  const { bucket, partition } = place;
  if (partition.length === 0) return String(bucket);
  const known = placeKeys.get(place);
  if (known !== undefined) return known;
  const key = `${bucket} ${partition.map(asCompared).map(datumKey).join()}`;
  placeKeys.set(place, key);
  return key;
}

export function partitionKey(partition: readonly Datum[]): string {
  return placeKey({ bucket: 0, partition });
}

/** Values that SQL holds equal name one partition: both zeros, and intervals of the same length. */
function asCompared(value: Datum): Datum {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array)
    return value === 0 ? 0 : value;
  return (BigInt(value.months) * 30n + BigInt(value.days)) * MICROS_A_DAY + value.micros;
}

export function liveRows({ segment, deleted }: Part): number {
  return segment.rows - deleted.count;
}

export function liveRowsIn(parts: readonly Part[]): number {
  return parts.reduce((sum, part) => sum + liveRows(part), 0);
}

export function liveSelection({ segment, deleted }: Part): Selection {
  return { segment, rows: marksWithout(markRange(0, segment.rows), deleted) };
}

/** The part that holds just these rows. */
export function partOf({ segment, rows }: Selection): Part {
  return { segment, deleted: marksWithout(markRange(0, segment.rows), rows) };
}

/** `deleted` is by segment id. */
export function without(parts: readonly Part[], deleted: ReadonlyMap<number, Marks>): readonly Part[] {
  if (deleted.size === 0) return parts;
  return parts.flatMap((part) => {
    const marks = deleted.get(part.segment.id);
    const left = marks === undefined ? part : { ...part, deleted: eitherMarks(part.deleted, marks) };
    return liveRows(left) > 0 ? left : [];
  });
}

/**
 * Puts new parts at the end, and gives the rows that they became. Inline rows join the last segment of their place,
 * if that is inline too and `mayGrow`.
 */
export function appended(
  before: readonly Part[],
  added: readonly Part[],
  mayGrow: (segment: Segment) => boolean,
): { parts: readonly Part[]; selections: () => Selection[] } {
  const parts = [...before];
  const selections: (() => Selection)[] = [];
  const lastOfPlace = lastPositions(before, added);
  for (const part of added) {
    const key = placeKey(part.segment);
    const last = lastOfPlace.get(key) ?? -1;
    const longer = last >= 0 && mayGrow(parts[last].segment) ? grown(parts[last].segment, part) : undefined;
    if (longer === undefined) {
      lastOfPlace.set(key, parts.push(part) - 1);
      selections.push(() => liveSelection(part));
    } else {
      const first = parts[last].segment.rows;
      parts[last] = { ...parts[last], segment: longer };
      selections.push(() => ({ segment: longer, rows: markRange(first, longer.rows) }));
    }
  }
  return { parts, selections: () => selections.map((select) => select()) };
}

/** By the place of each inline part that is added: where the last part of that place is, if there is one. */
function lastPositions(parts: readonly Part[], added: readonly Part[]): Map<string, number> {
  const wanted = new Set(
    added.flatMap(({ segment }) => (segment.data.kind === 'inline' ? placeKey(segment) : [])),
  );
  const positions = new Map<string, number>();
  for (let at = parts.length - 1; at >= 0 && wanted.size > 0; at--) {
    const key = placeKey(parts[at].segment);
    if (wanted.delete(key)) positions.set(key, at);
  }
  return positions;
}

function grown(tail: Segment, { segment, deleted }: Part): Segment | undefined {
  if (tail.data.kind !== 'inline' || segment.data.kind !== 'inline' || weightOf(tail) >= INLINE_ROWS)
    return undefined;
  if (tail.columnIds.join() !== segment.columnIds.join()) return undefined;
  // The array is shared with earlier versions, which do not look past their own rows. A lost one may have been here.
  const values = (
    tail.data.values.length === tail.rows ? tail.data.values : tail.data.values.slice(0, tail.rows)
  ) as Row[];
  for (const [row, value] of segment.data.values.slice(0, segment.rows).entries()) {
    if (!isMarked(deleted, row)) values.push(value);
  }
  return { ...tail, rows: values.length, data: { kind: 'inline', values } };
}

export interface Difference {
  readonly added: readonly Part[];
  readonly deleted: readonly Selection[];
}

/** For a list in which no segment of `before` has grown. */
export function difference(before: readonly Part[], after: readonly Part[]): Difference {
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const rest = new Map(after.slice(same).map((part) => [part.segment.id, part]));
  const deleted = before.slice(same).flatMap((part) => {
    const later = rest.get(part.segment.id);
    rest.delete(part.segment.id);
    if (later === undefined) return liveSelection(part);
    const rows = marksWithout(later.deleted, part.deleted);
    return rows.count > 0 ? { segment: part.segment, rows } : [];
  });
  return { added: [...rest.values()], deleted };
}

export function whole(segment: Segment): Part {
  return { segment, deleted: NO_MARKS };
}
