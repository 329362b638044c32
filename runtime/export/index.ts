/**
 * EXPORT DATABASE and IMPORT DATABASE. An export is a folder of Parquet files, with a manifest that lists them.
 *
 *   layout.ts, fingerprints.ts       which file has which rows, and what it is called
 *   folder.ts                        replaces one export with the next
 *   manifest.ts, manifest-shape.ts   the manifest, and what a sound one looks like
 *   trino-ddl.ts                     the statements that show the tables to Trino
 */
export { type Around, exportDatabase } from './export.ts';
export { Importer } from './import.ts';
export { type Layout, layoutOf } from './layout.ts';
export { readComment, trinoStatements } from './trino-ddl.ts';
