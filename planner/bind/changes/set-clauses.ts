/** The SET of an UPDATE and of ON CONFLICT. */
import type { ColumnDefinition, Expr } from '../../plan/index.ts';
import type { SetClause } from '../../sql/commands.ts';
import type { Expression, Query } from '../../sql/syntax.ts';
import { callFunction, fieldsOf } from '../calls.ts';
import { counted, invalid } from '../context.ts';
import { convert } from '../conversion.ts';
import { defaultOf } from '../definitions.ts';
import { bindExpression } from '../expressions.ts';
import { bindQuery } from '../query.ts';
import type { Scope } from '../scope.ts';
import { defer } from '../subqueries.ts';
import { columnPositions, type Target } from '../targets.ts';

/** The new values, in their columns' types, by position in the table. */
export function bindSetClauses(
  scope: Scope,
  { name, definition: { columns } }: Target,
  clauses: readonly SetClause[],
): Map<number, Expr> {
  scope.refusesAggregates = 'SET';
  const positions = columnPositions(
    name,
    columns,
    clauses.flatMap((clause) => clause.columns),
  );
  const values = new Map<number, Expr>();
  for (const { columns: names, value } of clauses) {
    const own = positions.splice(0, names.length);
    const targets = own.map((position) => columns[position]);
    for (const [index, expr] of bindValues(scope, value, targets).entries())
      values.set(own[index], convert(scope.context, expr, targets[index].type, value.at));
  }
  return values;
}

function bindValues(scope: Scope, written: Expression, targets: readonly ColumnDefinition[]): Expr[] {
  const checkCount = (count: number): void => {
    if (count === targets.length) return;
    throw invalid(`SET has ${counted(count, 'value')} for ${counted(targets.length, 'column')}`, written.at);
  };
  if (targets.length > 1 && written.kind === 'subquery') {
    const fields = bindRowSubquery(scope, written.query);
    checkCount(fields.length);
    return fields;
  }
  const parts =
    targets.length > 1 && written.kind === 'call' && written.name === 'row' ? written.args : [written];
  checkCount(parts.length);
  return parts.map((part, index) =>
    part.kind === 'default' ? defaultOf(scope.context, targets[index]) : bindExpression(scope, part),
  );
}

/** The columns travel as one value, so that the subquery is joined once. */
function bindRowSubquery(scope: Scope, query: Query): Expr[] {
  const { context } = scope;
  const { at } = query;
  const { plan, outputs } = bindQuery(scope.inside(), query);
  const expr = callFunction(
    context,
    'row',
    outputs.map(({ column }) => column),
    at,
  );
  const row = defer(scope, { kind: 'scalar', plan, expr, at, usage: { attached: false } });
  return fieldsOf(context, row, at).map((field) => field.expr);
}
