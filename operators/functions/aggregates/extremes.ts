/** Aggregates that keep the values of one row: the least, the greatest, the first or the last. */
import { BOOLEAN, convertsImplicitly, type Expr, type Resolution } from '../../../planner/index.ts';
import type { Shape } from '../../memory/index.ts';
import { anyNull, type Emitter, expect, less, nullFlag, type Value } from '../../values/index.ts';
import { type I32, type I64, i32, select } from '../../wasm/index.ts';
import type { Accumulator, AggregateFunction, Slot } from '../definition.ts';
import { selectExact } from '../wide.ts';
import { aggregate, type Documentation, takesAny } from './aggregate.ts';
import { withSortKey } from './in-order.ts';
import { detached, keepRow, keptFields, keptValues } from './kept-row.ts';
import { withTopForm } from './top.ts';

/** Whether a new row should take the place of the one kept. */
export type Beats = (e: Emitter, candidate: readonly Value[], kept: readonly Value[]) => I32;

const FLAG: Shape = { kind: 'boolean', nullable: false };

/** Keeps every argument of the row that beats the others. */
function keeping(name: string, beats: Beats): Accumulator {
  const offer = (e: Emitter, state: readonly Slot[], row: readonly Value[], count: I64): void => {
    const kept = state.slice(0, row.length).map((slot) => slot.get());
    const wins = e.f.let(count.isZero().or(beats(e, row, kept)));
    // In small groups a branch would often be mispredicted.
    if (row.length === 1 && row[0].kind === 'exact' && kept[0].kind === 'exact') {
      state[0].set(selectExact(e.f, wins, row[0], kept[0]));
    } else {
      e.f.if(wins, () => keepRow(e, state, row));
    }
  };
  return {
    name,
    fields: keptFields,
    update: offer,
    merge: (e, state, other, count) => offer(e, state, keptValues(other), count),
  };
}

/** The same where arguments may be NULL. Their flags are kept after them. */
function keepingNulls(name: string, beats: Beats): Accumulator {
  const inner = keeping(`${name} or null`, (e, candidate, kept) =>
    beats(e, withFlags(candidate), withFlags(kept)),
  );
  return {
    ...inner,
    fields: (args, maxRows) => inner.fields([...args, ...args.map(() => FLAG)], maxRows),
    update(e, state, args, count) {
      const flags = args.map((arg): Value => ({ kind: 'boolean', bit: nullFlag(arg) }));
      inner.update(e, state, [...args, ...flags], count);
    },
  };
}

function withFlags(fields: readonly Value[]): Value[] {
  const count = fields.length / 2;
  return fields
    .slice(0, count)
    .map((value, index) => ({ ...value, isNull: expect('boolean', fields[count + index]).bit }));
}

/** By one argument. A NULL there loses to any value. */
function by(index: number, direction: 'least' | 'greatest'): Beats {
  return (e, candidate, kept) => {
    const [a, b] = [candidate[index], kept[index]];
    const wins = direction === 'least' ? less(e, a, b) : less(e, b, a);
    const eitherNull = anyNull([a, b]);
    return eitherNull === undefined ? wins : select(eitherNull, nullFlag(a).isZero(), wins);
  };
}

function unless(beats: Beats): Beats {
  return (e, candidate, kept) => beats(e, candidate, kept).isZero();
}

function orOnTies(first: Beats, second: Beats): Beats {
  return (e, candidate, kept) =>
    first(e, candidate, kept).or(
      first(e, kept, candidate)
        .isZero()
        .and(second(e, candidate, kept)),
    );
}

interface Keeper extends Documentation {
  readonly arity: 1 | 2;
  readonly beats: Beats;
  /** The rule under ORDER BY, where the sort key is one more argument. */
  readonly beatsInOrder?: Beats;
  /** Which NULLs count: the first argument's, or any argument's. */
  readonly nulls?: 'value' | 'all';
}

