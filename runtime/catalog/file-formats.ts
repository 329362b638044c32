/** The formats that FROM reads. */
import {
  type FileVersion,
  openArrow,
  openCsv,
  openJson,
  openParquet,
  type ScanSource,
} from '../../operators/index.ts';
import { type Pausable, required, type TableArguments } from '../../planner/index.ts';

export interface FileFormat {
  /** As COPY names it. */
  readonly name: string;
  /** The first is its usual name. */
  readonly functions: readonly string[];
  /** In lower case, without that of any compression. */
  readonly extensions: readonly string[];
  /** A file with one of these is read so when it is named, but is not looked for in a folder. */
  readonly looseExtensions?: readonly string[];
  /** Text is read from start to end, and its types are inferred. */
  readonly isText?: boolean;
  /** There is at least one file. It may throw `NotFetched`, and is then called again. */
  open(files: readonly FileVersion[], options: TableArguments['named']): ScanSource | Pausable<ScanSource>;
}

export const FILE_FORMATS: readonly FileFormat[] = [
  {
    name: 'csv',
    functions: ['read_csv', 'read_csv_auto'],
    extensions: ['csv', 'tsv'],
    looseExtensions: ['psv', 'tbl', 'txt'],
    isText: true,
    open: openCsv,
  },
  {
    name: 'json',
    functions: ['read_json', 'read_json_auto', 'read_ndjson', 'read_ndjson_auto'],
    extensions: ['json', 'jsonl', 'ndjson'],
    isText: true,
    open: openJson,
  },
  {
    name: 'parquet',
    functions: ['read_parquet', 'parquet_scan'],
    extensions: ['parquet', 'parq', 'pq'],
    open: openParquet,
  },
  {
    name: 'arrow',
    functions: ['read_arrow'],
    extensions: ['arrow', 'arrows', 'ipc', 'feather'],
    open: openArrow,
  },
];

export function extensionOf(path: string): string {
  const name = /^https?:/i.test(path) ? path.replace(/[?#].*/s, '') : path;
  return /\.([^./\\]+?)(\.(gz|zst))?$/i.exec(name)?.[1].toLowerCase() ?? '';
}

export function formatOfPath(path: string): FileFormat | undefined {
  const extension = extensionOf(path);
  return FILE_FORMATS.find(({ extensions, looseExtensions = [] }) =>
    [...extensions, ...looseExtensions].includes(extension),
  );
}

/** How the files of each format begin, in Latin-1. */
const BEGINNINGS: Readonly<Record<string, RegExp>> = {
  parquet: /^PAR1/,
  arrow: /^(ARROW1|\xff{4})/,
  json: /^(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*([[\]{"\d-]|true|false|null))/,
};

export function formatOfContent(head: Buffer): FileFormat {
  const text = head.toString('latin1');
  return (
    FILE_FORMATS.find(({ name }) => BEGINNINGS[name]?.test(text)) ?? required(formatOfPath('.csv'), 'CSV')
  );
}
