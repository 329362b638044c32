/** Names the columns of some files, and finds the field that holds each in each file. */
import { didYouMean, RESERVED, SqlError, type SqlType } from '../../../planner/index.ts';
import { usableNames } from '../files/names.ts';
import { ABSENT, type CsvFile } from './description.ts';
import type { Layout } from './layout.ts';
import type { CsvOptions } from './options.ts';

/** With what the options say of it. */
export interface NamedColumn {
  readonly name: string;
  readonly type?: SqlType;
  readonly isNeverNull: boolean;
}

export function matchColumns(
  layouts: readonly Layout[],
  options: CsvOptions,
): { columns: NamedColumn[]; files: CsvFile[] } {
  const filled = layouts.filter(({ file }) => file.width > 0);
  // Files that have taken over another's layout share its header, and so their fields.
  const kinds = new Map(filled.map((layout) => [kindOf(layout), layout]));
  const written = options.unionByName ? unionOf([...kinds.values()]) : filled.slice(0, 1).flatMap(namesIn);
  const fields = new Map(
    [...kinds].map(([kind, layout]) => [
      kind,
      options.unionByName ? fieldsOf(layout, written) : matchFields(layout, filled[0]),
    ]),
  );
  return {
    columns: withOptions(written, options),
    files: layouts.map((layout) => ({ ...layout.file, fields: fields.get(kindOf(layout)) ?? [] })),
  };
}

function kindOf({ header, file }: Layout): readonly string[] | number {
  return header ?? file.width;
}

function namesIn({ header, file }: Layout): string[] {
  return usableNames(Array.from({ length: file.width }, (_, field) => header?.at(field) ?? ''));
}

function unionOf(layouts: readonly Layout[]): string[] {
  const names = new Map<string, string>();
  for (const name of layouts.flatMap(namesIn)) if (!names.has(keyOf(name))) names.set(keyOf(name), name);
  return [...names.values()];
}

/** Case does not count, nor the zeros with which a wide file pads `column01`. */
function keyOf(name: string): string {
  return name.toLowerCase().replace(/^column0+(?=\d+$)/, 'column');
}

function fieldsOf(layout: Layout, names: readonly string[]): number[] {
  const fields = new Map(namesIn(layout).map((name, field) => [keyOf(name), field]));
  return names.map((name) => fields.get(keyOf(name)) ?? ABSENT);
}

/** Files with headers are matched by name, and others by position. */
function matchFields(layout: Layout, first: Layout): number[] {
  const { path, width, dialect } = layout.file;
  const mismatch = (problem: string): SqlError =>
    new SqlError('FILE_ERROR', `${path} does not match ${first.file.path}: ${problem}`, {
      hint: 'To read all their columns, pass union_by_name=true.',
    });
  const isPadded = dialect.nullPadding && width < first.file.width;
  if (width !== first.file.width && !isPadded)
    throw mismatch(`it has ${width} columns, not ${first.file.width}`);
  const names = namesIn(first);
  if (layout.header === undefined || first.header === undefined) return [...names.keys()];
  const fields = fieldsOf(layout, names);
  if (fields.filter((field) => field !== ABSENT).length === width) return fields;
  throw mismatch(`it has no column "${names[fields.indexOf(ABSENT)]}"`);
}

function withOptions(written: readonly string[], options: CsvOptions): NamedColumn[] {
  const { names: given = [], types = [], typesByName = [], neverNull = [], normalizesNames } = options;
  const length = Math.max(1, written.length, given.length, types.length);
  const own = normalizesNames ? written.map(normalized) : written;
  const names = usableNames(Array.from({ length }, (_, column) => given.at(column) ?? own.at(column) ?? ''));
  const find = (option: string, name: string): number => {
    const column = names.findIndex((other) => other.toLowerCase() === name.toLowerCase());
    if (column >= 0 || written.length === 0) return column;
    throw new SqlError('QUERY_VALIDATION', `${option} names "${name}", which is not a column of the file`, {
      hint: didYouMean(name, names),
    });
  };
  const typed = new Map(typesByName.map(({ name, type }) => [find('types', name), type]));
  const notNull = new Set(neverNull.map((name) => find('force_not_null', name)));
  return names.map((name, column) => ({
    name,
    type: typed.get(column) ?? types.at(column),
    isNeverNull: notNull.has(column),
  }));
}

/** One that needs no quotes in SQL. */
function normalized(name: string): string {
  const words =
    name
      .normalize('NFKD')
      .toLowerCase()
      .replace(/[^\w\s]/g, '')
      .match(/\w+/g) ?? [];
  const plain = words.join('_');
  return /^(\d|$)/.test(plain) || RESERVED.has(plain) ? `_${plain}` : plain;
}
