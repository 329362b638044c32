/** Aggregates whose value does not depend on the order in which rows arrive. */
import { key, predicate } from './expressions.ts';
import { choose, clauses, flat, type Scope } from './scope.ts';
import { fill, type Templates, templatesFor } from './templates.ts';
import type { Type } from './types.ts';

/** Each is one call, so that FILTER and OVER can follow it. */
const AGGREGATES: Templates = {
  any: ['$(min|max)($T)'],
  bool: ['bool_$(and|or)($bool)'],
  int: ['bit_$(and|or|xor)($int % 1000)', 'quantile_disc($int, $(0.5|0.25|1))'],
  big: ['count(*)', 'count($U)', 'count(DISTINCT $U)'],
  huge: [
    'sum($$(int|big))',
    'sum($int)',
    'sum(DISTINCT $$(int|big))',
    'sum($huge // 1000000)',
    'count_if($bool)',
  ],
  decimal: ['sum($(|DISTINCT )$decimal % 1000000)'],
  // Quarters of 32-bit numbers add up exactly, in any order.
  double: ['sum($int / 4)', 'median($int)', 'quantile_cont($int, $(0.25|0.75))'],
  // The value follows from the key, so ties do not matter.
  text: ['arg_$(min|max)($int1::VARCHAR, $int1)', 'quantile_disc($text, 0.5)'],
};

/** The last sort key is the value itself, so rows that tie are alike. */
const ORDERED: Templates = { any: ['$(first|last|any_value)($T1 ORDER BY $U $(ASC|DESC|NULLS FIRST), $T1)'] };

/** These grow with their input. */
const COLLECTING: Templates = {
  text: [
    "string_agg($text1, '$(,|)' ORDER BY $U $(ASC|DESC), $text1)",
    "string_agg(DISTINCT $text1, ',' ORDER BY $text1)",
  ],
  ints: ['list($int1::INTEGER ORDER BY $U $(ASC|DESC), $int1 $(ASC|DESC NULLS FIRST))'],
  texts: ['list($text1 ORDER BY $text1 DESC)', 'array_agg(DISTINCT $text1 ORDER BY $text1)'],
};
const MOST_ROWS_COLLECTED = 400;

/**
 * Right to a few digits short of all. The inputs are small, and `approximateCall` adds a constant, so that
 * what should cancel to zero is not compared digit by digit.
 */
const APPROXIMATE = [
  'avg($(|DISTINCT )$int)',
  'avg($decimal % 1000)',
  'sum(abs($int::BIGINT) / 7)',
  '$(var_pop|var_samp)($int % 100)',
  '$(covar_pop|covar_samp|regr_avgx|regr_sxy)($small, $small)',
];

/** `rows` bounds how many it reads. An aggregate of outer columns alone would belong to the outer query. */
export function aggregateCall(scope: Scope, type: Type, rows: number, window?: string): string {
  const isWindowed = window !== undefined;
  const options = [
    ...templatesFor(AGGREGATES, type).map(({ name }) => ({ name, weight: 3 })),
    ...(isWindowed ? [] : templatesFor(ORDERED, type)),
    ...(isWindowed || rows > MOST_ROWS_COLLECTED ? [] : templatesFor(COLLECTING, type)),
  ];
  const sql = scope.dice.part('aggregate', () => call(scope, choose(scope, options).name, type));
  const whole = clauses(sql, isWindowed && `OVER (${window})`);
  // Where a DECIMAL(38,2) meets a finer decimal, DuckDB silently rounds the finer one.
  return type === 'decimal' && sql.startsWith('sum') ? `(${whole})::DECIMAL(28,4)` : whole;
}

export function approximateCall(scope: Scope): string {
  const options = APPROXIMATE.map((name) => ({ name }));
  return `${call(scope, choose(scope, options).name, 'double')} + 1000.5`;
}

function call(scope: Scope, template: string, type: Type): string {
  const within = { ...flat(scope), depth: 1 };
  const filter = scope.dice.maybe('filter', 0.15, () => `FILTER (WHERE ${predicate(within)})`);
  return clauses(fill(template, within, type, key), filter);
}
