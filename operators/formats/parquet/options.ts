import { SqlError, type TableArguments } from '../../../planner/index.ts';

const NAMES = [
  'union_by_name',
  'filename',
  'file_row_number',
  'binary_as_string',
  'hive_partitioning',
  'use_statistics',
] as const;
const UNSUPPORTED_NAMES = [
  'hive_types',
  'hive_types_autocast',
  'encryption_config',
  'schema',
  'can_have_nan',
];

/** Every option is a switch. Undefined means that it was not given. */
export type ParquetOptions = Partial<Record<(typeof NAMES)[number], boolean>>;

export function parseOptions(named: TableArguments['named']): ParquetOptions {
  const options: ParquetOptions = {};
  for (const [given, argument] of named) {
    const name = NAMES.find((known) => known === given);
    if (name === undefined) throw unknownOption(given);
    const word = 'value' in argument && typeof argument.value !== 'object' ? String(argument.value) : '';
    if (!/^(true|false|0|1)$/i.test(word)) {
      throw new SqlError('QUERY_VALIDATION', `The option ${name} of read_parquet must be true or false`);
    }
    options[name] = /^(true|1)$/i.test(word);
  }
  return options;
}

function unknownOption(name: string): SqlError {
  const hint = `Its options are ${NAMES.join(', ')}.`;
  return UNSUPPORTED_NAMES.includes(name)
    ? new SqlError('NOT_SUPPORTED', `The option ${name} of read_parquet is not supported`, { hint })
    : new SqlError('QUERY_VALIDATION', `read_parquet has no option ${name}`, { hint });
}
