/** COPY … FROM: the call of a table function that reads a file as a table's columns. */
import { FILE_FORMATS, type FileFormat, pack, type ScanSource } from '../../operators/index.ts';
import {
  type Catalog,
  type ColumnDefinition,
  type Constant,
  constant,
  FALSE,
  type Loading,
  type Parameter,
  required,
  SqlError,
  structOf,
  type TableArguments,
  TRUE,
  typeName,
  VARCHAR,
} from '../../planner/index.ts';
import { extensionOf, formatOfPath } from '../catalog/file-formats.ts';
import { shown } from '../files/index.ts';
import { take, unknownFormat } from './options.ts';

type Option = readonly [string, Parameter];
type Open = (...options: readonly Option[]) => ScanSource;

const NO_FOLDER_KEYS: Option = ['hive_partitioning', FALSE];

export function loading(
  catalog: Pick<Catalog, 'tableFunction'>,
  path: string,
  named: TableArguments['named'],
  wanted: readonly ColumnDefinition[],
): Loading {
  const given = new Map([...named].map(([name, value]) => [name === 'null' ? 'nullstr' : name, value]));
  const format = formatFor(path, take(given, 'format')?.text().toLowerCase());
  const open: Open = (...options) => {
    const args = { positional: [constant(path, VARCHAR)], named: new Map([...options, ...given]) };
    return required(catalog.tableFunction(format.functions[0], args), 'reader') as ScanSource;
  };
  const keys = mayHaveFolderKeys(path) ? keysInFolders(open, format, wanted) : [];
  const stored = wanted.filter((column) => !keys.includes(column));
  // Given the types, a text format infers nothing and rounds nothing.
  const typed: Option[] = format.isText ? [['columns', typesOf(stored)]] : [];
  const table = open(...typed, keys.length === 0 ? NO_FOLDER_KEYS : ['hive_types', typesOf(keys)]);
  const width = table.columns.filter((_, at) => table.pathValues?.(at) === undefined).length;
  if (width !== stored.length) {
    throw new SqlError(
      'QUERY_VALIDATION',
      `COPY needs ${stored.length} columns, but ${shown(path)} has ${width}`,
      {
        hint: 'List the columns that it fills, or use INSERT … SELECT.',
      },
    );
  }
  const originOf = (column: ColumnDefinition): number =>
    keys.includes(column) ? positionIn(table, column) : stored.indexOf(column);
  return { table, origins: wanted.map(originOf) };
}

function formatFor(path: string, name: string | undefined): FileFormat {
  const format =
    name === undefined
      ? (formatOfPath(path) ?? formatOfPath('.csv'))
      : FILE_FORMATS.find((known) => known.name === name || known.extensions.includes(name));
  if (format !== undefined) return format;
  throw unknownFormat(
    name ?? '',
    FILE_FORMATS.map((known) => known.name),
  );
}

function mayHaveFolderKeys(path: string): boolean {
  return /[=*?[]/.test(path) || extensionOf(path) === '';
}

/** The columns that the names of folders give, and the files themselves lack. */
function keysInFolders(
  open: Open,
  { name }: FileFormat,
  wanted: readonly ColumnDefinition[],
): ColumnDefinition[] {
  const untyped: Option[] = name === 'csv' ? [['all_varchar', TRUE]] : [];
  const probe = open(...untyped);
  const keys = wanted.filter((column) => {
    const position = positionIn(probe, column);
    return position >= 0 && probe.pathValues?.(position) !== undefined;
  });
  if (keys.length === 0) return [];
  const files = open(...untyped, NO_FOLDER_KEYS);
  return keys.filter(
    (key) => positionIn(files, key) < 0 && (name === 'json' || files.columns.length < wanted.length),
  );
}

function positionIn({ columns }: ScanSource, wanted: ColumnDefinition): number {
  return columns.findIndex(({ name }) => name.toLowerCase() === wanted.name.toLowerCase());
}

/** As `{id: 'BIGINT'}`. */
function typesOf(columns: readonly ColumnDefinition[]): Constant {
  const type = structOf(columns.map(({ name }) => ({ name, type: VARCHAR })));
  return constant(
    pack(
      columns.map((column) => typeName(column.type)),
      type,
    ),
    type,
  );
}
