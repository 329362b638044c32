/** Results that are lists or maps. Each `forEach` is run twice: to measure, and to write. */
import { type SqlType, unsigned } from '../../../planner/index.ts';
import {
  emitPack,
  END_TAG,
  exact,
  packedBytes,
  type TextValue,
  VALUE_TAG,
  type Value,
} from '../../values/index.ts';
import { type I32, type I64, i32 } from '../../wasm/index.ts';
import { SLACK } from './pile.ts';
import type { Entries, Entry } from './quicksort.ts';
import type { Task } from './task.ts';

export const COUNT_TYPE = unsigned(64);

/** An element of several parts is a struct. */
function packedList(
  task: Task,
  types: readonly SqlType[],
  forEach: (visit: (...parts: Value[]) => void) => void,
): TextValue {
  const { e } = task;
  const tagBytes = types.length > 1 ? 1 : 0;
  const bytes = task.keep(i32(1));
  forEach((...parts) =>
    bytes.set(
      parts.reduce((sum, part, index) => sum.add(packedBytes(e, part, types[index])), bytes.add(tagBytes)),
    ),
  );
  // Reading a part may allocate, so the list must own the bytes that its writes spill into.
  const pointer = task.allocate(bytes.add(SLACK));
  const at = task.keep(pointer);
  forEach((...parts) => {
    e.f.store8(at, VALUE_TAG);
    at.set(at.add(tagBytes));
    for (const [index, part] of parts.entries()) emitPack(e, at, part, types[index]);
  });
  e.f.store8(at, END_TAG);
  return { kind: 'text', pointer, length: e.f.let(at.sub(pointer).add(1)), pinned: false };
}

export function listResult(
  task: Task,
  type: SqlType,
  forEach: (visit: (value: Value) => void) => void,
): TextValue {
  return packedList(task, [type], forEach);
}

/** A map from keys to counts. */
export function countsResult(
  task: Task,
  keyType: SqlType,
  forEach: (visit: (key: Value, count: I64) => void) => void,
): TextValue {
  return packedList(task, [keyType, COUNT_TYPE], (visit) =>
    forEach((key, count) => visit(key, exact({ min: 0n, max: 2n ** 62n }, task.e.f.let(count)))),
  );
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
