import { internalError } from '../../../planner/index.ts';
import {
  decoded,
  type Emitter,
  floatOrderKey,
  intervalLength,
  loadPadded,
  type Value,
} from '../../values/index.ts';
import { type I64, i32, select } from '../../wasm/index.ts';

const SIGN_BIT = -(2n ** 63n);
const BIG_ENDIAN = [7, 6, 5, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0];

/**
 * An unsigned word that never falls as the value rises. Unlike a sort's prefix it ignores what is known of the
 * column, so the two sides of a join agree on it. If it is exact, it rises whenever the value does.
 */
export function orderWord(e: Emitter, given: Value): { word: I64; isExact: boolean } {
  const { f } = e;
  const value = decoded(e, given);
  switch (value.kind) {
    case 'boolean':
      return { word: value.bit.toI64U(), isExact: true };
    case 'float':
      return { word: floatOrderKey(f, value.number).xor(SIGN_BIT), isExact: true };
    case 'interval':
      return orderWord(e, intervalLength(f, value));
    case 'exact': {
      const { low, high } = value;
      if (high === undefined) return { word: low.xor(SIGN_BIT), isExact: true };
      // Values that need the high half all get the least or the greatest word.
      return { word: select(high.eq(low.shr(63)), low.xor(SIGN_BIT), high.shr(63).xor(-1)), isExact: false };
    }
    case 'text': {
      const bytes = f.let(loadPadded(value.pointer, select(value.length.ltU(8), value.length, i32(8))));
      return { word: bytes.shuffle(bytes, BIG_ENDIAN).lane64(0), isExact: false };
    }
    default:
      throw internalError(`A ${value.kind} value has no order`);
  }
}
