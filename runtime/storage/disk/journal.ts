/** The writer's manifest and log, and the order of writes and syncs that makes each change to them all or nothing. */
import { randomInt } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { required } from '../../../planner/index.ts';
import { type Disk, type DiskFile, syncFile } from './disk.ts';
import { attempt } from './errors.ts';
import { FIRST_GENERATION, type Folder, LOG_NAME } from './folder.ts';
import { encodeFrame, encodeHeader, HEADER_BYTES, type Header } from './frames.ts';
import type { Replay } from './replay.ts';

interface Log {
  readonly file: DiskFile;
  readonly header: Header;
  /** Up to here it is synced. */
  bytes: number;
}

export class Journal {
  manifestBytes = 0;
  /** Whether a record whose save failed could still be found after a crash. */
  mayHoldFailedRecord = false;
  /** Undefined once a failure has left it unfit for more records. Only `restart` mends that. */
  private log?: Log;
  private nextGeneration = FIRST_GENERATION;

  constructor(
    private readonly folder: Folder,
    private readonly disk: Disk,
  ) {}

  get canAppend(): boolean {
    return this.log !== undefined;
  }

  get recordBytes(): number {
    return this.log === undefined ? 0 : this.log.bytes - HEADER_BYTES;
  }

  /** Goes on with the log that was replayed. A writer that was killed may have left any of it unsynced. */
  async resume({ logHeader: header, logBytes: bytes, manifestBytes }: Replay): Promise<void> {
    const path = this.folder.log(header.generation);
    const file = this.disk.open(path, 'existing');
    try {
      if (statSync(path).size > bytes) file.truncate(bytes);
      await file.sync();
      await this.disk.syncFolder(this.folder.path);
    } catch (error) {
      file.close();
      throw error;
    }
    this.log = { file, header, bytes };
    this.manifestBytes = manifestBytes;
    this.nextGeneration = header.generation + 1;
    this.removeAllBut(path);
  }

  /** One write and one sync. */
  async append(text: string): Promise<void> {
    const log = required(this.log, 'a log to append to');
    const frame = encodeFrame(text, log.header.stamp, log.bytes);
    let isWritten = false;
    try {
      log.file.write(frame, log.bytes);
      isWritten = true;
      await log.file.sync();
    } catch (error) {
      const isUndone = await cutBack(log);
      // After a failed sync, what the system says of this file cannot be trusted.
      if (isWritten || !isUndone) this.dropLog();
      this.mayHoldFailedRecord = isWritten && !isUndone;
      throw error;
    }
    log.bytes += frame.length;
  }

  /** Makes `text` the manifest, with an empty log. The rename is the one step at which the new pair replaces the old. */
  async restart(text: string): Promise<void> {
    const { folder, disk } = this;
    const header = {
      generation: this.nextGeneration++,
      stamp: randomInt(2 ** 32),
      sealedBytes: HEADER_BYTES,
    };
    const frame = encodeFrame(text, header.stamp, HEADER_BYTES);
    const manifestHead = encodeHeader('manifest', { ...header, sealedBytes: HEADER_BYTES + frame.length });
    const path = folder.log(header.generation);
    try {
      await syncFile(disk.open(path, 'create'), (file) => file.write(encodeHeader('log', header), 0));
      const manifest = Buffer.concat([manifestHead, frame]);
      await syncFile(disk.open(folder.nextManifest, 'create'), (file) => file.write(manifest, 0));
      await disk.syncFolder(folder.path);
    } catch (error) {
      for (const unused of [path, folder.nextManifest]) attempt(() => disk.remove(unused));
      throw error;
    }
    // Until the rename is synced a crash may leave either pair, so neither log may take a record.
    this.dropLog();
    disk.rename(folder.nextManifest, folder.manifest);
    await disk.syncFolder(folder.path);
    this.mayHoldFailedRecord = false;
    this.manifestBytes = HEADER_BYTES + frame.length;
    this.log = { file: disk.open(path, 'existing'), header, bytes: HEADER_BYTES };
    this.removeAllBut(path);
  }

  /** Notes the log's length in its header, so that later damage to its end is not taken for a torn write. */
  async close(): Promise<void> {
    const { log } = this;
    try {
      if (log === undefined || log.bytes === log.header.sealedBytes) return;
      log.file.write(encodeHeader('log', { ...log.header, sealedBytes: log.bytes }), 0);
      await log.file.sync();
    } finally {
      this.dropLog();
    }
  }

  private dropLog(): void {
    attempt(() => this.log?.file.close());
    this.log = undefined;
  }

  private removeAllBut(currentLog: string): void {
    attempt(() => {
      for (const name of readdirSync(this.folder.path)) {
        const path = join(this.folder.path, name);
        if (path === this.folder.nextManifest || (LOG_NAME.test(name) && path !== currentLog))
          this.disk.remove(path);
      }
    });
  }
}

async function cutBack({ file, bytes }: Log): Promise<boolean> {
  try {
    file.truncate(bytes);
    await file.sync();
    return true;
  } catch {
    return false;
  }
}
