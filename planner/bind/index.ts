/** Resolves the names and types of a syntax tree, and builds a plan in which no subquery is left. */
export { bind } from './bind.ts';
export { scanAll, unionAll } from './decorrelate/index.ts';
export { requestText } from './materialized-views.ts';
export { bindPartitionKeys } from './partition-keys.ts';
export { createStatement } from './show-create.ts';
export { typeNamed } from './type-names.ts';
export * from './statement.ts';
export { closest, didYouMean } from './suggest.ts';
export { type Described, describeRelations } from './information-schema.ts';
export { numberLiteral, stringLiteral } from './literals.ts';
