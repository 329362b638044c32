/** Turns the planner's expressions into code, for the rows of a pipeline and for constants alike. */
export { evaluateConstants, evaluateOver } from './constants.ts';
export { emitExpression } from './emit.ts';
export { Scope } from './scope.ts';
