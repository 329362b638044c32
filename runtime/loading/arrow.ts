/** Arrow tables and record batches as the rows of a source. They are staged as a stream, for the reader of files. */
import type { RecordBatch, RecordBatchWriter, Schema, Table } from 'apache-arrow';
import { openArrow, type ScanSource } from '../../operators/index.ts';
import { SqlError } from '../../planner/index.ts';
import { shown } from '../js-values/index.ts';
import type { Staging } from './staging.ts';

/** Without `instanceof`, since the application may have its own copy of the library. */
export function isArrow(value: unknown): value is Table | RecordBatch {
  const { schema, getChildAt } = (value ?? {}) as Partial<Table>;
  return typeof getChildAt === 'function' && schema !== undefined;
}

export class ArrowRows {
  private readonly writer: RecordBatchWriter;
  private schema: Schema | undefined;

  constructor(
    private readonly arrow: typeof import('apache-arrow'),
    private readonly table: string,
    private readonly staging: Staging,
  ) {
    // The library's own sink has no backpressure.
    this.writer = new (class extends arrow.RecordBatchStreamWriter {
      protected override _write({ buffer, byteOffset, byteLength }: ArrayBufferView): this {
        staging.add(new Uint8Array(buffer, byteOffset, byteLength));
        return this;
      }
    })();
  }

  async add(item: unknown): Promise<void> {
    if (!isArrow(item)) throw this.refusal(`are followed by ${shown(item)}`);
    this.schema ??= item.schema;
    const [first, own] = [this.schema, item.schema].map(({ fields }) => fields.map(String).join(', '));
    if (own !== first) throw this.refusal(`have (${first}), and then (${own})`);
    for (const { data } of 'batches' in item ? item.batches : [item]) {
      // The writer drops in silence a batch whose dictionaries have other ids, so all get the first one's schema.
      this.writer.write(new this.arrow.RecordBatch(this.schema, data));
      // Nothing has been copied, and the caller may fill the same buffers again.
      await this.staging.toFile();
    }
  }

  async source(): Promise<ScanSource> {
    return openArrow([await this.staging.toFile()], new Map());
  }

  private refusal(problem: string): SqlError {
    return new SqlError('QUERY_VALIDATION', `The Arrow batches for "${this.table}" ${problem}`);
  }
}