function keeper([name, ...aliases]: readonly string[], keeper: Keeper): AggregateFunction {
  const { arity, beats, beatsInOrder, nulls, about, example } = keeper;
  const accumulate = nulls === undefined ? keeping : keepingNulls;
  const fn = aggregate({
    name,
    forms: [`${name}(${arity === 1 ? 'ANY' : 'ANY, key ANY'})`],
    ignoresDuplicates: true,
    keepsNulls: nulls !== undefined,
    accumulator: accumulate(name, beats),
    resolve: takesAny(arity, ([type]) => type),
    result(e, state) {
      if (nulls === undefined) return detached(e, state[0]);
      const row = withFlags(keptValues(state));
      return {
        ...detached(e, row[0]),
        isNull: e.f.let(anyNull(row.slice(0, nulls === 'value' ? arity : 1)) ?? i32(0)),
      };
    },
  });
  const ordered = beatsInOrder && {
    ...fn,
    name: `${name}[ordered]`,
    accumulator: accumulate(`${name} in order`, beatsInOrder),
    resolve: (args: readonly Expr[]) => withSortKey(fn, args),
  };
  return { ...fn, aliases, about, example, ordered };
}

function resolveCondition(args: readonly Expr[]): Resolution | undefined {
  const fits = args.length === 1 && convertsImplicitly(args[0], BOOLEAN);
  return fits ? { parameters: [BOOLEAN], returns: BOOLEAN } : undefined;
}

const NUMBERS = 'FROM (VALUES (NULL), (2), (1), (3)) t(x)';
const PAIRS = "FROM (VALUES (NULL, 1), ('b', 2), ('c', 3), (NULL, 4), ('e', NULL)) t(x, k)";

function extremes(name: 'min' | 'max', direction: 'least' | 'greatest'): AggregateFunction[] {
  const isMin = name === 'min';
  const [byValue, byKey] = [by(0, direction), by(1, direction)];
  const keyed = { arity: 2, beats: byKey, beatsInOrder: orOnTies(byKey, by(2, 'least')) } as const;
  const plain = keeper([name], {
    arity: 1,
    beats: byValue,
    about: `The ${direction} value, or with \`n\` a list of the \`n\` ${direction}. NaN is the greatest number.`,
    example: [`${name}(x, 2) ${NUMBERS}`, isMin ? '[1, 2]' : '[3, 2]'],
  });
  const argument = keeper([`arg_${name}`, `arg${name}`, `${name}_by`], {
    ...keyed,
    about: `The value from a row with the ${direction} key, or with \`n\` a list of those from \`n\` rows.`,
    example: [`arg_${name}(x, k) ${PAIRS}`, isMin ? 'b' : 'c'],
  });
  const orNull = keeper([`arg_${name}_null`], {
    ...keyed,
    nulls: 'value',
    about: `Like \`arg_${name}\`, but a row whose value is NULL counts.`,
    example: [`arg_${name}_null(x, k) IS NULL ${PAIRS}`, 'true'],
  });
  const nullsLast = keeper([`arg_${name}_nulls_last`], {
    ...keyed,
    nulls: 'all',
    about: `Like \`arg_${name}\`, but every row counts, and NULL keys come last.`,
    example: [
      `arg_${name}_nulls_last(x, k, 5) ${PAIRS}`,
      isMin ? '[NULL, b, c, NULL, e]' : '[NULL, c, b, NULL, e]',
    ],
  });
  const logical = keeper([isMin ? 'bool_and' : 'bool_or'], {
    arity: 1,
    beats: byValue,
    about: `Whether ${isMin ? 'every' : 'any'} value is true.`,
    example: [`bool_${isMin ? 'and' : 'or'}(x > 1) ${NUMBERS}`, String(!isMin)],
  });
  return [
    withTopForm(plain, 1, byValue),
    withTopForm(argument, 2, byKey),
    orNull,
    withTopForm(nullsLast, 2, byKey),
    { ...logical, forms: [`${logical.name}(BOOLEAN)`], resolve: resolveCondition },
  ];
}

const EARLIEST = { arity: 1, beats: () => i32(0), beatsInOrder: by(1, 'least') } as const;

export const EXTREME_AGGREGATES = [
  ...extremes('min', 'least'),
  ...extremes('max', 'greatest'),
  keeper(['any_value'], {
    ...EARLIEST,
    about: 'The first value that is not NULL.',
    example: [`any_value(x) ${NUMBERS}`, '2'],
  }),
  keeper(['first', 'arbitrary'], {
    ...EARLIEST,
    nulls: 'all',
    about: "The first row's value, even if it is NULL.",
    example: [`first(x ORDER BY x DESC) ${NUMBERS}`, '3'],
  }),
  keeper(['last'], {
    arity: 1,
    beats: () => i32(1),
    beatsInOrder: unless(by(1, 'least')),
    nulls: 'all',
    about: "The last row's value, even if it is NULL.",
    example: [`last(x) ${NUMBERS}`, '3'],
  }),
];
