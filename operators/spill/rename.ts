import fs from 'node:fs';

const IN_USE = ['EPERM', 'EACCES', 'EBUSY'];
const LONGEST_PAUSE_MS = 256;

/** Windows refuses a rename while anyone has either file open, as a virus scanner or a reader does for a moment. */
export function renamePatiently(from: string, to: string): void {
  for (let pauseMs = 1; ; pauseMs *= 2) {
    try {
      return fs.renameSync(from, to);
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException;
      if (process.platform !== 'win32' || !IN_USE.includes(code) || pauseMs > LONGEST_PAUSE_MS) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
    }
  }
}
