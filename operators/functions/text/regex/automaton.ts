/** Reads the program that re2js has compiled a pattern to. No other file knows its form. */
import type { RE2JS } from 're2js';

/** The bits of an `assert` step. */
export const LINE_START = 1;
export const LINE_END = 2;
export const TEXT_START = 4;
export const TEXT_END = 8;
export const WORD_EDGE = 16;
export const NO_WORD_EDGE = 32;

const LAST_CODE_POINT = 0x10_ffff;

/** `next` and `otherwise` are places in the list of steps, which starts with the first step to take. */
export type Step =
  /** One code point, within one of the ranges: first, last, first, last… in order. */
  | { readonly kind: 'character'; readonly ranges: readonly number[]; readonly next: number }
  | { readonly kind: 'fork'; readonly next: number; readonly otherwise: number }
  /** Notes the position. Group `n` starts at slot `2n` and ends at the one after. */
  | { readonly kind: 'mark'; readonly slot: number; readonly next: number }
  | { readonly kind: 'assert'; readonly conditions: number; readonly next: number }
  | { readonly kind: 'accept' }
  | { readonly kind: 'reject' };

interface Instruction {
  /** Its static fields name the operations. */
  readonly constructor: Readonly<Record<string, number>>;
  readonly op: number;
  readonly out: number;
  readonly arg: number;
  readonly runes: ArrayLike<number>;
  matchRune(point: number): boolean;
}

const MAX_STEPS = 400;
/** The long s and the kelvin sign are the only other letters that fold to ASCII ones. */
const FOLDS_OF_ASCII = [...Array.from({ length: 128 }, (_, point) => point), 0x17f, 0x212a];

function rangesOf(instruction: Instruction): number[] | undefined {
  const { runes, arg: ignoresCase } = instruction;
  if (runes.length !== 1) return Array.from(runes);
  if (!ignoresCase) return [runes[0], runes[0]];
  if (runes[0] >= 128) return undefined;
  return FOLDS_OF_ASCII.filter((point) => instruction.matchRune(point)).flatMap((point) => [point, point]);
}

function stepOf(instruction: Instruction, place: (target: number) => number): Step | undefined {
  const { constructor: operations, op, out, arg } = instruction;
  const character = (ranges?: number[]): Step | undefined =>
    ranges && { kind: 'character', ranges, next: place(out) };
  switch (op) {
    case operations.ALT:
    case operations.ALT_MATCH:
      return { kind: 'fork', next: place(out), otherwise: place(arg) };
    case operations.CAPTURE:
      return { kind: 'mark', slot: arg, next: place(out) };
    case operations.EMPTY_WIDTH:
      return { kind: 'assert', conditions: arg, next: place(out) };
    case operations.NOP:
      return { kind: 'assert', conditions: 0, next: place(out) };
    case operations.RUNE:
    case operations.RUNE1:
      return character(rangesOf(instruction));
    case operations.RUNE_ANY:
      return character([0, LAST_CODE_POINT]);
    case operations.RUNE_ANY_NOT_NL:
      return character([0, 9, 11, LAST_CODE_POINT]);
    case operations.MATCH:
      return { kind: 'accept' };
    default:
      return op === operations.FAIL ? { kind: 'reject' } : undefined;
  }
}

/** Undefined for a pattern that is better left to re2js. */
export function stepsOf(pattern: RE2JS): Step[] | undefined {
  const { inst, start } = pattern.re2().prog as { inst: Instruction[]; start: number };
  if (inst.length > MAX_STEPS) return undefined;
  const steps: (Step | undefined)[] = [];
  const places = new Map<number, number>();
  // Depth first, so that most steps are followed by their `next`.
  const place = (target: number): number => {
    let index = places.get(target);
    if (index === undefined) {
      index = steps.push(undefined) - 1;
      places.set(target, index);
      steps[index] = stepOf(inst[target], place);
    }
    return index;
  };
  place(start);
  return steps.every((step) => step !== undefined) ? steps : undefined;
}

/** The steps that can be the next to read a character or to accept, passing no assertion of `barred`. */
export function reachable(steps: readonly Step[], from: readonly number[], barred = 0): Step[] {
  const reached = new Set(from.map((place) => steps[place]));
  for (const step of reached) {
    if (step.kind === 'fork') reached.add(steps[step.otherwise]);
    const passes =
      step.kind === 'assert' ? !(step.conditions & barred) : step.kind === 'fork' || step.kind === 'mark';
    if (passes && 'next' in step) reached.add(steps[step.next]);
  }
  return [...reached].filter(({ kind }) => kind === 'character' || kind === 'accept');
}

export function isAnchored(steps: readonly Step[]): boolean {
  return reachable(steps, [0], TEXT_START).length === 0;
}

/** The text with which every match starts. */
export function prefixOf(steps: readonly Step[]): string {
  let prefix = '';
  for (let [step] = steps; step.kind !== 'fork' && 'next' in step; step = steps[step.next]) {
    if (step.kind !== 'character') continue;
    const [first, last] = [step.ranges[0], step.ranges.at(-1)];
    if (first !== last || !String.fromCodePoint(first).isWellFormed()) break;
    prefix += String.fromCodePoint(first);
  }
  return prefix;
}

export function takesAllBeyondAscii(ranges: readonly number[]): boolean {
  return ranges.at(-1) === LAST_CODE_POINT && ranges[ranges.length - 2] <= 0x80;
}

/** A byte for each byte of UTF-8: 1 if a character of the ranges may start with it. Exact for ASCII. */
export function leadingByteTable(ranges: readonly number[]): Uint8Array {
  const table = new Uint8Array(256);
  for (let at = 0; at < ranges.length; at += 2) {
    table.fill(1, ranges[at], Math.min(ranges[at + 1] + 1, 0x80));
    if (ranges[at + 1] >= 0x80) table.fill(1, 0xc0);
  }
  return table;
}
