/** The store of the one process that writes. */
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Log } from '../../../actors/index.ts';
import type { SegmentFile } from '../../../operators/index.ts';
import { SqlError } from '../../../planner/index.ts';
import type { Version } from '../model.ts';
import type { Store } from '../store.ts';
import { currentDisk, type Disk, syncFile } from './disk.ts';
import { attempt, fileError } from './errors.ts';
import type { Folder } from './folder.ts';
import { Journal } from './journal.ts';
import { fenced } from './fence.ts';
import { type Lock, lockForWriting } from './presence.ts';
import { encodeRecord, NOTHING_SAVED, type Saved, segmentsIn } from './records/index.ts';
import { Replay } from './replay.ts';
import { Retirement } from './retirement.ts';
import { randomToken } from './sockets.ts';

/** A log this short replays in a moment, however small the manifest. */
const MIN_CHECKPOINT_BYTES = 1 << 20;
/** As many as Node has threads for files. */
const SYNCS_AT_ONCE = 4;

export class Writer implements Store {
  private saved: Saved = NOTHING_SAVED;
  private readonly journal: Journal;
  private readonly retirement: Retirement;
  private readonly token = randomToken();
  private prefixes = 0;
  /** How long the log was when a checkpoint last failed. The next waits as long again. */
  private failedAtBytes = 0;
  /** The new files of a failed save, which must stay for as long as its record might. */
  private filesInDoubt: readonly string[] = [];
  private neededFiles?: ReadonlySet<string>;
  private closing?: Promise<void>;

  private constructor(
    readonly folder: Folder,
    private readonly disk: Disk,
    private readonly log: Log,
    private readonly lock: Lock,
  ) {
    this.journal = new Journal(folder, disk);
    this.retirement = new Retirement(folder, disk);
  }

  static async open(folder: Folder, log: Log): Promise<Writer> {
    const disk = currentDisk();
    // A folder that we refuse is refused here, before the lock changes it.
    if (!folder.holdsDatabase()) await makeLastingFolder(folder.path, disk);
    const lock = await lockForWriting(folder);
    const writer = new Writer(folder, fenced(disk, lock), log, lock);
    try {
      await writer.recover();
      return writer;
    } catch (error) {
      await writer.close();
      throw error;
    }
  }

  private async recover(): Promise<void> {
    const { folder, disk } = this;
    if (folder.holdsDatabase()) {
      const replay = new Replay(folder);
      this.saved = replay.saved;
      await this.journal.resume(replay);
    } else await this.writeManifest();
    if (!existsSync(folder.segments)) {
      disk.makeFolder(folder.segments);
      await disk.syncFolder(folder.path);
    }
    await this.retirement.sweep(this.needed());
  }

  latest(): Version {
    return this.saved.version;
  }

  get firstFreeId(): number {
    return this.saved.firstFreeId;
  }

  async save(version: Version): Promise<void> {
    this.checkOpen();
    const { text, isEmpty, newFiles, saved } = encodeRecord(this.saved, version, this.folder.segments);
    if (isEmpty) return;
    try {
      if (!this.journal.canAppend) await this.writeManifest();
      if (newFiles.length > 0) await this.syncSegments(newFiles);
    } catch (error) {
      throw fileError(`Cannot commit to ${this.folder.path}`, error);
    }
    try {
      await this.journal.append(text);
    } catch (error) {
      throw await this.settleFailure(fileError(`Cannot commit to ${this.folder.path}`, error), newFiles);
    }
    this.saved = saved;
    this.neededFiles = undefined;
  }

  /** A record that could not be cut from its log is disowned by a new manifest. */
  private async settleFailure(failure: SqlError, newFiles: readonly string[]): Promise<SqlError> {
    if (!this.journal.mayHoldFailedRecord) return failure;
    this.filesInDoubt = newFiles;
    try {
      await this.writeManifest();
      return failure;
    } catch {
      const hint =
        'Nor could the commit be undone on disk. Unless a later write succeeds, it may be there on reopening.';
      return new SqlError('FILE_ERROR', failure.message, { hint, cause: failure.cause });
    }
  }

