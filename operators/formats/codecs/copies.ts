/** The two moves of every LZ77 decoder. Both go 16 bytes at a time, and so write past their end. */
import { type FunctionBuilder, I32, i32, routine } from '../../wasm/index.ts';

/** The room that a target needs after its last byte. */
export const TARGET_SLACK = 64;

export function copyLiteral(f: FunctionBuilder, target: I32, source: I32, length: I32): void {
  f.for(0, length, (at) => f.storeV128(target.add(at), source.add(at).loadV128()), 16);
}

/** Copies from `distance` bytes back, which is at least 1 and may be less than `length`. */
export const copyMatch = routine('copyMatch', [I32, I32, I32], [], (f, target, distance, length) => {
  const done = f.let(i32(0));
  // A short pattern doubles with each copy, until a whole vector of it lies behind the cursor.
  f.while(distance.ltU(16).and(done.ltU(length)), () => {
    f.storeV128(target.add(done), target.add(done).sub(distance).loadV128());
    done.set(done.add(distance));
    distance.set(distance.shl(1));
  });
  f.for(done, length, (at) => f.storeV128(target.add(at), target.add(at).sub(distance).loadV128()), 16);
});
