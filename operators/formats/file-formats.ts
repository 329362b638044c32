import { arrowFormat } from './arrow/index.ts';
import { csvFormat } from './csv/index.ts';
import type { FileFormat } from './file-format.ts';
import { jsonFormat } from './json/index.ts';
import { parquetFormat } from './parquet/index.ts';

/** The first is assumed where nothing tells a file's format. */
export const FILE_FORMATS: readonly FileFormat[] = [csvFormat, jsonFormat, parquetFormat, arrowFormat];
