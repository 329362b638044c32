/**
 * A segment is an immutable piece of a table, in one run of pages:
 *
 *   │ rows │ a descriptor for each column │ values, NULL flags and strings … │
 *
 * It describes itself, so a scan needs only its address. Each column is as narrow as its own values allow.
 */
import type { Range } from '../../planner/index.ts';
import { arena, readExact, type Vector, writeExact } from '../memory/index.ts';

export const SEGMENT_ROWS = 65536;

/** What is known of one column of a segment. */
export interface ColumnBounds {
  readonly nullable: boolean;
  readonly range?: Range;
}

const DESCRIPTORS = 16;
const DATA = 0;
const NULLS = 4;
const WIDTH = 8;
const DICTIONARY = 12;
const MIN = 16;
const MAX = 32;
const DESCRIPTOR_BYTES = 48;

/** Of a column that holds only NULLs, or has no order that a scan could use. */
const NO_RANGE: Range = { min: 1n, max: 0n };

export interface SegmentColumn extends Vector {
  readonly range?: Range;
}

export function segmentHeaderBytes(columns: number): number {
  return DESCRIPTORS + columns * DESCRIPTOR_BYTES;
}

export function writeSegmentHeader(segment: number, rows: number, columns: readonly SegmentColumn[]): void {
  const { view } = arena();
  view.setUint32(segment, rows, true);
  for (const [index, { data, nulls, width, dictionary = 0, range = NO_RANGE }] of columns.entries()) {
    const descriptor = segment + segmentHeaderBytes(index);
    view.setUint32(descriptor + DATA, data, true);
    view.setUint32(descriptor + NULLS, nulls, true);
    view.setUint32(descriptor + WIDTH, width, true);
    view.setUint32(descriptor + DICTIONARY, dictionary, true);
    writeExact(descriptor + MIN, 16, range.min);
    writeExact(descriptor + MAX, 16, range.max);
  }
}

export function segmentRows(segment: number): number {
  return arena().pointerAt(segment);
}

export function segmentVector(segment: number, column: number): Vector {
  const memory = arena();
  const descriptor = segment + segmentHeaderBytes(column);
  return {
    data: memory.pointerAt(descriptor + DATA),
    nulls: memory.pointerAt(descriptor + NULLS),
    width: memory.pointerAt(descriptor + WIDTH),
    dictionary: memory.pointerAt(descriptor + DICTIONARY) || undefined,
  };
}

export function segmentRange(segment: number, column: number): Range | undefined {
  const descriptor = segment + segmentHeaderBytes(column);
  const range = { min: readExact(descriptor + MIN, 16), max: readExact(descriptor + MAX, 16) };
  return range.min <= range.max ? range : undefined;
}

export function segmentBounds(segment: number, columns: number): ColumnBounds[] {
  return Array.from({ length: columns }, (_, column) => ({
    nullable: segmentVector(segment, column).nulls !== 0,
    range: segmentRange(segment, column),
  }));
}

export function isCodedIn(segment: number, column: number): boolean {
  return arena().pointerAt(segment + segmentHeaderBytes(column) + DICTIONARY) !== 0;
}
