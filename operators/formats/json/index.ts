/**
 * Reads JSON: lines, an array, or values one after another.
 *
 *   main thread:  options → layout → sample (profile → infer) → source
 *   each reader:  morsel → splitter → window → kernels → (leftovers → convert) → chunk
 */
import type { Pausable, TableArguments } from '../../../planner/index.ts';
import type { FileVersion } from '../files/file.ts';
import type { Format, ScanSource } from '../source.ts';
import type { JsonDetails } from './description.ts';
import { parseOptions } from './options.ts';
import { JsonReader } from './reader.ts';
import { describeFiles } from './source.ts';

export function openJson(
  files: readonly FileVersion[],
  options: TableArguments['named'],
): Pausable<ScanSource> {
  return describeFiles(files, parseOptions(options));
}

export const jsonFormat: Format<JsonDetails> = {
  reader: (details, context) => new JsonReader(details, context),
};
