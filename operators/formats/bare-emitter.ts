import { internalError } from '../../planner/index.ts';
import { DataBlock, Emitter } from '../values/index.ts';
import type { FunctionBuilder, I32 } from '../wasm/index.ts';

/** For a kernel, which has no constants. It can make strings only if it is given a heap. */
export function bareEmitter(f: FunctionBuilder, heap?: I32): Emitter {
  return new Emitter(f, new DataBlock(), { scratchHeap: () => heap ?? noMemory(), reserve: noMemory });
}

function noMemory(): never {
  throw internalError('A kernel has no memory of its own');
}
