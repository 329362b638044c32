/** The formats that COPY writes. */
import { required } from '../../../planner/index.ts';
import { FILE_FORMATS } from '../file-formats.ts';
import type { OutputFormat } from './format.ts';

export const OUTPUT_FORMATS: readonly OutputFormat[] = FILE_FORMATS.flatMap(({ output }) => output ?? []);

export function outputFormatNamed(name: string): OutputFormat {
  return required(
    OUTPUT_FORMATS.find(({ names }) => names.includes(name)),
    `format ${name}`,
  );
}
