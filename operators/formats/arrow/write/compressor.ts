/** Each buffer is compressed on its own, and follows the length of its content. */
import { arena, type Workspace } from '../../../memory/index.ts';
import { NO_ROWS, type Work } from '../../../pipeline/step.ts';
import { CONTENT_LENGTH_BYTES } from '../spec.ts';
import {
  bytesOf,
  compressLz4Frame,
  type FrameCodec,
  lz4FrameBound,
  MATCH_TABLE_BYTES,
  type Span,
} from '../../codecs/index.ts';
import { Scratch } from '../../scratch.ts';
import { compress } from '../../write/compress.ts';
import type { Piece } from '../../write/piece.ts';

export const BYTES_A_TURN = 2 ** 19;
const LEFT_AS_IT_WAS = -1n;

export interface Style {
  readonly codec: FrameCodec;
  readonly level: number;
}

export class Compressor {
  /** Where a buffer is made before it is compressed. */
  readonly content: Scratch;
  private readonly frame: Scratch;
  private readonly table: Scratch;

  constructor(
    readonly style: Style,
    workspace: Workspace,
  ) {
    [this.content, this.frame, this.table] = [0, 1, 2].map(() => new Scratch(workspace));
  }

  *append(content: Span, piece: Piece): Work {
    const frame = yield* this.frameOf(content);
    const isSmaller = frame.length < content.bytes;
    const prefix = piece.room(CONTENT_LENGTH_BYTES);
    arena().view.setBigInt64(prefix, isSmaller ? BigInt(content.bytes) : LEFT_AS_IT_WAS, true);
    piece.endAt(prefix + CONTENT_LENGTH_BYTES);
    if (isSmaller) piece.appendBytes(frame);
    else piece.append(content);
  }

  private *frameOf(content: Span): Work<Uint8Array> {
    const { codec, level } = this.style;
    if (codec === 'zstd') return compress(bytesOf(content), { codec, level });
    const [frame, table] = [
      this.frame.take(lz4FrameBound(content.bytes)),
      this.table.take(MATCH_TABLE_BYTES),
    ];
    const steps = compressLz4Frame(content, frame.address, table.address);
    for (let step = steps.next(), done = 0; ; step = steps.next()) {
      if (step.done) return bytesOf(step.value);
      done += step.value;
      if (done % BYTES_A_TURN === 0) yield NO_ROWS;
    }
  }
}
