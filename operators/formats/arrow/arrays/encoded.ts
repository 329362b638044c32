/** Arrays that pick their values from another: by a dictionary's codes, or by runs. */
import { arena, type Vector, ZEROS } from '../../../memory/index.ts';
import { I32, i32, routine, select, type Width } from '../../../wasm/index.ts';
import { verify } from '../../files/problems.ts';
import { moveValue } from '../../moves.ts';
import { specialized } from '../../specialized.ts';
import { nullFlagAt } from '../../vectors.ts';
import type { Bench } from '../bench.ts';
import type { FieldOf, Storage } from '../description.ts';
import { readNulls } from './bits.ts';
import { type Arrays, type Lookup, type Slice } from './slice.ts';

const BAD_RUNS = 'its runs are out of order, or end too soon';
const RUN_CODES = { layout: 'signed', bytes: 4 } as const;
/** When runs are passed over, at least this many ends are read at a time. */
const SKIPPED_RUNS = 1024;

interface Codes extends Pick<Storage, 'layout' | 'bytes'> {
  readonly address: number;
  readonly nulls: number;
  readonly count: number;
}

/** Gives 0 if a code is not in the lookup. */
const pickKernel = specialized((layout: Storage['layout'], bytes: number, width: number, hasNulls: number) =>
  routine(
    'pickValues',
    [I32, I32, I32, I32, I32, I32, I32, I32],
    [I32],
    (f, codes, codeNulls, count, values, valueNulls, size, data, nulls) => {
      f.for(0, count, (row) => {
        const stored = codes.at(row, bytes).loadSigned(bytes as Width);
        const code = f.let(layout === 'unsigned' ? stored.and(2n ** BigInt(8 * bytes) - 1n) : stored);
        const isNull = hasNulls ? f.let(nullFlagAt(codeNulls, row)) : i32(0);
        f.if(code.geU(size.toI64U()).gtU(isNull), () => f.return(i32(0)));
        moveValue(f, width, data.at(row, width), select(isNull, i32(ZEROS), values.at(code.toI32(), width)));
        if (hasNulls)
          f.store8(nulls.add(row), isNull.or(nullFlagAt(select(isNull, i32(0), valueNulls), code.toI32())));
      });
      return [i32(1)];
    },
  ),
);

function pick(bench: Bench, codes: Codes, lookup: Lookup): Vector {
  const [{ count }, { width }] = [codes, lookup];
  const hasNulls = codes.nulls !== 0 || lookup.nulls !== 0;
  const [data, nulls] = [bench.take(count * width), hasNulls ? bench.take(count) : 0];
  const kernel = pickKernel(codes.layout, codes.bytes, width, Number(hasNulls));
  const isSound =
    kernel(codes.address, codes.nulls, count, lookup.data, lookup.nulls, lookup.size, data, nulls) === 1;
  verify(isSound, 'a code is not in its dictionary');
  return { data, nulls, width };
}

export function decodeCodes(arrays: Arrays, field: FieldOf<'dictionary'>, slice: Slice): Vector {
  const [{ layout, bytes }, { first, count }] = [field.codes, slice];
  const address = arrays.body.buffer(field.node, 1).read(first * bytes, (first + count) * bytes);
  const nulls = readNulls(arrays, field.node, slice);
  return pick(arrays.bench, { layout, bytes, address, nulls, count }, arrays.dictionaryOf(field));
}

export function decodeRuns(arrays: Arrays, field: FieldOf<'runs'>, slice: Slice): Vector {
  const { first, count, hidden } = slice;
  const firstRun = seekRun(arrays, field, first);
  const ends = readEnds(arrays, field, firstRun, count);
  const address = arrays.bench.take(4 * count);
  const codes = arena().words.subarray(address / 4, address / 4 + count);
  let runs = 0;
  for (let row = 0; row < count; runs++) {
    const end = runs < ends.length ? Math.min(count, Number(ends[runs]) - first) : row;
    verify(end > row, BAD_RUNS);
    for (; row < end; row++) codes[row] = runs;
  }
  const values = arrays.decode(field.values, { first: firstRun, count: runs, hidden: 0 });
  return pick(arrays.bench, { ...RUN_CODES, address, nulls: hidden, count }, { ...values, size: runs });
}

/** Gives the run that has this row. The search goes on from the last one, since slices mostly follow each other. */
function seekRun(arrays: Arrays, field: FieldOf<'runs'>, wanted: number): number {
  const { runCursors } = arrays.body;
  const last = runCursors.get(field.node);
  let { run, row } = last !== undefined && last.row <= wanted ? last : { run: 0, row: 0 };
  for (let isFound = false; !isFound; runCursors.set(field.node, { run, row })) {
    for (const end of readEnds(arrays, field, run, SKIPPED_RUNS)) {
      verify(end > row, BAD_RUNS);
      isFound = end > wanted;
      if (isFound) break;
      [run, row] = [run + 1, Number(end)];
    }
  }
  return run;
}

/** At least one, and up to `most`. */
function readEnds(arrays: Arrays, { ends }: FieldOf<'runs'>, first: number, most: number): BigInt64Array {
  const count = Math.min(most, arrays.body.lengthOf(ends.node) - first);
  verify(count > 0 && !arrays.body.hasNulls(ends.node), BAD_RUNS);
  return new BigInt64Array(
    arena().bytes.buffer,
    arrays.decode(ends, { first, count, hidden: 0 }).data,
    count,
  );
}
