/** Turns a chunk into a record batch: an array for each column, and after it those of its parts. */
import { elementOf, INTERVAL, isNested, SqlError, type SqlType } from '../../../../planner/index.ts';
import { formatDatum } from '../../../functions/casts/index.ts';
import { type Chunk, readDatum, type Workspace } from '../../../memory/index.ts';
import type { Work } from '../../../pipeline/step.ts';
import type { Encoder } from '../../write/format.ts';
import type { Piece } from '../../write/piece.ts';
import { BatchWriter } from './batch.ts';
import { Compressor, type Style } from './compressor.ts';
import { arrayKernels, type FixedForm, fixedFormOf, fixedKernel } from './kernels.ts';
import { checkedSize } from './limits.ts';
import { batchHeader } from './messages.ts';
import { Parts, type Values } from './parts.ts';
import type { Column } from './schema.ts';

export interface ArrowOutput {
  readonly columns: readonly Column[];
  readonly isStream: boolean;
  readonly compression: Style | undefined;
}

export class ArrowEncoder implements Encoder<number | undefined> {
  private readonly headerBytes: number;
  private readonly compressor: Compressor | undefined;
  private readonly parts: Parts;

  constructor(
    private readonly output: ArrowOutput,
    workspace: Workspace,
  ) {
    this.headerBytes = headerBytesOf(output);
    this.compressor = output.compression && new Compressor(output.compression, workspace);
    this.parts = new Parts(workspace);
  }

  /** The note is the size of the header, which only a file's footer needs. */
  *encode({ rows, vectors }: Chunk, piece: Piece): Work<number | undefined> {
    const batch = new BatchWriter(piece, this.headerBytes, this.compressor);
    for (const [index, { type }] of this.output.columns.entries()) {
      this.parts.clear();
      yield* this.writeArray(batch, type, { ...vectors[index], count: rows });
    }
    batch.finish(rows);
    return this.output.isStream ? undefined : this.headerBytes;
  }

  private *writeArray(batch: BatchWriter, type: SqlType, values: Values): Work {
    const { data, nulls, count } = values;
    if (type.kind === 'null') return batch.addNode(count, count);
    const kernels = arrayKernels();
    const [nullCount, bitmapBytes] = [count - kernels.countValid(nulls, count), Math.ceil(count / 8)];
    batch.addNode(count, nullCount);
    yield* batch.addBuffer(nullCount === 0 ? 0 : bitmapBytes, (at) => kernels.packValidity(nulls, count, at));
    const form = fixedFormOf(type);
    if (form !== undefined)
      yield* batch.addBuffer(count * form.bytes, (at) => writeFixed(form, values, nullCount > 0, at));
    else if (type.kind === 'boolean')
      yield* batch.addBuffer(bitmapBytes, (at) => kernels.packBooleans(data, nulls, count, at));
    else if (type.kind === 'struct') {
      const nextField = this.parts.fieldsOf(values);
      for (const field of type.fields) yield* this.writeArray(batch, field.type, nextField(field.type));
    } else if (isNested(type)) yield* this.writeLists(batch, elementOf(type), values);
    else yield* writeStrings(batch, values);
  }

  private *writeLists(batch: BatchWriter, element: SqlType, lists: Values): Work {
    let total = 0;
    yield* batch.addBuffer(4 * (lists.count + 1), (at) => {
      total = this.parts.writeOffsets(element, lists, at);
    });
    yield* this.writeArray(batch, element, this.parts.elementsOf(element, lists, total));
  }
}

function* writeStrings(batch: BatchWriter, { data, nulls, count }: Values): Work {
  let total = 0;
  yield* batch.addBuffer(4 * (count + 1), (at) => {
    total = checkedSize(arrayKernels().writeOffsets(data, nulls, count, at));
  });
  yield* batch.addBuffer(total, (at) => arrayKernels().joinStrings(data, nulls, count, at));
}

function writeFixed({ layout, bytes }: FixedForm, values: Values, hasNulls: boolean, target: number): void {
  const { data, nulls, width, count } = values;
  const refused = fixedKernel(layout, bytes, width, Number(hasNulls))(data, nulls, count, target) >>> 0;
  if (refused === 0) return;
  const interval = formatDatum(readDatum('interval', { data: refused, nulls: 0, width }, 0), INTERVAL);
  throw new SqlError(
    'DATA_ERROR',
    `Arrow cannot hold the interval ${interval}, whose hours are over 292 years`,
    {
      hint: 'Cast it to VARCHAR, or give its length in days.',
    },
  );
}

/** The number of buffers in each of a type's arrays. */
function bufferCounts(type: SqlType): number[] {
  if (type.kind === 'null') return [0];
  if (type.kind === 'struct') return [1, ...type.fields.flatMap((field) => bufferCounts(field.type))];
  if (isNested(type)) return [2, ...bufferCounts(elementOf(type))];
  return [type.kind === 'varchar' || type.kind === 'blob' ? 3 : 2];
}

function headerBytesOf({ columns, compression }: ArrowOutput): number {
  const counts = columns.flatMap(({ type }) => bufferCounts(type));
  const pairs = (length: number): number[] => Array.from({ length: 2 * length }, () => 0);
  const batch = { rows: 0, nodes: pairs(counts.length), buffers: counts.flatMap(pairs), bodyBytes: 0 };
  return batchHeader(batch, compression?.codec).length;
}
