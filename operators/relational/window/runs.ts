/** Partitions and peer groups: runs of neighbouring rows with equal keys, each found in constant time. */
import type { SortKey } from '../../../planner/index.ts';
import type { Scope } from '../../expressions/index.ts';
import { type Emitter, notDistinct } from '../../values/index.ts';
import { type I32, i32, select } from '../../wasm/index.ts';
import type { Span, WindowCompiler, Words } from './compiler.ts';

export class Runs {
  /** Made only if some call asks. */
  private tables: { readonly numbers: Words; readonly starts: Words } | undefined;

  constructor(
    private readonly w: WindowCompiler,
    private readonly keys: readonly SortKey[],
  ) {}

  /** Runs are numbered from 0, through all partitions. */
  numberOf(e: Emitter, row: I32): I32 {
    return this.keys.length === 0 ? i32(0) : e.f.let(this.marked().numbers.get(e, row));
  }

  /** The run after the last starts where the rows end. */
  startOf(e: Emitter, run: I32): I32 {
    return e.f.let(this.keys.length === 0 ? run.mul(this.w.rows(e)) : this.marked().starts.get(e, run));
  }

  around(e: Emitter, row: I32): Span {
    const run = this.numberOf(e, row);
    return { start: this.startOf(e, run), end: this.startOf(e, run.add(1)) };
  }

  private marked(): { readonly numbers: Words; readonly starts: Words } {
    if (this.tables !== undefined) return this.tables;
    const { w } = this;
    const [numbers, starts] = [w.words(), w.words()];
    w.pass('markRuns', (e, row) => {
      const before = e.f.let(row.sub(row.ne(0)));
      const isNew = agree(this.keys, w.row(e, row), w.row(e, before)).isZero();
      const run = e.f.let(select(row, numbers.get(e, before).add(isNew), i32(0)));
      numbers.set(e, row, run);
      starts.set(e, i32(0), 0);
      starts.set(e, run.add(1), row.add(1));
    });
    this.tables = { numbers, starts };
    return this.tables;
  }
}

/** Whether two rows have the same keys. */
export function agree(keys: readonly SortKey[], first: Scope, second: Scope): I32 {
  const { e } = first;
  const same = e.f.let(i32(1));
  for (const { column } of keys)
    same.set(same.and(notDistinct(e, first.column(column.id), second.column(column.id))));
  return same;
}
