/** What terms of all types have in common. */
import type { Code } from './encoding.ts';
import type { F64, I32, I64, V128 } from './terms.ts';

export abstract class Term {
  constructor(readonly code: Code) {}
}

/** One of the four classes of terms, used as a value to name a type. */
export interface TermType<T extends Term = Term> {
  new (code: Code): T;
  readonly valueType: number;
}

export function typeOfTerm<T extends Term>(term: T): TermType<T> {
  return term.constructor as TermType<T>;
}

/** Chooses without a branch, so both sides are evaluated. */
export function select(condition: I32, ifTrue: I32, ifFalse: I32): I32;
export function select(condition: I32, ifTrue: I64, ifFalse: I64): I64;
export function select(condition: I32, ifTrue: F64, ifFalse: F64): F64;
export function select(condition: I32, ifTrue: V128, ifFalse: V128): V128;
export function select(condition: I32, ifTrue: Term, ifFalse: Term): Term {
  return new (typeOfTerm(ifTrue))([ifTrue.code, ifFalse.code, condition.code, 0x1b]);
}
