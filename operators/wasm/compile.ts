import { hash } from 'node:crypto';
import { Recent } from '../../planner/index.ts';

const cache = new Recent<string, WebAssembly.Module>(128);

/**
 * Compiles a module, or finds one with the very same bytes. V8 keeps optimized code with the module,
 * so code that was hot before starts hot.
 */
export function compileModule(bytes: Uint8Array<ArrayBuffer>): WebAssembly.Module {
  return cache.get(hash('sha256', bytes, 'base64'), () => new WebAssembly.Module(bytes));
}
