import { type Range, rangeUnion } from '../../planner/index.ts';
import type { Dictionary } from '../memory/index.ts';
import { emptySketch, mergeSketches, type Sketch } from './distinct.ts';

/** What is known of a column over some segments. */
export interface ColumnSummary {
  readonly nullable: boolean;
  /** For an exact type, once there is a value. */
  readonly range?: Range;
  readonly sketch: Sketch;
  /** For text. It only grows, so a code means the same in every segment. */
  readonly dictionary?: Dictionary;
  /** Every segment holds codes. Once one has not fitted the dictionary, no later one tries. */
  readonly isCoded: boolean;
}

export function emptySummary(): ColumnSummary {
  return { nullable: false, sketch: emptySketch(), isCoded: true };
}

export function mergeSummaries(a: ColumnSummary, b: ColumnSummary): ColumnSummary {
  return {
    nullable: a.nullable || b.nullable,
    range: a.range && b.range ? rangeUnion(a.range, b.range) : (a.range ?? b.range),
    sketch: mergeSketches(a.sketch, b.sketch),
    dictionary: (b.dictionary?.size ?? -1) > (a.dictionary?.size ?? -1) ? b.dictionary : a.dictionary,
    isCoded: a.isCoded && b.isCoded,
  };
}
