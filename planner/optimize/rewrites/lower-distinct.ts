/**
 * The engine has no DISTINCT aggregates. A lower aggregate removes the duplicates, by grouping on the
 * arguments too, and an upper one computes the calls.
 *
 * Calls with different arguments need different duplicates removed. Then each row is copied once for
 * each list of arguments, and a copy keeps only its own list, the others being NULL.
 */
import {
  type Aggregate,
  type AggregateCall,
  type Assignment,
  and,
  type ColumnRef,
  compare,
  constant,
  type Expr,
  exprKey,
  INTEGER,
  join,
  outputsOf,
  type Plan,
  passThrough,
  project,
  rewritePlan,
} from '../../plan/index.ts';
import {
  aggregateCall,
  coalesce,
  hasTwoSteps,
  inTwoSteps,
  type TwoSteps,
} from '../analysis/partial-aggregates.ts';
import type { Context } from '../rewrite.ts';

export function lowerDistinct(plan: Plan, context: Context): Plan {
  return rewritePlan(plan, (node) => {
    if (node.kind !== 'aggregate' || !node.calls.some(({ distinct }) => distinct)) return node;
    const calls = node.calls.map((call) => (call.fn.ignoresDuplicates ? { ...call, distinct: false } : call));
    const aggregate = { ...node, calls };
    const lists = argumentLists(calls);
    if (lists.length === 0) return aggregate;
    const needsCopies = lists.length > 1 || !calls.every((call) => call.distinct || hasTwoSteps(call));
    return needsCopies ? withCopies(aggregate, lists, context) : withoutCopies(aggregate, lists[0], context);
  });
}

/** The DISTINCT calls, grouped by what they read. */
function argumentLists(calls: readonly AggregateCall[]): AggregateCall[][] {
  const lists = new Map<string, AggregateCall[]>();
  for (const call of calls.filter(({ distinct }) => distinct)) {
    const key = `${call.args.map(exprKey).join()} ${call.filter ? exprKey(call.filter) : ''}`;
    lists.set(key, [...(lists.get(key) ?? []), call]);
  }
  return [...lists.values()];
}

/** What the two aggregates, and the projection above them, are made of. */
class Stack {
  private readonly keys: Assignment[] = [];
  private readonly lower: AggregateCall[] = [];
  private readonly upper: AggregateCall[] = [];
  private readonly results: Assignment[] = [];

  constructor(private readonly context: Context) {}

  addKey(expr: Expr): ColumnRef {
    const column = this.context.ids.fresh(expr.kind === 'column' ? expr.name : 'key', expr.type);
    this.keys.push({ column, expr });
    return column;
  }

  /** A row that is filtered out gets NULL arguments. For a call that counts those, one more key tells it apart. */
  addDistinct(calls: readonly AggregateCall[], conditions: readonly Expr[]): void {
    const [{ args, filter }] = calls;
    const tests = filter ? [...conditions, filter] : conditions;
    const guarded = (arg: Expr): Expr => ({
      kind: 'case',
      type: arg.type,
      args: [and(tests), arg, constant(null, arg.type)],
    });
    const keys = args.map((arg) => this.addKey(tests.length === 0 ? arg : guarded(arg)));
    const keepsNulls = tests.length > 0 && calls.some(({ fn }) => fn.keepsNulls);
    const passed = keepsNulls ? this.addKey(and(tests)) : undefined;
    for (const { column, fn } of calls) {
      this.upper.push({ column, fn, args: keys, distinct: false, filter: passed });
      this.results.push(passThrough(column));
    }
  }

  addPlain(column: ColumnRef, { partials, finals, result }: TwoSteps): void {
    this.lower.push(...partials);
    this.upper.push(...finals);
    this.results.push({ column, expr: result });
  }

  over(input: Plan, groups: readonly Assignment[]): Plan {
    const regrouped = groups.map(({ column, expr }) => ({ column, expr: this.addKey(expr) }));
    const lower: Plan = { kind: 'aggregate', inputs: [input], groups: this.keys, calls: this.lower };
    const upper: Plan = { kind: 'aggregate', inputs: [lower], groups: regrouped, calls: this.upper };
    if (this.lower.length === 0) return upper;
    return project(upper, [...groups.map(({ column }) => passThrough(column)), ...this.results]);
  }
}

function withoutCopies({ inputs, groups, calls }: Aggregate, list: AggregateCall[], context: Context): Plan {
  const stack = new Stack(context);
  stack.addDistinct(list, []);
  for (const call of calls) {
    if (!call.distinct) stack.addPlain(call.column, inTwoSteps(call, context));
  }
  return stack.over(inputs[0], groups);
}

function withCopies(
  { inputs: [input], groups, calls }: Aggregate,
  lists: AggregateCall[][],
  context: Context,
): Plan {
  const stack = new Stack(context);
  const plain = calls.filter(({ distinct }) => !distinct);
  const copy = context.ids.fresh('copy', INTEGER);
  const numbers = Array.from({ length: lists.length + Math.min(1, plain.length) }, (_, index) =>
    constant(BigInt(index), INTEGER),
  );
  for (const [index, list] of lists.entries()) stack.addDistinct(list, [compare('=', copy, numbers[index])]);
  const keptCopy = stack.addKey(copy);
  for (const call of plain) {
    const [below, above] = [copy, keptCopy].map((column) => compare('=', column, numbers[lists.length]));
    stack.addPlain(call.column, inOwnCopy(call, below, above, context));
  }
  // Groups are computed before rows are copied, in case they are volatile.
  const computed = groups.map(({ column, expr }) => ({
    column: context.ids.fresh(column.name, column.type),
    expr,
  }));
  const rows = project(input, [...outputsOf(input).map(passThrough), ...computed]);
  const copies: Plan = {
    kind: 'values',
    inputs: [],
    columns: [copy],
    rows: numbers.map((number) => [number]),
  };
  const regrouped = groups.map(({ column }, index) => ({ column, expr: computed[index].column }));
  return stack.over(join('inner', rows, copies, []), regrouped);
}

/** The plain calls share a copy with no arguments, which is one row a group: `min` picks that row's value. */
function inOwnCopy(call: AggregateCall, below: Expr, above: Expr, context: Context): TwoSteps {
  const { name, type } = call.column;
  const partial = {
    ...call,
    column: context.ids.fresh(name, type),
    filter: and(call.filter ? [below, call.filter] : [below]),
  };
  const final = aggregateCall('min', [partial.column], context, above);
  const { overNothing } = call.fn;
  const result = overNothing === null ? final.column : coalesce(final.column, constant(overNothing, type));
  return { partials: [partial], finals: [final], result };
}
