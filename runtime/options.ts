/** What the methods of a database take and give, and the checks on what they take. */
import { inspect } from 'node:util';
import type { Logger } from 'pino';
import type { Progress } from '../actors/index.ts';
import { PERIOD_MS, SqlError } from '../planner/index.ts';
import { checkS3Options, type FileOptions } from './files/index.ts';
import { Parameters, type Params } from './parameters.ts';
import type { RowOptions, TypeOptions } from './results/index.ts';
import { readSettings, type SettingOptions, type Settings } from './settings.ts';
import { SqlFragment } from './sql-tag.ts';
import type { QueryStats } from './statements/stats.ts';
import { checkTrinoOptions, type TrinoOptions } from './trino/options.ts';

export interface OpenOptions extends SettingOptions, FileOptions {
  /** A pino logger. Without one, nothing is logged. */
  readonly logger?: Logger;
  /** Opens the database beside the process that writes to it, if any. Each statement sees the latest commit. */
  readonly readOnly?: boolean;
  /** How many refreshes of materialized views may wait. The default is 100. */
  readonly refreshQueueSize?: number;
  /** How many ended tasks each materialized view remembers. The default is 100. */
  readonly taskHistory?: number;
  /** How long a table keeps changes that a view has not read: milliseconds, or as in the default, `'7 days'`. */
  readonly changeLogRetention?: number | string;
  /** The server for `engine: 'trino'` and `PUBLISH DATABASE`. */
  readonly trino?: TrinoOptions;
}

export interface ViewOptions {
  readonly refreshQueueSize: number;
  readonly taskHistory: number;
  /** In milliseconds. */
  readonly changeLogRetention: number;
}

export interface StatementOptions extends SettingOptions {
  /** Aborting it fails the statement with `CANCELLED`, within a few milliseconds. */
  readonly signal?: AbortSignal;
  /** Called every 50 ms while a statement runs, and once when it has succeeded. */
  readonly onProgress?: (progress: Progress) => unknown;
}

export interface QueryOptions extends StatementOptions {
  /** An array for `$1`, `$2`, … or for each `?`, or an object for each `$name`. A value never becomes SQL. */
  readonly params?: Params;
  /** Whether each row is an object, which is the default, or an array. */
  readonly rowMode?: 'object' | 'array';
  /** By default each value is one that `JSON.stringify` takes, and that has lost nothing. */
  readonly types?: TypeOptions;
  /** Times each operator and each wait, and gives that as `stats.profile`. */
  readonly profile?: boolean;
}

export interface RegisterOptions extends StatementOptions {
  /** Types for some or all of the columns, as in `{ day: 'DATE' }`. The others are inferred. */
  readonly columns?: Readonly<Record<string, string>>;
}

export interface Column {
  readonly name: string;
  readonly type: string;
}

export interface QueryResult<Row> {
  readonly rows: Row[];
  readonly columns: Column[];
  readonly stats: QueryStats;
  /** How many rows the statement wrote, if it is one that writes rows. */
  readonly rowCount?: number;
}

/** One call's arguments, checked. */
export interface Request extends RowOptions {
  readonly text: string;
  readonly parameters: Parameters;
  readonly signal: AbortSignal | undefined;
  readonly onProgress?: QueryOptions['onProgress'];
  readonly profile: boolean;
  readonly settings: Partial<Settings>;
}

const TYPE_CHOICES = new Map([
  ['bigint', ['number', 'bigint', 'string']],
  ['decimal', ['string', 'number']],
  ['timestamp', ['string', 'date']],
]);

