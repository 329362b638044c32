/**
 * Standard input can be read only once, and a statement may have to start again, so the process keeps a copy until it
 * ends. The main thread reads it: a worker that waited on a silent pipe could not be stopped.
 */
import { once } from 'node:events';
import { createWriteStream, mkdirSync, rmSync, type WriteStream } from 'node:fs';
import { dirname } from 'node:path';
import { TempFolder } from '../../actors/index.ts';
import type { FileVersion } from '../../operators/index.ts';
import { SqlError } from '../../planner/index.ts';
import { attempt } from '../storage/disk/errors.ts';
import { STDIN_PATH } from './location.ts';

let copy: WriteStream | undefined;
let readers = 0;

/** It flows only while a statement waits for it, so a cancelled one does not keep the process alive. */
export async function standardInput(tempDirectory: string, signal: AbortSignal): Promise<FileVersion> {
  const file = (copy ??= newCopy(tempDirectory));
  if (file.errored !== null) throw file.errored;
  if (!file.writableFinished) {
    if (readers++ === 0 && !file.writableEnded) process.stdin.pipe(file);
    try {
      await once(file, 'finish', { signal });
    } finally {
      if (--readers === 0) process.stdin.unpipe(file).pause();
    }
  }
  return { path: STDIN_PATH, size: file.bytesWritten, copy: String(file.path) };
}

function newCopy(tempDirectory: string): WriteStream {
  const { stdin } = process;
  if (stdin.isTTY) {
    throw new SqlError('FILE_ERROR', 'Standard input is a terminal', {
      hint: 'Pipe a file into the command.',
    });
  }
  if (stdin.readableDidRead) throw new SqlError('FILE_ERROR', 'Standard input has already been read');
  const folder = new TempFolder(tempDirectory).newPrefix();
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // Windows may refuse while a reader has the file open. It is then left to be swept.
  process.once('exit', () => attempt(() => rmSync(dirname(folder), { recursive: true, force: true })));
  const file = createWriteStream(`${folder}stdin`, { highWaterMark: 2 ** 20 }).on('error', () => {});
  stdin.once('error', (error) => file.destroy(error));
  return file;
}
