import { required } from '../../planner/index.ts';
import { tableFormat } from '../tables/table-reader.ts';
import { batchesFormat } from './batches.ts';
import { csvRejectsFormat } from './csv/index.ts';
import { FILE_FORMATS } from './file-formats.ts';
import { seriesFormat } from './series.ts';
import type { Format } from './source.ts';
import { valuesFormat } from './values.ts';

const FORMATS: Record<string, Format> = {
  ...Object.fromEntries(FILE_FORMATS.map((format) => [format.name, format])),
  batches: batchesFormat,
  csvRejects: csvRejectsFormat,
  series: seriesFormat,
  table: tableFormat,
  values: valuesFormat,
};

export function formatNamed(name: string): Format {
  return required(FORMATS[name], `format ${name}`);
}
