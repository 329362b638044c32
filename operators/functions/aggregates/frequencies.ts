/** Aggregates of how often each value occurs. */
import { DOUBLE, listOf, mapOf, type SqlType } from '../../../planner/index.ts';
import type { Shape } from '../../memory/index.ts';
import { expect, less, load, store, type Value } from '../../values/index.ts';
import { F64, f64, hostRoutine, type I32, i32, i64, select } from '../../wasm/index.ts';
import type { AggregateFunction, Slot } from '../definition.ts';
import { floatValue } from '../overloads.ts';
import { aggregate, howMany, takesAny } from './aggregate.ts';
import { binned } from './bins.ts';
import { pilingWithKeys, sortPieces, withSortKey } from './in-order.ts';
import { COUNT_TYPE, countsResult, listOfEntries } from './list-result.ts';
import { RecordFormat } from './records.ts';
import { countOf, Tally } from './tally.ts';
import { Task } from './task.ts';

const LETTERS = "FROM (VALUES ('a'), ('b'), ('b'), ('c')) t(x)";
export const log2 = hostRoutine('entropyLog2', [F64], [F64], Math.log2);

function tallyFor([type]: readonly SqlType[]): Tally {
  return new Tally(type);
}

function commonest(task: Task, tally: Tally, state: readonly Value[]): Value {
  const [best, most] = [task.keep(i32(0)), task.keep(i64(0))];
  tally.forEach(task, state, (node) =>
    task.e.f.if(countOf(node).gt(most), () => {
      best.set(node);
      most.set(countOf(node));
    }),
  );
  return tally.valueOf(task.e, best);
}

/** An empty state that lasts until the result has been used. */
function scratchState(task: Task, fields: readonly Shape[]): Slot[] {
  const { e } = task;
  const base = task.allocate(i32(16 * fields.length));
  task.step(() => e.f.fill(base, 0, 16 * fields.length));
  return fields.map((shape, index) => {
    const place = { shape, value: { base, offset: 16 * index }, nullFlag: { base, offset: 0 } };
    return {
      shape,
      heap: e.instance.scratchHeap(),
      get: () => load(e, place),
      set: (value) => store(e, place, value),
    };
  });
}

/** The values are tallied at the end, once they are in order. */
const MODE_IN_ORDER: AggregateFunction = aggregate({
  name: 'mode[ordered]',
  forms: ['mode(ANY)'],
  resolve: (args) => withSortKey(MODE, args),
  accumulatorFor([type]) {
    const format = new RecordFormat([type]);
    return pilingWithKeys('values in order', (e, values) => ({
      maxBytes: format.bytes(values),
      write: (at) => format.write(e, at, values),
    }));
  },
  result(e, pile, count, { args: [type] }, task = new Task(e)) {
    const tally = new Tally(type);
    const state = scratchState(task, tally.fields());
    sortPieces(task, pile, count).forEach((record) =>
      tally.update(e, state, new RecordFormat([type]).read(e, record)),
    );
    return commonest(
      task,
      tally,
      state.map((slot) => slot.get()),
    );
  },
});

const MODE = aggregate({
  name: 'mode',
  forms: ['mode(ANY)'],
  about: 'The most frequent value. Of several, the one that comes first.',
  example: [`mode(x) ${LETTERS}`, 'b'],
  isMode: true,
  ordered: MODE_IN_ORDER,
  accumulatorFor: tallyFor,
  resolve: takesAny(1, ([type]) => type),
  result: (e, state, _count, { args }, task = new Task(e)) => commonest(task, tallyFor(args), state),
});

const ENTROPY = aggregate({
  name: 'entropy',
  forms: ['entropy(ANY)'],
  about: 'The Shannon entropy of the values, in bits. It is 0 over no rows.',
  example: [`entropy(x) ${LETTERS}`, '1.5'],
  overNothing: 0,
  isEntropy: true,
  accumulatorFor: tallyFor,
  resolve: takesAny(1, () => DOUBLE),
  result(e, state, count, { args }, task = new Task(e)) {
    const rows = expect('exact', count).low.toF64();
    const bits = task.keep(f64(0));
    tallyFor(args).forEach(task, state, (node) => {
      const times = e.f.let(countOf(node).toF64());
      bits.set(bits.add(times.div(rows).mul(e.f.call(log2, rows.div(times))[0])));
    });
    return floatValue(e, bits);
  },
});

const HISTOGRAM: AggregateFunction = aggregate({
  name: 'histogram',
  forms: ['histogram(ANY)', 'histogram(ANY, bounds ANY[])'],
  about:
    'A map from each value, in order, to its count. With constant bounds, each value counts under the first bound that it does not exceed.',
  example: [`histogram(x) ${LETTERS}`, '{a=1, b=2, c=1}'],
  accumulatorFor: tallyFor,
  resolve: takesAny(1, ([type]) => mapOf(type, COUNT_TYPE)),
  specialize: (args, valueOf) => binned(HISTOGRAM, args, valueOf, 'bounds'),
  result(e, state, _count, { args }, task = new Task(e)) {
    const tally = tallyFor(args);
    const entries = tally.sorted(task, state, (a, b) => less(e, tally.valueOf(e, a), tally.valueOf(e, b)));
    return countsResult(task, args[0], (visit) =>
      entries.forEach(([node]) => visit(tally.valueOf(e, node.toI32()), countOf(node.toI32()))),
    );
  },
});

const HISTOGRAM_EXACT: AggregateFunction = {
  ...HISTOGRAM,
  name: 'histogram_exact',
  forms: ['histogram_exact(ANY, values ANY[])'],
  about: 'A map from each of the constant values to its count.',
  example: [`histogram_exact(x, ['a', 'b', 'c', 'd']) ${LETTERS}`, '{a=1, b=2, c=1, d=0}'],
  resolve: () => undefined,
  specialize: (args, valueOf) => binned(HISTOGRAM_EXACT, args, valueOf, 'values'),
};

function mostFrequent(limit: number): AggregateFunction {
  return aggregate({
    name: `approx_top_k[${limit}]`,
    forms: ['approx_top_k(ANY, k BIGINT)'],
    accumulatorFor: tallyFor,
    resolve: takesAny(1, ([type]) => listOf(type)),
    result(e, state, _count, { args }, task = new Task(e)) {
      const tally = tallyFor(args);
      const before = (a: I32, b: I32): I32 =>
        select(
          countOf(a).eq(countOf(b)),
          less(e, tally.valueOf(e, a), tally.valueOf(e, b)),
          countOf(a).gt(countOf(b)),
        );
      const entries = tally.sorted(task, state, before, limit);
      const { count } = entries;
      const length = e.f.let(select(count.ltU(limit), count, i32(limit)));
      return listOfEntries(task, entries, args[0], ([node]) => tally.valueOf(e, node.toI32()), length);
    },
  });
}

const TOP_K: AggregateFunction = {
  ...mostFrequent(1),
  name: 'approx_top_k',
  about:
    'The `k` most frequent values, commonest first, and in order where counts tie. The counts are exact.',
  example: [`approx_top_k(x, 2) ${LETTERS}`, '[b, a]'],
  resolve: () => undefined,
  specialize: (args, valueOf) =>
    args.length === 2
      ? { fn: mostFrequent(howMany(TOP_K.name, valueOf(args[1]))), args: [args[0]] }
      : { fn: TOP_K, args },
};

export const FREQUENCY_AGGREGATES = [MODE, ENTROPY, HISTOGRAM, HISTOGRAM_EXACT, TOP_K];
