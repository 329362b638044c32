/** Conversions of a vector to a roomier form of the same values. */
import { kernels, VIEW_BYTES } from '../memory/index.ts';
import { type FunctionBuilder, I32, type I64, routine, type Width } from '../wasm/index.ts';

const NARROW_WIDTHS: readonly Width[] = [1, 2, 4, 8];

/** Runs `body` for each value, in a loop for the width that the values turn out to have. */
function forEachValue(
  f: FunctionBuilder,
  [values, width, count]: readonly I32[],
  body: (value: I64, index: I32) => void,
): void {
  for (const candidate of NARROW_WIDTHS) {
    f.if(width.eq(candidate), () =>
      f.for(0, count, (index) => body(f.let(values.at(index, candidate).loadSigned(candidate)), index)),
    );
  }
}

const converters = kernels(() => ({
  widen: routine('widen', [I32, I32, I32, I32, I32], [], (f, values, width, count, wanted, target) => {
    const source = [values, width, count];
    for (const to of NARROW_WIDTHS.slice(1)) {
      f.if(wanted.eq(to), () =>
        forEachValue(f, source, (value, row) => f.storeLow(to, target.at(row, to), value)),
      );
    }
    f.if(wanted.eq(16), () =>
      forEachValue(f, source, (value, row) => {
        f.store64(target.at(row, 16), value);
        f.store64(target.at(row, 16), value.shr(63), 8);
      }),
    );
  }),
  lookUp: routine('lookUp', [I32, I32, I32, I32, I32], [], (f, codes, width, count, dictionary, target) => {
    forEachValue(f, [codes, width, count], (code, row) =>
      f.storeV128(target.at(row, VIEW_BYTES), dictionary.at(code.toI32(), VIEW_BYTES).loadV128()),
    );
  }),
}));

export function widen(values: number, width: number, count: number, wanted: number, target: number): void {
  converters().widen(values, width, count, wanted, target);
}

export function lookUpCodes(
  codes: number,
  width: number,
  count: number,
  dictionary: number,
  target: number,
): void {
  converters().lookUp(codes, width, count, dictionary, target);
}
