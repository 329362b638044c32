/** Tables in the arena: how segments are written and scanned. Which segments make a table is decided above. */
export { packRows, rowsOfChunk, rowsOfSegment } from './rows.ts';
export { type ColumnBounds, isCodedIn, SEGMENT_ROWS, segmentBounds, segmentRows } from './segment.ts';
export { type ColumnSummary, emptySummary, mergeSummaries } from './summary.ts';
export { type ScannedSegment, type StoredColumn, scratchSource, tableSource } from './table-source.ts';
export type { TableTarget, Written, WrittenSegment } from './table-writer.ts';
export { emptySketch, mergeSketches, type Sketch } from './distinct.ts';
export * from './marks.ts';
export type { FileColumn, SegmentFile } from './segment-file.ts';
export { ColumnCache, vocabularyPages } from './cache/index.ts';
export { freeSegment, keepSegment, PackedMemory, packedPages } from './write/segment-memory.ts';
