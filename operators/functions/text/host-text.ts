/** Text functions that are rare enough to leave to JavaScript. */
import { hash } from 'node:crypto';
import { INTEGER, VARCHAR } from '../../../planner/index.ts';
import { allocateInHeap, arena } from '../../memory/index.ts';
import type { Emitter, TextValue } from '../../values/index.ts';
import { hostRoutine, I32, i32 } from '../../wasm/index.ts';
import type { ScalarFunction } from '../definition.ts';
import { CAN_FAIL, scalar, takes } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { isOutside, rangeOf } from '../wide.ts';

const LAST_CODE_POINT = 0x10_ffffn;
const FIRST_SURROGATE = 0xd800;
const SURROGATES = 0x800;

/** Gives the address and the length of a copy in the heap. */
function written(heap: number, text: string): [number, number] {
  const length = Buffer.byteLength(text);
  const address = allocateInHeap(heap >>> 0, length);
  return [address, arena().slice(address, length).write(text)];
}

function textAt([pointer, length]: readonly I32[]): TextValue {
  return { kind: 'text', pointer, length, pinned: false };
}

/** A function from one to three strings to a string. */
function onHost(name: string, arity: 1 | 2 | 3, compute: (...texts: string[]) => string): ScalarFunction {
  const routine = hostRoutine(name, [I32, I32, I32, I32, I32, I32, I32], [I32, I32], (heap, ...spans) => {
    const texts = Array.from({ length: arity }, (_, at) => arena().text(spans[2 * at], spans[2 * at + 1]));
    return written(heap, compute(...texts));
  });
  const emit = (e: Emitter, args: readonly TextValue[]): TextValue => {
    const [a, b = a, c = a] = args;
    const heap = e.instance.scratchHeap();
    return textAt(e.f.call(routine, heap, a.pointer, a.length, b.pointer, b.length, c.pointer, c.length));
  };
  return scalar(name, [takes(new Array<'VARCHAR'>(arity).fill('VARCHAR'), VARCHAR, emit)]);
}

let graphemes: Intl.Segmenter | undefined;

/** A letter keeps its accents. */
function reverse(text: string): string {
  if (Buffer.byteLength(text) === text.length) return Buffer.from(text).reverse().toString();
  graphemes ??= new Intl.Segmenter('und');
  return Array.from(graphemes.segment(text), ({ segment }) => segment)
    .reverse()
    .join('');
}

function translate(text: string, from: string, to: string): string {
  const [sources, targets] = [Array.from(from), Array.from(to)];
  return Array.from(text, (character) => {
    const index = sources.indexOf(character);
    return index < 0 ? character : (targets[index] ?? '');
  }).join('');
}

const encodeCodePoint = hostRoutine('encodeCodePoint', [I32, I32], [I32, I32], (heap, point) =>
  written(heap, String.fromCodePoint(point)),
);

const firstCodePoint = hostRoutine(
  'firstCodePoint',
  [I32, I32, I32],
  [I32],
  (pointer, length, ofEmpty) => arena().text(pointer, Math.min(length, 4)).codePointAt(0) ?? ofEmpty,
);

function codePointFunction(name: string, ofEmpty: number, aliases?: string[]): ScalarFunction {
  const overload = takes(['VARCHAR'], INTEGER, ({ f }, [{ pointer, length }]) => {
    const [point] = f.call(firstCodePoint, pointer, length, i32(ofEmpty));
    return Whole.ofI32(f, point, rangeOf(BigInt(ofEmpty), LAST_CODE_POINT)).value;
  });
  return scalar(name, [overload], { aliases });
}

const CHARACTER = takes(['INTEGER'], VARCHAR, (e, [point], { checks }) => {
  const isSurrogate = point.low.sub(FIRST_SURROGATE).ltU(SURROGATES);
  checks.refuse(isSurrogate.or(isOutside(point, rangeOf(0n, LAST_CODE_POINT)) ?? 0), 'No such code point');
  return textAt(e.f.call(encodeCodePoint, e.instance.scratchHeap(), point.low.toI32()));
});

export const HOST_TEXT_FUNCTIONS = [
  onHost('reverse', 1, reverse),
  onHost('translate', 3, translate),
  onHost('md5', 1, (text) => hash('md5', text)),
  onHost('sha256', 1, (text) => hash('sha256', text)),
  codePointFunction('ascii', 0),
  codePointFunction('unicode', -1, ['ord']),
  scalar('chr', [CHARACTER], CAN_FAIL),
];
