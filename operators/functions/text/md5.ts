/** MD5 as RFC 1321 gives it. It is generated code, as a call into Node costs more than a short digest does. */
import { type FunctionBuilder, I32, i32, type Local, routine } from '../../wasm/index.ts';

const BLOCK_BYTES = 64;
const INITIAL = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];

/** The digest comes first. After it is room for the padded end of the message. */
export const MD5_STATE_BYTES = 16 + 2 * BLOCK_BYTES;

interface Round {
  readonly mix: (b: I32, c: I32, d: I32) => I32;
  /** Which word of the block a step reads, modulo 16. */
  readonly word: (step: number) => number;
  readonly rotations: readonly number[];
}

const ROUNDS: readonly Round[] = [
  { mix: (b, c, d) => d.xor(b.and(c.xor(d))), word: (step) => step, rotations: [7, 12, 17, 22] },
  { mix: (b, c, d) => c.xor(d.and(b.xor(c))), word: (step) => 5 * step + 1, rotations: [5, 9, 14, 20] },
  { mix: (b, c, d) => b.xor(c).xor(d), word: (step) => 3 * step + 5, rotations: [4, 11, 16, 23] },
  { mix: (b, c, d) => c.xor(b.or(d.xor(-1))), word: (step) => 7 * step, rotations: [6, 10, 15, 21] },
];

function wordsAt(f: FunctionBuilder, state: I32): Local<I32>[] {
  return INITIAL.map((_, index) => f.let(state.loadI32(4 * index)));
}

const absorbBlock = routine('md5Block', [I32, I32], [], (f, state, block) => {
  let [a, b, c, d] = wordsAt(f, state);
  for (let step = 0; step < 64; step++) {
    const { mix, word, rotations } = ROUNDS[step >> 4];
    const sine = Math.floor(Math.abs(Math.sin(step + 1)) * 2 ** 32) | 0;
    const sum = a
      .add(sine)
      .add(block.loadI32(4 * (word(step) % 16)))
      .add(mix(b, c, d));
    a.set(b.add(sum.rotl(rotations[step % 4])));
    [a, b, c, d] = [d, a, b, c];
  }
  for (const [index, word] of [a, b, c, d].entries())
    f.store32(state, state.loadI32(4 * index).add(word), 4 * index);
});

export const md5 = routine('md5', [I32, I32, I32], [], (f, state, pointer, length) => {
  for (const [index, word] of INITIAL.entries()) f.store32(state, word | 0, 4 * index);
  const absorb = (start: I32, end: I32): void =>
    f.for(start, end, (block) => f.call(absorbBlock, state, block), BLOCK_BYTES);
  const left = f.let(length.remU(BLOCK_BYTES));
  const rest = f.let(pointer.add(length).sub(left));
  absorb(pointer, rest);
  const tail = f.let(state.add(16));
  const end = f.let(tail.add(i32(BLOCK_BYTES).shl(left.geU(BLOCK_BYTES - 8))));
  f.fill(tail, 0, 2 * BLOCK_BYTES);
  f.copy(tail, rest, left);
  f.store8(tail.add(left), 0x80);
  f.store64(end.sub(8), length.toI64U().shl(3));
  absorb(tail, end);
});
