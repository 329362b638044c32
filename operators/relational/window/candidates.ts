/** The rows that pass a test, numbered in order, so that counting or skipping any number takes constant time. */
import type { Emitter } from '../../values/index.ts';
import { type I32, i32, select } from '../../wasm/index.ts';
import type { Span, WindowCompiler } from './compiler.ts';

export interface Candidates {
  /** The numbers of those among these rows. */
  within(e: Emitter, rows: Span): Span;
  rowOf(e: Emitter, candidate: I32): I32;
}

export const EVERY_ROW: Candidates = { within: (_, rows) => rows, rowOf: (_, candidate) => candidate };

export function candidatesWhere(w: WindowCompiler, passes: (e: Emitter, row: I32) => I32): Candidates {
  const [before, rows] = [w.words(), w.words()];
  w.pass('numberRows', (e, row) => {
    const count = e.f.let(select(row, before.get(e, row), i32(0)));
    before.set(e, row, count);
    before.set(e, row.add(1), count.add(passes(e, row)));
    rows.set(e, count, row);
  });
  return {
    within: (e, { start, end }) => ({
      start: e.f.let(before.get(e, start)),
      end: e.f.let(before.get(e, end)),
    }),
    rowOf: (e, candidate) => e.f.let(rows.get(e, candidate)),
  };
}
