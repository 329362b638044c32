/** A destination in a bucket. Each object appears whole, but S3 has no way to make several appear at once. */
import { tmpdir } from 'node:os';
import { posix } from 'node:path';
import { blaming, Copies, s3Settings, Slots } from '../files/index.ts';
import { Bucket } from '../files/remote/bucket.ts';
import { TIDY_UP_WITHIN_MS, upload } from '../files/remote/upload.ts';
import type { Runner } from '../statements/runner.ts';
import type { Destination, FolderRule, StagedFile } from './destination.ts';
import { notEmpty, refusal } from './refusals.ts';

const OBJECTS_AT_ONCE = 4;

export async function inBucket(
  runner: Runner,
  name: string,
  key: string,
  rule: FolderRule | undefined,
): Promise<Destination> {
  const bucket = new Bucket(name, s3Settings(runner.files.s3));
  const copies = new Copies(runner.settings.tempDirectory ?? tmpdir());
  const url = bucket.urlOf(key);
  const isFolderKey = /(^|\/)$/.test(key);
  if (rule === undefined && isFolderKey) throw refusal(url, 'it is a folder');
  const prefix = rule === undefined || isFolderKey ? key : `${key}/`;
  const perform = (work: Promise<unknown>): Promise<void> =>
    runner.awaitWork(copies.during(work).catch(blaming(`Cannot write ${url}`)));
  const olderKeys = async (): Promise<string[]> => {
    const keys = rule === undefined ? [key] : await bucket.list(prefix, copies.signal);
    if (rule?.existing !== 'refuse' || keys.length === 0) return keys;
    throw notEmpty(url);
  };
  try {
    if (rule?.existing === 'refuse') await perform(olderKeys());
    return {
      staging: await copies.folder(),
      publish: (files) => {
        const keyed = files.map((file) => ({ ...file, name: prefix + file.name }));
        return perform(olderKeys().then((older) => replace(bucket, older, keyed, rule, copies.signal)));
      },
      close: () => copies.close(),
    };
  } catch (error) {
    await copies.close();
    throw error;
  }
}

/** Nothing older is deleted until all that is new has arrived. If not all does, the keys that are new go again. */
async function replace(
  bucket: Bucket,
  older: readonly string[],
  files: readonly StagedFile[],
  rule: FolderRule | undefined,
  signal: AbortSignal,
): Promise<void> {
  const remove = (keys: readonly string[], until: AbortSignal): Promise<unknown> =>
    new Slots(OBJECTS_AT_ONCE).map(keys, (key) => bucket.carryOut({ method: 'DELETE', key }, until));
  const sent = new Set<string>();
  try {
    await new Slots(OBJECTS_AT_ONCE).map(files, ({ path, name }) => {
      sent.add(name);
      return upload(path, bucket, name, signal);
    });
  } catch (error) {
    for (const key of older) sent.delete(key);
    await remove([...sent], AbortSignal.timeout(TIDY_UP_WITHIN_MS)).catch(() => {});
    throw error;
  }
  const folders = new Set(files.map(({ name }) => posix.dirname(name)));
  const mustGo = (key: string): boolean =>
    rule?.existing === 'remove' ||
    (folders.has(posix.dirname(key)) && rule?.isOutdated(posix.basename(key)) === true);
  await remove(
    older.filter((key) => !sent.has(key) && mustGo(key)),
    signal,
  );
}
