/** JavaScript's own `fill` and `set` run at a fraction of their speed on shared memory. */
import { I32, routine } from '../wasm/index.ts';
import { kernels } from './kernels.ts';

const bulk = kernels(() => ({
  zero: routine('zero', [I32, I32], [], (f, address, bytes) => f.fill(address, 0, bytes)),
  copy: routine('copy', [I32, I32, I32], [], (f, target, source, bytes) => f.copy(target, source, bytes)),
}));

export function zero(address: number, bytes: number): void {
  bulk().zero(address, bytes);
}

export function copy(target: number, source: number, bytes: number): void {
  bulk().copy(target, source, bytes);
}
