/**
 * What users call: it opens databases, keeps their tables and settings, takes each statement through the
 * planner and the actors, and turns the result's blocks into JavaScript values.
 *
 * This file and those that it imports reach past the other layers' indexes, so that only `open` loads the engine.
 */
export type { Adaptation, Progress } from '../actors/index.ts';
export { type ErrorCode, SqlError } from '../planner/errors.ts';
export { splitStatements } from '../planner/sql/lexer.ts';
export { Connection } from './connection.ts';
export { Database, open } from './database.ts';
export type { S3Options } from './files/index.ts';
export type { RowSource } from './loading/index.ts';
export type {
  Column,
  OpenOptions,
  QueryOptions,
  QueryResult,
  RegisterOptions,
  StatementOptions,
} from './options.ts';
export type { Params } from './parameters.ts';
export { drawProfile } from './profile/index.ts';
export type { Profile } from './profile/profile.ts';
export type { TypeOptions } from './results/index.ts';
export type { SettingOptions } from './settings.ts';
export { SqlFragment, sql } from './sql-tag.ts';
export type { QueryStats, SpoolStats, StageStats } from './statements/stats.ts';
export type { RowStream } from './stream.ts';
export type { TrinoOptions } from './trino/options.ts';
export type { FunctionOptions } from './user-functions.ts';
export type { RefreshTask } from './views/report.ts';
