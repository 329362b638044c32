/** Where a table's rows lie in an export. A file is named for its rows, so one that is there need not be written again. */
import { formatUnpacked, unpack } from '../../operators/index.ts';
import {
  type Carriage,
  carriageOf,
  type Datum,
  datumKey,
  isPlainName,
  quotedName,
  type SqlType,
  type TableDefinition,
  typeName,
} from '../../planner/index.ts';
import type { Part, TableState } from '../storage/model.ts';
import { liveRowsIn, partitionKey } from '../storage/parts.ts';
import type { Sources } from '../storage/sources.ts';
import { digest, fingerprintOf } from './fingerprints.ts';

export interface Layout {
  readonly table: TableState;
  /** Without what a materialized view keeps for itself. */
  readonly definition: TableDefinition;
  /** In Trino, and of its folder. */
  readonly name: string;
  readonly columns: readonly (Carriage & { readonly name: string })[];
  /** For each level of folders. It is a column of the table, if Hive can read that from a path exactly. */
  readonly levels: readonly { readonly name: string; readonly column?: number }[];
  readonly files: readonly PlannedFile[];
  /** Of all of this. */
  readonly fingerprint: string;
}

export interface PlannedFile {
  /** Within the export, with slashes. */
  readonly path: string;
  readonly parts: readonly Part[];
  readonly rows: number;
}

export const TABLES_FOLDER = 'tables';
const NULL_FOLDER = '__HIVE_DEFAULT_PARTITION__';
const OWN_PREFIX = 'bobbin_';
/** Windows gives no folder such a name. */
const DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)$/i;
const OWN_PATH = /^tables\/\w+\/(\w+=[^/\\]+\/)*[0-9a-f]{32}\.parquet$/;
/** Segments whose ids differ only below this share a file, so a change rewrites a million rows at most. */
const SEGMENTS_A_FILE = 16;

const known = new WeakMap<TableState, Layout>();

/** Whether a file of some export could have this path. None leads out of its folder, on any system. */
export function isOwnPath(path: string): boolean {
  return OWN_PATH.test(path);
}

export function layoutOf(table: TableState, sources: Sources): Layout {
  const layout = known.get(table) ?? layOut(table, sources);
  known.set(table, layout);
  return layout;
}

function layOut(table: TableState, sources: Sources): Layout {
  const shown = sources.shown(table).columns;
  const { partitionBy, columns: declared } = table.definition;
  const definition = table.materialized
    ? { columns: declared.slice(0, shown.length), keys: [], partitionBy }
    : table.definition;
  const name = DEVICE.test(table.name) ? disguised(table.name) : nameInHive(table.name);
  const columns = shown.map(({ name: own, type, statistics }) => ({
    name: nameInHive(own),
    ...carriageOf(type, statistics.range),
  }));
  const keys = (partitionBy ?? []).map((key, level) => {
    const column = shown.findIndex(
      ({ name: own }) => quotedName(own).toLowerCase() === key.sql.toLowerCase(),
    );
    const isExact = columns[column]?.obstacle === undefined && suitsPaths(key.type, table.parts, level);
    return column >= 0 && isExact
      ? { ...key, name: columns[column].name, column }
      : { ...key, name: `${OWN_PREFIX}partition_${level + 1}`, column: undefined };
  });
  const folderOf = (values: readonly Datum[]): string =>
    keys
      .map((key, level) => `${key.name}=${inPath(values[level], key.type, key.column !== undefined)}/`)
      .join('');
  const form = JSON.stringify(
    columns.map((column, at) => {
      const { id, fill } = table.columns[at];
      return [column.name, typeName(shown[at].type), typeName(column.carrier), id, datumKey(fill)];
    }),
  );
  const files = groupsOf(table.parts).map((parts) => {
    // Two inline segments may have the very same rows, and each needs a file.
    const content = digest(form, ...parts.map((part) => `${part.segment.id} ${fingerprintOf(part)}`));
    const path = `${TABLES_FOLDER}/${name}/${folderOf(parts[0].segment.partition)}${content}.parquet`;
    return { path, parts, rows: liveRowsIn(parts) };
  });
  const levels = keys.map((key) => ({ name: key.name, column: key.column }));
  const fingerprint = digest(form, JSON.stringify(levels), files.map(({ path }) => path).join());
  return { table, definition, name, columns, levels, files, fingerprint };
}

/** It depends on no other name, and still differs from theirs. */
export function nameInHive(name: string): string {
  return isPlainName(name) && !name.toLowerCase().startsWith(OWN_PREFIX)
    ? name.toLowerCase()
    : disguised(name);
}

function disguised(name: string): string {
  return `${OWN_PREFIX}${tamed(name).replaceAll(/[.-]/g, '_')}_${digest(name).slice(0, 8)}`;
}

function tamed(text: string): string {
  return text
    .toLowerCase()
    .replaceAll(/[^\w.-]+/g, '_')
    .slice(0, 60);
}

/** Texts that differ only in case would share a folder on some systems. */
function suitsPaths(type: SqlType, parts: readonly Part[], level: number): boolean {
  if (type.kind === 'integer') return type.bits <= 32 || (type.bits === 64 && type.signed);
  if (type.kind !== 'varchar') return type.kind === 'boolean' || type.kind === 'date';
  const values = parts.map(({ segment }) => segment.partition[level]);
  const texts = [...new Set(values.filter((value) => typeof value === 'string'))];
  return (
    texts.every((text) => /^[a-z0-9][\w-]{0,99}$/i.test(text)) &&
    new Set(texts.map((text) => text.toLowerCase())).size === texts.length
  );
}

/** Where no query reads it, it only has to be safe: partitions may share a folder. */
function inPath(value: Datum, type: SqlType, isRead: boolean): string {
  if (value === null) return NULL_FOLDER;
  const text = formatUnpacked(unpack(value, type), type, 'UTC');
  return isRead ? text : tamed(text).replace(/\.$|^$/, '_');
}

function groupOf({ segment }: Part): string {
  return `${Math.floor(segment.id / SEGMENTS_A_FILE)} ${partitionKey(segment.partition)}`;
}

/** Each partition's rows keep their order. */
function groupsOf(parts: readonly Part[]): Part[][] {
  const groups: Part[][] = [];
  const latest = new Map<string, Part[]>();
  for (const part of parts) {
    const partition = partitionKey(part.segment.partition);
    const open = latest.get(partition);
    if (open !== undefined && groupOf(open[0]) === groupOf(part)) open.push(part);
    else latest.set(partition, groups[groups.push([part]) - 1]);
  }
  return groups;
}
