/** Decoders copy 16 bytes at a time, and so write past the end of what they copy. */
import type { FunctionBuilder, I32 } from '../../wasm/index.ts';

/** The room that a target needs after its last byte. */
export const TARGET_SLACK = 64;

export function copyLiteral(f: FunctionBuilder, target: I32, source: I32, length: I32): void {
  f.for(0, length, (at) => f.storeV128(target.add(at), source.add(at).loadV128()), 16);
}
