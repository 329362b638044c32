/**
 * Compiles a stage graph to one WebAssembly module, and runs its pipelines a batch at a time.
 * It knows blocks, and nothing of actors, mailboxes or threads.
 */
export { formatDatum, formatUnpacked, keyProblem, parseAny } from './functions/casts/index.ts';
export { findZone } from './functions/time/zones.ts';
export { CallFailed, connectLine, type Pending, type Question } from './functions/user/line.ts';
export { type UserSignature, userFunction } from './functions/user/signature.ts';
export { Packer, pack, type Unpacked, Unpacker, unpack } from './values/index.ts';
export { functions, functionsIn } from './functions.ts';
export * from './memory/index.ts';
export { type Block, type BlockLayout, chunkOf, releaseBlock, sequenceOf } from './exchange/block.ts';
export type { Inlet, Outlet } from './exchange/channel.ts';
export { openArrow } from './formats/arrow/index.ts';
export { describeCsv, openCsv, sniffCsv } from './formats/csv/index.ts';
export { type Batches, batchesSource } from './formats/batches.ts';
export { unzstd } from './formats/codecs/zstd-stream.ts';
export { Argument, type OptionTable, readOptions } from './formats/files/arguments.ts';
export { type FileVersion, OpenFile, versionOf } from './formats/files/file.ts';
export { LateRow } from './formats/files/late-row.ts';
export { BLOCK, MIRROR_BLOCK_BYTES, NotFetched } from './formats/files/mirror.ts';
export { locating } from './formats/files/problems.ts';
export { openJson } from './formats/json/index.ts';
export { openParquet } from './formats/parquet/index.ts';
export { seriesSource } from './formats/series.ts';
export * from './formats/write/index.ts';
export { chunksOfValues, listedSource, valuesSource } from './formats/values.ts';
export type { Finding, ReaderPlan, ScanSource, SideTable } from './formats/source.ts';
export { type InstanceReport, prepareStages, StageInstance } from './instance.ts';
export type { ClassPart, Milestone, Surroundings } from './pipeline/context.ts';
export type { Wait, Work } from './pipeline/step.ts';
export { compileProgram, type Program, type StageProgram, type Target, withOtherRows } from './program.ts';
export type { Room } from './spill/allowance.ts';
export { type BlockFile, byPart, type Extent, imageBytesOf, rowsOf, TempFiles } from './spill/temp-files.ts';
export * from './tables/index.ts';
export { instantiate, Stopped } from './wasm/index.ts';
export { VERSION } from './version.ts';
