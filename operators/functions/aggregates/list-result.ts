import type { SqlType } from '../../../planner/index.ts';
import { emitPack, END_TAG, packedBytes, type TextValue, type Value } from '../../values/index.ts';
import { type I32, i32 } from '../../wasm/index.ts';
import type { Entries, Entry } from './quicksort.ts';
import type { Task } from './task.ts';

/** The list of the values that `forEach` visits. It is run twice: to measure, and to write. */
export function listResult(
  task: Task,
  type: SqlType,
  forEach: (visit: (value: Value) => void) => void,
): TextValue {
  const { e } = task;
  const bytes = task.keep(i32(1));
  forEach((value) => bytes.set(bytes.add(packedBytes(e, value, type))));
  const pointer = task.allocate(bytes);
  const at = task.keep(pointer);
  forEach((value) => emitPack(e, at, value, type));
  e.f.store8(at, END_TAG);
  return { kind: 'text', pointer, length: e.f.let(at.sub(pointer).add(1)), pinned: false };
}

/** A list with a value for each of the first `count` entries. */
export function listOfEntries(
  task: Task,
  entries: Entries,
  type: SqlType,
  valueOf: (entry: Entry) => Value,
  count?: I32,
): TextValue {
  return listResult(task, type, (visit) => entries.forEach((entry) => visit(valueOf(entry)), count));
}
