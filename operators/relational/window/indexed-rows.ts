import type { Expr } from '../../../planner/index.ts';
import { emitExpression, type Scope } from '../../expressions/index.ts';
import { type StageCompiler, stateWord } from '../../pipeline/compiler.ts';
import { type Flow, Frame, rowAt } from '../../pipeline/flow.ts';
import { consecutiveRows, type StoredColumns } from '../../pipeline/stored-rows.ts';
import type { Emitter, Value } from '../../values/index.ts';
import type { I32 } from '../../wasm/index.ts';

/** Stored rows that lie side by side, and are known by their index. */
export class IndexedRows {
  /** Words of the state. */
  readonly firstRow: number;
  readonly rowCount: number;
  private readonly flow: Flow;

  constructor(
    stage: StageCompiler,
    readonly stored: StoredColumns,
    /** Of a partition. */
    readonly maxRows: bigint,
  ) {
    this.firstRow = stage.reserve(4);
    this.rowCount = stage.reserve(4);
    const frame = new Frame();
    const columns = stored.columnsOf(consecutiveRows(frame, this.firstRow, stored.layout.bytes));
    this.flow = { frame, columns, maxRows };
  }

  rows(e: Emitter): I32 {
    return stateWord(e, this.rowCount);
  }

  row(e: Emitter, index: I32): Scope {
    return rowAt(e, this.flow, index);
  }

  value(e: Emitter, index: I32, expr: Expr): Value {
    return emitExpression(this.row(e, index), expr);
  }

  indexOf(e: Emitter, row: I32): I32 {
    return e.f.let(row.sub(stateWord(e, this.firstRow)).divU(this.stored.layout.bytes));
  }
}
