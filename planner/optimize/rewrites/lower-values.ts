/** Values are data to the engine. A row that must be computed becomes a projection, in a union with the rest. */
import {
  type ColumnIds,
  type Expr,
  type Plan,
  project,
  outputsOf,
  rewritePlan,
  type Values,
} from '../../plan/index.ts';
import { type Context, oneRow } from '../rewrite.ts';
import { foldConstants } from './fold-constants.ts';

type Row = readonly Expr[];

export function lowerValues(plan: Plan, context: Context): Plan {
  return rewritePlan(plan, (node) => {
    if (node.kind !== 'values' || node.rows.every(isData)) return node;
    // Even with folding switched off, a thousand rows of dates must not become a thousand pipelines.
    const folded = foldConstants(node, context) as Values;
    return folded.rows.every(isData) ? folded : asUnion(folded, context.ids);
  });
}

function isData(row: Row): boolean {
  return row.every(({ kind }) => kind === 'constant');
}

function asUnion({ columns, rows }: Values, ids: ColumnIds): Plan {
  const runs: Row[][] = [];
  for (const row of rows) {
    const run = runs.at(-1);
    if (run !== undefined && isData(run[0]) && isData(row)) run.push(row);
    else runs.push([row]);
  }
  const inputs = runs.map((run): Plan => {
    const own = runs.length === 1 ? columns : columns.map(({ name, type }) => ids.fresh(name, type));
    if (isData(run[0])) return { kind: 'values', inputs: [], columns: own, rows: run };
    const assignments = own.map((column, position) => ({ column, expr: run[0][position] }));
    return project(oneRow(), assignments);
  });
  return inputs.length === 1 ? inputs[0] : { kind: 'union', inputs, columns, sources: inputs.map(outputsOf) };
}