  private async syncSegments(paths: readonly string[]): Promise<void> {
    const queue = [...paths];
    const drain = async (): Promise<void> => {
      for (let path = queue.pop(); path !== undefined; path = queue.pop())
        await syncFile(this.disk.open(path, 'existing'));
    };
    for (const outcome of await Promise.allSettled(Array.from({ length: SYNCS_AT_ONCE }, drain)))
      if (outcome.status === 'rejected') throw outcome.reason;
    await this.disk.syncFolder(this.folder.segments);
  }

  /** The log must outgrow the manifest, so checkpoints cost a commit no more than its own record does. */
  get wantsCheckpoint(): boolean {
    const { recordBytes, manifestBytes } = this.journal;
    return recordBytes - this.failedAtBytes > Math.max(MIN_CHECKPOINT_BYTES, manifestBytes);
  }

  async checkpoint(): Promise<void> {
    this.checkOpen();
    try {
      if (this.journal.recordBytes > 0 || !this.journal.canAppend) await this.writeManifest();
    } catch (error) {
      this.failedAtBytes = this.journal.recordBytes;
      throw fileError(`Cannot checkpoint ${this.folder.path}`, error);
    }
    await this.retirement.review();
  }

  private async writeManifest(): Promise<void> {
    const { version, firstFreeId } = this.saved;
    await this.journal.restart(
      encodeRecord({ ...NOTHING_SAVED, firstFreeId }, version, this.folder.segments).text,
    );
    this.failedAtBytes = 0;
    this.log.debug({ version: version.number, bytes: this.journal.manifestBytes }, 'manifest written');
  }

  newFilePrefix(): string {
    this.checkOpen();
    return join(this.folder.segments, `${this.token}-${this.prefixes++}-`);
  }

  dropUnused(prefix: string, kept: readonly SegmentFile[]): void {
    const start = basename(prefix);
    const keptPaths = new Set(kept.map((file) => file.path));
    attempt(() => {
      for (const name of readdirSync(this.folder.segments)) {
        if (!name.startsWith(start)) continue;
        const path = join(this.folder.segments, name);
        if (!keptPaths.has(path) && this.mayDelete(path)) attempt(() => this.disk.remove(path));
      }
    });
  }

  retire({ path }: SegmentFile): void {
    if (this.mayDelete(path)) this.retirement.retire(path);
  }

  /** Whatever the caller believes, a file stays if a reopening could need it, or if the lock is no longer ours. */
  private mayDelete(path: string): boolean {
    if (this.closing !== undefined || this.needed().has(path)) return false;
    return !(this.journal.mayHoldFailedRecord && this.filesInDoubt.includes(path));
  }

  private needed(): ReadonlySet<string> {
    if (this.neededFiles !== undefined) return this.neededFiles;
    const paths = new Set<string>();
    for (const { data } of segmentsIn(this.saved.version))
      if (data.kind === 'file') paths.add(data.file.path);
    return (this.neededFiles = paths);
  }

  close(): Promise<void> {
    return (this.closing ??= this.finish());
  }

  /** Every commit is already safe, so a failure here loses nothing. */
  private async finish(): Promise<void> {
    try {
      if (this.journal.mayHoldFailedRecord) await this.writeManifest();
    } catch (error) {
      this.log.warn({ err: error, path: this.folder.path }, 'cannot undo a failed commit');
    }
    try {
      await this.journal.close();
    } catch (error) {
      this.log.warn({ err: error, path: this.folder.path }, 'cannot seal the log');
    }
    await this.retirement.close();
    this.lock.release();
  }

  private checkOpen(): void {
    if (this.closing !== undefined) throw new SqlError('QUERY_VALIDATION', 'The database is closed');
    if (this.lock.isOurs()) return;
    throw new SqlError(
      'CONFLICT',
      `The lock on ${this.folder.path} was removed, so another process may be writing`,
      {
        hint: 'Close the database and open it again.',
      },
    );
  }
}

/** A folder's name lasts once its parent is synced, and an attempt that crashed may have made any of its ancestors. */
async function makeLastingFolder(path: string, disk: Disk): Promise<void> {
  disk.makeFolder(path);
  const device = statSync(path).dev;
  for (let child = path; dirname(child) !== child; child = dirname(child)) {
    if (statSync(dirname(child)).dev !== device) break;
    await disk.syncFolder(dirname(child));
  }
}
