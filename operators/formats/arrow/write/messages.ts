/** The metadata around the buffers. A file is a stream between a magic word and a footer that lists its batches. */
import {
  BATCH,
  BLOCK_BYTES,
  CODECS,
  COMPRESSION,
  CONTINUATION,
  FOOTER,
  MAGIC,
  MESSAGE,
  MESSAGE_KINDS,
  PAIR_BYTES,
  VERSIONS,
} from '../spec.ts';
import type { FrameCodec } from '../../codecs/index.ts';
import type { PlacedPiece } from '../../write/format.ts';
import { ALIGNMENT, encodeFlatBuffer, type FlatTable, scalar, structs, table } from './flatbuffer.ts';
import { type Column, schemaTable } from './schema.ts';

export const FILE_START = Buffer.concat([MAGIC], ALIGNMENT);
export const STREAM_END = words(CONTINUATION, 0);

export interface WrittenBatch {
  readonly rows: number;
  /** Each array's length and its number of NULLs. */
  readonly nodes: readonly number[];
  /** Each buffer's offset in the body and its length. */
  readonly buffers: readonly number[];
  readonly bodyBytes: number;
}

function words(...values: readonly number[]): Buffer {
  return Buffer.from(Int32Array.from(values).buffer);
}

function message(kind: number, header: FlatTable, bodyBytes: number): Buffer {
  const metadata = encodeFlatBuffer(
    table({
      [MESSAGE.version]: scalar(2, VERSIONS.v5),
      [MESSAGE.kind]: scalar(1, kind),
      [MESSAGE.header]: header,
      [MESSAGE.bodyBytes]: scalar(8, bodyBytes),
    }),
  );
  return Buffer.concat([words(CONTINUATION, metadata.length), metadata]);
}

export function schemaMessage(columns: readonly Column[]): Buffer {
  return message(MESSAGE_KINDS.schema, schemaTable(columns), 0);
}

/** All batches of one schema have headers of one size. */
export function batchHeader(batch: WrittenBatch, codec: FrameCodec | undefined): Buffer {
  const header = table({
    [BATCH.rows]: scalar(8, batch.rows),
    [BATCH.nodes]: structs(PAIR_BYTES, batch.nodes),
    [BATCH.buffers]: structs(PAIR_BYTES, batch.buffers),
    [BATCH.compression]: codec && table({ [COMPRESSION.codec]: scalar(1, CODECS.indexOf(codec)) }),
  });
  return message(MESSAGE_KINDS.batch, header, batch.bodyBytes);
}

/** A batch's note is the size of its header. */
export function fileEnd(
  columns: readonly Column[],
  batches: readonly PlacedPiece<number | undefined>[],
): Buffer {
  const blocks = batches.flatMap(({ position, bytes, note = 0 }) => [position, note, bytes - note]);
  const footer = encodeFlatBuffer(
    table({
      [FOOTER.version]: scalar(2, VERSIONS.v5),
      [FOOTER.schema]: schemaTable(columns),
      [FOOTER.dictionaries]: structs(BLOCK_BYTES, []),
      [FOOTER.batches]: structs(BLOCK_BYTES, blocks),
    }),
  );
  return Buffer.concat([STREAM_END, footer, words(footer.length), MAGIC]);
}
