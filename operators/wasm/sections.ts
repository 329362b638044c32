/** Lays out a module. All but its code is built as strings of one byte a character, which V8 joins for almost nothing. */
import type { FunctionCode } from './function-builder.ts';
import { verifyFunctionSize } from './limits.ts';
import type { Routine, Types } from './routine.ts';
import { I32 } from './terms.ts';

const byte = String.fromCharCode;

const HEADER = '\0asm\x01\0\0\0';
const SECTION = { custom: 0, type: 1, import: 2, function: 3, export: 7, code: 10 };
const FUNCTION_NAMES = 1;
const FUNCTION = byte(0);
const SHARED_MEMORY = sized('env') + sized('memory') + byte(0x02, 0x03, 1) + leb(65536);
const DATA_ADDRESS = sized('env') + sized('data') + byte(0x03, I32.valueType, 0);

export function encodeModule(
  imports: readonly Routine[],
  functions: ReadonlyMap<Routine, FunctionCode>,
  exports: readonly Routine[],
): Uint8Array<ArrayBuffer> {
  const routines = [...imports, ...functions.keys()];
  const indices = new Map(routines.map((routine, index) => [routine, index]));
  const indexOf = (routine: Routine): number => indices.get(routine) ?? -1;
  const signatures = routines.map(
    ({ parameters, results }) => byte(0x60) + typeList(parameters) + typeList(results),
  );
  const types = [...new Set(signatures)];
  const typeIndices = signatures.map((signature) => leb(types.indexOf(signature)));
  const hosted = imports.map(
    ({ name }, index) => sized('host') + encodedName(name) + FUNCTION + typeIndices[index],
  );
  const exported = exports.map((routine) => encodedName(routine.name) + FUNCTION + leb(indexOf(routine)));
  const front =
    HEADER +
    section(SECTION.type, vector(types)) +
    section(SECTION.import, vector([SHARED_MEMORY, DATA_ADDRESS, ...hosted])) +
    section(SECTION.function, vector(typeIndices.slice(imports.length))) +
    section(SECTION.export, vector(exported));
  // Profilers and disassemblers show these names.
  const names = vector(routines.map(({ name }, index) => leb(index) + encodedName(name)));
  const back = section(SECTION.custom, sized('name') + section(FUNCTION_NAMES, names));
  return withCode(front, [...functions.values()], back, indexOf);
}

function withCode(
  front: string,
  functions: readonly FunctionCode[],
  back: string,
  indexOf: (callee: Routine) => number,
): Uint8Array<ArrayBuffer> {
  const count = leb(functions.length);
  const size = functions.reduce((sum, { bytes }) => sum + leb(bytes.length).length + bytes.length, 0);
  const opening = front + byte(SECTION.code) + leb(count.length + size) + count;
  const module = Buffer.from(new ArrayBuffer(opening.length + size + back.length));
  let end = module.write(opening, 'latin1');
  for (const { bytes, locals, calls } of functions) {
    verifyFunctionSize(locals, bytes.length);
    end += module.write(leb(bytes.length), end, 'latin1');
    module.set(bytes, end);
    for (const { at, callee } of calls) {
      const index = indexOf(callee);
      module[end + at] = index | 0x80;
      module[end + at + 1] = (index >> 7) | 0x80;
      module[end + at + 2] = index >> 14;
    }
    end += bytes.length;
  }
  module.write(back, end, 'latin1');
  return new Uint8Array(module.buffer);
}

function leb(value: number): string {
  return value < 0x80 ? byte(value) : byte((value & 0x7f) | 0x80) + leb(value >>> 7);
}

function sized(content: string): string {
  return leb(content.length) + content;
}

function encodedName(name: string): string {
  return sized(/^[ -~]*$/.test(name) ? name : Buffer.from(name).toString('latin1'));
}

function vector(items: readonly string[]): string {
  return leb(items.length) + items.join('');
}

function section(id: number, content: string): string {
  return byte(id) + sized(content);
}

function typeList(types: Types): string {
  let list = leb(types.length);
  for (const { valueType } of types) list += byte(valueType);
  return list;
}
