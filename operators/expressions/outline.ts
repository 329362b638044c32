/**
 * Moves parts of a huge expression into functions of their own. V8 allows a function 50,000 variables, and
 * well before that its time to compile one grows faster than the code.
 */
import { type ColumnId, columnsIn, type Expr, required } from '../../planner/index.ts';
import { alignUp } from '../memory/index.ts';
import type { InstanceMemory, Value } from '../values/index.ts';
import { F64, type FunctionBuilder, I32, I64, i32, routine } from '../wasm/index.ts';
import { Scope } from './scope.ts';

/** In nodes. No expression that a person writes comes near the first. */
const MAX_INLINE_WEIGHT = 500;
const RUN_WEIGHT = 200;
const PART_BYTES = 8;

const argumentWeights = new WeakMap<Expr, number>();

function weightOfArguments(expr: Expr): number {
  if (expr.args.length === 0) return 0;
  let sum = argumentWeights.get(expr);
  if (sum === undefined) {
    sum = expr.args.reduce((total, arg) => total + weightOf(arg), 0);
    argumentWeights.set(expr, sum);
  }
  return sum;
}

/** How much code an expression leaves in the function that it is in. */
function weightOf(expr: Expr): number {
  const body = expr.kind === 'call' && expr.lambda ? weightOf(expr.lambda.body) : 0;
  const sum = weightOfArguments(expr);
  return 1 + body + (sum > MAX_INLINE_WEIGHT ? Math.ceil(sum / RUN_WEIGHT) : sum);
}

export function isHuge(expr: Expr): boolean {
  return weightOfArguments(expr) > MAX_INLINE_WEIGHT;
}

/** Cuts the arguments into runs that each suit one function, and have a multiple of `stride` of them. */
export function runsOf(args: readonly Expr[], stride = 1): Expr[][] {
  const runs: Expr[][] = [];
  let weight = RUN_WEIGHT;
  for (const [index, arg] of args.entries()) {
    if (weight >= RUN_WEIGHT && index % stride === 0) {
      runs.push([]);
      weight = 0;
    }
    runs[runs.length - 1].push(arg);
    weight += weightOf(arg);
  }
  return runs;
}

type Part = I32 | I64 | F64;

/** Where the parts of one value lie in a frame, by their names in the value. */
type Layout = readonly (readonly [name: string, part: Part, offset: number])[];

/** The memory through which values enter and leave one outlined function. It also holds what that one reserves. */
class Frame {
  bytes = 0;

  reserve(bytes: number, alignment = 16): number {
    const offset = alignUp(this.bytes, alignment);
    this.bytes = offset + bytes;
    return offset;
  }

  place(value: Value): Layout {
    return Object.entries(value).flatMap(([name, part]: [string, unknown]) =>
      part instanceof I32 || part instanceof I64 || part instanceof F64
        ? [[name, part, this.reserve(PART_BYTES, PART_BYTES)] as const]
        : [],
    );
  }
}

function write(f: FunctionBuilder, base: I32, layout: Layout): void {
  for (const [, part, offset] of layout) {
    if (part instanceof I32) f.store32(base, part, offset);
    else if (part instanceof I64) f.store64(base, part, offset);
    else f.storeF64(base, part, offset);
  }
}

function read(f: FunctionBuilder, base: I32, value: Value, layout: Layout): Value {
  const parts = layout.map(([name, part, offset]) => {
    if (part instanceof I32) return [name, f.let(base.loadI32(offset))];
    return [name, part instanceof I64 ? f.let(base.loadI64(offset)) : f.let(base.loadF64(offset))];
  });
  return { ...value, ...Object.fromEntries(parts) };
}

/** Runs `emit` in a new function, where it may read the columns that `exprs` do, and calls that here. */
export function outlined(
  scope: Scope,
  exprs: readonly Expr[],
  emit: (inside: Scope) => readonly Value[],
): Value[] {
  const { e } = scope;
  const frame = new Frame();
  const placed = (value: Value): readonly [Value, Layout] => [value, frame.place(value)];
  const inputs = new Map([...columnsIn(exprs)].map((id) => [id, placed(scope.column(id))]));
  let outputs: (readonly [Value, Layout])[] = [];
  let needsHeap = false;
  const part = routine('expression', [I32, I32], [], (f, base, heap) => {
    const instance: InstanceMemory = {
      scratchHeap() {
        needsHeap = true;
        return heap;
      },
      reserve: (bytes) => base.add(frame.reserve(bytes)),
    };
    const column = (_: Scope, id: ColumnId): Value => read(f, base, ...required(inputs.get(id), 'column'));
    outputs = emit(new Scope(e.within(f, instance), column)).map(placed);
    for (const [, layout] of outputs) write(f, base, layout);
  });
  e.f.include(part);
  const base = e.f.let(e.instance.reserve(frame.bytes));
  for (const [, layout] of inputs.values()) write(e.f, base, layout);
  e.f.call(part, base, needsHeap ? e.instance.scratchHeap() : i32(0));
  return outputs.map((output) => read(e.f, base, ...output));
}
