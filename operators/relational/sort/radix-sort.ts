/**
 * Sorts entries by their prefix: a stable pass for each digit, the lowest first.
 * Bits on which all entries agree cost nothing, and nor do entries that are in order already.
 */
import { arena, kernels, type Workspace, zero } from '../../memory/index.ts';
import { NO_ROWS, type Work } from '../../pipeline/step.ts';
import { I32, I64, i32, i64, routine } from '../../wasm/index.ts';
import { ENTRY_BYTES } from './entries.ts';

/** A pass writes to one place for each value of a digit, and those must all stay in cache. */
const MAX_DIGIT_BITS = 11;
const BYTES_AT_ONCE = 32768 * ENTRY_BYTES;

const loops = kernels(() => ({
  /** Gives the bits in which an entry differs from the one before, and whether one is the smaller. */
  survey: routine('surveyEntries', [I32, I32], [I64, I32], (f, from, to) => {
    const [varying, falls] = [f.let(i64(0)), f.let(i32(0))];
    const compare = (entry: I32): void => {
      const [prefix, before] = [f.let(entry.loadI64()), f.let(entry.sub(ENTRY_BYTES).loadI64())];
      varying.set(varying.or(prefix.xor(before)));
      falls.set(falls.or(prefix.ltU(before)));
    };
    f.for(from, to, compare, ENTRY_BYTES);
    return [varying, falls];
  }),
  count: routine('countDigits', [I32, I32, I32, I32, I32], [], (f, from, to, shift, mask, buckets) => {
    const count = (entry: I32): void => {
      const bucket = f.let(bucketOf(entry, shift, mask, buckets));
      f.store32(bucket, bucket.loadI32().add(ENTRY_BYTES));
    };
    f.for(from, to, count, ENTRY_BYTES);
  }),
  scatter: routine('scatterEntries', [I32, I32, I32, I32, I32], [], (f, from, to, shift, mask, buckets) => {
    const move = (entry: I32): void => {
      const bucket = f.let(bucketOf(entry, shift, mask, buckets));
      const target = f.let(bucket.loadI32());
      f.storeV128(target, entry.loadV128());
      f.store32(bucket, target.add(ENTRY_BYTES));
    };
    f.for(from, to, move, ENTRY_BYTES);
  }),
}));

function bucketOf(entry: I32, shift: I32, mask: I32, buckets: I32): I32 {
  return buckets.at(entry.loadI64().shrU(shift.toI64U()).toI32().and(mask), 4);
}

/** Takes over the entries, and gives the address of the sorted ones. */
export function* radixSort(workspace: Workspace, entries: number, bytes: number): Work<number> {
  const { survey, count, scatter } = loops();
  let varying = 0n;
  let isSorted = true;
  yield* inSlices(entries + ENTRY_BYTES, bytes - ENTRY_BYTES, (from, to) => {
    const [bits, falls] = survey(from, to);
    varying |= BigInt.asUintN(64, bits);
    isSorted &&= falls === 0;
  });
  if (isSorted) return entries;

  const digitBits = bytes < BYTES_AT_ONCE ? 8 : MAX_DIGIT_BITS;
  const mask = 2 ** digitBits - 1;
  const buckets = workspace.allocate(4 << digitBits);
  let [source, target] = [entries, workspace.allocate(bytes)];
  for (let shift = 0; varying >> BigInt(shift) !== 0n; shift += digitBits) {
    while (((varying >> BigInt(shift)) & 1n) === 0n) shift++;
    zero(buckets, 4 << digitBits);
    yield* inSlices(source, bytes, (from, to) => count(from, to, shift, mask, buckets));
    placeBuckets(arena().words.subarray(buckets >>> 2, (buckets >>> 2) + mask + 1), target);
    yield* inSlices(source, bytes, (from, to) => scatter(from, to, shift, mask, buckets));
    [source, target] = [target, source];
  }
  workspace.free(buckets);
  workspace.free(target);
  return source;
}

/** Turns each bucket's size into its address. */
function placeBuckets(buckets: Int32Array, start: number): void {
  for (let digit = 0, address = start; digit < buckets.length; digit++) {
    const bytes = buckets[digit];
    buckets[digit] = address;
    address = (address + bytes) | 0;
  }
}

function* inSlices(start: number, bytes: number, run: (from: number, to: number) => void): Work {
  for (let done = 0; done < bytes; done += BYTES_AT_ONCE) {
    run(start + done, start + Math.min(bytes, done + BYTES_AT_ONCE));
    yield NO_ROWS;
  }
}