export function readRequest(query: string | SqlFragment, options: QueryOptions): Request {
  checkObject('options', options);
  const {
    params,
    signal,
    onProgress,
    rowMode = 'object',
    types = {},
    profile = false,
    ...settings
  } = options;
  const isTagged = query instanceof SqlFragment;
  if (!isTagged && typeof query !== 'string')
    throw invalid('The query', 'a string or a sql`…` template', query);
  if (isTagged && params !== undefined && query.params.length > 0) {
    throw new SqlError('QUERY_VALIDATION', 'Give values in the sql`…` template or in params, not in both');
  }
  if (signal !== undefined && typeof signal?.addEventListener !== 'function') {
    throw invalid('signal', 'an AbortSignal', signal);
  }
  if (onProgress !== undefined && typeof onProgress !== 'function')
    throw invalid('onProgress', 'a function', onProgress);
  checkChoice('rowMode', ['object', 'array'], rowMode);
  checkChoice('profile', [true, false], profile);
  checkTypes(types);
  return {
    text: isTagged ? query.text : query,
    parameters:
      params === undefined && isTagged ? new Parameters(query.params, true) : new Parameters(params ?? []),
    signal,
    onProgress,
    rowMode,
    types,
    profile,
    settings: readSettings(settings, ['params', 'signal', 'onProgress', 'rowMode', 'types', 'profile']),
  };
}

export function readOpenOptions(options: OpenOptions): {
  logger?: Logger;
  readOnly: boolean;
  views: ViewOptions;
  files: FileOptions;
  trino?: TrinoOptions;
  settings: Partial<Settings>;
} {
  checkObject('options', options);
  const {
    logger,
    readOnly = false,
    refreshQueueSize = 100,
    taskHistory = 100,
    changeLogRetention = '7 days',
    allowedDirectories,
    s3,
    trino,
    ...settings
  } = options;
  checkChoice('readOnly', [true, false], readOnly);
  if (logger !== undefined && typeof logger?.child !== 'function')
    throw invalid('logger', 'a pino logger', logger);
  for (const [name, count] of Object.entries({ refreshQueueSize, taskHistory }))
    if (!Number.isSafeInteger(count) || count < 0) throw invalid(name, 'a whole number from 0 up', count);
  checkFolders(allowedDirectories);
  if (s3 !== undefined) checkS3Options(s3);
  if (trino !== undefined) checkTrinoOptions(trino);
  const files = { allowedDirectories, s3 };
  const views = {
    refreshQueueSize,
    taskHistory,
    changeLogRetention: readPeriod('changeLogRetention', changeLogRetention),
  };
  return {
    logger,
    readOnly,
    views,
    files,
    trino,
    settings: readSettings(settings, ['logger', 'readOnly', 'trino', ...Object.keys({ ...views, ...files })]),
  };
}

function checkFolders(folders: unknown): void {
  const isPath = (folder: unknown): boolean => typeof folder === 'string' && folder !== '';
  if (folders !== undefined && !(Array.isArray(folders) && folders.every(isPath)))
    throw invalid('allowedDirectories', 'a list of paths', folders);
}

function readPeriod(name: string, value: number | string): number {
  const [, count, word] = /^\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*$/.exec(String(value).toLowerCase()) ?? [];
  const unit = Object.keys(PERIOD_MS).find((full) =>
    [full, `${full}s`].includes(word === 'ms' ? 'millisecond' : word),
  );
  const milliseconds = typeof value === 'number' ? value : Number(count) * PERIOD_MS[unit ?? ''];
  if (milliseconds >= 0) return milliseconds;
  throw invalid(name, "a number of milliseconds, or a period such as '7 days'", value);
}

export function checkTypes(types: TypeOptions): void {
  checkObject('types', types);
  for (const [name, choice] of Object.entries(types)) {
    checkChoice('A key of types', [...TYPE_CHOICES.keys()], name);
    if (choice !== undefined) checkChoice(`types.${name}`, TYPE_CHOICES.get(name) ?? [], choice);
  }
}

export function checkObject(name: string, value: unknown): void {
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return;
  throw invalid(
    name,
    'an object',
    value,
    Array.isArray(value) ? 'Pass values as { params: […] }.' : undefined,
  );
}

export function checkChoice(name: string, choices: readonly unknown[], value: unknown): void {
  if (!choices.includes(value))
    throw invalid(name, choices.map((choice) => inspect(choice)).join(' or '), value);
}

export function invalid(name: string, expected: string, value: unknown, hint?: string): SqlError {
  const shown = inspect(value, { depth: 0, breakLength: Infinity, maxArrayLength: 5, maxStringLength: 40 });
  return new SqlError('QUERY_VALIDATION', `${name} must be ${expected}, not ${shown}`, { hint });
}
