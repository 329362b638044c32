/** Moves values between memory and generated code. */
import { codeWidth, exactWidth, type Shape, widthOf } from '../memory/index.ts';
import type { I32 } from '../wasm/index.ts';
import type { Emitter } from './emitter.ts';
import { decoded, loadText, storeText } from './text.ts';
import { expect, highOf, nullFlag, type Value } from './value.ts';

/** An address in two parts, because a constant offset costs nothing. */
export interface Address {
  readonly base: I32;
  readonly offset: number;
}

/** Where one value lies. `nullFlag` is used only if the shape is nullable. */
export interface Place {
  readonly shape: Shape;
  readonly value: Address;
  readonly nullFlag: Address;
}

export function load(e: Emitter, { shape, value, nullFlag }: Place): Value {
  const loaded = loadBare(e, shape, value);
  return shape.nullable ? { ...loaded, isNull: e.f.let(nullFlag.base.loadU8(nullFlag.offset)) } : loaded;
}

/** The place's shape must hold the value. With a heap, strings that are not pinned are copied into it. */
export function store(e: Emitter, place: Place, value: Value, heap?: I32): void {
  storeBare(e, place.shape, place.value, value, heap);
  if (place.shape.nullable) e.f.store8(place.nullFlag.base, nullFlag(value), place.nullFlag.offset);
}

function loadBare(e: Emitter, shape: Shape, { base, offset }: Address): Value {
  const { f } = e;
  switch (shape.kind) {
    case 'boolean':
      return { kind: 'boolean', bit: f.let(base.loadU8(offset)) };
    case 'exact': {
      const { range } = shape;
      const width = exactWidth(range);
      if (width !== 16) return { kind: 'exact', range, low: f.let(base.loadSigned(width, offset)) };
      return {
        kind: 'exact',
        range,
        low: f.let(base.loadI64(offset)),
        high: f.let(base.loadI64(offset + 8)),
      };
    }
    case 'float':
      return { kind: 'float', number: f.let(base.loadF64(offset)) };
    case 'text':
      return loadText(f, base.add(offset), shape.pinned);
    case 'coded': {
      const { dictionary } = shape;
      const code = codeWidth(dictionary) === 1 ? base.loadU8(offset) : base.loadU16(offset);
      return { kind: 'coded', dictionary, code: f.let(code) };
    }
    case 'interval':
      return {
        kind: 'interval',
        months: f.let(base.loadI32(offset)),
        days: f.let(base.loadI32(offset + 4)),
        micros: f.let(base.loadI64(offset + 8)),
      };
    case 'tuple': {
      const addresses = fieldAddresses(shape.fields, { base, offset });
      return {
        kind: 'tuple',
        fields: shape.fields.map((field, index) => loadBare(e, field, addresses[index])),
      };
    }
  }
}

function storeBare(
  e: Emitter,
  shape: Shape,
  { base, offset }: Address,
  value: Value,
  heap: I32 | undefined,
): void {
  const { f } = e;
  switch (shape.kind) {
    case 'boolean':
      return f.store8(base, expect('boolean', value).bit, offset);
    case 'exact': {
      const number = expect('exact', value);
      const width = exactWidth(shape.range);
      if (width !== 16) return f.storeLow(width, base, number.low, offset);
      f.store64(base, number.low, offset);
      return f.store64(base, highOf(number), offset + 8);
    }
    case 'float':
      return f.storeF64(base, expect('float', value).number, offset);
    case 'text': {
      const text = expect('text', decoded(e, value));
      return storeText(f, base.add(offset), text, text.pinned ? undefined : heap);
    }
    case 'coded':
      return f.storeLow(codeWidth(shape.dictionary), base, expect('coded', value).code.toI64U(), offset);
    case 'interval': {
      const { months, days, micros } = expect('interval', value);
      f.store32(base, months, offset);
      f.store32(base, days, offset + 4);
      return f.store64(base, micros, offset + 8);
    }
    case 'tuple': {
      const { fields } = expect('tuple', value);
      const addresses = fieldAddresses(shape.fields, { base, offset });
      for (const [index, field] of shape.fields.entries())
        storeBare(e, field, addresses[index], fields[index], heap);
    }
  }
}

function fieldAddresses(fields: readonly Shape[], { base, offset }: Address): Address[] {
  let next = offset;
  return fields.map((field) => {
    const address = { base, offset: next };
    next += widthOf(field);
    return address;
  });
}
