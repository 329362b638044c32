/**
 * Reads Parquet files. The main thread reads footers; each row group is then a morsel.
 *
 *   file ─pages.ts→ decompressed page ─┬─ levels and dictionary codes ─hybrid.ts──────────┬→ vector
 *                                      └─ other encodings ─plain.ts→ PLAIN ─convert.ts────┘
 *
 * A list, struct or map has such pages for each of its leaves, and `nested/` puts them together.
 * `pruning/` finds the row groups and pages that need not be read.
 *
 * Invariant: nothing in a file is trusted. Each length, code, range and string is verified as it is decoded.
 */
import { type TableArguments } from '../../../planner/index.ts';
import { type Shape, shapeOfType } from '../../memory/index.ts';
import { type Codec, prepareCodecs } from '../codecs/index.ts';
import type { FileFormat } from '../file-format.ts';
import { type FileVersion, nameOfFiles } from '../files/file.ts';
import { verifyReadable } from '../files/matching.ts';
import { mapFetching } from '../files/mirror.ts';
import type { Filtering, ReaderPlan, ScanSource } from '../source.ts';
import { columnsOf, type SourceColumn } from './columns.ts';
import { chunksOf, type Morsel, type ParquetDetails } from './description.ts';
import { type Footer, footerOf } from './footer.ts';
import { parseOptions } from './options.ts';
import { conditionOf, type Held, sieveFor } from './pruning/index.ts';
import { ParquetReader } from './reader.ts';
import { parquetOutput } from './write/copy.ts';

/** Of a page that is decompressed, with the copy that it is read into. */
const USUAL_EXPANSION = 4;

export function openParquet(files: readonly FileVersion[], options: TableArguments['named']): ScanSource {
  const parsed = parseOptions(options);
  const footers = mapFetching(files, footerOf);
  const columns = columnsOf(footers, parsed);
  const groups = footers.flatMap((footer) => footer.groups);
  const rows = groups.reduce((sum, group) => sum + group.rows, 0);
  return {
    name: nameOfFiles(files),
    columns,
    rows,
    maxRows: BigInt(rows),
    morsels: groups.length,
    valueCost: 4,
    summary: { rows: BigInt(rows), extreme: (column, end) => columns[column].extreme?.(end) },
    shape: (column) => shapeOf(columns[column]),
    pathValues: (column) => columns[column].values,
    plan: (planned, _, filtering) =>
      planReading(
        footers,
        planned.map((column) => columns[column]),
        filtering,
      ),
  };
}

export const parquetFormat: FileFormat<ParquetDetails> = {
  name: 'parquet',
  functions: ['read_parquet', 'parquet_scan'],
  extensions: ['parquet', 'parq', 'pq'],
  beginning: /^PAR1/,
  output: parquetOutput,
  open: openParquet,
  prepare: (details) => prepareCodecs(details.codecs),
  reader: (details, context) => new ParquetReader(details, context.workspace),
};

function shapeOf({ type, statistics }: SourceColumn): Shape {
  return shapeOfType(type, statistics.nullable, statistics.range);
}

function planReading(
  footers: readonly Footer[],
  columns: readonly SourceColumn[],
  filtering: Filtering | undefined,
): ReaderPlan<ParquetDetails> {
  verifyReadable(columns);
  const morsels = morselsOf(footers, columns, filtering);
  const planned = columns.map((column) => ({ name: column.name, type: column.type, shape: shapeOf(column) }));
  const details = { columns: planned, morsels, codecs: codecsIn(morsels) };
  let end = 0;
  const fileEnds = footers.map(({ groups }) => (end += groups.length));
  return {
    format: 'parquet',
    morsels: morsels.length,
    fileEnds,
    bufferBytes: bufferBytesFor(morsels),
    details,
  };
}

function morselsOf(
  footers: readonly Footer[],
  columns: readonly SourceColumn[],
  filtering: Filtering | undefined,
): Morsel[] {
  const condition = filtering === undefined || conditionOf(filtering);
  return footers.flatMap(({ file, groups }, index) =>
    groups.map((group) => {
      const { rows } = group;
      if (filtering?.prunedFiles?.[index]) return { file, rows, parts: [], sieve: false };
      const held = (position: number): Held => ({
        type: columns[position].type,
        part: columns[position].partIn(index, group),
        facts: columns[position].factsIn?.(index, group),
      });
      const sieve = sieveFor(condition, { rows, columns: columns.length, held });
      return {
        file,
        rows,
        parts: sieve === false ? [] : columns.map((column) => column.partIn(index, group)),
        sieve,
      };
    }),
  );
}

/** A reader holds a page of each column, and some writers make one page of a whole chunk. */
function bufferBytesFor(morsels: readonly Morsel[]): number {
  const storedBytes = ({ parts }: Morsel): number =>
    parts.flatMap(chunksOf).reduce((sum, { start, end }) => sum + end - start, 0);
  return USUAL_EXPANSION * morsels.reduce((most, morsel) => Math.max(most, storedBytes(morsel)), 0);
}

function codecsIn(morsels: readonly Morsel[]): Codec[] {
  const codecs = new Set<Codec>();
  for (const { codec } of morsels.flatMap((morsel) => morsel.parts.flatMap(chunksOf))) {
    if (codec !== 'none' && codec !== 'lzo' && codec !== 'unknown') codecs.add(codec);
  }
  return [...codecs];
}
