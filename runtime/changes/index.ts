/**
 * Changes tables by running queries that write: the statements that edit them, the checks of their keys, commits and
 * compaction. `storage/` keeps the versions that result, and runs no query.
 */
export { commit } from './commit.ts';
export { checkpoint } from './compact.ts';
export { Editor } from './editor.ts';
export { write } from './write.ts';
export { emptyTable, sketched, summariesOf, takeSegments, type Writing, writeRows } from './written.ts';
