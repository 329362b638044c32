import fs from 'node:fs';
import { type ErrorCode, SqlError } from '../../../planner/index.ts';
import { type FileVersion, lengthOf } from './description.ts';
import { readUtf16 } from './utf16.ts';

export const LF = 0x0a;
export const CR = 0x0d;

const COUNTING_BYTES = 2 ** 20;

function accessing<T>(path: string, access: () => T): T {
  try {
    return access();
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new SqlError('FILE_ERROR', `Cannot read ${path}: ${reason}`, { cause });
  }
}

export function versionOf(path: string): FileVersion {
  const stats = accessing(path, () => fs.statSync(path));
  if (!stats.isFile()) throw new SqlError('FILE_ERROR', `Cannot read ${path}: it is not a regular file`);
  return { path, size: stats.size, modifiedMs: stats.mtimeMs, inode: stats.ino };
}

/** One version of a file. A read fails rather than give the bytes of another. */
export class OpenFile {
  /** Of its text. */
  readonly length: number;
  private readonly descriptor: number;

  constructor(readonly version: FileVersion) {
    this.length = lengthOf(version);
    // Should a pipe have taken the file's place, opening it must not hang.
    const flags = fs.constants.O_RDONLY | (fs.constants.O_NONBLOCK ?? 0);
    this.descriptor = accessing(version.path, () => fs.openSync(version.path, flags));
  }

  static with<T>(version: FileVersion, use: (file: OpenFile) => T): T {
    const file = new OpenFile(version);
    try {
      return use(file);
    } finally {
      file.close();
    }
  }

  /** Fills all of `target`. */
  read(target: Uint8Array, position: number): void {
    const { transcoding } = this.version;
    if (transcoding === undefined) this.readStored(target, position);
    else readUtf16(transcoding, (stored, from) => this.readStored(stored, from), target, position);
  }

  private readStored(target: Uint8Array, position: number): void {
    const { path, size, modifiedMs, inode } = this.version;
    let filled = 0;
    const stats = accessing(path, () => {
      for (let count = 1; count > 0 && filled < target.length; filled += count) {
        count = fs.readSync(this.descriptor, target, filled, target.length - filled, position + filled);
      }
      return fs.fstatSync(this.descriptor);
    });
    if (
      filled < target.length ||
      stats.size !== size ||
      stats.mtimeMs !== modifiedMs ||
      stats.ino !== inode
    ) {
      throw new SqlError('FILE_ERROR', `${path} changed while it was being read, near byte ${position}`, {
        hint: 'Run the query again once the file is complete.',
      });
    }
  }

  /** Up to `length` bytes. */
  bytes(position: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(Math.min(length, this.length - position));
    this.read(bytes, position);
    return bytes;
  }

  errorAt(position: number, problem: string, hint?: string, code: ErrorCode = 'FILE_ERROR'): SqlError {
    return new SqlError(code, `${this.version.path}, line ${this.lineAt(position)}: ${problem}`, { hint });
  }

  close(): void {
    fs.closeSync(this.descriptor);
  }

  /** Lines are counted only when there is an error to report. */
  private lineAt(position: number): number {
    let line = 1;
    for (let start = 0; start < position; start += COUNTING_BYTES) {
      const length = Math.min(COUNTING_BYTES, position - start);
      const bytes = this.bytes(start, length + 1);
      for (const end of [LF, CR]) {
        for (let at = bytes.indexOf(end); at >= 0 && at < length; at = bytes.indexOf(end, at + 1)) {
          if (end === LF || bytes[at + 1] !== LF) line++;
        }
      }
    }
    return line;
  }
}
