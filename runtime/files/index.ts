/**
 * From a path in SQL to local files that every thread can read. `inputs.ts` leads through the steps.
 *
 *   location.ts, access.ts   what a path stands for, and whether it is allowed
 *   glob.ts, patterns.ts     the files that it matches
 *   stdin.ts, remote/        copies of what is not a local file
 *   compression.ts           copies of what is compressed
 */
export { FileAccess, type FileOptions } from './access.ts';
export { blaming, Copies } from './copies.ts';
export { Inputs, Unready } from './inputs.ts';
export { locationOf, shown, STDIN_PATH } from './location.ts';
export { type Call, Refusal, send } from './remote/http.ts';
export { checkS3Options, type S3Options, s3Settings } from './remote/s3-options.ts';
export { Slots } from './slots.ts';
