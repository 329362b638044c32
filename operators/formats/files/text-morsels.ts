/** The morsels of text files, which are ranges of bytes. */
import { lengthOf, TextFile, type TextVersion } from './text-file.ts';

interface Rows extends TextVersion {
  readonly dataStart: number;
}

export interface TextMorsel<Source> {
  readonly index: number;
  readonly source: Source;
  readonly file: TextFile;
  readonly from: number;
  readonly to: number;
}

export function morselsIn(file: Rows, morselBytes: number): number {
  return Math.ceil((lengthOf(file) - file.dataStart) / morselBytes);
}

/** Morsels come in rising order, so files do too, and one is open at a time. */
export class TextMorsels<Source extends Rows> {
  fileIndex = 0;
  private morselsBefore = 0;
  private file: TextFile | undefined;

  constructor(
    private readonly files: readonly Source[],
    private readonly morselBytes: number,
  ) {}

  open(index: number): TextMorsel<Source> {
    const { files, morselBytes } = this;
    while (index >= this.morselsBefore + morselsIn(files[this.fileIndex], morselBytes)) {
      this.morselsBefore += morselsIn(files[this.fileIndex++], morselBytes);
      this.close();
    }
    const source = files[this.fileIndex];
    const file = (this.file ??= new TextFile(source));
    const from = source.dataStart + (index - this.morselsBefore) * morselBytes;
    return { index, source, file, from, to: Math.min(from + morselBytes, file.length) };
  }

  close(): void {
    this.file?.close();
    this.file = undefined;
  }
}
