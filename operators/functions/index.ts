/**
 * Scalar functions, aggregates and casts. Each function is defined once, with its signature and its description
 * beside the code that emits it. `definition.ts` says what one is, `overloads.ts` how to write one, and
 * `registry.ts` lists the families.
 */
import type { Functions } from '../../planner/index.ts';
import { evaluateConstants, evaluateOver } from '../expressions/index.ts';
import { canCast } from './casts/index.ts';
import { aggregateFunction, functionNames, scalarFunction } from './registry.ts';

/** The built-in functions, as the planner sees them. */
export const functions: Functions = {
  scalar: scalarFunction,
  aggregate: aggregateFunction,
  names: functionNames,
  canCast,
  evaluate: evaluateConstants,
  evaluateOver,
};

export function functionsIn(timeZone: string): Functions {
  return {
    ...functions,
    evaluate: (exprs) => evaluateConstants(exprs, timeZone),
    evaluateOver: (expr, columns, rows) => evaluateOver(expr, columns, rows, timeZone),
  };
}
