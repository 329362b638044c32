/** Where the files of a COPY are staged, and how they are published. Nobody sees a file before then. */
import { SqlError } from '../../planner/index.ts';
import { locationOf, shown } from '../files/index.ts';
import type { Runner } from '../statements/runner.ts';
import { localFile, localFolder, standardOutput } from './local.ts';

export const STDOUT_PATH = '/dev/stdout';

export interface StagedFile {
  readonly path: string;
  /** Within the destination, with slashes. Empty if the destination is that one file. */
  readonly name: string;
}

/** What becomes of the files that a folder has. A file is always replaced by one of its name. */
export interface FolderRule {
  readonly existing: 'refuse' | 'remove' | 'keep';
  /** Whether a file of this name goes too, from a folder that gets new files. */
  isOutdated(name: string): boolean;
}

export interface Destination {
  /** A local folder that exists, and ends in a separator. Its files vanish with it unless they are published. */
  readonly staging: string;
  /** Says that this staged file is growing, so that work on it may begin. */
  anticipate?(path: string): void;
  /** If it fails, the destination is as it was. */
  publish(files: readonly StagedFile[]): Promise<void>;
  /** Called once, however the statement ends. It never fails. */
  close(): Promise<void>;
}

/** With a rule, the destination is a folder. */
export async function openDestination(
  runner: Runner,
  written: string,
  rule?: FolderRule,
): Promise<Destination> {
  if (written === STDOUT_PATH && rule === undefined) {
    runner.files.checkUnrestricted('Standard output');
    return standardOutput(runner);
  }
  const location = locationOf(written);
  if (location.kind === 's3') {
    runner.files.checkUnrestricted('A URL');
    const { inBucket } = await import('./s3.ts');
    return inBucket(runner, location.bucket, location.key, rule);
  }
  if (location.kind !== 'local')
    throw new SqlError('NOT_SUPPORTED', `COPY cannot write to ${shown(written)}`);
  runner.files.checkPath(location.path);
  return rule === undefined ? localFile(runner, location.path) : localFolder(runner, location.path, rule);
}
