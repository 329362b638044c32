/** UNION is a distinct UNION ALL. INTERSECT and EXCEPT are semi and anti joins in which NULLs match. */
import {
  type ColumnRef,
  commonTypeOf,
  compare,
  type Expr,
  join,
  type Plan,
  project,
  type Query,
  type SqlType,
  sameType,
  VARCHAR,
} from '../plan/index.ts';
import type { Position, SetOperation } from '../sql/syntax.ts';
import { type Context, counted, invalid } from './context.ts';
import { convert, mismatch } from './conversion.ts';
import { distinct, type Relation, unionAll } from './decorrelate/index.ts';
import { bindBody } from './query.ts';
import type { Surroundings } from './scope.ts';

export function bindSetOperation(surroundings: Surroundings, { op, operands, at }: SetOperation): Query {
  const { context } = surroundings;
  const construct = op.toUpperCase();
  context.descend(1, at);
  const queries = operands.map((operand) => bindBody(surroundings, operand));
  context.ascend(1);

  const [{ outputs }] = queries;
  for (const [index, query] of queries.entries()) {
    if (query.outputs.length === outputs.length) continue;
    const counts = `${counted(outputs.length, 'column')} on one side and ${query.outputs.length} on the other`;
    throw invalid(`${construct} has ${counts}`, operands[index].at);
  }
  const types = outputs.map((_, index) =>
    stackedType(
      queries.map((query) => query.outputs[index].column),
      construct,
      at,
    ),
  );
  const inputs = queries.map((query) => withTypes(context, query, types, at));
  const { plan, columns } = combine(context, op, inputs, at);
  return { plan, outputs: outputs.map(({ name }, index) => ({ name, column: columns[index] })) };
}

/** The type of a column whose values come from several places. Anything can be stacked with text. */
export function stackedType(exprs: readonly Expr[], construct: string, at: Position): SqlType {
  const type = commonTypeOf(exprs);
  if (type !== undefined) return type;
  if (exprs.some((expr) => expr.type.kind === 'varchar')) return VARCHAR;
  throw mismatch((types) => `A column of ${construct} cannot mix ${types}`, exprs, at);
}

function withTypes(
  context: Context,
  { plan, outputs }: Query,
  types: readonly SqlType[],
  at: Position,
): Relation {
  const columns = outputs.map(({ column }) => column);
  if (columns.every((column, index) => sameType(column.type, types[index]))) return { plan, columns };
  const assignments = columns.map((column, index) => ({
    column: context.ids.fresh(column.name, types[index]),
    expr: convert(context, column, types[index], at),
  }));
  return { plan: project(plan, assignments), columns: assignments.map(({ column }) => column) };
}

function combine(
  context: Context,
  op: SetOperation['op'],
  inputs: readonly Relation[],
  at: Position,
): Relation {
  const { ids } = context;
  if (op === 'union all') return unionAll(ids, inputs);
  if (op === 'union') return distinct(ids, unionAll(ids, inputs));

  const [first, ...others] = inputs;
  const sameRow = (columns: readonly ColumnRef[]): Expr[] =>
    columns.map((column, index) => compare('is', first.columns[index], column));
  let plan: Plan = first.plan;
  for (const other of op === 'except' ? [unionAll(ids, others)] : others) {
    plan = join(op === 'except' ? 'anti' : 'semi', plan, other.plan, sameRow(other.columns));
    context.checkHeight(plan, at);
  }
  return distinct(ids, { plan, columns: first.columns });
}
