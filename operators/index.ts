/**
 * Compiles a stage graph to one WebAssembly module, and runs its pipelines a batch at a time.
 * It knows blocks, and nothing of actors, mailboxes or threads.
 */
export { formatDatum } from './functions/casts/index.ts';
export { functions } from './functions.ts';
export * from './memory/index.ts';
