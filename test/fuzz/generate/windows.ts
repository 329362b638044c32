/**
 * Window calls. One that can tell peers apart is ordered by every column in sight, so that peers are alike.
 * All such calls of a query share one window: two could number the same duplicates in different ways.
 */
import { aggregateCall } from './aggregates.ts';
import { key } from './expressions.ts';
import { direction, totalOrder } from './queries.ts';
import { anyType, choose, clauses, type Production, produce, type Scope } from './scope.ts';
import { fill, type Templates, templatesFor } from './templates.ts';
import type { Type } from './types.ts';

const BY_POSITION: Templates = {
  any: ['$(lag|lead)($T$(|, 2|, 0|, 3)$(| IGNORE NULLS))', '$(lag|lead)($T1, $small, $T1)'],
  big: ['row_number()', 'ntile($(2|3|100))'],
};
const FROM_FRAME: Templates = {
  any: ['$(first_value|last_value)($T$(| IGNORE NULLS))', 'nth_value($T, $(1|2|5)$(| IGNORE NULLS))'],
};
const COLLECTING: Templates = {
  ints: ['list($int::INTEGER)'],
  texts: ['list($text)'],
  text: ["string_agg($text, ',')"],
};
const MOST_ROWS_COLLECTED = 100;
const RANKS: Templates = { big: ['$(rank|dense_rank)()'], double: ['$(percent_rank|cume_dist)()'] };

const COUNTS = ['1', '0', '2', '5', '3000'];
const DISTANCES: Partial<Record<Type, { cast: string; offsets: readonly string[] }>> = {
  int: { cast: '::BIGINT', offsets: COUNTS },
  decimal: { cast: '', offsets: ['1', '0.5', '100'] },
  date: { cast: '', offsets: ['INTERVAL 1 DAY', 'INTERVAL 1 MONTH'] },
  timestamp: { cast: '', offsets: ['INTERVAL 13 HOUR', 'INTERVAL 1 YEAR'] },
};

export interface Windowed {
  /** The name of the window with the total order. */
  readonly total: string;
  readonly rows: number;
}

const CALLS: readonly Production<string, [Type, Windowed]>[] = [
  {
    name: 'window of a partition',
    make: (scope, type, { rows }) => aggregateCall(scope, type, rows, partition(scope)),
  },
  {
    name: 'window by position',
    weight: 2,
    make: (scope, type, { total }) => `${call(scope, BY_POSITION, type)} OVER ${total}`,
  },
  {
    name: 'window value',
    weight: 2,
    make: (scope, type, { total }) =>
      `${call(scope, FROM_FRAME, type)} OVER (${total} ${frame(scope, 'ROWS')})`,
  },
  {
    name: 'window of ROWS',
    weight: 2,
    make: (scope, type, { total, rows }) =>
      aggregateCall(scope, type, rows, `${total} ${frame(scope, 'ROWS')}`),
  },
  {
    name: 'window that collects',
    weight: 3,
    when: (_, type, { rows }) => type in COLLECTING && rows <= MOST_ROWS_COLLECTED,
    make: (scope, type, { total }) =>
      `${call(scope, COLLECTING, type)} OVER (${total} ${frame(scope, 'ROWS')})`,
  },
  {
    name: 'window rank',
    weight: 2,
    when: (_, type) => type in RANKS,
    make: (scope, type) => `${call(scope, RANKS, type)} OVER (${peers(scope)})`,
  },
  {
    name: 'window of GROUPS',
    weight: 2,
    make(scope, type, { rows }) {
      const extent = scope.dice.maybe('frame', 0.7, () => frame(scope, 'GROUPS'));
      return aggregateCall(scope, type, rows, clauses(peers(scope), extent));
    },
  },
  {
    name: 'window of RANGE',
    weight: 2,
    make(scope, type, { rows }) {
      const keyType = anyType(scope, Object.keys(DISTANCES) as Type[]);
      const { cast = '', offsets } = DISTANCES[keyType] ?? {};
      const order = `ORDER BY ${key(scope, keyType)}${cast}${direction(scope)}`;
      return aggregateCall(
        scope,
        type,
        rows,
        clauses(partition(scope), order, frame(scope, 'RANGE', offsets)),
      );
    },
  },
];

export function windowCall(scope: Scope, type: Type, windowed: Windowed): string {
  return scope.dice.part('window', () => produce(CALLS, scope, type, windowed));
}

export function totalWindow(scope: Scope): string {
  return scope.dice.part('total window', () =>
    clauses(partition(scope), `ORDER BY ${totalOrder(scope, scope.columns)}`),
  );
}

function call(scope: Scope, templates: Templates, type: Type): string {
  return fill(choose(scope, templatesFor(templates, type)).name, scope, type, key);
}

function partition(scope: Scope): string {
  const keys = scope.dice.many('partition', 0, 2, () => key(scope, anyType(scope)));
  return keys.length === 0 ? '' : `PARTITION BY ${keys.join(', ')}`;
}

function peers(scope: Scope): string {
  const keys = scope.dice.many('order', 1, 2, () => key(scope, anyType(scope)) + direction(scope));
  return clauses(partition(scope), `ORDER BY ${keys.join(', ')}`);
}

function frame({ dice }: Scope, unit: string, offsets: readonly string[] = COUNTS): string {
  return dice.part('extent', () => {
    const bounds = (): string[] => {
      const offset = dice.pick(offsets);
      return [
        'UNBOUNDED PRECEDING',
        `${offset} PRECEDING`,
        'CURRENT ROW',
        `${offset} FOLLOWING`,
        'UNBOUNDED FOLLOWING',
      ];
    };
    const start = dice.int(0, 3);
    const end = dice.int(Math.max(1, start), 4);
    const exclusion = dice.maybe(
      'exclusion',
      0.3,
      () => `EXCLUDE ${dice.pick(['CURRENT ROW', 'GROUP', 'TIES'])}`,
    );
    return clauses(unit, `BETWEEN ${bounds()[start]} AND ${bounds()[end]}`, exclusion);
  });
}
