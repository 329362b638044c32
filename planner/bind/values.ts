import {
  asOutputs,
  type Expr,
  outputsOf,
  type Plan,
  project,
  type Query,
  type SqlType,
} from '../plan/index.ts';
import type { Expression, ValuesList } from '../sql/syntax.ts';
import { counted, invalid } from './context.ts';
import { convert, isConstant } from './conversion.ts';
import { ONE_ROW } from './decorrelate/index.ts';
import { bindExpression } from './expressions.ts';
import { NO_NAMES, Scope, type Surroundings } from './scope.ts';
import { stackedType } from './set-operations.ts';
import { attachSubqueries } from './subqueries.ts';

/** An INSERT gives `targets`, so that each value converts straight to its column's type. */
export function bindValues(
  surroundings: Surroundings,
  syntax: ValuesList,
  targets?: readonly { readonly type: SqlType; readonly fallback: () => Expr }[],
): Query {
  const { context } = surroundings;
  const scope = new Scope(surroundings, NO_NAMES, 'VALUES');
  const width = syntax.rows[0].length;
  const bindValue = (value: Expression, index: number): Expr =>
    (value.kind === 'default' ? targets?.[index]?.fallback() : undefined) ?? bindExpression(scope, value);
  const written = syntax.rows.map((row) => {
    if (row.length === width) return row.map(bindValue);
    throw invalid(`This row has ${counted(row.length, 'value')}, but the first has ${width}`, row[0].at);
  });
  const columns = written[0].map((_, index) => {
    const type =
      targets?.[index]?.type ??
      stackedType(
        written.map((row) => row[index]),
        'VALUES',
        syntax.at,
      );
    return context.ids.fresh(`col${index}`, type);
  });
  const rows = written.map((row, number) =>
    row.map((value, index) => convert(context, value, columns[index].type, syntax.rows[number][index].at)),
  );
  const outputs = asOutputs(columns);
  if (rows.every(isConstantRow)) return { plan: { kind: 'values', inputs: [], columns, rows }, outputs };

  const pieces = splitRows(rows).map((run) => {
    const own = columns.map(({ name, type }) => context.ids.fresh(name, type));
    if (isConstantRow(run[0])) return { kind: 'values', inputs: [], columns: own, rows: run } satisfies Plan;
    const { plan, exprs } = attachSubqueries(scope, ONE_ROW, run[0]);
    return project(
      plan,
      exprs.map((expr, index) => ({ column: own[index], expr })),
    );
  });
  return { plan: { kind: 'union', inputs: pieces, columns, sources: pieces.map(outputsOf) }, outputs };
}

function isConstantRow(row: readonly Expr[]): boolean {
  return row.every(isConstant);
}

/** Runs of constant rows, and every other row alone: a `values` node holds only what planning can evaluate. */
function splitRows(rows: readonly Expr[][]): Expr[][][] {
  const runs: Expr[][][] = [];
  for (const row of rows) {
    const last = runs.at(-1);
    if (last !== undefined && isConstantRow(last[0]) && isConstantRow(row)) last.push(row);
    else runs.push([row]);
  }
  return runs;
}
