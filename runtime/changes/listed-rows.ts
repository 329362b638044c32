/** An INSERT of a few listed rows needs no query: its values are constants, and become inline segments at once. */
import {
  type ColumnId,
  constant,
  type Datum,
  type Expr,
  type Functions,
  outputsOf,
  type Plan,
  type Query,
  required,
  substitute,
} from '../../planner/index.ts';
import { type Runner } from '../statements/runner.ts';
import type { Row, Segment, TableState } from '../storage/model.ts';
import { INLINE_ROWS, placeKey } from '../storage/parts.ts';
import { withPlaces } from './places.ts';
import type { Writing } from './written.ts';

/** Each value that must be computed takes a function of its own, so more are quicker in a query. */
const MOST_COMPUTED = 256;

/** Undefined if the query is not a short list of rows. */
export function listedRows(runner: Runner, table: TableState, given: Query): Writing | undefined {
  const query = withPlaces(runner, table.definition, given);
  const { storage, functions } = runner;
  const rows = rowsOf(query.plan, functions);
  if (rows === undefined) return undefined;
  const columnIds = table.columns.map(({ id }) => id);
  const hasBucket = table.definition.distribution !== undefined;
  const places = new Map<string, Pick<Segment, 'bucket' | 'partition'> & { values: Row[] }>();
  for (const row of rows) {
    const values = query.outputs.map(({ column }) => datumOf(required(row.get(column.id), 'value')));
    const partition = values.splice(columnIds.length);
    const place = { bucket: hasBucket ? Number(partition.shift()) : 0, partition };
    const known = places.get(placeKey(place)) ?? { ...place, values: [] };
    places.set(placeKey(place), known);
    known.values.push(values);
  }
  const segments = [...places.values()].map(
    ({ values, ...place }): Segment => ({
      ...place,
      id: storage.newId(),
      rows: values.length,
      columnIds,
      data: { kind: 'inline', values },
    }),
  );
  for (const segment of segments) runner.atEnd(storage.keeper.hold(segment));
  return { rowCount: rows.length, segments, deleted: new Map() };
}

function rowsOf(plan: Plan, functions: Functions): Map<ColumnId, Expr>[] | undefined {
  let exprs: readonly (readonly Expr[])[] | undefined;
  if (plan.kind === 'values' && plan.rows.length < INLINE_ROWS) exprs = plan.rows;
  else if (plan.kind === 'project')
    exprs = rowsOf(plan.inputs[0], functions)?.map((row) =>
      plan.assignments.map(({ expr }) => substitute(expr, row)),
    );
  const columns = outputsOf(plan);
  return (exprs && evaluated(exprs, functions))?.map(
    (row) => new Map(row.map((value, at) => [columns[at].id, value])),
  );
}

function evaluated(
  rows: readonly (readonly Expr[])[],
  functions: Functions,
): readonly (readonly Expr[])[] | undefined {
  const open = rows.flatMap((row) => row.filter(({ kind }) => kind !== 'constant'));
  if (open.length === 0) return rows;
  // Casts of constants share their code.
  if (open.filter(({ kind, args }) => kind !== 'cast' || args[0].kind !== 'constant').length > MOST_COMPUTED)
    return undefined;
  const values = functions.evaluate(open).values();
  return rows.map((row) =>
    row.map((expr) => {
      if (expr.kind === 'constant') return expr;
      const value: Datum | Error = values.next().value ?? null;
      if (value instanceof Error) throw value;
      return constant(value, expr.type);
    }),
  );
}

/** What is kept must not change with the caller's buffer, and text must be what it will be in UTF-8. */
function datumOf(expr: Expr): Datum {
  const value = expr.kind === 'constant' ? expr.value : null;
  if (value instanceof Uint8Array) return new Uint8Array(value);
  return typeof value === 'string' ? Buffer.from(value).toString() : value;
}
