/** Aggregates, for groups and for windows alike. What Trino lacks is computed from an array of the values. */
import { type AggregateSignature, DOUBLE, type SqlType, typeName } from '../plan/index.ts';
import { holderOf } from './carriers.ts';
import { sorted } from './functions/nested.ts';
import { isOwnKey, keyOf } from './keys.ts';
import { given, textLiteral, unsupported } from './text.ts';
import { asHeld, heldType } from './types.ts';

/** The rows that an aggregate sees. */
export interface Rows {
  /** Calls one of Trino's that skips NULLs, over those of the rows that meet the condition. */
  call(name: string, args: readonly string[], condition?: string): string;
  /** An array of the value in each row, in the order of the key or else in theirs. NULL without a row. */
  collect(value: string, key?: string, condition?: string): string;
  /** Whether they have an order that the query has asked for. */
  readonly areOrdered: boolean;
}

interface Site {
  readonly rows: Rows;
  readonly types: readonly SqlType[];
  /** What is built into it: `0.5` for `quantile_disc[0.5]`. */
  readonly detail: string | undefined;
  /** Under ORDER BY. */
  readonly key: string | undefined;
}

type Translation = (args: readonly string[], site: Site) => string | undefined;

const same =
  (name: string): Translation =>
  (args, { rows }) =>
    rows.call(name, args);
const known = (value: string): string => `${value} IS NOT NULL`;

function total(value: string, { rows, types: [type] }: Site): string | undefined {
  if (type.kind === 'float') return rows.call('sum', [asHeld(value, DOUBLE)]);
  if (type.kind === 'boolean') return rows.call('sum', [`CAST(${value} AS bigint)`]);
  const { kind } = holderOf(type);
  if (kind !== 'integer' && kind !== 'decimal') return undefined;
  return rows.call('sum', [heldType(type) === 'bigint' ? `CAST(${value} AS decimal(19, 0))` : value]);
}

function extreme(end: 'min' | 'max'): Translation {
  return ([value], { rows, types }) => {
    if (types.length > 1) return undefined;
    return isOwnKey(types[0])
      ? rows.call(end, [value])
      : rows.call(`${end}_by`, [value, keyOf(value, types[0])]);
  };
}

function atExtreme(end: 'min' | 'max'): Translation {
  return ([value, by], { rows, types }) =>
    types.length === 2 ? rows.call(`${end}_by`, [value, keyOf(by, types[1])], known(value)) : undefined;
}

function picking(end: 'min' | 'max', skipsNulls: boolean): Translation {
  return ([value], { rows, key }) => {
    const condition = skipsNulls ? known(value) : undefined;
    if (key !== undefined) return rows.call(`${end}_by`, [value, key], condition);
    if (!rows.areOrdered) return rows.call('arbitrary', [value]);
    return `element_at(${rows.collect(value, undefined, condition)}, ${end === 'min' ? 1 : -1})`;
  };
}

function bitwise(name: string): Translation {
  return (args, { rows, types }) =>
    holderOf(types[0]).kind === 'integer' ? rows.call(`bitwise_${name}_agg`, args) : undefined;
}

function quantile(isContinuous: boolean): Translation {
  return ([value], { rows, types: [type], detail = '0.5' }) => {
    if (!/^(0(\.\d+)?|1)$/.test(detail) || (isContinuous && type.kind !== 'integer')) return undefined;
    return given(sorted(rows.collect(value, undefined, known(value)), type), (values) => {
      const count = `cardinality(${values})`;
      if (!isContinuous)
        return `${values}[greatest(1, ${count} - CAST(floor(${count} - ${count} * ${detail}e0) AS bigint))]`;
      return given(`((${count} - 1) * ${detail}e0)`, (place) => {
        const [low, high] = ['floor', 'ceil'].map(
          (end) => `CAST(${values}[CAST(${end}(${place}) AS bigint) + 1] AS double)`,
        );
        return `(${low} + (${high} - ${low}) * (${place} - floor(${place})))`;
      });
    });
  };
}

