import { type Datum, isByteString, rangeOfType, SqlError, type SqlType } from '../../planner/index.ts';
import { arena, emitAllocate, INLINE_BYTES, VIEW_BYTES } from '../memory/index.ts';
import { DATA_BASE, type FunctionBuilder, f64, hostRoutine, I32, i32, i64 } from '../wasm/index.ts';
import type { DataBlock } from './data-block.ts';
import { exact, type TextValue, type Value } from './value.ts';

const raiseDataError = hostRoutine('raiseDataError', [I32, I32], [], (message, length) => {
  throw new SqlError('DATA_ERROR', arena().text(message, length));
});

/** Memory that belongs to one stage instance. */
export interface InstanceMemory {
  /** The address of a heap whose strings last while the current batch is in flight. */
  scratchHeap(): I32;
  /** The address of zeroed bytes that last from one batch to the next. */
  reserve(bytes: number): I32;
}

/** A function under construction, with the memory that SQL values need around it. */
export class Emitter {
  constructor(
    readonly f: FunctionBuilder,
    private readonly data: DataBlock,
    readonly instance: InstanceMemory,
    /** The zone in which the session reads and writes a TIMESTAMPTZ. */
    readonly timeZone = 'UTC',
  ) {}

  /** The same, for another function of the module. */
  within(f: FunctionBuilder, instance: InstanceMemory): Emitter {
    return new Emitter(f, this.data, instance, this.timeZone);
  }

  /** The address of a read-only copy. */
  bytes(bytes: Uint8Array): I32 {
    return this.f.onEntry(DATA_BASE.add(this.data.add(bytes)));
  }

  /** An address in the arena. It is kept out of the code, which can then be compiled once and reused. */
  address(address: number): I32 {
    return this.f.onEntry(DATA_BASE.loadI32(this.data.add(new Uint8Array(Uint32Array.of(address).buffer))));
  }

  /** Room for a new string. Up to 16 bytes past it may be overwritten, until the next allocation. */
  allocate(bytes: I32): I32 {
    return emitAllocate(this.f, this.instance.scratchHeap(), bytes);
  }

  text(text: string | Uint8Array): TextValue {
    const bytes = typeof text === 'string' ? Buffer.from(text) : text;
    const length = i32(bytes.length);
    if (bytes.length > INLINE_BYTES)
      return { kind: 'text', pointer: this.bytes(bytes), length, pinned: true };
    const inline = Buffer.alloc(VIEW_BYTES);
    inline.writeUint32LE(bytes.length);
    inline.set(bytes, 4);
    const view = this.bytes(inline);
    return { kind: 'text', pointer: view.add(4), length, pinned: true, view };
  }

  constant(datum: Datum, type: SqlType): Value {
    if (datum === null) return { ...this.constant(zeroOf(type), type), isNull: i32(1) };
    switch (typeof datum) {
      case 'boolean':
        return { kind: 'boolean', bit: i32(datum ? 1 : 0) };
      case 'bigint':
        return exact({ min: datum, max: datum }, i64(datum), i64(datum >> 64n));
      case 'number':
        return { kind: 'float', number: f64(datum) };
      case 'string':
        return this.text(datum);
      default:
        if (datum instanceof Uint8Array) return this.text(datum);
        return {
          kind: 'interval',
          months: i32(datum.months),
          days: i32(datum.days),
          micros: i64(datum.micros),
        };
    }
  }

  /** Fails the query with DATA_ERROR. To show a value in the message, call a host routine that throws. */
  fail(message: string | TextValue): void {
    const { pointer, length } = typeof message === 'string' ? this.text(message) : message;
    this.f.call(raiseDataError, pointer, length);
    this.f.unreachable();
  }
}

function zeroOf(type: SqlType): Datum {
  if (rangeOfType(type) !== undefined) return 0n;
  if (type.kind === 'interval') return { months: 0, days: 0, micros: 0n };
  if (isByteString(type)) return '';
  return type.kind === 'float' ? 0 : false;
}
