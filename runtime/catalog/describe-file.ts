/** `describe_file` and `sniff_csv`: how a file would be read. `bobbin describe` prints the first. */
import {
  describeCsv,
  type FileFormat,
  type FileVersion,
  type Finding,
  listedSource,
  type ScanSource,
  sniffCsv,
} from '../../operators/index.ts';
import {
  required,
  SqlError,
  type Table,
  type TableArguments,
  typeName,
  VARCHAR,
} from '../../planner/index.ts';
import type { Inputs } from '../files/index.ts';
import { formatOfContent, formatOfPath } from './file-formats.ts';

export function describeFile(args: TableArguments, name: string, inputs: Inputs): Table {
  const request = { path: pathIn(args, name), named: args.named };
  const byName = formatOfPath(request.path);
  const format = byName ?? formatOfContent(inputs.head(request.path));
  const open: FileFormat['open'] = function* (files, options) {
    const opening = format.name === 'csv' ? undefined : format.open(files, options);
    const source = opening !== undefined && 'next' in opening ? yield* opening : opening;
    return listedSource({ item: VARCHAR, value: VARCHAR, reason: VARCHAR }, [
      ['format', format.name, byName === undefined ? 'its first bytes suggest it' : 'its name says so'],
      sizeOf(files),
      ...(source === undefined ? describeCsv(files, options, request) : findingsOf(source, format)),
    ]);
  };
  return { ...inputs.source(name, [request.path], { ...format, open }, args.named), name };
}

export function sniffFile(args: TableArguments, name: string, inputs: Inputs): Table {
  const request = { path: pathIn(args, name), named: args.named };
  const open: FileFormat['open'] = (files, options) => sniffCsv(files, options, request);
  const format = { ...required(formatOfPath('.csv'), 'CSV'), open };
  return { ...inputs.source(name, [request.path], format, args.named), name };
}

function pathIn({ positional }: TableArguments, name: string): string {
  const paths = positional.flat().map(({ value }) => value);
  if (paths.length === 1 && typeof paths[0] === 'string') return paths[0];
  throw new SqlError('QUERY_VALIDATION', `${name} takes one path, then options by name`);
}

function sizeOf(files: readonly FileVersion[]): Finding {
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  return [
    'bytes',
    String(bytes),
    `in ${files.length === 1 ? 'one file' : `${files.length} files`}, once unpacked`,
  ];
}

function findingsOf(source: ScanSource, { isText }: FileFormat): Finding[] {
  const rows: Finding = isText
    ? ['rows', `about ${source.rows}`, 'judged by the sample']
    : ['rows', String(source.rows), 'the file says so'];
  const columns = source.columns.map(({ name, type, unsupportedType, statistics }, column): Finding => {
    const item = `column ${name}`;
    if (unsupportedType !== undefined)
      return [item, unsupportedType, 'a query that needs this type is refused'];
    if (source.pathValues?.(column) !== undefined) return [item, typeName(type), 'it is made from the paths'];
    if (isText) return [item, typeName(type), 'it holds every value of the sample without loss'];
    return [
      item,
      typeName(type),
      `the file says so${statistics.nullable ? '' : ', and that it has no NULL'}`,
    ];
  });
  return [rows, ...(source.findings?.() ?? []), ...columns];
}
