/**
 * Writes a plan as Trino's SQL, with our meaning. What cannot have it there is NOT_SUPPORTED.
 *
 *   carriers.ts, types.ts    how our values are stored and held there
 *   keys.ts                  how they are compared
 *   expressions.ts, casts.ts, functions/, aggregates.ts, windows.ts
 *   relations.ts             one common table for each node of the plan
 */
export { type Carriage, carriageOf, isPlainName } from './carriers.ts';
export { toTrino } from './relations.ts';
export { quoted, textLiteral, UNSUPPORTED_VALUE } from './text.ts';
export { declaredType } from './types.ts';
