/** UNION is a distinct UNION ALL. INTERSECT and EXCEPT are semi and anti joins in which NULLs match. */
import {
  asOutputs,
  type ColumnRef,
  commonTypeOf,
  compare,
  constant,
  type Expr,
  join,
  NULL,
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
import { assigned, distinct, numbered, type Relation, unionAll } from './decorrelate/index.ts';
import { bindBody } from './query.ts';
import type { Surroundings } from './scope.ts';

export function bindSetOperation(
  surroundings: Surroundings,
  { op, operands, byName, at }: SetOperation,
): Query {
  const { context } = surroundings;
  const construct = op.toUpperCase();
  context.descend(1, at);
  const written = operands.map((operand) => bindBody(surroundings, operand));
  context.ascend(1);
  const queries = byName ? alignedByName(context, written, at) : written;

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

/** Gives each query the columns of all, with NULL for those that it lacks. */
function alignedByName({ ids }: Context, queries: readonly Query[], at: Position): Query[] {
  const names = new Map<string, string>();
  for (const { name } of queries.flatMap(({ outputs }) => outputs))
    names.set(name.toLowerCase(), names.get(name.toLowerCase()) ?? name);
  return queries.map(({ plan, outputs }) => {
    const own = new Map(outputs.map(({ name, column }) => [name.toLowerCase(), column]));
    if (own.size < outputs.length)
      throw invalid('With BY NAME, no query may have two columns of one name', at);
    const assignments = [...names].map(([key, name]) => {
      const expr = own.get(key) ?? constant(null, NULL);
      return { column: ids.fresh(name, expr.type), expr };
    });
    return {
      plan: project(plan, assignments),
      outputs: asOutputs(assigned(assignments)),
    };
  });
}

/** The type of a column whose values come from several places. Anything can be stacked with text. */
export function stackedType(exprs: readonly Expr[], construct: string, at: Position): SqlType {
  const type = commonTypeOf(exprs);
  if (type !== undefined) return type;
  if (exprs.some((expr) => expr.type.kind === 'varchar')) return VARCHAR;
  throw mismatch((types) => `A column of ${construct} cannot mix ${types}`, exprs, at);
}

export function withTypes(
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

  // With ALL, each copy of a row gets a number, and so matches one copy on the other side at most.
  const keepsCopies = op.endsWith('all');
  const told = (input: Relation): Relation => {
    if (!keepsCopies) return input;
    const { plan, column } = numbered(ids, input.plan, [...new Set(input.columns)], []);
    return { plan, columns: [...input.columns, column] };
  };
  const subtracts = op.startsWith('except');
  const [first, ...others] = (subtracts ? [inputs[0], unionAll(ids, inputs.slice(1))] : inputs).map(told);
  const sameRow = (columns: readonly ColumnRef[]): Expr[] =>
    columns.map((column, index) => compare('is', first.columns[index], column));
  let plan: Plan = first.plan;
  for (const other of others) {
    plan = join(subtracts ? 'anti' : 'semi', plan, other.plan, sameRow(other.columns));
    context.checkHeight(plan, at);
  }
  const result = { plan, columns: inputs[0].columns };
  return keepsCopies ? result : distinct(ids, result);
}
