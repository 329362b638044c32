/**
 * Turns SQL text into a graph of stages. It is pure: no I/O and no threads, and it sees tables and
 * functions only through the interfaces in `plan/catalog.ts`.
 *
 *   text ─sql/→ syntax tree ─bind/→ plan ─optimize/→ better plan ─stages/→ stage graph
 *
 * `incremental/` makes the plans that keep a materialized view fresh, and `trino/` writes a plan as Trino's SQL.
 */
export * from './errors.ts';
export * from './pausable.ts';
export * from './recent.ts';
export * from './optimize/index.ts';
export * from './plan/index.ts';
export * from './stages/index.ts';
export * from './sql/index.ts';
export * from './bind/index.ts';
export * from './incremental/index.ts';
export * from './trino/index.ts';
export { Recent } from './recent.ts';
