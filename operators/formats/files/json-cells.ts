/** What works on JSON values takes them to be well formed, so those that a file declares are checked. */
import { tryParseJson } from '../../functions/json/parse.ts';
import { isSurelyJson } from '../../functions/json/scan.ts';
import { kernels, readView, type Vector, VIEW_BYTES } from '../../memory/index.ts';
import { loadText } from '../../values/index.ts';
import { I32, routine } from '../../wasm/index.ts';
import { bareEmitter } from '../bare-emitter.ts';
import { nullFlagAt } from '../vectors.ts';
import { verify } from './problems.ts';

/** Gives the next row, from `first` on, that a quick scan does not show to be JSON. */
const jsonKernels = kernels(() => ({
  nextDoubtful: routine('nextDoubtful', [I32, I32, I32, I32], [I32], (f, views, nulls, first, count) => {
    f.for(first, count, (row) => {
      f.if(nullFlagAt(nulls, row).isZero(), () => {
        const text = loadText(f, views.at(row, VIEW_BYTES), false);
        f.if(isSurelyJson(bareEmitter(f), text).isZero(), () => f.return(row));
      });
    });
    return [count];
  }),
}));

export function verifyJson({ data, nulls }: Pick<Vector, 'data' | 'nulls'>, count: number): void {
  const next = (first: number): number => jsonKernels().nextDoubtful(data, nulls, first, count);
  for (let row = next(0); row < count; row = next(row + 1))
    verify(tryParseJson(readView(data + row * VIEW_BYTES)) !== undefined, 'a JSON value is malformed');
}
