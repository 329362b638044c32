/** Columns kept in the names of folders, as Hive and Spark write them: `sales/year=2024/part-0.parquet`. */
import {
  BIGINT,
  ColumnIds,
  castTo,
  DATE,
  type Datum,
  didYouMean,
  SqlError,
  type SqlType,
  TIMESTAMP,
  typeName,
  VARCHAR,
} from '../../../planner/index.ts';
import { evaluateOver } from '../../expressions/index.ts';
import { MICROS_A_DAY } from '../../functions/time/calendar.ts';
import { INT64_RANGE } from '../../memory/index.ts';

interface TypedKey {
  readonly name: string;
  readonly type: SqlType;
}

export interface PartitionOptions {
  readonly hivePartitioning?: boolean;
  readonly hiveTypes?: readonly TypedKey[];
  /** False leaves as text the keys that `hiveTypes` does not name. */
  readonly hiveTypesAutocast?: boolean;
}

export interface Partition extends TypedKey {
  /** One for each path. */
  readonly values: readonly Datum[];
}

const NULL_WORDS = /^(null|__HIVE_DEFAULT_PARTITION__)$/i;

const INFERRED_TYPES: readonly (readonly [SqlType, (text: string) => bigint | undefined])[] = [
  [DATE, parseDate],
  [TIMESTAMP, parseTimestamp],
  [BIGINT, parseInteger],
];

/** Unless the options say otherwise, folders count when every path has the same keys. */
export function partitionsOf(paths: readonly string[], options: PartitionOptions): Partition[] {
  const { hiveTypes = [], hiveTypesAutocast = true } = options;
  if (options.hivePartitioning === false) {
    if (hiveTypes.length === 0) return [];
    throw new SqlError('QUERY_VALIDATION', 'hive_types cannot be used with hive_partitioning=false');
  }
  const folders = paths.map(keysIn);
  const names = [...folders[0].keys()];
  const odd = folders.findIndex(
    (keys) => keys.size !== names.length || !names.every((name) => keys.has(name)),
  );
  if (odd >= 0 && (options.hivePartitioning || hiveTypes.length > 0)) {
    throw new SqlError('FILE_ERROR', `${paths[odd]} and ${paths[0]} are partitioned by different columns`);
  }
  if (odd >= 0) return [];
  const declared = declaredTypes(hiveTypes, names, paths[0]);
  return names.sort().map((name) => {
    const texts = folders.map((keys) => keys.get(name) ?? null);
    const type = declared.get(name);
    if (type !== undefined) return { name, type, values: castValues(texts, { name, type }, paths) };
    return { name, ...inferType(texts, hiveTypesAutocast) };
  });
}

function declaredTypes(
  hiveTypes: readonly TypedKey[],
  keys: readonly string[],
  path: string,
): Map<string, SqlType> {
  return new Map(
    hiveTypes.map(({ name, type }) => {
      const key = keys.find((known) => known.toLowerCase() === name.toLowerCase());
      if (key !== undefined) return [key, type];
      throw new SqlError('QUERY_VALIDATION', `hive_types names "${name}", but no folder of ${path} does`, {
        hint: didYouMean(name, keys),
      });
    }),
  );
}

function castValues(
  texts: readonly (string | null)[],
  { name, type }: TypedKey,
  paths: readonly string[],
): Datum[] {
  const column = new ColumnIds().fresh(name, VARCHAR);
  // Only text has an empty value.
  const rows = texts.map((text) => [text ? unescaped(text) : type.kind === 'varchar' ? text : null]);
  return evaluateOver(castTo(column, type), [column], rows).map((value, file) => {
    if (!(value instanceof Error)) return value;
    const problem = `"${name}" is ${typeName(type)} in hive_types, but its folder says '${texts[file]}'`;
    throw new SqlError('DATA_ERROR', `Cannot read ${paths[file]}: ${problem}`);
  });
}

function keysIn(path: string): Map<string, string | null> {
  const keys = new Map<string, string | null>();
  for (const folder of path.split(/[/\\]/).slice(0, -1)) {
    const match = /^([^=]+)=([^=]*)$/.exec(folder);
    if (match) keys.set(unescaped(match[1]), NULL_WORDS.test(match[2]) ? null : match[2]);
  }
  return keys;
}

function unescaped(text: string): string {
  return text.replace(/(%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}

function inferType(texts: readonly (string | null)[], autocasts: boolean): Omit<Partition, 'name'> {
  for (const [type, parse] of autocasts && texts.some((text) => text !== null) ? INFERRED_TYPES : []) {
    const values = texts.map((text) => (text === null ? null : parse(text)));
    if (values.every((value) => value !== undefined)) return { type, values };
  }
  return { type: VARCHAR, values: texts.map((text) => text && unescaped(text)) };
}

/** A leading zero marks a code rather than a number. */
function parseInteger(text: string): bigint | undefined {
  if (!/^-?(0|[1-9]\d*)$/.test(text)) return undefined;
  const value = BigInt(text);
  return value >= INT64_RANGE.min && value <= INT64_RANGE.max ? value : undefined;
}

function parseDate(text: string): bigint | undefined {
  const micros = parseTimestamp(`${text} 00:00:00`);
  return micros === undefined ? undefined : micros / MICROS_A_DAY;
}

function parseTimestamp(text: string): bigint | undefined {
  const match = /^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.(\d{1,6}))?$/.exec(text);
  if (match === null) return undefined;
  const [, day, time, fraction = ''] = match;
  const instant = new Date(`${day}T${time}Z`);
  // JavaScript rolls the 30th of February over into March.
  if (Number.isNaN(instant.getTime()) || !instant.toISOString().startsWith(day)) return undefined;
  return BigInt(instant.getTime()) * 1000n + BigInt(fraction.padEnd(6, '0'));
}
