/** The values of a dictionary, as one reader holds them. A stream may add to them or replace them between batches. */
import { isByteString } from '../../../planner/index.ts';
import {
  copy,
  kernels,
  rewindHeap,
  shapeOfType,
  type Vector,
  VIEW_BYTES,
  type Workspace,
  widthOf,
  zero,
} from '../../memory/index.ts';
import { loadText, storeText } from '../../values/index.ts';
import { I32, routine } from '../../wasm/index.ts';
import { Problem } from '../files/problems.ts';
import { Scratch } from '../scratch.ts';
import type { ArrayDecoder } from './arrays/decoder.ts';
import type { Lookup } from './arrays/slice.ts';
import { Pace } from './bench.ts';
import type { DictionaryMessage, Field, FieldOf } from './description.ts';

const MAX_VALUES = 2 ** 26;

const stringKernels = kernels(() => ({
  keepStrings: routine('keepStrings', [I32, I32, I32, I32], [], (f, target, views, count, heap) =>
    f.for(0, count, (index) =>
      storeText(f, target.at(index, VIEW_BYTES), loadText(f, views.at(index, VIEW_BYTES), false), heap),
    ),
  ),
}));

/** Memory for one dictionary after another. */
export class DictionaryValues {
  lookup: Lookup = { data: 0, nulls: 0, width: 0, size: 0 };
  private capacity = 0;
  private readonly data: Scratch;
  private readonly nulls: Scratch;
  private flags = 0;
  private isText = false;
  private readonly heap: number;

  constructor(workspace: Workspace) {
    this.data = new Scratch(workspace);
    this.nulls = new Scratch(workspace);
    this.heap = workspace.heap();
  }

  clear({ type }: FieldOf<'dictionary'>): void {
    rewindHeap(this.heap);
    this.lookup = { data: 0, nulls: 0, width: widthOf(shapeOfType(type, true)), size: 0 };
    [this.capacity, this.isText] = [0, isByteString(type)];
  }

  append(values: Vector, count: number): void {
    if (this.lookup.size + count > this.capacity) this.grow(this.lookup.size + count);
    const { data, nulls, width, size } = this.lookup;
    if (this.isText) stringKernels().keepStrings(data + size * width, values.data, count, this.heap);
    else copy(data + size * width, values.data, count * width);
    if (values.nulls === 0) zero(this.flags + size, count);
    else copy(this.flags + size, values.nulls, count);
    this.lookup = {
      data,
      nulls: nulls === 0 && values.nulls === 0 ? 0 : this.flags,
      width,
      size: size + count,
    };
  }

  private grow(needed: number): void {
    if (needed > MAX_VALUES)
      throw new Problem(`a dictionary has more than ${MAX_VALUES} values`, 'LIMIT_EXCEEDED');
    const { data, width, size } = this.lookup;
    this.capacity = Math.min(MAX_VALUES, Math.max(needed, 2 * size));
    const moved = this.data.keep({ address: data, bytes: size * width }, this.capacity * width);
    this.flags = this.nulls.keep({ address: this.flags, bytes: size }, this.capacity).address;
    this.lookup = { ...this.lookup, data: moved.address };
  }
}

/** What a dictionary needs of its file. */
export interface DictionarySource {
  /** Opens the batch at this position, which has the values of this field. */
  openValues(field: FieldOf<'dictionary'>, position: number): ArrayDecoder;
  /** Takes a step towards the dictionaries that a field uses at this position. True if none was needed. */
  prepare(field: Field, position: number): boolean;
}

export class Dictionary {
  /** The first message that is not yet wholly in `values`. */
  private next = 0;
  private loading: { readonly arrays: ArrayDecoder; row: number } | undefined;
  /** How many messages lie before the position that was last asked for. */
  private sought = { position: -1, end: 0 };
  private readonly pace = new Pace();

  constructor(
    private readonly field: FieldOf<'dictionary'>,
    private readonly messages: readonly DictionaryMessage[],
    readonly values: DictionaryValues,
    private readonly source: DictionarySource,
  ) {
    values.clear(field);
  }

  /** Takes a short step towards the values that a batch at this position sees. True if none was needed. */
  prepare(position: number): boolean {
    if (this.loading === undefined && this.seek(position) === this.next) return true;
    const message = this.messages[this.next];
    if (this.source.prepare(this.field.values, message.position)) this.loadSome(message);
    return false;
  }

  close(): void {
    this.loading?.arrays.body.close();
    this.loading = undefined;
  }

  /** Passes over the messages that a later one replaces. Gives the number of those before the position. */
  private seek(position: number): number {
    const { messages } = this;
    if (this.next > 0 && messages[this.next - 1].position > position) {
      this.values.clear(this.field);
      this.next = 0;
    }
    if (position !== this.sought.position) {
      let end = this.next;
      for (; end < messages.length && messages[end].position < position; end++)
        if (!messages[end].isDelta) this.next = end;
      this.sought = { position, end };
    }
    return this.sought.end;
  }

  private loadSome({ position, isDelta }: DictionaryMessage): void {
    if (this.loading === undefined) {
      this.loading = { arrays: this.source.openValues(this.field, position), row: 0 };
      if (!isDelta) this.values.clear(this.field);
    }
    const { arrays, row: first } = this.loading;
    const { rows } = arrays.body.header;
    if (first < rows) {
      const decode = (count: number): [Vector, number] => [
        arrays.decode(this.field.values, { first, count, hidden: 0 }),
        count,
      ];
      const [values, count] = arrays.bench.chunk(this.pace, rows - first, decode);
      this.values.append(values, count);
      this.loading.row += count;
    }
    if (this.loading.row < rows) return;
    this.close();
    this.next++;
  }
}
