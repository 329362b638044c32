/**
 * The values of one row, kept in a group's state. Each string that must be copied has a buffer, which its successors
 * use again: over rows in order of time, `arg_max` replaces its value at every row. The buffers' fields come last.
 */
import { emitAllocate, INLINE_BYTES, type Shape } from '../../memory/index.ts';
import { copyBytes, type Emitter, type TextValue, type Value } from '../../values/index.ts';
import type { Slot } from '../definition.ts';
import { SLACK, setWord, WORD, wordOf } from './pile.ts';

function needsBuffer(shape: Shape): boolean {
  return shape.kind === 'text' && !shape.pinned;
}

export function keptFields(values: readonly Shape[]): Shape[] {
  const buffers = values.filter(needsBuffer).flatMap(() => [WORD, WORD]);
  return [...values.map((shape) => ({ ...shape, nullable: false })), ...buffers];
}

/** The row's values, out of all the fields. */
export function keptValues(fields: readonly Value[]): Value[] {
  const buffers = fields.filter((field) => field.kind === 'text' && !field.pinned).length;
  return fields.slice(0, fields.length - 2 * buffers);
}

export function keepRow(e: Emitter, state: readonly Slot[], row: readonly Value[]): void {
  let next = row.length;
  for (const [index, value] of row.entries()) {
    const isBuffered = value.kind === 'text' && needsBuffer(state[index].shape);
    state[index].set(isBuffered ? inBuffer(e, value, state[next++], state[next++]) : value);
  }
}

function inBuffer({ f }: Emitter, text: TextValue, buffer: Slot, room: Slot): TextValue {
  const pointer = f.let(text.pointer);
  f.if(text.length.gtU(INLINE_BYTES), () => {
    f.if(text.length.gtU(wordOf(room.get())), () => {
      const bytes = f.let(text.length.add(wordOf(room.get()).shrU(1)));
      setWord(buffer, emitAllocate(f, buffer.heap, bytes.add(SLACK)));
      setWord(room, bytes);
    });
    pointer.set(wordOf(buffer.get()));
    copyBytes(f, pointer, text.pointer, text.length);
  });
  return { kind: 'text', pointer, length: text.length, pinned: true };
}

/** The value as a result, which later updates leave alone. */
export function detached(e: Emitter, value: Value): Value {
  if (value.kind !== 'text' || value.pinned) return value;
  const pointer = e.allocate(value.length);
  copyBytes(e.f, pointer, value.pointer, value.length);
  return { ...value, pointer, view: undefined };
}
