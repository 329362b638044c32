/** Aggregates that keep the values of one row: the least, the greatest or any. */
import { BOOLEAN, convertsImplicitly, type Expr, type Resolution } from '../../../planner/index.ts';
import type { Shape } from '../../memory/index.ts';
import { decoded, type Emitter, less, type Value } from '../../values/index.ts';
import type { I32, I64 } from '../../wasm/index.ts';
import type { Accumulator, AggregateFunction, Slot } from '../definition.ts';
import { selectExact } from '../wide.ts';
import { aggregate } from './aggregate.ts';

/** Whether a new value should take the place of the one kept. */
type Beats = (e: Emitter, candidate: Value, kept: Value) => I32;

/** Codes are in no order, so text is kept as text. */
function keptShape(shape: Shape): Shape {
  return shape.kind === 'coded'
    ? { kind: 'text', nullable: false, pinned: true }
    : { ...shape, nullable: false };
}

/** Keeps every argument of the row whose last argument beats the others'; without `beats`, of the first row. */
function keeping(name: string, beats?: Beats): Accumulator {
  const offer = (e: Emitter, state: readonly Slot[], row: readonly Value[], count: I64): void => {
    const keep = (values: readonly Value[]): void => {
      for (const [index, slot] of state.entries()) slot.set(decoded(e, values[index]));
    };
    if (beats === undefined) return e.f.if(count.isZero(), () => keep(row));
    const last = row.length - 1;
    const [candidate, kept] = [decoded(e, row[last]), state[last].get()];
    const wins = e.f.let(count.isZero().or(beats(e, candidate, kept)));
    // In small groups a branch would often be mispredicted.
    if (last === 0 && candidate.kind === 'exact' && kept.kind === 'exact') {
      keep([selectExact(e.f, wins, candidate, kept)]);
    } else {
      e.f.if(wins, () => keep(row.with(last, candidate)));
    }
  };
  return { name, fields: (args) => args.map(keptShape), update: offer, merge: offer };
}

const LEAST = keeping('least', less);
const GREATEST = keeping('greatest', (e, candidate, kept) => less(e, kept, candidate));
const ANY = keeping('any');

function keeper(
  [name, ...aliases]: readonly string[],
  parameters: readonly ('ANY' | 'BOOLEAN')[],
  accumulator: Accumulator,
): AggregateFunction {
  const resolve = (args: readonly Expr[]): Resolution | undefined => {
    if (args.length !== parameters.length) return undefined;
    const types = args.map(({ type }, index) => (parameters[index] === 'ANY' ? type : BOOLEAN));
    const fits = args.every((arg, index) => parameters[index] === 'ANY' || convertsImplicitly(arg, BOOLEAN));
    return fits ? { parameters: types, returns: types[0] } : undefined;
  };
  return aggregate({
    name,
    aliases,
    forms: [`${name}(${parameters.join(', ')})`],
    ignoresDuplicates: true,
    accumulator,
    resolve,
    result: (_, [kept]) => kept,
  });
}

export const EXTREME_AGGREGATES = [
  keeper(['min'], ['ANY'], LEAST),
  keeper(['max'], ['ANY'], GREATEST),
  keeper(['arg_min', 'argmin', 'min_by'], ['ANY', 'ANY'], LEAST),
  keeper(['arg_max', 'argmax', 'max_by'], ['ANY', 'ANY'], GREATEST),
  keeper(['bool_and'], ['BOOLEAN'], LEAST),
  keeper(['bool_or'], ['BOOLEAN'], GREATEST),
  keeper(['any_value', 'first', 'arbitrary'], ['ANY'], ANY),
];
