import { hash } from 'node:crypto';

const CACHED_MODULES = 128;
const cache = new Map<string, WebAssembly.Module>();

/**
 * Compiles a module, or finds one with the very same bytes. V8 keeps optimized code with the module,
 * so code that was hot before starts hot.
 */
export function compileModule(bytes: Uint8Array<ArrayBuffer>): WebAssembly.Module {
  const key = hash('sha256', bytes, 'base64');
  const module = cache.get(key) ?? new WebAssembly.Module(bytes);
  cache.delete(key);
  cache.set(key, module);
  if (cache.size > CACHED_MODULES) cache.delete(cache.keys().next().value ?? key);
  return module;
}
