/**
 * Files of blocks, which last no longer than their query. A file holds nothing but images, some of them compressed,
 * and only its extents say where each lies. So its blocks are read in any order, by anyone who is given an extent.
 */
import { closeSync, fsyncSync, mkdirSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { crc32 } from 'node:zlib';
import { SqlError } from '../../planner/index.ts';
import { type Block, type BlockLayout, releaseBlock, rowsIn, sequenceOf } from '../exchange/block.ts';
import {
  bytesOf,
  compressSnappy,
  Decompressor,
  SNAPPY_TABLE_BYTES,
  type Span,
  snappyBound,
  TARGET_SLACK,
} from '../formats/codecs/index.ts';
import { arena, type Workspace } from '../memory/index.ts';
import { NO_ROWS, type Work } from '../pipeline/step.ts';
import { imageOf, reviveImage } from './images.ts';
import { renamePatiently } from './rename.ts';

/** One block in a file, as plain data. */
export interface Extent {
  readonly path: string;
  readonly offset: number;
  /** Fewer than `imageBytes` if it is compressed. */
  readonly bytes: number;
  readonly imageBytes: number;
  readonly rows: number;
  readonly sequence: number;
  /** The partition that it belongs to. */
  readonly part: number;
  readonly checksum?: number;
}

/** Compressing takes about as long as writing twice the bytes. */
const WORTHWHILE_RATIO = 0.4;
const BLOCKS_BETWEEN_TRIALS = 32;
const MIN_COMPRESSED_BYTES = 4096;

/** What one instance has open. */
export class TempFiles {
  writtenBytes = 0;
  private readonly writing = new Set<BlockFile>();
  private reading: { readonly path: string; readonly descriptor: number } | undefined;
  private decompressor: Decompressor | undefined;
  private created = 0;

  constructor(
    /** How the paths of its own files begin. */
    private readonly prefix: string,
    private readonly workspace: Workspace,
  ) {}

  newPath(): string {
    return `${this.prefix}-${this.created++}`;
  }

  /** A durable file has checksums, and appears under its name only once it is whole and synced. */
  create(isDurable = false): BlockFile {
    const file = new BlockFile(this.newPath(), isDurable, this.workspace, (bytes) => {
      this.writtenBytes += bytes;
      this.writing.delete(file);
    });
    this.writing.add(file);
    return file;
  }

  /** The caller releases the block. */
  load(extent: Extent, layout: BlockLayout): Block {
    const { workspace } = this;
    const { path, bytes, imageBytes, checksum } = extent;
    const image = {
      address: arena().allocate(workspace.owner, imageBytes + TARGET_SLACK),
      bytes: imageBytes,
    };
    const stored = bytes < imageBytes ? { address: workspace.allocate(bytes + TARGET_SLACK), bytes } : image;
    const isSound =
      onTempFile(path, () => this.read(extent, stored)) &&
      (checksum === undefined || crc32(bytesOf(stored)) === checksum) &&
      (stored === image ||
        (this.decompressor ??= new Decompressor(workspace)).decompress('snappy', stored, image));
    if (!isSound || rowsIn(image.address) !== extent.rows)
      throw new SqlError('CORRUPT', `The temporary file ${path} is damaged`);
    workspace.free(stored.address);
    return reviveImage(image.address, layout, workspace.owner, extent.sequence);
  }

  /** Deletes the files in which these lie. */
  remove(extents: readonly Extent[]): void {
    this.closeReader();
    for (const path of new Set(extents.map((extent) => extent.path)))
      onTempFile(path, () => rmSync(path, { force: true }));
  }

  /** Its files stay, until the query's folder goes. */
  close(): void {
    this.closeReader();
    for (const file of this.writing) file.abandon();
  }

  private read({ path, offset }: Extent, into: Span): boolean {
    if (this.reading?.path !== path) {
      this.closeReader();
      this.reading = { path, descriptor: openSync(path, 'r') };
    }
    for (let done = 0; done < into.bytes; ) {
      const count = readSync(this.reading.descriptor, bytesOf(into), done, into.bytes - done, offset + done);
      if (count === 0) return false;
      done += count;
    }
    return true;
  }

  private closeReader(): void {
    const { reading } = this;
    this.reading = undefined;
    if (reading !== undefined) closeSync(reading.descriptor);
  }
}

/** It is made when it gets its first block. */
export class BlockFile {
  private readonly extents: Extent[] = [];
  private descriptor: number | undefined;
  private end = 0;
  private untilTrial = 0;

  constructor(
    private readonly path: string,
    private readonly isDurable: boolean,
    private readonly workspace: Workspace,
    private readonly onClose: (bytes: number) => void,
  ) {}

  /** Releases the block. */
  *append(block: Block, layout: BlockLayout, part: number): Work {
    const { path, workspace, end: offset } = this;
    const described = { path, offset, part, rows: rowsIn(block), sequence: sequenceOf(block) };
    const image = imageOf(block, layout, workspace);
    releaseBlock(block);
    const stored = yield* this.compressed(image);
    onTempFile(path, () => this.write(stored));
    const checksum = this.isDurable ? crc32(bytesOf(stored)) : undefined;
    this.extents.push({ ...described, bytes: stored.bytes, imageBytes: image.bytes, checksum });
    workspace.free(image.address);
    workspace.free(stored.address);
  }

  /** In the order in which they were appended. */
  finish(): readonly Extent[] {
    const { path, descriptor } = this;
    const mustPublish = this.isDurable && descriptor !== undefined;
    onTempFile(path, () => {
      if (mustPublish) fsyncSync(descriptor);
      this.abandon();
      if (mustPublish) renamePatiently(this.unfinishedPath, path);
    });
    return this.extents;
  }

  abandon(): void {
    const { descriptor } = this;
    this.descriptor = undefined;
    if (descriptor !== undefined) closeSync(descriptor);
    this.onClose(this.end);
  }

  private get unfinishedPath(): string {
    return this.isDurable ? `${this.path}.part` : this.path;
  }

  private *compressed(image: Span): Work<Span> {
    if (image.bytes < MIN_COMPRESSED_BYTES || this.untilTrial-- > 0) return image;
    const bound = snappyBound(image.bytes);
    const target = this.workspace.allocate(bound + SNAPPY_TABLE_BYTES);
    const work = compressSnappy(image, target, target + bound);
    let step = work.next();
    for (; !step.done; step = work.next()) yield NO_ROWS;
    const pays = step.value.bytes <= image.bytes * WORTHWHILE_RATIO;
    this.untilTrial = pays ? 0 : BLOCKS_BETWEEN_TRIALS;
    if (pays) return step.value;
    this.workspace.free(target);
    return image;
  }

  private write(stored: Span): void {
    if (this.descriptor === undefined) {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      this.descriptor = openSync(this.unfinishedPath, 'wx');
    }
    for (let done = 0; done < stored.bytes; ) done += writeSync(this.descriptor, bytesOf(stored), done);
    this.end += stored.bytes;
  }
}

export function onTempFile<Result>(path: string, action: () => Result): Result {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof Error && 'syscall' in error)) throw error;
    throw new SqlError('FILE_ERROR', `Cannot use the temporary file ${path}: ${error.message}`, {
      hint: 'Set tempDirectory to a folder that can be written and has room, or raise memoryLimit.',
    });
  }
}

/** By `part`, and each in the order given. */
export function byPart(extents: readonly Extent[], parts: number): Extent[][] {
  const lists = Array.from({ length: parts }, (): Extent[] => []);
  for (const extent of extents) lists[extent.part].push(extent);
  return lists;
}

export function rowsOf(extents: readonly Extent[]): number {
  return extents.reduce((sum, { rows }) => sum + rows, 0);
}

export function imageBytesOf(extents: readonly Extent[]): number {
  return extents.reduce((sum, { imageBytes }) => sum + imageBytes, 0);
}
