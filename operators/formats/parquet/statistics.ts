/** What the planner is told about a column, from what the footers say about each of its chunks. */
import {
  type ColumnStatistics,
  type Range,
  rangeOfType,
  rangeUnion,
  type SqlType,
} from '../../../planner/index.ts';
import { type FileVersion, OpenFile } from '../files/file.ts';
import { unifiedRange } from '../files/unified-types.ts';
import type { ColumnChunk } from './description.ts';
import type { ChunkFacts } from './chunk-facts.ts';
import { readPageHeader } from './page-header.ts';
import { Problem } from '../files/problems.ts';

/** A column within one row group. A file that lacks the column has no facts, and gives NULLs. */
export interface Piece {
  readonly file: FileVersion;
  readonly rows: number;
  readonly facts: ChunkFacts | undefined;
}

interface StoredPiece extends Piece {
  readonly facts: ChunkFacts;
}

/** Writers give up on a dictionary once it takes about a megabyte. */
const FULL_DICTIONARY_BYTES = 1_000_000;

export function statisticsOf(type: SqlType, pieces: readonly Piece[]): ColumnStatistics {
  const nullable = pieces.some(({ facts }) => facts?.nulls !== 0);
  const filled = pieces.filter(
    (piece): piece is StoredPiece => piece.facts !== undefined && valuesIn(piece) > 0,
  );
  if (filled.length === 0) return { nullable, distinct: 1 };

  const ranges = filled.map(({ facts: { chunk } }) =>
    unifiedRange(chunk.range, chunk.leaf.storage.type, type),
  );
  const known = ranges.every((range) => range !== undefined) ? ranges : undefined;
  const range = known?.reduce(rangeUnion);
  const values = filled.reduce((sum, piece) => sum + valuesIn(piece), 0);
  const possible = type.kind === 'boolean' ? 2 : sizeOf(range ?? rangeOfType(type));
  const distinct = Math.max(1, Math.round(Math.min(values, possible, estimateDistinct(filled, known))));
  return range === undefined ? { nullable, distinct } : { nullable, range, distinct };
}

function valuesIn({ rows, facts }: Piece): number {
  const nulls = facts?.nulls ?? 0;
  return nulls > 0 && nulls <= rows ? rows - nulls : rows;
}

function sizeOf(range: Range | undefined): number {
  return range === undefined ? Infinity : Number(range.max - range.min) + 1;
}

/** Extends what the largest chunk shows to the whole column. */
function estimateDistinct(pieces: readonly StoredPiece[], ranges: readonly Range[] | undefined): number {
  const sample = pieces.reduce((largest, piece) => (valuesIn(piece) > valuesIn(largest) ? piece : largest));
  const seen = distinctIn(sample);
  if (seen === undefined) return Infinity;
  // Where chunks cover different parts of the range, as in a sorted column, each brings new values.
  const meanSize = ranges && ranges.reduce((sum, range) => sum + sizeOf(range), 0) / ranges.length;
  const spread = meanSize === undefined ? 1 : sizeOf(ranges?.reduce(rangeUnion)) / meanSize;
  return Math.min(populationBehind(seen, valuesIn(sample)) * spread, seen * pieces.length);
}

/** How many equally likely values there must be for `draws` of them to show `seen` different ones. */
function populationBehind(seen: number, draws: number): number {
  let population = seen;
  for (let round = 0; round < 32; round++) population = seen / -Math.expm1(-draws / population);
  return population;
}

const dictionarySizes = new WeakMap<ColumnChunk, number | undefined>();

function distinctIn({
  file,
  facts: { chunk, distinct, outgrewDictionary },
}: StoredPiece): number | undefined {
  if (distinct !== undefined && distinct > 0) return distinct;
  // An estimate is not worth a round trip.
  if (outgrewDictionary || file.mirror !== undefined) return undefined;
  if (!dictionarySizes.has(chunk)) dictionarySizes.set(chunk, readDictionarySize(file, chunk));
  return dictionarySizes.get(chunk);
}

function readDictionarySize(version: FileVersion, { start, end }: ColumnChunk): number | undefined {
  try {
    const { content, bytes } = OpenFile.with(version, (file) => readPageHeader(file, start, end));
    const isTelling = content.kind === 'dictionary' && content.values > 0 && bytes < FULL_DICTIONARY_BYTES;
    return isTelling ? content.values : undefined;
  } catch (error) {
    // Damage to a column fails only the queries that read it.
    if (error instanceof Problem) return undefined;
    throw error;
  }
}
