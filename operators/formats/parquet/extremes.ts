/** A column's least and greatest value, where every footer vouches that its bound is a value and not just a limit. */
import { isUtf8 } from 'node:buffer';
import { type Datum, rangeContains, type SqlType } from '../../../planner/index.ts';
import { factorBetween, FINITE_RANGES, unifiedRange } from '../files/unified-types.ts';
import type { ChunkFacts } from './chunk-facts.ts';
import type { Piece } from './statistics.ts';

type End = 'min' | 'max';

/** Undefined if the rows must be read to tell. */
export function extremeOf(type: SqlType, pieces: readonly Piece[], end: End): Datum | undefined {
  const filled = pieces.flatMap(({ rows, facts }) =>
    facts === undefined || facts.nulls === rows ? [] : facts,
  );
  if (filled.length === 0 || !filled.every((facts) => (end === 'min' ? facts.isMinExact : facts.isMaxExact)))
    return undefined;
  return type.kind === 'varchar' ? extremeText(filled, end) : extremeNumber(type, filled, end);
}

function extremeText(chunks: readonly ChunkFacts[], end: End): string | undefined {
  const bounds = chunks.map((facts) => facts[end]);
  if (!bounds.every((bound): bound is Buffer => bound !== undefined && isUtf8(bound))) return undefined;
  const sign = end === 'min' ? -1 : 1;
  return bounds.reduce((best, bound) => (bound.compare(best) === sign ? bound : best)).toString();
}

function extremeNumber(type: SqlType, chunks: readonly ChunkFacts[], end: End): bigint | undefined {
  const bounds = chunks.map(({ chunk: { range, leaf } }) => {
    const stored = leaf.storage.type;
    const unified = unifiedRange(range, stored, type);
    // A range that was cut to fit the type ends at a value that is not there.
    const keepsEnds =
      range && unified && unified.max - unified.min === (range.max - range.min) * factorBetween(stored, type);
    return keepsEnds && rangeContains(FINITE_RANGES[type.kind] ?? unified, unified)
      ? unified[end]
      : undefined;
  });
  if (!bounds.every((bound) => bound !== undefined)) return undefined;
  return bounds.reduce((best, bound) => (bound < best === (end === 'min') ? bound : best));
}
