/**
 * A text column's dictionary is one page: views rise from its bottom, and long strings descend from its top.
 * It is only appended to, and a table's version knows how many entries are its own, so readers need no lock
 * and a failed statement leaves no trace. The writers of one statement take turns through a word of that
 * statement's memory, which goes with it should a thread die holding it.
 */
import {
  arena,
  copy,
  type Dictionary,
  INLINE_BYTES,
  PAGE_BYTES,
  VIEW_BYTES,
  type Vector,
  type Workspace,
  ZEROS,
  zero,
} from '../memory/index.ts';
import { NO_ROWS, type Work } from '../pipeline/step.ts';
import { columnKernels, INDEX_SLOTS } from './column-kernels.ts';

/** The words that the writers share. */
const LOCK = 0;
const ADDED = 1;
const IS_FULL = 2;
export const DICTIONARY_SHARED_BYTES = 12;

export class DictionaryWriter {
  private readonly index: number;
  private readonly shared: number;
  /** The entries in the index, and the lowest address that their strings use. */
  private indexed = 0;
  private stringsStart: number;

  constructor(
    private readonly committed: Dictionary,
    shared: number,
    workspace: Workspace,
  ) {
    this.shared = shared >>> 2;
    this.stringsStart = committed.address + PAGE_BYTES;
    this.index = workspace.reserve(INDEX_SLOTS * 2);
    zero(this.index, INDEX_SLOTS * 2);
  }

  get dictionary(): Dictionary {
    return { address: this.committed.address, size: this.indexed };
  }

  /** Writes a 16-bit code for each row. False if the dictionary cannot hold all their strings. */
  *encode({ data, nulls }: Vector, rows: number, codes: number): Work<boolean> {
    const { words } = arena();
    let row = 0;
    while (Atomics.load(words, this.shared + IS_FULL) === 0) {
      this.catchUp();
      row = columnKernels().encode(data, nulls, row, rows, this.index, this.committed.address, codes);
      // The code under a NULL must be in the dictionary too.
      if (row === rows && this.indexed > 0) return true;
      if (Atomics.compareExchange(words, this.shared + LOCK, 0, 1) !== 0) {
        yield NO_ROWS;
        continue;
      }
      if (this.size === this.indexed) this.append(row === rows ? ZEROS : data + row * VIEW_BYTES);
      Atomics.store(words, this.shared + LOCK, 0);
    }
    return false;
  }

  private get size(): number {
    return this.committed.size + Atomics.load(arena().words, this.shared + ADDED);
  }

  private catchUp(): void {
    const { size } = this;
    const { address } = this.committed;
    columnKernels().indexEntries(this.index, address, this.indexed, size);
    for (; this.indexed < size; this.indexed++)
      this.stringsStart -= longBytes(address + this.indexed * VIEW_BYTES);
  }

  private append(view: number): void {
    const memory = arena();
    const entry = this.committed.address + this.indexed * VIEW_BYTES;
    const bytes = longBytes(view);
    const string = this.stringsStart - bytes;
    if (entry + VIEW_BYTES > string) {
      Atomics.store(memory.words, this.shared + IS_FULL, 1);
      return;
    }
    copy(entry, view, VIEW_BYTES);
    if (bytes > 0) {
      copy(string, memory.pointerAt(view + 12), bytes);
      memory.view.setUint32(entry + 12, string, true);
    }
    Atomics.add(memory.words, this.shared + ADDED, 1);
  }
}

function longBytes(view: number): number {
  const length = arena().pointerAt(view);
  return length > INLINE_BYTES ? length : 0;
}
