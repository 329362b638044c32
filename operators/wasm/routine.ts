import type { FunctionBuilder, Local } from './function-builder.ts';
import type { Term, TermType } from './term.ts';
import type { F64, I32, I64 } from './terms.ts';

export type Types = readonly TermType[];
export type Terms<T extends Types> = { -readonly [K in keyof T]: InstanceType<T[K]> };
export type Locals<T extends Types> = { -readonly [K in keyof T]: Local<InstanceType<T[K]>> };

type HostValue<T> = T extends I64 ? bigint : T extends I32 | F64 ? number : never;
type HostValues<T extends Types> = { -readonly [K in keyof T]: HostValue<InstanceType<T[K]>> };
type HostResult<T extends Types> = T extends readonly []
  ? void
  : T extends readonly [TermType]
    ? HostValues<T>[0]
    : HostValues<T>;

/** A function that any module may call. It joins a module when that module first calls it. */
export interface Routine<P extends Types = Types, R extends Types = Types> {
  readonly name: string;
  readonly parameters: P;
  readonly results: R;
  /** Absent when JavaScript implements it. */
  readonly body?: (f: FunctionBuilder, parameters: readonly Term[]) => readonly Term[] | void;
}

/** A routine in WebAssembly. `body` returns the results, or leaves through `f.return` on every path. */
export function routine<const P extends Types, const R extends Types>(
  name: string,
  parameters: P,
  results: R,
  body: (f: FunctionBuilder, ...parameters: Locals<P>) => Terms<R> | void,
): Routine<P, R> {
  return { name, parameters, results, body: (f, locals) => body(f, ...(locals as Locals<P>)) };
}

export const hostFunctions: Record<string, (...args: never[]) => unknown> = {};

/**
 * A routine in JavaScript, for what is rare or already there. Define it at the top level of a file,
 * so that every thread knows it by name. An address arrives signed: read it with `>>> 0`.
 */
export function hostRoutine<const P extends Types, const R extends Types>(
  name: string,
  parameters: P,
  results: R,
  implementation: (...args: HostValues<P>) => HostResult<R>,
): Routine<P, R> {
  hostFunctions[name] = implementation as (...args: never[]) => unknown;
  return { name, parameters, results };
}

/** A routine as JavaScript calls it. */
export type HostFunction<T> =
  T extends Routine<infer P, infer R> ? (...args: HostValues<P>) => HostResult<R> : never;