const AGGREGATES = new Map<string, Translation>(
  Object.entries<Translation>({
    count: (args, { rows }) => rows.call('count', args.length === 0 ? ['1'] : args),
    count_if: ([value], { rows }) => rows.call('sum', [`CAST(CAST(${value} AS boolean) AS bigint)`]),
    sum: ([value], site) => total(value, site),
    avg: ([value], site) => {
      const sum = total(value, site);
      return sum && `(CAST(${sum} AS double) / ${site.rows.call('count', [value])})`;
    },
    min: extreme('min'),
    max: extreme('max'),
    arg_min: atExtreme('min'),
    arg_max: atExtreme('max'),
    first: picking('min', false),
    last: picking('max', false),
    any_value: picking('min', true),
    list: ([value], { rows, key }) => rows.collect(value, key),
    string_agg: ([value], { rows, key, detail }) =>
      `array_join(${rows.collect(value, key, known(value))}, ${textLiteral(detail === undefined ? ',' : String(JSON.parse(detail)))})`,
    bit_and: bitwise('and'),
    bit_or: bitwise('or'),
    bit_xor: ([value], { rows, types }) =>
      holderOf(types[0]).kind === 'integer'
        ? `reduce(${rows.collect(value, undefined, known(value))}, bigint '0', (x, y) -> bitwise_xor(x, y), x -> x)`
        : undefined,
    quantile_disc: quantile(false),
    quantile_cont: quantile(true),
    median: (args, site) => quantile(site.types[0].kind !== 'varchar')(args, site),
    regr_avgx: ([y, x], { rows }) => rows.call('avg', [x], known(y)),
    regr_avgy: ([y, x], { rows }) => rows.call('avg', [y], known(x)),
    ...Object.fromEntries(
      [
        'bool_and',
        'bool_or',
        'var_pop',
        'var_samp',
        'stddev_pop',
        'stddev_samp',
        'covar_pop',
        'covar_samp',
      ].map((name) => [name, same(name)]),
    ),
  }),
);

export function aggregate(
  fn: AggregateSignature,
  args: readonly string[],
  types: readonly SqlType[],
  result: SqlType,
  rows: Rows,
): string {
  const [, name, detail, ordering] = /^(\w*)(?:\[(?!ordered\]$)(.*?)\])?(\[ordered\])?$/s.exec(fn.name) ?? [];
  const own = ordering === undefined ? args.length : -1;
  const site = { rows, types: types.slice(0, own), detail, key: ordering && args.at(-1) };
  const sql = AGGREGATES.get(name)?.(args.slice(0, own), site);
  if (sql === undefined) throw unsupported(`The aggregate ${name}(${site.types.map(typeName).join(', ')})`);
  return asHeld(sql, result);
}

/** The values of the rows whose mark is 0. Trino 434's `array_agg` loses 1,024 of them when their number is a multiple of that. */
function collected(mark: string, value: string, clauses: string): string {
  return `element_at(multimap_agg(${mark}, ${value})${clauses}, 0)`;
}

/** Trino's windows take no FILTER, so the rows that do not count are made NULL. */
export function rowsOfWindow(over: string, filter: string | undefined): Rows {
  const masked = (value: string, condition?: string): string => {
    const conditions = [filter, condition].filter((test) => test !== undefined);
    return conditions.length === 0 ? value : `if(${conditions.join(' AND ')}, ${value})`;
  };
  return {
    areOrdered: true,
    call: (name, args, condition) =>
      `${name}(${args.map((arg) => masked(arg, condition)).join(', ')}) ${over}`,
    collect(value, key, condition) {
      if (key !== undefined) throw unsupported('ORDER BY within the aggregate of a window');
      return collected(masked('0', condition), value, ` ${over}`);
    },
  };
}

/** `order` is that of the input, or empty. */
export function rowsOfGroup(order: string, filter: string | undefined): Rows {
  const filtering = (condition?: string): string => {
    const conditions = [filter, condition].filter((test) => test !== undefined);
    return conditions.length === 0 ? '' : ` FILTER (WHERE ${conditions.join(' AND ')})`;
  };
  return {
    areOrdered: order !== '',
    call: (name, args, condition) => `${name}(${args.join(', ')})${filtering(condition)}`,
    collect: (value, key, condition) =>
      collected('0', value + (key === undefined ? order : ` ORDER BY ${key}`), filtering(condition)),
  };
}
