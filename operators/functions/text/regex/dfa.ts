/**
 * Whether a pattern matches, in one table lookup a byte. A state of the table is a set of the automaton's steps.
 * It serves patterns that treat all characters beyond ASCII alike, and assert nothing but the ends of the text.
 */
import type { Emitter, TextValue } from '../../../values/index.ts';
import { type I32, i32 } from '../../../wasm/index.ts';
import { endOf } from '../strings.ts';
import {
  leadingByteTable,
  reachable,
  type Step,
  TEXT_END,
  TEXT_START,
  takesAllBeyondAscii,
} from './automaton.ts';

const MAX_STATES = 128;
/** The states that settle the answer before the text ends. */
const FAILED = 0;
const MATCHED = 1;

export interface Dfa {
  readonly start: number;
  /** 256 bytes for each state. */
  readonly transitions: Uint8Array;
  readonly acceptsAtEnd: Uint8Array;
}

function suits(step: Step): boolean {
  if (step.kind === 'assert') return (step.conditions & ~(TEXT_START | TEXT_END)) === 0;
  return step.kind !== 'character' || (step.ranges.at(-1) ?? 0) < 0x80 || takesAllBeyondAscii(step.ranges);
}

function accepts(steps: readonly Step[]): boolean {
  return steps.some(({ kind }) => kind === 'accept');
}

/** For each ASCII byte, the first that no table tells from it. */
function firstAlike(tables: readonly (Uint8Array | undefined)[]): number[] {
  const signatures = Array.from({ length: 0x80 }, (_, byte) => tables.map((table) => table?.[byte]).join(''));
  return signatures.map((signature) => signatures.indexOf(signature));
}

/** Undefined if the pattern does not suit, or needs too many states. */
export function dfaOf(steps: readonly Step[], isWhole: boolean): Dfa | undefined {
  if (!steps.every(suits)) return undefined;
  const tables = new Map(
    steps.map((step) => [step, 'ranges' in step ? leadingByteTable(step.ranges) : undefined]),
  );
  const alike = firstAlike([...tables.values()]);
  const transitions = new Uint8Array(256 * MAX_STATES);
  const acceptsAtEnd = [0, 1];
  const states: Step[][] = [[], []];
  const known = new Map<string, number>();
  /** The state that is about to take these steps. `passed` is the assertion that no longer holds, if any. */
  const stateOf = (places: readonly number[], passed: number): number => {
    const key = `${passed} ${places.join()}`;
    let state = known.get(key);
    if (state !== undefined) return state;
    const ready = reachable(steps, places, passed | TEXT_END);
    const isMatchAtEnd = accepts(reachable(steps, places, passed));
    if (accepts(ready) && !isWhole) state = MATCHED;
    else if (ready.length === 0 && !isMatchAtEnd) state = FAILED;
    else {
      state = states.push(ready) - 1;
      acceptsAtEnd.push(Number(isMatchAtEnd));
    }
    known.set(key, state);
    return state;
  };
  const start = stateOf([0], 0);
  for (let state = MATCHED + 1; state < states.length; state++) {
    if (states.length > MAX_STATES) return undefined;
    const after = (byte: number): number => {
      const places = states[state].flatMap((step) =>
        'next' in step && tables.get(step)?.[byte] ? step.next : [],
      );
      // A match may also start at the next character.
      return stateOf(
        [...new Set(isWhole ? places : [0, ...places])].sort((a, b) => a - b),
        TEXT_START,
      );
    };
    const row = transitions.subarray(256 * state, 256 * (state + 1));
    for (let byte = 0; byte < 0x80; byte++) row[byte] = alike[byte] < byte ? row[alike[byte]] : after(byte);
    // A longer character moves on at its first byte, and its other bytes change nothing.
    row.fill(state, 0x80, 0xc0).fill(after(0xc0), 0xc0);
  }
  return {
    start,
    transitions: transitions.slice(0, 256 * states.length),
    acceptsAtEnd: Uint8Array.from(acceptsAtEnd),
  };
}

export function runDfa(e: Emitter, { start, transitions, acceptsAtEnd }: Dfa, text: TextValue): I32 {
  const { f } = e;
  const table = e.bytes(transitions);
  const [state, at, end] = [f.let(i32(start)), f.let(text.pointer), f.let(endOf(text))];
  f.while(at.ltU(end).and(state.gtU(MATCHED)), () => {
    state.set(table.add(at.loadU8()).add(state.shl(8)).loadU8());
    at.set(at.add(1));
  });
  return f.let(e.bytes(acceptsAtEnd).add(state).loadU8());
}
