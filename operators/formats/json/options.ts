/** The options of `read_json`, under DuckDB's names. What is absent is detected. */
import { SqlError, type SqlType, type TableArguments } from '../../../planner/index.ts';
import { timeFormatIn } from '../files/time-format.ts';
import { type Argument, type OptionTable, readOptions } from '../files/arguments.ts';
import { MANY_FILES_OPTIONS, type ManyFilesOptions } from '../files/path-columns.ts';
import type { Layout, Tolerance } from './description.ts';

export interface JsonOptions extends ManyFilesOptions, Tolerance {
  readonly layout?: Layout;
  readonly records?: boolean;
  readonly columns?: readonly { readonly name: string; readonly type: SqlType }[];
  readonly detects?: boolean;
  /** Infinite for every row. */
  readonly sampleRows?: number;
  /** Values that lie so deep are left as JSON. */
  readonly maxDepth: number;
  /** An object with more keys than this may be a map. */
  readonly mapKeys: number;
  /** An object whose average key is there less often than this is a map. */
  readonly mapAppearance: number;
  readonly dateFormat?: string;
  readonly timestampFormat?: string;
  /** The session's, unless that is UTC. */
  readonly timeZone?: string;
  readonly morselBytes: number;
}

const MAX_BYTES = 2 ** 28;
/** The code of an operator grows with the depth of its types. */
const MAX_TYPE_DEPTH = 32;

const DEFAULTS: JsonOptions = {
  maxRowBytes: 2 ** 24,
  ignoresErrors: false,
  maxDepth: MAX_TYPE_DEPTH,
  mapKeys: 200,
  mapAppearance: 0.1,
  // A morsel stays in the processor's cache from reading to conversion.
  morselBytes: 2 ** 19,
};

const LAYOUT_NAMES = {
  auto: undefined,
  newline_delimited: 'lines',
  nd: 'lines',
  array: 'array',
  unstructured: 'values',
} as const;

function layoutIn(argument: Argument): Layout | undefined {
  return LAYOUT_NAMES[argument.oneOf(['auto', 'newline_delimited', 'nd', 'array', 'unstructured'])];
}

const OPTIONS: OptionTable<JsonOptions> = {
  taker: 'read_json',
  readers: {
    format: (argument) => ({ layout: layoutIn(argument) }),
    records: (argument) => ({ records: argument.is('auto') ? undefined : argument.flag() }),
    columns: (argument) => ({ columns: argument.columns() }),
    auto_detect: (argument) => ({ detects: argument.flag() }),
    sample_size: (argument) => ({ sampleRows: argument.limit(1) }),
    maximum_depth: (argument) => ({ maxDepth: Math.min(MAX_TYPE_DEPTH, argument.limit(0)) }),
    maximum_object_size: (argument) => ({ maxRowBytes: argument.count(1, MAX_BYTES) }),
    map_inference_threshold: (argument) => ({ mapKeys: argument.limit(0) }),
    field_appearance_threshold: (argument) => ({ mapAppearance: argument.fraction() }),
    dateformat: (argument) => ({ dateFormat: timeFormatIn(argument) }),
    timestampformat: (argument) => ({ timestampFormat: timeFormatIn(argument) }),
    ignore_errors: (argument) => ({ ignoresErrors: argument.flag() }),
    buffer_size: (argument) => ({ morselBytes: argument.count(1, MAX_BYTES) }),
    ...MANY_FILES_OPTIONS,
  },
  synonyms: { date_format: 'dateformat', timestamp_format: 'timestampformat' },
  lacking: ['convert_strings_to_integers', 'maximum_sample_files'],
};

export function parseOptions(named: TableArguments['named']): JsonOptions {
  const options = { ...DEFAULTS, ...readOptions(OPTIONS, named) };
  if (options.detects === false && options.columns === undefined)
    throw new SqlError('QUERY_VALIDATION', 'With auto_detect=false, read_json needs columns');
  if (options.records === false && (options.columns?.length ?? 0) > 1)
    throw new SqlError('QUERY_VALIDATION', 'With records=false, read_json gives only one column');
  return options;
}
