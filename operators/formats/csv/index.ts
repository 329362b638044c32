/**
 * Reads CSV and TSV.
 *
 *   main thread:  options → survey: layout (encoding, dialect, header), names, sample, infer → source
 *   each reader:  morsel → window → mark → split → (sieve) → convert → chunk
 */
import type { TableArguments } from '../../../planner/index.ts';
import type { FileFormat } from '../file-format.ts';
import type { FileVersion } from '../files/file.ts';
import type { Format, ScanSource } from '../source.ts';
import { ambiguitiesIn, type CsvDetails } from './description.ts';
import { parseOptions } from './options.ts';
import { AmbiguityProbe } from './probe.ts';
import { CsvReader } from './reader.ts';
import { type RejectsDetails, RejectsReader } from './rejects.ts';
import { CsvSource } from './source.ts';
import { survey } from './survey.ts';
import { csvOutput } from './write/index.ts';

export { describeCsv } from './findings.ts';
export { sniffCsv } from './sniff.ts';

export function openCsv(
  files: readonly FileVersion[],
  options: TableArguments['named'],
  timeZone?: string,
): ScanSource {
  return new CsvSource(survey(files, { ...parseOptions(options), timeZone }));
}

export const csvFormat: FileFormat<CsvDetails> = {
  name: 'csv',
  functions: ['read_csv', 'read_csv_auto'],
  extensions: ['csv', 'tsv'],
  looseExtensions: ['psv', 'tbl', 'txt'],
  isText: true,
  output: csvOutput,
  open: openCsv,
  reader: (details, context) =>
    new (ambiguitiesIn(details).length > 0 ? AmbiguityProbe : CsvReader)(details, context),
};

export const csvRejectsFormat: Format<RejectsDetails> = {
  reader: (details, context) => new RejectsReader(details, context),
};
