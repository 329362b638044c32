import { crc32 } from 'node:zlib';
import type { Chunk, Workspace } from '../../../memory/index.ts';
import type { Work } from '../../../pipeline/step.ts';
import type { FileColumn, SegmentFile } from '../../../tables/segment-file.ts';
import { MAGIC } from '../spec.ts';
import { Bench } from './bench.ts';
import { encodeFooter, type WrittenGroup, withTrailer } from './metadata.ts';
import { Output } from './output.ts';
import { writeRowGroup } from './row-group.ts';
import { type Node, treeOf } from './schema.ts';

/** One file: any number of row groups, then `finish`. However it ends, call `close`. */
export class ParquetWriter {
  private readonly trees: readonly Node[];
  private readonly bench: Bench;
  private readonly output: Output;
  private readonly groups: WrittenGroup[] = [];
  private isFinished = false;

  constructor(
    private readonly path: string,
    private readonly columns: readonly FileColumn[],
    workspace: Workspace,
  ) {
    this.trees = columns.map(treeOf);
    this.bench = new Bench(workspace);
    this.output = new Output(path, this.bench);
    this.output.appendBytes(MAGIC);
  }

  /** Takes up to 65,536 rows. */
  *addRowGroup(chunk: Chunk): Work {
    if (chunk.rows > 0) this.groups.push(yield* writeRowGroup(this.trees, chunk, this.output, this.bench));
  }

  finish(): SegmentFile {
    const { output, path } = this;
    const footer = encodeFooter(this.columns, this.trees, this.groups);
    output.appendBytes(withTrailer(footer));
    output.flush();
    this.isFinished = true;
    return { path, bytes: output.position, checksum: crc32(footer) };
  }

  /** Frees its memory, and removes the file unless it was finished. */
  close(): void {
    if (!this.isFinished) this.output.discard();
    this.bench.close();
  }
}
