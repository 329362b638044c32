/** Results as Arrow, a record batch to a chunk. The library is slow to load, so it waits for its first use. */
import type * as Arrow from 'apache-arrow';
import { type Chunk, readDatum, type Unpacked, unpack, type Vector } from '../../operators/index.ts';
import { isNested, type SqlType } from '../../planner/index.ts';
import {
  copyBooleans,
  copyIntervals,
  copyNumbers,
  copyText,
  copyWords,
  validityOf,
} from './arrow-buffers.ts';
import { arrowType, type Library } from './arrow-types.ts';
import { dataOfValues } from './arrow-values.ts';
import { type ResultColumn, uniqueNames } from './columns.ts';

export interface ArrowBuilder {
  /** Copies a chunk without keeping it, for a stream of batches. */
  batch(chunk: Chunk): Arrow.RecordBatch;
  append(chunk: Chunk): void;
  finish(): Arrow.Table;
}

type Copier = (vector: Vector, rows: number) => { data?: ArrayBufferView; valueOffsets?: Int32Array };

/** Loaded on first use, since it takes longer than the rest of Bobbin. */
export function loadArrow(): Promise<Library> {
  return import('apache-arrow');
}

export function arrowBuilder(arrow: Library, columns: readonly ResultColumn[]): ArrowBuilder {
  const forms = columns.map(({ type }) => arrowType(arrow, type));
  const names = uniqueNames(columns.map(({ name }) => name));
  const schema = new arrow.Schema(forms.map((form, index) => new arrow.Field(names[index], form, true)));
  const struct = new arrow.Struct(schema.fields);
  const batches: Arrow.RecordBatch[] = [];

  const batch = ({ rows, vectors }: Chunk): Arrow.RecordBatch => {
    const children = columns.map(({ type }, index) => {
      const [form, vector] = [forms[index], vectors[index]];
      const copy = copierFor(type, form);
      if (copy === undefined) return dataOfValues(arrow, valuesIn(vector, rows, type), type, form);
      return arrow.makeData({ type: form, length: rows, ...validityOf(vector, rows), ...copy(vector, rows) });
    });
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

function valuesIn(vector: Vector, rows: number, type: SqlType): Unpacked[] {
  const kind = isNested(type) ? 'bytes' : 'exact';
  return Array.from({ length: rows }, (_, row) => unpack(readDatum(kind, vector, row), type));
}

/** Undefined if the type's vectors cannot be copied whole. */
function copierFor(type: SqlType, form: Arrow.DataType): Copier | undefined {
  switch (type.kind) {
    case 'null':
      return () => ({});
    case 'boolean':
      return (vector, rows) => ({ data: copyBooleans(vector, rows) });
    case 'integer':
      return type.bits <= 32 ? numberCopier(form, 'exact') : wordCopier(form, type.bits === 64 ? 2 : 4);
    case 'decimal':
      return wordCopier(form, 4);
    case 'float':
      return numberCopier(form, 'float');
    case 'varchar':
    case 'blob':
      return copyText;
    case 'date':
      return numberCopier(form, 'exact');
    case 'time':
    case 'timestamp':
      return wordCopier(form, 2);
    case 'interval':
      return (vector, rows) => ({ data: copyIntervals(vector, rows) });
    default:
      return undefined;
  }
}

function numberCopier(form: Arrow.DataType, kind: 'exact' | 'float'): Copier {
  const Values = form.ArrayType as new (rows: number) => ArrayBufferView & { [row: number]: number };
  return (vector, rows) => ({ data: copyNumbers(vector, rows, kind, new Values(rows)) });
}

function wordCopier(form: Arrow.DataType, words: 2 | 4): Copier {
  const Values = form.ArrayType as new (buffer: ArrayBuffer) => ArrayBufferView;
  return (vector, rows) => ({ data: new Values(copyWords(vector, rows, words)) });
}
