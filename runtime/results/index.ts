/**
 * Copies chunks out of the arena for the caller, a column at a time.
 *
 *   rows.ts, assemble.ts, strings.ts   as objects or arrays
 *   values.ts, exact.ts                the JavaScript form of each type
 *   arrow.ts, arrow-*.ts               as Arrow
 *   texts.ts                           those JavaScript values as text or JSON
 */
export { type ArrowBuilder, arrowBuilder, loadArrow } from './arrow.ts';
export { describeColumns, type ResultColumn, resultColumnOf, uniqueNames } from './columns.ts';
export { heapGuard } from './heap.ts';
export { type RowOptions, rowReader, VALUES_AT_ONCE } from './rows.ts';
export { type CellWriter, isNumericType, jsonText, sqlText } from './texts.ts';
export { type TypeOptions, valueConverter } from './values.ts';
