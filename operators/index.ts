/**
 * Compiles a stage graph to one WebAssembly module, and runs its pipelines a batch at a time.
 * It knows blocks, and nothing of actors, mailboxes or threads.
 */
export { formatDatum, formatUnpacked, keyProblem, parseAny } from './functions/casts/index.ts';
export { urlEncode } from './functions/text/paths.ts';
export { findZone } from './functions/time/zones.ts';
export { CallFailed, connectLine, type Pending, type Question } from './functions/user/line.ts';
export { type UserSignature, userFunction } from './functions/user/signature.ts';
export { Packer, pack, type Unpacked, Unpacker, unpack } from './values/index.ts';
export { functions, functionsIn } from './functions/index.ts';
export * from './memory/index.ts';
export { type Block, type BlockLayout, chunkOf, releaseBlock, sequenceOf } from './exchange/block.ts';
export type { Inlet, Outlet } from './exchange/channel.ts';
export * from './formats/index.ts';
export { type InstanceReport, prepareStages, StageInstance } from './instance.ts';
export type { ClassPart, Milestone, Surroundings } from './pipeline/context.ts';
export type { Wait, Work } from './pipeline/step.ts';
export { compileProgram, type Program, type StageProgram, type Target, withOtherRows } from './program.ts';
export type { Room } from './spill/allowance.ts';
export { type BlockFile, byPart, type Extent, imageBytesOf, rowsOf, TempFiles } from './spill/temp-files.ts';
export * from './tables/index.ts';
export { instantiate, Stopped } from './wasm/index.ts';
export { VERSION } from './version.ts';
export { renamePatiently } from './spill/rename.ts';
