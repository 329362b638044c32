/** The options that COPY … TO takes for itself. The others are its format's. */
import {
  Argument,
  type Compression,
  levelIn,
  type OptionTable,
  OUTPUT_FORMATS,
  type OutputFormat,
  readOptions,
} from '../../operators/index.ts';
import { type Export, type Parameter, SqlError } from '../../planner/index.ts';
import { extensionOf } from '../catalog/file-formats.ts';

interface FolderOptions {
  readonly partitionBy: readonly string[];
  readonly isPerThread: boolean;
  readonly writesPartitionColumns: boolean;
  readonly overwrites: boolean;
  readonly overwritesOrIgnores: boolean;
  readonly appends: boolean;
  readonly pattern: string;
  readonly extension: string;
}

export interface CopyOptions extends FolderOptions {
  readonly format: OutputFormat;
  readonly variant: string;
  readonly compression: Compression | undefined;
  readonly isFolder: boolean;
  readonly others: Export['options'];
}

const SUFFIXES = { gzip: '.gz', zstd: '.zst' };

function nameIn(argument: Argument): string {
  if (!/^[^/\\\0]+$/.test(argument.text())) throw argument.invalid('a name without slashes');
  // After a colon, the rows would go into a hidden stream of another file.
  if (process.platform === 'win32' && /[<>:"|?*]/.test(argument.text()))
    throw argument.invalid('a name that Windows allows');
  return argument.text();
}

/** What these ask for is always done, or leaves the choice to us. */
function settled(argument: Argument): Partial<FolderOptions> {
  argument.flag();
  return {};
}

const FOLDER_OPTIONS: OptionTable<FolderOptions> = {
  taker: 'COPY',
  readers: {
    partition_by: (argument) => ({ partitionBy: argument.texts() }),
    per_thread_output: (argument) => ({ isPerThread: argument.flag() }),
    write_partition_columns: (argument) => ({ writesPartitionColumns: argument.flag() }),
    overwrite: (argument) => ({ overwrites: argument.flag() }),
    overwrite_or_ignore: (argument) => ({ overwritesOrIgnores: argument.flag() }),
    append: (argument) => ({ appends: argument.flag() }),
    filename_pattern: (argument) => ({ pattern: nameIn(argument) }),
    file_extension: (argument) => ({ extension: nameIn(argument) }),
    use_tmp_file: settled,
    preserve_order: settled,
  },
  lacking: ['file_size_bytes', 'hive_file_pattern', 'return_files', 'return_stats', 'write_empty_file'],
};

function invalid(message: string, hint?: string): SqlError {
  return new SqlError('QUERY_VALIDATION', message, { hint });
}

/** Takes an option out. */
export function take(named: Map<string, Parameter>, name: string): Argument | undefined {
  const given = named.get(name);
  named.delete(name);
  return given && new Argument('COPY', name, given);
}

export function copyOptions({ path, options }: Export): CopyOptions {
  const others = new Map(options);
  const { format, variant } = formatFor(path, take(others, 'format')?.text().toLowerCase());
  const compression = format.isText
    ? compressionFor(path, take(others, 'compression'), take(others, 'compression_level'))
    : undefined;
  const { readers, lacking = [] } = FOLDER_OPTIONS;
  const own = new Map([...others].filter(([name]) => Object.hasOwn(readers, name) || lacking.includes(name)));
  for (const name of own.keys()) others.delete(name);
  const given = readOptions(FOLDER_OPTIONS, own);
  const folder: FolderOptions = {
    partitionBy: [],
    isPerThread: false,
    writesPartitionColumns: false,
    overwrites: false,
    overwritesOrIgnores: false,
    appends: false,
    pattern: given.appends ? '{uuid}' : 'data_{i}',
    extension:
      (format.extensions.includes(variant) ? variant : format.names[0]) +
      (compression ? SUFFIXES[compression.codec] : ''),
    ...given,
  };
  const isFolder = folder.partitionBy.length > 0 || folder.isPerThread;
  checkFolderOptions(folder, isFolder);
  return { ...folder, format, variant, compression, isFolder, others };
}

function checkFolderOptions(
  { overwrites, overwritesOrIgnores, appends, pattern }: FolderOptions,
  isFolder: boolean,
): void {
  if ([overwrites, overwritesOrIgnores, appends].filter(Boolean).length > 1)
    throw invalid('COPY takes only one of OVERWRITE, OVERWRITE_OR_IGNORE and APPEND');
  if (appends && !isFolder)
    throw invalid(
      'COPY cannot append to a file',
      'APPEND adds files to the folder of PARTITION_BY or PER_THREAD_OUTPUT.',
    );
  if (appends && !/\{uuid(v4)?\}/.test(pattern))
    throw invalid('With APPEND, FILENAME_PATTERN must have {uuid}');
}

function formatFor(path: string, name: string | undefined): Pick<CopyOptions, 'format' | 'variant'> {
  const extension = extensionOf(path);
  const ofPath = OUTPUT_FORMATS.find(({ extensions }) => extensions.includes(extension));
  if (name === undefined) {
    if (/^(xlsx?|orc|avro)$/.test(extension))
      throw new SqlError('NOT_SUPPORTED', `Writing .${extension} files is not supported`);
    return { format: ofPath ?? OUTPUT_FORMATS[0], variant: extension };
  }
  const format = OUTPUT_FORMATS.find(({ names }) => names.includes(name));
  if (format === undefined)
    throw unknownFormat(
      name,
      OUTPUT_FORMATS.map(({ names }) => names[0]),
    );
  return { format, variant: name };
}

export function unknownFormat(name: string, known: readonly string[]): SqlError {
  return new SqlError('NOT_SUPPORTED', `COPY has no format '${name}'`, {
    hint: `Its formats are ${known.join(', ')}.`,
  });
}

function compressionFor(
  path: string,
  given: Argument | undefined,
  level: Argument | undefined,
): Compression | undefined {
  const name = given?.oneOf(['gzip', 'zstd', 'none', 'uncompressed', 'auto']) ?? 'auto';
  const codec = (['gzip', 'zstd'] as const).find((known) =>
    name === 'auto' ? path.toLowerCase().endsWith(SUFFIXES[known]) : name === known,
  );
  const checked = level && levelIn(level, codec ?? 'none');
  return codec && { codec, level: checked };
}
