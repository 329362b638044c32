/**
 * Reads Arrow IPC files and streams. The main thread finds the record batches, which are then the morsels.
 *
 *   batch ─body.ts→ buffers ─buffers.ts→ the bytes of some rows, decompressed ─arrays/→ vector
 *
 * Any rows of any array can be decoded on their own, so a reader needs memory for a chunk and not for a batch.
 *
 * Invariant: nothing in a file is trusted. Each offset, length, code and string is verified before it is used.
 */
import type { TableArguments } from '../../../planner/index.ts';
import { shapeOfType } from '../../memory/index.ts';
import { prepareFrames } from '../codecs/index.ts';
import type { FileFormat } from '../file-format.ts';
import { type FileVersion, nameOfFiles } from '../files/file.ts';
import { verifyReadable } from '../files/matching.ts';
import { mapFetching } from '../files/mirror.ts';
import type { ReaderPlan, ScanSource } from '../source.ts';
import { chunkBytesFor } from './bench.ts';
import { columnsOf, type SourceColumn } from './columns.ts';
import { type Contents, contentsOf } from './contents.ts';
import { type ArrowDetails, partsOf } from './description.ts';
import { morselsOf } from './morsels.ts';
import { parseOptions } from './options.ts';
import { ArrowReader } from './reader.ts';
import { arrowOutput } from './write/index.ts';

/** For the chunk, and for windows on compressed buffers. */
const CHUNKS_HELD = 4;

export function openArrow(versions: readonly FileVersion[], options: TableArguments['named']): ScanSource {
  const parsed = parseOptions(options);
  const files = mapFetching(versions, (version) => contentsOf(version, parsed));
  const columns = columnsOf(files, parsed);
  const rows = files.flatMap(({ batches }) => batches).reduce((sum, batch) => sum + BigInt(batch.rows), 0n);
  return {
    name: nameOfFiles(versions),
    columns,
    rows: Number(rows),
    maxRows: rows,
    morsels: files.reduce((sum, { batches }, file) => sum + morselsOf(file, batches, true).length, 0),
    valueCost: 2,
    shape(column) {
      const { type, statistics } = columns[column];
      return shapeOfType(type, statistics.nullable, statistics.range);
    },
    pathValues: (column) => columns[column].values,
    plan: (planned) =>
      planReading(
        files,
        planned.map((column) => columns[column]),
      ),
  };
}

export const arrowFormat: FileFormat<ArrowDetails> = {
  name: 'arrow',
  functions: ['read_arrow'],
  extensions: ['arrow', 'arrows', 'ipc', 'feather'],
  beginning: /^(ARROW1|\xff{4})/,
  output: arrowOutput,
  open: openArrow,
  prepare: (details) => prepareFrames(details.codecs),
  reader: (details, context) => new ArrowReader(details, context.workspace),
};

function planReading(
  contents: readonly Contents[],
  columns: readonly SourceColumn[],
): ReaderPlan<ArrowDetails> {
  verifyReadable(columns);
  const files = contents.map(({ version, isStream, layout, dictionaries }, file) => {
    const fields = columns.map((column) => column.fieldIn?.(file));
    return { version, isStream, layout, dictionaries, fields };
  });
  const byFile = files.map(({ fields }, file) => {
    const hasRuns = fields.some((field) => field && partsOf(field).some(({ kind }) => kind === 'runs'));
    return morselsOf(file, contents[file].batches, !hasRuns);
  });
  let end = 0;
  const fileEnds = byFile.map(({ length }) => (end += length));
  const details = {
    columns: columns.map(({ name, type, values }) => ({ name, type, values })),
    files,
    morsels: byFile.flat(),
    codecs: [...new Set(contents.flatMap(({ codecs }) => [...codecs]))],
  };
  return {
    format: 'arrow',
    morsels: end,
    fileEnds,
    bufferBytes: CHUNKS_HELD * chunkBytesFor(columns.length),
    details,
  };
}
