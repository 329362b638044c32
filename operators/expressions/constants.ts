/** Evaluates expressions for the planner, by compiling them like any other: there is no interpreter. */
import {
  asSqlError,
  ColumnIds,
  type ColumnRef,
  type Datum,
  type Expr,
  exprKey,
  isByteString,
  mapArgs,
  Recent,
  someExpr,
  typeName,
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
const OPERATORS = ['+', '-', '*', '/', '//', '%', '||'];
const MAX_KEPT_KEY = 1000;

/** An expression, with the values of the columns that it reads: once for each row. */
interface Template {
  readonly expr: Expr;
  readonly columns: readonly ColumnRef[];
  readonly rows: readonly (readonly Datum[])[];
}

interface Compiled {
  readonly name: string;
  /** The offset of the first of the columns' cells. */
  readonly inputs: number;
  readonly result: Shape;
}

/** These make the same code whatever their operands are. */
function takesAnyValue(expr: Expr): boolean {
  return expr.kind === 'cast' || (expr.kind === 'call' && OPERATORS.includes(expr.fn.name));
}

/** The constants of casts and operators are taken out, so that a thousand casts of dates share one function. */
function templateOf(whole: Expr): Template {
  const [ids, columns, row] = [new ColumnIds(), [] as ColumnRef[], [] as Datum[]];
  const lifted = (expr: Expr): Expr => {
    if (expr.kind !== 'constant' || expr.type.kind === 'null')
      return takesAnyValue(expr) ? mapArgs(expr, lifted) : expr;
    row.push(expr.value);
    return columns[columns.push(ids.fresh('input', expr.type)) - 1];
  };
  return { expr: lifted(whole), columns, rows: [row] };
}

function keyOf({ expr, columns }: Template): string {
  return `${exprKey(expr)} ${columns.map(({ type }) => typeName(type)).join()}`;
}

function cellAt(address: number, shape: Shape): Vector {
  return { data: address, nulls: address + CELL_FLAG, width: widthOf(shape) };
}

class Evaluator {
  private readonly module = new ModuleBuilder();
  private readonly data = new DataBlock();
  private readonly heap = this.data.reserve(HEAP_RECORD_BYTES);
  private readonly resultCell = this.data.reserve(CELL_BYTES);
  private readonly compiled = new Map<string, Compiled | Error>();

  private readonly code: WebAssembly.Module;

  /** It can then evaluate any of these templates, with any rows. */
  constructor(
    templates: readonly Template[],
    private readonly timeZone: string,
  ) {
    for (const template of templates) this.compile(template);
    this.code = compileModule(this.module.encode());
  }

  evaluate(templates: readonly Template[], workspace: Workspace): (Datum | Error)[] {
    const codes = templates.map((template) => this.compile(template));
    const base = workspace.allocate(this.data.bytes);
    this.data.writeTo(base);
    const heap = workspace.heap(base + this.heap);
    const exports = instantiate(this.code, arena().memory, base);
    return templates.flatMap(({ expr, columns, rows }, index): (Datum | Error)[] => {
      const code = codes[index];
      if (code instanceof Error) return rows.map(() => code);
      const inputs = columns.map(({ type }, at) =>
        cellAt(base + code.inputs + at * CELL_BYTES, shapeOfType(type, true)),
      );
      const result = cellAt(base + this.resultCell, code.result);
      const kind = isByteString(expr.type) && expr.type.kind !== 'varchar' ? 'bytes' : code.result.kind;
      return rows.map((row) => {
        try {
          rewindHeap(heap);
          for (const [at, input] of inputs.entries()) writeDatum(input, 0, row[at], heap);
          (exports[code.name] as () => void)();
          return readDatum(kind, result, 0);
        } catch (error) {
          return asSqlError(error);
        }
      });
    });
  }

  private compile(template: Template): Compiled | Error {
    const key = keyOf(template);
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

  private emit(name: string, { expr, columns }: Template): Compiled {
    const inputs = this.data.reserve(columns.length * CELL_BYTES);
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
        const scope = new Scope(e, (_, id) => {
          const at = columns.findIndex((column) => column.id === id);
          return load(e, place(inputs + at * CELL_BYTES, shapeOfType(columns[at].type, true)));
        });
        const value = decoded(e, emitExpression(scope, expr));
        result = { ...shapeOf(value), nullable: true };
        store(e, place(this.resultCell, result), value);
      }),
    );
    return { name, inputs, result };
  }
}

export function evaluateConstants(exprs: readonly Expr[], timeZone = 'UTC'): (Datum | Error)[] {
  const batches = Array.from({ length: Math.ceil(exprs.length / MAX_BATCH) }, (_, index) =>
    exprs.slice(index * MAX_BATCH, (index + 1) * MAX_BATCH),
  );
  return batches.flatMap((batch) => evaluateBatch(batch.map(templateOf), timeZone));
}

export function evaluateOver(
  expr: Expr,
  columns: Template['columns'],
  rows: Template['rows'],
  timeZone = 'UTC',
): (Datum | Error)[] {
  return evaluateBatch([{ expr, columns, rows }], timeZone);
}

const evaluators = new Recent<string, Evaluator>(64);

/** One that holds no value, and no function of the user's, is kept for the next statement. */
function evaluatorOf(templates: readonly Template[], timeZone: string): Evaluator {
  const make = (): Evaluator => new Evaluator(templates, timeZone);
  const isGeneral = ({ expr }: Template): boolean =>
    !someExpr(expr, (node) => node.kind !== 'column' && !takesAnyValue(node));
  if (!templates.every(isGeneral)) return make();
  const key = [timeZone, ...new Set(templates.map(keyOf))].join('\n');
  return key.length > MAX_KEPT_KEY ? make() : evaluators.get(key, make);
}

function evaluateBatch(templates: readonly Template[], timeZone: string): (Datum | Error)[] {
  const workspace = new Workspace(arena().openOwner(ARENA_BYTES));
  try {
    return evaluatorOf(templates, timeZone).evaluate(templates, workspace);
  } finally {
    arena().closeOwner(workspace.owner);
  }
}
