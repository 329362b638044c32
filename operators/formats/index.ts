/**
 * What scans read and what COPY writes. A kind of file is a folder that exports a `FileFormat`, and an entry in
 * `file-formats.ts`. The folders share `files/`, `codecs/` and `write/`, and never import each other.
 */
export { openArrow } from './arrow/index.ts';
export { type Batches, batchesSource } from './batches.ts';
export { unzstd } from './codecs/zstd-stream.ts';
export { describeCsv, sniffCsv } from './csv/index.ts';
export type { FileFormat } from './file-format.ts';
export { FILE_FORMATS } from './file-formats.ts';
export { Argument, type OptionTable, readOptions } from './files/arguments.ts';
export { type FileVersion, OpenFile, versionOf } from './files/file.ts';
export { LateRow } from './files/late-row.ts';
export { BLOCK, MIRROR_BLOCK_BYTES, NotFetched } from './files/mirror.ts';
export { locating } from './files/problems.ts';
export { seriesSource } from './series.ts';
export type { Finding, ReaderPlan, ScanSource, SideTable } from './source.ts';
export { chunksOfValues, listedSource, valuesSource } from './values.ts';
export * from './write/index.ts';
