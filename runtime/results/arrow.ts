/** Results as Arrow, a record batch to a chunk. The library is slow to load, so it waits for its first use. */
import type * as Arrow from 'apache-arrow';
import type { Chunk, Vector } from '../../operators/index.ts';
import type { IntegerType, SqlType } from '../../planner/index.ts';
import {
  copyBooleans,
  copyIntervals,
  copyNumbers,
  copyText,
  copyWords,
  validityOf,
} from './arrow-buffers.ts';
import { type ResultColumn, uniqueNames } from './columns.ts';

export interface ArrowBuilder {
  /** Copies a chunk without keeping it, for a stream of batches. */
  batch(chunk: Chunk): Arrow.RecordBatch;
  append(chunk: Chunk): void;
  finish(): Arrow.Table;
}

type Library = typeof Arrow;

interface ArrowColumn {
  readonly type: Arrow.DataType;
  readonly copy: (vector: Vector, rows: number) => { data?: ArrayBufferView; valueOffsets?: Int32Array };
}

/** Loaded on first use, since it takes longer than the rest of Bobbin. */
export function loadArrow(): Promise<Library> {
  return import('apache-arrow');
}

export function arrowBuilder(arrow: Library, columns: readonly ResultColumn[]): ArrowBuilder {
  const forms = columns.map(({ type }) => arrowColumn(arrow, type));
  const names = uniqueNames(columns.map(({ name }) => name));
  const schema = new arrow.Schema(forms.map(({ type }, index) => new arrow.Field(names[index], type, true)));
  const struct = new arrow.Struct(schema.fields);
  const batches: Arrow.RecordBatch[] = [];

  const batch = ({ rows, vectors }: Chunk): Arrow.RecordBatch => {
    const children = forms.map(({ type, copy }, index) =>
      arrow.makeData({
        type,
        length: rows,
        ...validityOf(vectors[index], rows),
        ...copy(vectors[index], rows),
      }),
    );
    return new arrow.RecordBatch(
      schema,
      arrow.makeData({ type: struct, length: rows, nullCount: 0, children }),
    );
  };
  return {
    batch,
    append: (chunk) => {
      if (chunk.rows > 0) batches.push(batch(chunk));
    },
    finish: () => new arrow.Table(schema, batches),
  };
}

function arrowColumn(arrow: Library, type: SqlType): ArrowColumn {
  switch (type.kind) {
    case 'null':
      return { type: new arrow.Null(), copy: () => ({}) };
    case 'boolean':
      return { type: new arrow.Bool(), copy: (vector, rows) => ({ data: copyBooleans(vector, rows) }) };
    case 'integer':
      return integerColumn(arrow, type);
    case 'decimal':
      return wordColumn(new arrow.Decimal(type.scale, type.precision, 128), 4);
    case 'float':
      return numberColumn(type.bits === 32 ? new arrow.Float32() : new arrow.Float64(), 'float');
    case 'varchar':
      return { type: new arrow.Utf8(), copy: copyText };
    case 'date':
      return numberColumn(new arrow.DateDay(), 'exact');
    case 'timestamp':
      return wordColumn(new arrow.TimestampMicrosecond(type.zoned ? 'UTC' : null), 2);
    case 'interval':
      return {
        type: new arrow.IntervalMonthDayNano(),
        copy: (vector, rows) => ({ data: copyIntervals(vector, rows) }),
      };
    default:
      throw new Error(`No Arrow form for ${type.kind}`);
  }
}

function integerColumn(arrow: Library, { bits, signed }: IntegerType): ArrowColumn {
  switch (bits) {
    case 8:
      return numberColumn(signed ? new arrow.Int8() : new arrow.Uint8(), 'exact');
    case 16:
      return numberColumn(signed ? new arrow.Int16() : new arrow.Uint16(), 'exact');
    case 32:
      return numberColumn(signed ? new arrow.Int32() : new arrow.Uint32(), 'exact');
    case 64:
      return wordColumn(signed ? new arrow.Int64() : new arrow.Uint64(), 2);
    case 128:
      // Arrow has no 128-bit integer.
      return wordColumn(new arrow.Decimal(0, 38, 128), 4);
  }
}

function numberColumn(type: Arrow.DataType, kind: 'exact' | 'float'): ArrowColumn {
  const Values = type.ArrayType as new (rows: number) => ArrayBufferView & { [row: number]: number };
  return { type, copy: (vector, rows) => ({ data: copyNumbers(vector, rows, kind, new Values(rows)) }) };
}

function wordColumn(type: Arrow.DataType, words: 2 | 4): ArrowColumn {
  const Values = type.ArrayType as new (buffer: ArrayBuffer) => ArrayBufferView;
  return { type, copy: (vector, rows) => ({ data: new Values(copyWords(vector, rows, words)) }) };
}
