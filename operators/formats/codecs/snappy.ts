/** Snappy's raw format: the length of the result, then literals and matches, each opened by a tag byte. */
import { kernels } from '../../memory/index.ts';
import { type FunctionBuilder, I32, i32, type Local, routine, select } from '../../wasm/index.ts';
import { copyLiteral, copyMatch } from './copies.ts';
import { readVarint } from './varint.ts';

const LITERAL = 0;
const NEAR_MATCH = 1;
const MATCH = 2;
/** From here on, a literal's tag tells how many bytes its length takes. */
const LONG_LITERAL = 60;

interface Cursors {
  readonly input: Local<I32>;
  readonly inputEnd: I32;
  readonly outputStart: I32;
  readonly output: Local<I32>;
  readonly outputEnd: I32;
}

function failIf(f: FunctionBuilder, condition: I32): void {
  f.if(condition, () => f.return(i32(0)));
}

function decodeLiteral(f: FunctionBuilder, { input, inputEnd, output, outputEnd }: Cursors, tag: I32): void {
  const last = f.let(tag.shrU(2));
  input.set(input.add(1));
  f.if(last.geU(LONG_LITERAL), () => {
    const bytes = f.let(last.sub(LONG_LITERAL - 1));
    last.set(input.loadI32().and(i32(-1).shrU(i32(32).sub(bytes.shl(3)))));
    input.set(input.add(bytes));
    failIf(f, input.gtU(inputEnd));
  });
  failIf(f, last.geU(inputEnd.sub(input)).or(last.geU(outputEnd.sub(output))));
  const length = f.let(last.add(1));
  copyLiteral(f, output, input, length);
  input.set(input.add(length));
  output.set(output.add(length));
}

function decodeMatch(f: FunctionBuilder, { input, outputStart, output, outputEnd }: Cursors, tag: I32): void {
  const kind = f.let(tag.and(3));
  const isNear = kind.eq(NEAR_MATCH);
  const length = f.let(select(isNear, tag.shrU(2).and(7).add(4), tag.shrU(2).add(1)));
  const far = select(kind.eq(MATCH), input.loadU16(1), input.loadI32(1));
  const distance = f.let(select(isNear, tag.shrU(5).shl(8).or(input.loadU8(1)), far));
  failIf(
    f,
    distance
      .sub(1)
      .geU(output.sub(outputStart))
      .or(length.gtU(outputEnd.sub(output))),
  );
  f.call(copyMatch, output, distance, length);
  input.set(input.add(i32(1).shl(kind.sub(1))).add(1));
  output.set(output.add(length));
}

const decodeSnappy = routine(
  'decodeSnappy',
  [I32, I32, I32, I32],
  [I32],
  (f, input, inputBytes, outputStart, outputBytes) => {
    const inputEnd = f.let(input.add(inputBytes));
    const output = f.let(outputStart);
    const outputEnd = f.let(output.add(outputBytes));
    const cursors = { input, inputEnd, outputStart, output, outputEnd };
    failIf(f, readVarint(f, input).ne(outputBytes.toI64U()));
    f.while(input.ltU(inputEnd), () => {
      const tag = f.let(input.loadU8());
      f.if(
        tag.and(3).eq(LITERAL),
        () => decodeLiteral(f, cursors, tag),
        () => decodeMatch(f, cursors, tag),
      );
    });
    return [input.eq(inputEnd).and(output.eq(outputEnd))];
  },
);

export const snappyKernels = kernels(() => ({ decodeSnappy }));
