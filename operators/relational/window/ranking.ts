/** The functions of a row's place in its partition. */
import type { RANKING_FUNCTIONS, WindowCall } from '../../../planner/index.ts';
import { type Emitter, exact, expect, unlessNull, type Value } from '../../values/index.ts';
import { type F64, type I32, i32, select } from '../../wasm/index.ts';
import { greater, lengthOf, lesser, type Span, type WindowCompiler } from './compiler.ts';
import { narrowed } from './frames.ts';

export function emitRanking(
  w: WindowCompiler,
  e: Emitter,
  fn: (typeof RANKING_FUNCTIONS)[number],
  { args }: WindowCall,
  row: I32,
): Value {
  const partition = w.partitions.around(e, row);
  const rowsBefore = (index: I32): I32 => e.f.let(index.sub(partition.start));
  const ordinal = (before: I32): Value =>
    exact({ min: 1n, max: w.maxRows + 1n }, e.f.let(before.add(1).toI64U()));
  const fraction = (number: F64): Value => ({ kind: 'float', number: e.f.let(number) });
  switch (fn) {
    case 'row_number':
      return ordinal(rowsBefore(row));
    case 'rank':
      return ordinal(rowsBefore(w.peers.around(e, row).start));
    case 'dense_rank':
      return ordinal(w.peers.numberOf(e, row).sub(w.peers.numberOf(e, partition.start)));
    case 'percent_rank': {
      const others = greater(lengthOf(partition).sub(1), i32(1));
      return fraction(rowsBefore(w.peers.around(e, row).start).toF64().div(others.toF64()));
    }
    case 'cume_dist':
      return fraction(rowsBefore(w.peers.around(e, row).end).toF64().div(lengthOf(partition).toF64()));
    case 'ntile': {
      const tiles = expect('exact', w.value(e, row, args[0]));
      return unlessNull(e, tiles.isNull, () =>
        ordinal(tileOf(e, rowsBefore(row), partition, narrowed(e, tiles.low))),
      );
    }
  }
}

/** Counts from 0. The first tiles take one more row each, until none is left over. */
function tileOf(e: Emitter, place: I32, partition: Span, wanted: I32): I32 {
  const { f } = e;
  f.if(wanted.le(0), () => e.fail('The argument of ntile must be greater than zero'));
  const rows = f.let(lengthOf(partition));
  const tiles = f.let(lesser(wanted, rows));
  const size = f.let(rows.divU(tiles));
  const larger = f.let(rows.sub(size.mul(tiles)));
  const isInLarger = f.let(place.lt(larger.mul(size.add(1))));
  return select(isInLarger, place, place.sub(larger)).divU(size.add(isInLarger));
}
