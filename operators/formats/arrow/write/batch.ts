/** Puts the buffers of a batch into a piece, each aligned and perhaps compressed, and its header before them. */
import { alignUp, zero } from '../../../memory/index.ts';
import { NO_ROWS, type Work } from '../../../pipeline/step.ts';
import { bytesOf } from '../../codecs/index.ts';
import type { Piece } from '../../write/piece.ts';
import { BYTES_A_TURN, type Compressor } from './compressor.ts';
import { ALIGNMENT } from './flatbuffer.ts';
import { batchHeader } from './messages.ts';

export class BatchWriter {
  private readonly nodes: number[] = [];
  private readonly buffers: number[] = [];
  private spent = 0;

  /** The piece is empty. */
  constructor(
    private readonly piece: Piece,
    private readonly headerBytes: number,
    private readonly compressor: Compressor | undefined,
  ) {
    piece.endAt(piece.room(headerBytes) + headerBytes);
  }

  addNode(length: number, nulls: number): void {
    this.nodes.push(length, nulls);
  }

  /** `fill` writes so many bytes, and may overwrite a few more. */
  *addBuffer(bytes: number, fill: (target: number) => void): Work {
    const { piece, compressor } = this;
    const start = piece.bytes;
    if (bytes > 0) {
      const target = compressor?.content.take(bytes).address ?? piece.room(bytes);
      fill(target);
      if (compressor === undefined) piece.endAt(target + bytes);
      else yield* compressor.append({ address: target, bytes }, piece);
    }
    this.buffers.push(start - this.headerBytes, piece.bytes - start);
    const padding = piece.room(ALIGNMENT);
    zero(padding, ALIGNMENT);
    piece.endAt(padding + alignUp(piece.bytes, ALIGNMENT) - piece.bytes);
    this.spent += bytes;
    if (this.spent < BYTES_A_TURN) return;
    this.spent = 0;
    yield NO_ROWS;
  }

  finish(rows: number): void {
    const { nodes, buffers, piece, headerBytes } = this;
    const batch = { rows, nodes, buffers, bodyBytes: piece.bytes - headerBytes };
    bytesOf(piece.span).set(batchHeader(batch, this.compressor?.style.codec));
  }
}
