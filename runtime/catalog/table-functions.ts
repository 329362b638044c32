/** What can stand in FROM besides tables and views: series and files. */
import { FILE_FORMATS, type FileFormat, seriesSource } from '../../operators/index.ts';
import { SqlError, type Table, type TableArguments } from '../../planner/index.ts';
import { type Inputs, locationOf, STDIN_PATH } from '../files/index.ts';
import { describeFile, sniffFile } from './describe-file.ts';
import { extensionOf, formatOfContent, formatOfPath } from './file-formats.ts';

type TableFunction = (args: TableArguments, name: string, inputs: Inputs) => Table;

export const TABLE_FUNCTIONS: ReadonlyMap<string, TableFunction> = new Map([
  ['range', series('excluded')],
  ['generate_series', series('included')],
  ['describe_file', describeFile],
  ['sniff_csv', sniffFile],
  ...FILE_FORMATS.flatMap((format) => format.functions.map((name) => [name, reader(format)] as const)),
]);

/** `FROM 'path'` goes by the file's extension. Standard input has none, and many URLs neither, so they go by content. */
export function fileNamed(written: string, inputs: Inputs): Table | undefined {
  const path = written.toLowerCase() === 'stdin' ? STDIN_PATH : written;
  const read = (format: FileFormat): Table => inputs.source(format.functions[0], [path], format, new Map());
  const format = formatOfPath(path);
  if (format !== undefined) return read(format);
  if (/^xlsx?$/.test(extensionOf(path))) {
    throw new SqlError('NOT_SUPPORTED', `Cannot read ${path}: workbooks are not supported`, {
      hint: 'Save the sheet as CSV.',
    });
  }
  if (locationOf(path).kind !== 'local') return read(formatOfContent(inputs.head(path)));
  if (!/[/\\*]/.test(path)) return undefined;
  throw new SqlError('QUERY_VALIDATION', `Cannot tell the format of ${path} from its name`, {
    hint: `Use one of ${FILE_FORMATS.map(({ functions }) => `${functions[0]}(…)`).join(', ')}.`,
  });
}

function reader(format: FileFormat): TableFunction {
  return ({ positional, named }, name, inputs) => {
    const paths = positional.flat().map(({ value }) => value);
    if (positional.length !== 1 || paths.length === 0 || !paths.every((path) => typeof path === 'string')) {
      throw new SqlError('QUERY_VALIDATION', `${name} takes a path or a list of paths, then options by name`);
    }
    return inputs.source(name, paths, format, named);
  };
}

function series(end: 'included' | 'excluded'): TableFunction {
  return (args, name) => {
    const values = seriesArguments(args, name);
    const [start, stop, step = 1n] = values.length === 1 ? [0n, values[0]] : values;
    if (start === null || stop === null || step === null)
      return seriesSource(name, { start: 0n, step: 1n, count: 0n });
    if (step === 0n) throw new SqlError('QUERY_VALIDATION', `The step of ${name} cannot be 0`);
    const sign = step > 0n ? 1n : -1n;
    const span = (stop - start) * sign - (end === 'excluded' ? 1n : 0n);
    return seriesSource(name, { start, step, count: span < 0n ? 0n : span / (step * sign) + 1n });
  };
}

function seriesArguments({ positional, named }: TableArguments, name: string): (bigint | null)[] {
  const usage = new SqlError(
    'QUERY_VALIDATION',
    `${name} takes integers: (stop), (start, stop) or (start, stop, step)`,
  );
  if (named.size > 0 || positional.length === 0 || positional.length > 3) throw usage;
  return positional.map((argument) => {
    if (!('value' in argument)) throw usage;
    const { value, type } = argument;
    if (value === null) return null;
    if (argument.untyped && typeof value === 'string' && /^-?\d{1,18}$/.test(value)) return BigInt(value);
    if (type.kind === 'date' || type.kind === 'timestamp') {
      throw new SqlError('NOT_SUPPORTED', `${name} over dates and timestamps is not supported yet`);
    }
    if (type.kind !== 'integer' || typeof value !== 'bigint' || BigInt.asIntN(64, value) !== value)
      throw usage;
    return value;
  });
}
