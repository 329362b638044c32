/** Lets JavaScript compute a function of any types. The arguments cross over packed, and so does the result. */
import { createHash } from 'node:crypto';
import { required, type SqlType } from '../../planner/index.ts';
import { allocateInHeap, arena } from '../memory/index.ts';
import {
  emitPackAll,
  type Emitter,
  emitUnpack,
  Packer,
  type TextValue,
  type Unpacked,
  Unpacker,
  type Value,
} from '../values/index.ts';
import { hostRoutine, I32, I64, i32, i64 } from '../wasm/index.ts';
import { MAX_VALUE_BYTES, tooLong } from './bytes-builder.ts';

/** What is the same for every row of one call. */
export interface HostSite<Options = undefined> {
  readonly args: readonly SqlType[];
  readonly returns: SqlType;
  readonly timeZone: string;
  /** Anything that JSON can hold. */
  readonly options: Options;
}

/** It may give NULL, or throw a SqlError. An exact result must lie within its type. */
export type HostBody = (args: readonly Unpacked[]) => Unpacked;

export type HostEmit<Options> = (
  e: Emitter,
  values: readonly Value[],
  call: { readonly type: SqlType; readonly args: readonly { readonly type: SqlType }[] },
  options?: Options,
) => Value;

const MAX_PREPARED = 256;
const definitions = new Map<string, (site: HostSite<never>) => HostBody>();
const prepared = new Map<bigint, { site: HostSite<never>; body: HostBody }>();
const packer = new Packer();

/**
 * Call this at the top level of a file, so that every thread knows the name. `prepare` runs on each thread when
 * it first meets a site. A row costs some hundreds of nanoseconds, and −0.0 arrives and leaves as 0.0.
 */
export function onHost<Options = undefined>(
  name: string,
  prepare: (site: HostSite<Options>) => HostBody,
): HostEmit<Options> {
  definitions.set(name, prepare);
  return (e, values, call, options) => {
    const args = call.args.map(({ type }) => type);
    const description = Buffer.from(
      JSON.stringify([name, { args, returns: call.type, timeZone: e.timeZone, options }]),
    );
    const key = createHash('sha256').update(description).digest().readBigInt64LE();
    const { pointer, length } = emitPackAll(e, values, args, false);
    const heap = e.instance.scratchHeap();
    const [result] = e.f.call(
      callHost,
      i64(key),
      e.bytes(description),
      i32(description.length),
      heap,
      pointer,
      length,
    );
    return emitUnpack(e, result, call.type);
  };
}

function preparedFor(
  key: bigint,
  address: number,
  length: number,
): { site: HostSite<never>; body: HostBody } {
  let found = prepared.get(key);
  if (found === undefined) {
    const [name, site] = JSON.parse(arena().text(address, length)) as [string, HostSite<never>];
    found = { site, body: required(definitions.get(name), `host function ${name}`)(site) };
    if (prepared.size === MAX_PREPARED) prepared.clear();
    prepared.set(key, found);
  }
  return found;
}

function isTooLong(value: Unpacked): boolean {
  if (typeof value !== 'string') return value instanceof Uint8Array && value.length > MAX_VALUE_BYTES;
  // A code unit takes at most three bytes, so short text need not be measured.
  return 3 * value.length > MAX_VALUE_BYTES && Buffer.byteLength(value) > MAX_VALUE_BYTES;
}

const callHost = hostRoutine(
  'callHost',
  [I64, I32, I32, I32, I32, I32],
  [I32],
  (key, description, descriptionLength, heap, pointer, length) => {
    const { site, body } = preparedFor(key, description, descriptionLength);
    const unpacker = new Unpacker(arena().slice(pointer, length));
    const result = body(site.args.map((type) => unpacker.element(type)));
    if (isTooLong(result)) throw tooLong();
    packer.clear();
    packer.element(result, site.returns);
    return bytesInHeap(heap, packer.bytes());
  },
);

/** For a host routine that gives text: the address and the length of a copy in the heap. */
export function textInHeap(heap: number, text: string): [number, number] {
  const length = Buffer.byteLength(text);
  if (length > MAX_VALUE_BYTES) throw tooLong();
  const address = allocateInHeap(heap >>> 0, length);
  return [address, arena().slice(address, length).write(text)];
}

export function textAt([pointer, length]: readonly I32[]): TextValue {
  return { kind: 'text', pointer, length, pinned: false };
}

/** The same for packed bytes, which tell their own length. */
export function bytesInHeap(heap: number, bytes: Uint8Array): number {
  const address = allocateInHeap(heap >>> 0, bytes.length);
  arena().slice(address, bytes.length).set(bytes);
  return address;
}
