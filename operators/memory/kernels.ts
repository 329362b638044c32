import { type HostFunction, instantiate, ModuleBuilder, type Routine } from '../wasm/index.ts';
import { arena } from './arena.ts';

export type Kernels<T> = { readonly [Name in keyof T]: HostFunction<T[Name]> };

/**
 * Loops that no query changes. Each thread compiles the set when it first asks for it, and keeps it.
 * A kernel should return every 16,000 rows or so: V8 switches to optimized code only between calls.
 */
export function kernels<T extends Record<string, Routine>>(define: () => T): () => Kernels<T> {
  let compiled: Kernels<T> | undefined;
  return () => {
    if (compiled === undefined) {
      const routines = Object.entries(define());
      const builder = new ModuleBuilder();
      for (const [, routine] of routines) builder.export(routine);
      const exports = instantiate(new WebAssembly.Module(builder.encode()), arena().memory);
      compiled = Object.fromEntries(routines.map(([key, { name }]) => [key, exports[name]])) as Kernels<T>;
    }
    return compiled;
  };
}
