/**
 * Reads JSON: lines, an array, or values one after another.
 *
 *   main thread:  options → layout → sample (profile → infer) → source
 *   each reader:  morsel → splitter → window → kernels → (leftovers → convert) → chunk
 */
import type { Pausable, TableArguments } from '../../../planner/index.ts';
import type { FileFormat } from '../file-format.ts';
import type { FileVersion } from '../files/file.ts';
import type { ScanSource } from '../source.ts';
import type { JsonDetails } from './description.ts';
import { parseOptions } from './options.ts';
import { JsonReader } from './reader.ts';
import { describeFiles } from './source.ts';
import { jsonOutput } from './write/index.ts';

export function openJson(
  files: readonly FileVersion[],
  options: TableArguments['named'],
  timeZone?: string,
): Pausable<ScanSource> {
  return describeFiles(files, { ...parseOptions(options), timeZone });
}

export const jsonFormat: FileFormat<JsonDetails> = {
  name: 'json',
  functions: ['read_json', 'read_json_auto', 'read_ndjson', 'read_ndjson_auto'],
  extensions: ['json', 'jsonl', 'ndjson'],
  beginning: /^(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*([[\]{"\d-]|true|false|null))/,
  isText: true,
  output: jsonOutput,
  open: openJson,
  reader: (details, context) => new JsonReader(details, context),
};
