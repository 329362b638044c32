/** The names of the files in a folder: `year=2024/data_0.parquet`, as Hive has them. */
import { randomUUID } from 'node:crypto';
import { type Copied, formatUnpacked, unpack, urlEncode } from '../../operators/index.ts';
import type { ColumnRef, Datum } from '../../planner/index.ts';
import type { FolderRule, StagedFile } from './destination.ts';
import type { CopyOptions } from './options.ts';

const NULL_VALUE = '__HIVE_DEFAULT_PARTITION__';
const UUID = /\{uuid(?:v4)?\}/g;

export function folderRule(options: CopyOptions): FolderRule {
  const { overwrites, overwritesOrIgnores, appends } = options;
  const parts = patternOf(options).split('{i}');
  return {
    existing: overwrites ? 'remove' : overwritesOrIgnores || appends ? 'keep' : 'refuse',
    // How many files a partition gets varies from run to run, and one left over would repeat its rows.
    isOutdated: (name) => name === parts.join(/^\d+/.exec(name.slice(parts[0].length))?.[0] ?? '{i}'),
  };
}

function patternOf({ pattern, extension }: CopyOptions): string {
  const isUnique = pattern.includes('{i}') || pattern.search(UUID) >= 0;
  return `${pattern}${isUnique ? '' : '{i}'}.${extension}`;
}

/** Each folder counts its files from 0. */
export function nameFiles(
  files: Copied['files'],
  keys: readonly ColumnRef[],
  options: CopyOptions,
  timeZone: string,
): StagedFile[] {
  const counts = new Map<string, number>();
  return files.map(({ path, partition }) => {
    const folder = keys
      .map((key, at) => `${escaped(key.name)}=${valueText(partition[at], key, timeZone)}/`)
      .join('');
    const count = counts.get(folder) ?? 0;
    counts.set(folder, count + 1);
    return {
      path,
      name: folder + patternOf(options).replaceAll('{i}', String(count)).replace(UUID, randomUUID()),
    };
  });
}

function valueText(value: Datum, { type }: ColumnRef, timeZone: string): string {
  if (value === null) return NULL_VALUE;
  const text = escaped(formatUnpacked(unpack(value, type), type, timeZone));
  // Readers look for the words that mean NULL before they unescape.
  return ['NULL', NULL_VALUE].includes(text.toUpperCase()) ? percent(text[0]) + text.slice(1) : text;
}

/** Windows drops a dot from the end of a name. */
function escaped(text: string): string {
  return urlEncode(text.toWellFormed()).replace(/\.$/, percent);
}

function percent(character: string): string {
  return `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
}
