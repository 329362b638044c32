/** Quantiles in bounded memory: from a digest, or from a random sample. */
import {
  DOUBLE,
  type Expr,
  HUGEINT,
  isNumeric,
  type Resolution,
  rangeOfType,
  type SqlType,
  BIGINT,
} from '../../../planner/index.ts';
import { INT64_RANGE } from '../../memory/index.ts';
import { type Emitter, exact, GOLDEN, less, unlessNull, type Value } from '../../values/index.ts';
import type { F64 } from '../../wasm/index.ts';
import type { AggregateFunction, Slot } from '../definition.ts';
import { floatValue } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { aggregate, howMany } from './aggregate.ts';
import { DIGEST, digestQuantile, isDigestEmpty } from './digest.ts';
import { Fractions, HALF } from './fractions.ts';
import { sortValues } from './quantiles.ts';
import { RecordFormat } from './records.ts';
import { Task } from './task.ts';
import { BestRows } from './top.ts';

const DEFAULT_SAMPLE = 8192;

function widened(type: SqlType): SqlType {
  if (type.kind === 'uhugeint') return DOUBLE;
  if (type.kind === 'integer' && !type.signed) return type.bits === 64 ? HUGEINT : BIGINT;
  return type.kind === 'null' ? BIGINT : type;
}

function resolveFor(fractions: Fractions, args: readonly Expr[]): Resolution | undefined {
  if (args.length !== 1) return undefined;
  const type = widened(args[0].type);
  if (!isNumeric(type) && !['date', 'time', 'timestamp'].includes(type.kind)) return undefined;
  return { parameters: [type], returns: fractions.resultType(type) };
}

/** The nearest value of the type, in its own units. */
function nearest(e: Emitter, number: F64, type: SqlType): Value {
  const range = rangeOfType(type);
  if (range === undefined) return floatValue(e, number, type);
  const { f } = e;
  // The bound keeps the greatest HUGEINT, which as a double is 2^127, from wrapping.
  const whole = f.let(number.nearest().min(2 ** 127 - 2 ** 74));
  const high = f.let(whole.div(2 ** 62).trunc());
  const top = f.let(high.div(2 ** 62).trunc());
  const part = (value: F64): Whole => new Whole(f, exact(INT64_RANGE, f.let(value.toI64())));
  const upper = part(top)
    .times(2n ** 62n)
    .plus(part(high.sub(top.mul(2 ** 62))));
  return upper
    .times(2n ** 62n)
    .plus(part(whole.sub(high.mul(2 ** 62))))
    .clamped(range.min, range.max).value;
}

function fromDigest(fractions: Fractions): AggregateFunction {
  return aggregate({
    name: `approx_quantile[${fractions.toString()}]`,
    forms: ['approx_quantile(DOUBLE, fraction DOUBLE)', 'approx_quantile(DOUBLE, fractions DOUBLE[])'],
    accumulator: DIGEST,
    resolve: (args) => resolveFor(fractions, args),
    result: (e, state, _count, { returns }) =>
      unlessNull(e, isDigestEmpty(state), () =>
        fractions.result(e, returns, (fraction, type) =>
          nearest(e, digestQuantile(e, state, fraction), type),
        ),
      ),
  });
}

/** Each value draws a lot, and the lowest lots are the sample. Two such samples merge into one. */
class Sample extends BestRows {
  constructor(type: SqlType, size: number) {
    super(`sample of ${size}`, new RecordFormat([type, BIGINT]), size, (e, a, b) => less(e, a[1], b[1]));
  }

  override update(e: Emitter, state: readonly Slot[], [value]: readonly Value[]): void {
    const draws = e.instance.reserve(8);
    e.f.store64(draws, draws.loadI64().add(GOLDEN));
    // The counter's address sets this instance's lots apart from the others'.
    const lot = e.f.let(draws.loadI64().xor(draws.toI64U()));
    for (const shift of [30, 27, 31]) lot.set(lot.xor(lot.shrU(shift)).mul(GOLDEN));
    this.offer(e, state, [value, exact(INT64_RANGE, lot)]);
  }
}

function fromSample(fractions: Fractions, size: number): AggregateFunction {
  return aggregate({
    name: `reservoir_quantile[${fractions.toString()} of ${size}]`,
    forms: ['DOUBLE', 'DOUBLE[]'].flatMap((type) =>
      ['', ', size INTEGER'].map((rest) => `reservoir_quantile(DOUBLE, fraction ${type}${rest})`),
    ),
    accumulatorFor: ([type]) => new Sample(type, size),
    resolve: (args) => resolveFor(fractions, args),
    result(e, state, _count, { args: [type], returns }, task = new Task(e)) {
      const sample = new Sample(type, size);
      const [{ format }, count] = [sample, sample.size(state)];
      const nth = sortValues(task, { type, format, count }, (visit) =>
        sample.forEachRecord(task, state, (record) => visit(format.read(e, record), record)),
      );
      return fractions.result(e, returns, (fraction) => nth(count.sub(1).toF64().mul(fraction).toI64()));
    },
  });
}

const APPROX_QUANTILE: AggregateFunction = {
  ...fromDigest(HALF),
  name: 'approx_quantile',
  about:
    'An estimate of a quantile, from a t-digest of at most 64 kB a group. It leaves out NaN and the infinities.',
  example: ['approx_quantile(range, 0.5) FROM range(101)', '50'],
  resolve: () => undefined,
  specialize: (args, valueOf) =>
    args.length === 2
      ? { fn: fromDigest(Fractions.of(APPROX_QUANTILE.name, valueOf(args[1]), false)), args: [args[0]] }
      : { fn: APPROX_QUANTILE, args },
};

const RESERVOIR_QUANTILE: AggregateFunction = {
  ...fromSample(HALF, DEFAULT_SAMPLE),
  name: 'reservoir_quantile',
  about: 'A quantile of a random sample of the values, by default of 8,192.',
  example: ['reservoir_quantile(range, 0.9) FROM range(101)', '90'],
  resolve: () => undefined,
  specialize(args, valueOf) {
    const { name } = RESERVOIR_QUANTILE;
    if (args.length !== 2 && args.length !== 3) return { fn: RESERVOIR_QUANTILE, args };
    const size = args.length === 3 ? howMany(name, valueOf(args[2])) : DEFAULT_SAMPLE;
    return { fn: fromSample(Fractions.of(name, valueOf(args[1]), false), size), args: [args[0]] };
  },
};

export const APPROXIMATE_QUANTILES = [APPROX_QUANTILE, RESERVOIR_QUANTILE];
