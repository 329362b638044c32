/**
 * COPY. A file is written in a staging folder, and published only once its query has succeeded.
 *
 *   copy-to.ts, options.ts, file-names.ts   the statement as a query that writes files
 *   destination.ts, local.ts, s3.ts         where they are staged, and how they are published
 *   copy-from.ts                            the other way, as the call of a reader
 */
export { loading } from './copy-from.ts';
export { copyTo } from './copy-to.ts';
export { refusal } from './refusals.ts';
