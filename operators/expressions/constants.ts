/** Evaluates expressions that read no column, by compiling them like any other: there is no interpreter. */
import {
  asSqlError,
  ColumnIds,
  type ColumnRef,
  type Datum,
  type Expr,
  exprKey,
  isByteString,
} from '../../planner/index.ts';
import {
  ARENA_BYTES,
  arena,
  HEAP_RECORD_BYTES,
  readDatum,
  rewindHeap,
  type Shape,
  shapeOfType,
  type Vector,
  Workspace,
  widthOf,
  writeDatum,
} from '../memory/index.ts';
import { DataBlock, decoded, Emitter, load, type Place, shapeOf, store } from '../values/index.ts';
import { compileModule, DATA_BASE, instantiate, ModuleBuilder, routine } from '../wasm/index.ts';
import { emitExpression } from './emit.ts';
import { Scope } from './scope.ts';

/** A value and, after it, its NULL flag. */
const CELL_BYTES = 32;
const CELL_FLAG = 16;
/** Each expression may become an export, and V8 limits those of a module. */
const MAX_BATCH = 10_000;

/** An expression, perhaps with its one constant taken out, so that a thousand casts of dates share one function. */
interface Template {
  readonly expr: Expr;
  readonly input?: { readonly column: ColumnRef; readonly datum: Datum };
}

function templateOf(expr: Expr): Template {
  const [operand] = expr.args;
  if (expr.kind !== 'cast' || operand.kind !== 'constant') return { expr };
  const column = new ColumnIds().fresh('input', operand.type);
  return { expr: { ...expr, args: [column] }, input: { column, datum: operand.value } };
}

class Evaluator {
  private readonly module = new ModuleBuilder();
  private readonly data = new DataBlock();
  private readonly heap = this.data.reserve(HEAP_RECORD_BYTES);
  private readonly inputCell = this.data.reserve(CELL_BYTES);
  private readonly resultCell = this.data.reserve(CELL_BYTES);
  private readonly compiled = new Map<string, { name: string; result: Shape } | Error>();

  constructor(private readonly timeZone: string) {}

  evaluate(exprs: readonly Expr[], workspace: Workspace): (Datum | Error)[] {
    const calls = exprs.map(templateOf).map((template) => ({ template, code: this.compile(template) }));
    const base = workspace.allocate(this.data.bytes);
    this.data.writeTo(base);
    const heap = workspace.heap(base + this.heap);
    const exports = instantiate(compileModule(this.module.encode()), arena().memory, base);
    const cell = (offset: number, shape: Shape): Vector => ({
      data: base + offset,
      nulls: base + offset + CELL_FLAG,
      width: widthOf(shape),
    });
    return calls.map(({ template: { expr, input }, code }) => {
      if (code instanceof Error) return code;
      try {
        rewindHeap(heap);
        if (input)
          writeDatum(cell(this.inputCell, shapeOfType(input.column.type, true)), 0, input.datum, heap);
        (exports[code.name] as () => void)();
        const isBinary = isByteString(expr.type) && expr.type.kind !== 'varchar';
        return readDatum(isBinary ? 'bytes' : code.result.kind, cell(this.resultCell, code.result), 0);
      } catch (error) {
        return asSqlError(error);
      }
    });
  }

  private compile(template: Template): { name: string; result: Shape } | Error {
    const key = `${exprKey(template.expr)} ${JSON.stringify(template.input?.column.type)}`;
    let code = this.compiled.get(key);
    if (code === undefined) {
      try {
        code = this.emit(`constant${this.compiled.size}`, template);
      } catch (error) {
        code = asSqlError(error);
      }
      this.compiled.set(key, code);
    }
    return code;
  }

  private emit(name: string, { expr, input }: Template): { name: string; result: Shape } {
    const place = (offset: number, shape: Shape): Place => ({
      shape,
      value: { base: DATA_BASE, offset },
      nullFlag: { base: DATA_BASE, offset: offset + CELL_FLAG },
    });
    let result = shapeOfType(expr.type, true);
    this.module.export(
      routine(name, [], [], (f) => {
        const e = new Emitter(
          f,
          this.data,
          {
            scratchHeap: () => DATA_BASE.add(this.heap),
            reserve: (bytes) => DATA_BASE.add(this.data.reserve(bytes)),
          },
          this.timeZone,
        );
        const inputShape = shapeOfType((input?.column ?? expr).type, true);
        const scope = new Scope(e, () => load(e, place(this.inputCell, inputShape)));
        const value = decoded(e, emitExpression(scope, expr));
        result = { ...shapeOf(value), nullable: true };
        store(e, place(this.resultCell, result), value);
      }),
    );
    return { name, result };
  }
}

export function evaluateConstants(exprs: readonly Expr[], timeZone = 'UTC'): (Datum | Error)[] {
  const batches = Array.from({ length: Math.ceil(exprs.length / MAX_BATCH) }, (_, index) =>
    exprs.slice(index * MAX_BATCH, (index + 1) * MAX_BATCH),
  );
  return batches.flatMap((batch) => evaluateBatch(batch, timeZone));
}

function evaluateBatch(exprs: readonly Expr[], timeZone: string): (Datum | Error)[] {
  const workspace = new Workspace(arena().openOwner(ARENA_BYTES));
  try {
    return new Evaluator(timeZone).evaluate(exprs, workspace);
  } finally {
    arena().closeOwner(workspace.owner);
  }
}
