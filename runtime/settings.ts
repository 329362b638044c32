/** The settings: their names, their defaults, and the values that each accepts. */
import { availableParallelism, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { inspect } from 'node:util';
import { MAX_THREADS } from '../actors/index.ts';
import { ARENA_BYTES, findZone } from '../operators/index.ts';
import {
  didYouMean,
  type ExecutionMode,
  REWRITE_NAMES,
  type SpoolFallback,
  type SpoolMode,
  SqlError,
} from '../planner/index.ts';

export interface Settings {
  /** How many threads a query may use. The default is the number of cores. */
  readonly threads: number;
  readonly memoryLimit: number;
  /** Fails a statement that takes longer. The default, 0, sets no limit. */
  readonly timeoutMs: number;
  /** Fails a recursive query that has not ended by then. */
  readonly maxRecursionRounds: number;
  /** How many blocks may wait between two actors. */
  readonly mailboxCapacity: number;
  /** The most rows in a block. */
  readonly blockRows: number;
  /** With `as_written`, joins keep their order and the right side builds. */
  readonly joinOrder: 'auto' | 'as_written';
  /** Whether a repeated subplan is computed once: where it cannot deadlock (`auto`), never, or without a check. */
  readonly useSpools: SpoolMode;
  /** What `auto` does where it could deadlock. The default goes by cost. */
  readonly spoolFallback: SpoolFallback;
  /** Lists each decision in `stats.spools`. */
  readonly spoolsFeedback: boolean;
  /** Lets a filter rule out buckets and partitions. Also called `useBrokerPruning`, as in Pinot. */
  readonly usePartitionPruning: boolean;
  /** How stages are connected and started. With `auto`, a query is a pipeline that spills what does not fit. */
  readonly executionMode: 'auto' | ExecutionMode;
  /** The default is no limit. Under one, what cannot stream is stored. */
  readonly maxConcurrentStages: number;
  /** In `grouped` mode. The default is `threads`. */
  readonly concurrentBuckets: number | undefined;
  /** Syncs and checks all that stages store, and runs a lost task again from it. */
  readonly faultTolerance: boolean;
  /** The default is the database's folder, or else the system's. */
  readonly tempDirectory: string | undefined;
  /** Makes `/` on integers drop the remainder. */
  readonly integerDivision: boolean;
  readonly defaultNullOrder: 'nulls_last' | 'nulls_first';
  /** The zone in which a TIMESTAMPTZ is read from text, shown as text and taken apart. */
  readonly timeZone: string;
  /** Where queries run. Other statements always run here. */
  readonly engine: 'local' | 'trino';
  readonly disabledRewrites: readonly string[];
  /** Runs all actors on the calling thread, in an order that this seed replays. */
  readonly scheduleSeed: number | undefined;
}

export interface SettingOptions
  extends Partial<Omit<Settings, 'memoryLimit' | 'disabledRewrites' | 'useSpools' | 'maxConcurrentStages'>> {
  readonly maxConcurrentStages?: number | 'unlimited';
  readonly useSpools?: SpoolMode | boolean | 'true' | 'yes' | 'false' | 'no';
  /** Another name for `usePartitionPruning`. */
  readonly useBrokerPruning?: boolean;
  /** Bytes, or a size such as `'512MB'`. */
  readonly memoryLimit?: number | string;
  /** Optimizer rewrites to leave out, as a list or separated by commas. */
  readonly disabledRewrites?: readonly string[] | string;
}

interface Domain<Value> {
  readonly expected: string;
  /** Undefined if it is not one of the values. */
  read(value: unknown): Value | undefined;
}

/** The longest delay that a timer takes. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;
const MIN_MEMORY_BYTES = 2 ** 20;
const MAX_CONCURRENT_BUCKETS = 1024;
const SHARE_OF_MACHINE = 0.8;

const DOMAINS: { readonly [Name in keyof Settings]: Domain<Settings[Name]> } = {
  threads: integer(1, MAX_THREADS),
  memoryLimit: { expected: "a number of bytes or a size such as '512MB', from 1MB up", read: readSize },
  timeoutMs: { expected: 'a number of milliseconds, or 0 for no limit', read: readTimeout },
  maxRecursionRounds: integer(1, Number.MAX_SAFE_INTEGER),
  mailboxCapacity: integer(1, 1024),
  blockRows: integer(1, 65536),
  joinOrder: oneOf('auto', 'as_written'),
  useSpools: { expected: 'auto, on (true, yes) or off (false, no)', read: readSpoolMode },
  spoolFallback: oneOf('auto', 'recompute', 'buffer'),
  spoolsFeedback: { expected: 'true or false', read: readBoolean },
  usePartitionPruning: { expected: 'true or false', read: readBoolean },
  executionMode: oneOf('auto', 'pipeline', 'grouped', 'staged'),
  maxConcurrentStages: { expected: "a whole number from 1 up, or 'unlimited'", read: readStageLimit },
  concurrentBuckets: integer(1, MAX_CONCURRENT_BUCKETS),
  faultTolerance: { expected: 'true or false', read: readBoolean },
  tempDirectory: { expected: 'the path of a folder', read: readPath },
  integerDivision: { expected: 'true or false', read: readBoolean },
  defaultNullOrder: oneOf('nulls_last', 'nulls_first'),
  timeZone: { expected: "a zone's name, such as 'Europe/Paris'", read: readTimeZone },
  engine: oneOf('local', 'trino'),
  disabledRewrites: { expected: `some of ${REWRITE_NAMES.join(', ')}`, read: readRewrites },
  scheduleSeed: integer(-(2 ** 31), 2 ** 32 - 1),
};

const NAMES = Object.keys(DOMAINS) as (keyof Settings)[];
const ALIASES = new Map<string, keyof Settings>([['usebrokerpruning', 'usePartitionPruning']]);

export function defaultSettings(): Settings {
  // Without a container's limit, Node gives 0, undefined or 2^64.
  const machine = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return {
    threads: Math.min(availableParallelism(), MAX_THREADS),
    memoryLimit: Math.min(ARENA_BYTES, Math.floor(machine * SHARE_OF_MACHINE)),
    timeoutMs: 0,
    maxRecursionRounds: 100_000,
    mailboxCapacity: 5,
    blockRows: 8192,
    joinOrder: 'auto',
    useSpools: 'auto',
    spoolFallback: 'auto',
    spoolsFeedback: false,
    usePartitionPruning: true,
    executionMode: 'auto',
    maxConcurrentStages: Infinity,
    concurrentBuckets: undefined,
    faultTolerance: false,
    tempDirectory: undefined,
    integerDivision: false,
    defaultNullOrder: 'nulls_last',
    timeZone: 'UTC',
    engine: 'local',
    disabledRewrites: [],
    scheduleSeed: undefined,
  };
}

/** Names may differ in case and underscores. `otherNames` are offered when one is misspelt. */
export function settingNamed(written: string, otherNames: readonly string[] = []): keyof Settings {
  const plain = written.replaceAll('_', '').toLowerCase();
  const name = ALIASES.get(plain) ?? NAMES.find((candidate) => candidate.toLowerCase() === plain);
  if (name !== undefined) return name;
  throw new SqlError('QUERY_VALIDATION', `Unknown setting "${written}"`, {
    hint: didYouMean(written, [...NAMES, ...otherNames]),
  });
}

export function readSetting(name: keyof Settings, value: unknown): Partial<Settings> {
  const read = DOMAINS[name].read(typeof value === 'bigint' ? Number(value) : value);
  if (read !== undefined) return { [name]: read };
  const shown = typeof value === 'bigint' ? String(value) : inspect(value);
  throw new SqlError('QUERY_VALIDATION', `${name} must be ${DOMAINS[name].expected}, not ${shown}`);
}

/** Settings may be given one at a time, so those that exclude each other are found only when they are used. */
export function checkCombination({ executionMode, faultTolerance, maxConcurrentStages }: Settings): void {
  if (executionMode !== 'pipeline' || (!faultTolerance && maxConcurrentStages > 1)) return;
  const problem = faultTolerance
    ? 'stores nothing that a lost stage could start again from, so it excludes faultTolerance'
    : 'runs a stage together with its consumer, so maxConcurrentStages must be at least 2';
  throw new SqlError('QUERY_VALIDATION', `executionMode 'pipeline' ${problem}`, {
    hint: "Set executionMode to 'auto' or 'staged'.",
  });
}

export function readSettings(options: object, otherNames: readonly string[]): Partial<Settings> {
  const settings: Partial<Settings> = {};
  for (const [written, value] of Object.entries(options)) {
    if (value !== undefined) Object.assign(settings, readSetting(settingNamed(written, otherNames), value));
  }
  return settings;
}

function asNumber(value: unknown): number {
  if (typeof value === 'string') return value.trim() === '' ? Number.NaN : Number(value);
  return typeof value === 'number' ? value : Number.NaN;
}

function integer(min: number, max: number): Domain<number> {
  return {
    expected: `a whole number from ${min} to ${max}`,
    read(value) {
      const number = asNumber(value);
      return Number.isInteger(number) && number >= min && number <= max ? number : undefined;
    },
  };
}

function oneOf<const Word extends string>(...words: Word[]): Domain<Word> {
  return {
    expected: words.join(' or '),
    read: (value) =>
      words.find((word) => typeof value === 'string' && word === value.toLowerCase().replace(' ', '_')),
  };
}

function readBoolean(value: unknown): boolean | undefined {
  const word = typeof value === 'object' ? '' : inspect(value).replaceAll("'", '').toLowerCase();
  if (['true', 'on', 'yes', '1'].includes(word)) return true;
  return ['false', 'off', 'no', '0'].includes(word) ? false : undefined;
}

function readSpoolMode(value: unknown): SpoolMode | undefined {
  const word = typeof value === 'string' || typeof value === 'boolean' ? String(value).toLowerCase() : '';
  if (['on', 'true', 'yes'].includes(word)) return 'on';
  if (['off', 'false', 'no'].includes(word)) return 'off';
  return word === 'auto' ? word : undefined;
}

function readTimeout(value: unknown): number | undefined {
  const ms = asNumber(value);
  if (ms > MAX_TIMEOUT_MS) return 0;
  return ms >= 0 ? ms : undefined;
}

/** A megabyte is 2^20 bytes, however it is spelt. */
function readSize(value: unknown): number | undefined {
  const parts =
    typeof value === 'string' ? /^\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])i?b?|b)?\s*$/i.exec(value) : null;
  const bytes =
    parts === null
      ? asNumber(value)
      : Number(parts[1]) * 1024 ** ' kmgt'.indexOf(parts[2]?.toLowerCase() ?? ' ');
  return bytes >= MIN_MEMORY_BYTES ? Math.min(ARENA_BYTES, Math.floor(bytes)) : undefined;
}

function readStageLimit(value: unknown): number | undefined {
  if (value === Infinity || (typeof value === 'string' && value.toLowerCase() === 'unlimited'))
    return Infinity;
  return integer(1, Number.MAX_SAFE_INTEGER).read(value);
}

function readPath(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' && !value.includes('\0') ? resolve(value) : undefined;
}

function readTimeZone(value: unknown): string | undefined {
  return typeof value === 'string' ? findZone(value)?.name : undefined;
}

function readRewrites(value: unknown): string[] | undefined {
  const listed: unknown = typeof value === 'string' ? value.split(/[\s,]+/).filter(Boolean) : value;
  if (!Array.isArray(listed)) return undefined;
  const known = listed.filter((name): name is string => REWRITE_NAMES.some((rewrite) => rewrite === name));
  return known.length === listed.length ? known : undefined;
}
