/** Decoded columns of segments on disk, kept in whatever memory their database has to spare. */
export { type CacheHandle, ColumnCache } from './column-cache.ts';
export { FileScan } from './file-scan.ts';
export { Recoder } from './recoder.ts';
export { vocabularyPages } from './vocabulary.ts';
