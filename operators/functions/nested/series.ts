/** `range` and `generate_series` of integers, as functions that give a list. */
import { BIGINT, listOf } from '../../../planner/index.ts';
import { INT64_RANGE } from '../../memory/index.ts';
import { type Emitter, exact, type Value } from '../../values/index.ts';
import { type I64, i64, select } from '../../wasm/index.ts';
import { BytesBuilder, raiseTooLong } from '../bytes-builder.ts';
import type { ScalarFunction } from '../definition.ts';
import { type Overload, scalar, takes } from '../overloads.ts';
import { roomFor } from './elements.ts';

function integers(e: Emitter, start: I64, stop: I64, step: I64, includesStop: boolean): Value {
  const { f } = e;
  const ascends = f.let(step.gt(0));
  const [low, high] = [f.let(select(ascends, start, stop)), f.let(select(ascends, stop, start))];
  const count = f.let(i64(0));
  f.if(step.ne(0).and(includesStop ? low.le(high) : low.lt(high)), () => {
    // The distance and the stride are unsigned, so neither can overflow.
    count.set(
      high
        .sub(low)
        .sub(includesStop ? 0 : 1)
        .divU(select(ascends, step, i64(0).sub(step))),
    );
    f.if(count.geU(2 ** 31), () => f.call(raiseTooLong));
    count.set(count.add(1));
  });
  const built = BytesBuilder.expecting(e, roomFor(count, BIGINT));
  f.for(0, count.toI32(), (index) =>
    built.add(exact(INT64_RANGE, start.add(step.mul(index.toI64U()))), BIGINT),
  );
  return built.list();
}

function overloads(includesStop: boolean): Overload[] {
  const list = listOf(BIGINT);
  return [
    takes(['BIGINT'], list, (e, [stop]) => integers(e, i64(0), stop.low, i64(1), includesStop)),
    takes(['BIGINT', 'BIGINT'], list, (e, [start, stop]) =>
      integers(e, start.low, stop.low, i64(1), includesStop),
    ),
    takes(['BIGINT', 'BIGINT', 'BIGINT'], list, (e, [start, stop, step]) =>
      integers(e, start.low, stop.low, step.low, includesStop),
    ),
  ];
}

export const SERIES_FUNCTIONS: readonly ScalarFunction[] = [
  scalar('range', overloads(false), {
    canFail: true,
    about: 'The list from a start (0), up to but not including a stop, by a step (1).',
    example: ['range(2, 8, 3)', '[2, 5]'],
  }),
  scalar('generate_series', overloads(true), {
    canFail: true,
    about: 'As `range`, but the stop is included.',
    example: ['generate_series(2, 8, 3)', '[2, 5, 8]'],
  }),
];
