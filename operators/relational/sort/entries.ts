/** Stored rows are not moved while they are sorted. Entries of `[prefix][row]` stand for them. */
import type { SortKey } from '../../../planner/index.ts';
import type { StageCompiler } from '../../pipeline/compiler.ts';
import type { LoopSpec } from '../../pipeline/context.ts';
import { loadField } from '../../pipeline/row-layout.ts';
import type { StoredColumns } from '../../pipeline/stored-rows.ts';
import type { Emitter, Value } from '../../values/index.ts';
import type { I32, I64 } from '../../wasm/index.ts';
import { sortPrefix } from './keys.ts';

export const ENTRY_BYTES = 16;
export const ENTRY_ROW = 8;

/** An unsigned number to sort by, from a row's address. */
export type PrefixOf = (e: Emitter, row: I32) => I64;

export function keyOfRow(e: Emitter, stored: StoredColumns, row: I32): (key: SortKey) => Value {
  return ({ column }) => loadField(e, stored.field(column.id), row);
}

/** The loop takes rows, their number, and where to write their entries. */
export function compileEntries(c: StageCompiler, stored: StoredColumns, prefixOf: PrefixOf): LoopSpec {
  return c.loop('sortEntries', (e, row, count, entries) => {
    e.f.for(0, count, (index) => {
      const prefix = prefixOf(e, row);
      e.f.store64(entries.at(index, ENTRY_BYTES), prefix);
      e.f.store32(entries.at(index, ENTRY_BYTES), row, ENTRY_ROW);
      row.set(row.add(stored.layout.bytes));
    });
  });
}

export function compileMakeEntries(
  c: StageCompiler,
  keys: readonly SortKey[],
  stored: StoredColumns,
): { loop: LoopSpec; prefixDecides: boolean } {
  let prefixDecides = false;
  const loop = compileEntries(c, stored, (e, row) => {
    const prefix = sortPrefix(e, keys, keys.map(keyOfRow(e, stored, row)));
    prefixDecides = prefix.isComplete;
    return prefix.word;
  });
  return { loop, prefixDecides };
}
