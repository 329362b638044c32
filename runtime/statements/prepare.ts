/** From a syntax tree to a program that actors can run. */
import { compileProgram, functionsIn, type Program, type TableTarget } from '../../operators/index.ts';
import {
  type BoundStatement,
  bind,
  type Catalog,
  type ColumnIds,
  cutIntoStages,
  optimize,
  type Parameter,
  type Query,
  type StageGraph,
  type Statement,
} from '../../planner/index.ts';
import type { Settings } from '../settings.ts';

export interface Prepared {
  readonly graph: StageGraph;
  readonly program: Program;
  readonly planMs: number;
  readonly compileMs: number;
}

export function bindStatement(
  statement: Statement,
  catalog: Catalog,
  parameters: readonly Parameter[],
  { integerDivision, defaultNullOrder }: Settings,
  ids: ColumnIds,
): BoundStatement {
  const now = BigInt(Date.now()) * 1000n;
  return bind(statement, catalog, { parameters, integerDivision, defaultNullOrder, now }, ids);
}

export function planStages(query: Query, ids: ColumnIds, settings: Settings): StageGraph {
  const { joinOrder, disabledRewrites, threads, timeZone } = settings;
  const functions = functionsIn(timeZone);
  return cutIntoStages(optimize(query, { functions, ids, joinOrder, disabledRewrites, timeZone }), threads);
}

export function prepare(query: Query, ids: ColumnIds, settings: Settings, target?: TableTarget): Prepared {
  const start = performance.now();
  const graph = planStages(query, ids, settings);
  const planned = performance.now();
  const program = compileProgram(graph, settings, target);
  return { graph, program, planMs: planned - start, compileMs: performance.now() - planned };
}
