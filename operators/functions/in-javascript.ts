/** An overload with fixed types that a plain JavaScript function computes. */
import { type SqlType, VARCHAR } from '../../planner/index.ts';
import { arena } from '../memory/index.ts';
import type { Unpacked } from '../values/index.ts';
import { hostRoutine, I32 } from '../wasm/index.ts';
import { onHost, textAt, textInHeap } from './on-host.ts';
import { type Overload, type TypeName, takes } from './overloads.ts';

interface NotBigint {
  VARCHAR: string;
  BLOB: Uint8Array;
  BOOLEAN: boolean;
  FLOAT: number;
  DOUBLE: number;
}

type HostArguments<Names extends readonly TypeName[]> = {
  -readonly [Index in keyof Names]: Names[Index] extends keyof NotBigint ? NotBigint[Names[Index]] : bigint;
};

/** Call this at the top level of a file, as with `onHost`. */
export function inJavaScript<const Names extends readonly TypeName[]>(
  name: string,
  parameters: Names,
  returns: SqlType,
  compute: (...args: HostArguments<Names>) => Unpacked,
): Overload {
  const emit = onHost(
    `${name}(${parameters.join()})`,
    () => (args) => compute(...(args as HostArguments<Names>)),
  );
  return takes(parameters, returns, (e, args, call) => emit(e, args, call));
}

/** The same for one to three strings to a string, which need no packing and are never NULL. */
export function textInJavaScript(
  name: string,
  arity: 1 | 2 | 3,
  compute: (...texts: string[]) => string,
): Overload {
  const routine = hostRoutine(
    `${name}${arity}`,
    [I32, I32, I32, I32, I32, I32, I32],
    [I32, I32],
    (heap, ...spans) => {
      const texts = Array.from({ length: arity }, (_, at) => arena().text(spans[2 * at], spans[2 * at + 1]));
      return textInHeap(heap, compute(...texts));
    },
  );
  return takes(new Array<'VARCHAR'>(arity).fill('VARCHAR'), VARCHAR, (e, [a, b = a, c = a]) => {
    const heap = e.instance.scratchHeap();
    return textAt(e.f.call(routine, heap, a.pointer, a.length, b.pointer, b.length, c.pointer, c.length));
  });
}
