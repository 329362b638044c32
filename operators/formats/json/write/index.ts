/** JSON for COPY: an object on each line, or one array of them. The query turns each value into text. */
import {
  type ColumnRef,
  castTo,
  constant,
  type Expr,
  isJson,
  isNumeric,
  VARCHAR,
} from '../../../../planner/index.ts';
import { type OptionTable, readOptions } from '../../files/arguments.ts';
import type { OutputFormat, OutputRequest } from '../../write/format.ts';
import { BETWEEN_ELEMENTS, JsonEncoder, type JsonRows } from './encoder.ts';

interface JsonOutputOptions {
  readonly isArray: boolean;
  readonly date: string;
  readonly timestamp: string;
}

const OPTIONS: OptionTable<JsonOutputOptions> = {
  taker: 'COPY',
  readers: {
    array: (argument) => ({ isArray: argument.flag() }),
    dateformat: (argument) => ({ date: argument.text() }),
    timestampformat: (argument) => ({ timestamp: argument.text() }),
  },
  synonyms: { date_format: 'dateformat', timestamp_format: 'timestampformat' },
};

export const jsonOutput: OutputFormat<JsonRows, void> = {
  names: ['json', 'ndjson', 'jsonl'],
  extensions: ['json', 'ndjson', 'jsonl'],
  isText: true,

  plan(request) {
    const options = readOptions(OPTIONS, request.options);
    const texts = request.columns.map((column) => textOf(column, options, request));
    const members = request.columns.map(({ name }, at) => ({ key: name, isString: texts[at].isString }));
    return { inputs: texts.map(({ text }) => text), details: { members, isArray: options.isArray ?? false } };
  },

  encoder: (details, { workspace }) => new JsonEncoder(details, workspace),
  head: ({ isArray }) => Buffer.from(isArray ? '[\n' : ''),
  separator: ({ isArray }) => Buffer.from(isArray ? BETWEEN_ELEMENTS : ''),
  foot: ({ isArray }) => Buffer.from(isArray ? '\n]\n' : ''),
};

/** A cast is far faster than `to_json`, so it serves wherever its text is JSON. */
function textOf(
  column: ColumnRef,
  options: Partial<JsonOutputOptions>,
  request: OutputRequest,
): { text: Expr; isString: boolean } {
  const { type } = column;
  const pattern = type.kind === 'date' || type.kind === 'timestamp' ? options[type.kind] : undefined;
  if (pattern !== undefined)
    return { text: request.call('strftime', [column, constant(pattern, VARCHAR)]), isString: true };
  const [cast, json] = [column, request.call('to_json', [column])].map((value) => castTo(value, VARCHAR));
  if (type.kind === 'float') {
    const args = [request.call('isfinite', [column]), cast, json];
    return { text: { kind: 'case', type: VARCHAR, args }, isString: false };
  }
  const lacksWholePart = type.kind === 'decimal' && type.scale === type.precision;
  if (lacksWholePart || isJson(type) || ['list', 'struct', 'map'].includes(type.kind))
    return { text: json, isString: false };
  return { text: cast, isString: !isNumeric(type) && !['boolean', 'uhugeint'].includes(type.kind) };
}
