/** Each node of the plan becomes a common table, whose columns are named by their ids. */
import { internalError } from '../errors.ts';
import { hasExactlyOneRow, type OptimizeOptions, optimize } from '../optimize/index.ts';
import { atOnce } from '../pausable.ts';
import {
  type Aggregate,
  type ColumnRef,
  expressionsOf,
  isVolatile,
  type Limit,
  outputsOf,
  type Plan,
  type Query,
  type Scan,
  type Table,
  type Union,
  type Unnest,
  type Values as ValuesNode,
  visitPlan,
  type Window,
} from '../plan/index.ts';
import { aggregate, rowsOfGroup } from './aggregates.ts';
import type { Carriage } from './carriers.ts';
import { columnName, Expressions, type Values } from './expressions.ts';
import { type Fragment, listed, named, orderBy, orderText, type Selection, where } from './fragments.ts';
import { joined } from './joins.ts';
import { isOwnKey } from './keys.ts';
import { sequence } from './series.ts';
import { each, quoted, restartVariables, unsupported } from './text.ts';
import { asHeld, asSent, fromCarrier, rowOf } from './types.ts';
import { direction, windowCall } from './windows.ts';

/** A table as Trino has it. */
export interface Located {
  readonly name: string;
  readonly columns: readonly (Carriage & { readonly name: string })[];
}

export interface TrinoContext extends Omit<OptimizeOptions, 'timeZone'>, Values {
  /** Undefined unless it is one that lasts. It is asked of every table that the query names. */
  locate(table: Table): Located | undefined;
}

/** These pay only in our own operators. */
const LOCAL_REWRITES = ['aggregate_early', 'aggregate_before_copies'];

export function toTrino(query: Query, context: TrinoContext): string {
  restartVariables();
  return new Relations(context).statement(query);
}

class Relations {
  private readonly definitions: string[] = [];
  private readonly computed = new Map<Table, { fragment: Fragment; columns: readonly ColumnRef[] }>();
  private readonly expressions: Expressions;
  private orderColumns = 0;

  constructor(private readonly context: TrinoContext) {
    this.expressions = new Expressions(context);
  }

  statement(query: Query): string {
    const { fragment, columns } = this.query(query);
    const values = columns.map((column) => asSent(columnName(column), column.type));
    return `WITH\n${this.definitions.join(',\n')}\nSELECT ${values.join(', ')} FROM ${fragment.name}${orderBy(fragment)}`;
  }

  private query(query: Query): { fragment: Fragment; columns: readonly ColumnRef[] } {
    // The optimizer may answer from what it knows of a table, so even one that it drops must be the same in Trino.
    visitPlan(query.plan, (node) => {
      if (node.kind === 'scan' && node.table.definition !== undefined) this.context.locate(node.table);
    });
    const disabledRewrites = [...this.context.disabledRewrites, ...LOCAL_REWRITES];
    const { plan, outputs } = atOnce(optimize(query, { ...this.context, disabledRewrites }));
    return { fragment: this.fragment(plan), columns: outputs.map(({ column }) => column) };
  }

  private fragment(plan: Plan): Fragment {
    const inputs = plan.inputs.map((input) => this.fragment(input));
    const { sql, order = [], isRepeatable = true } = this.node(plan, inputs);
    const isSteady = inputs.every((input) => input.isRepeatable) && !expressionsOf(plan).some(isVolatile);
    const name = `_${this.definitions.length + 1}`;
    this.definitions.push(`${name} AS (${sql})`);
    return { name, order, isRepeatable: isRepeatable && isSteady };
  }

  private node(plan: Plan, inputs: readonly Fragment[]): Selection {
    const [input] = inputs;
    const { expressions } = this;
    switch (plan.kind) {
      case 'scan':
        return this.scan(plan);
      case 'values':
        return this.values(plan);
      case 'filter':
        return { ...input, sql: `SELECT * FROM ${input.name}${where(plan.predicates, expressions)}` };
      case 'project': {
        const items = plan.assignments.map(({ column, expr }) => named(expressions.sql(expr), column));
        return { ...input, sql: `SELECT ${listed(items, input)} FROM ${input.name}` };
      }
      case 'sort': {
        const order = plan.keys.map((key) => ({ column: this.orderColumn(), direction: direction(key) }));
        const keys = plan.keys.map(({ column }, at) => `${expressions.key(column)} AS ${order[at].column}`);
        const sql = `SELECT ${listed([...outputsOf(plan).map(columnName), ...keys])} FROM ${input.name}`;
        return {
          order,
          sql: plan.limit === undefined ? sql : `${sql} ORDER BY ${orderText({ order })} LIMIT ${plan.limit}`,
        };
      }
      case 'limit':
        return this.limit(plan, input);
      case 'join':
        return joined(plan, inputs, expressions);
      case 'aggregate':
        return { sql: this.aggregate(plan, input) };
      case 'window':
        return this.window(plan, input);
      case 'unnest':
        return this.unnest(plan, input);
      case 'union':
        return { sql: this.union(plan, inputs) };
      case 'receive':
        throw internalError('The plan is cut already');
    }
  }

  private orderColumn(): string {
    return `o${++this.orderColumns}`;
  }

  private scan({ table, columns, filters }: Scan): Selection {
    const { from, read, ...rest } = this.source(table);
    const order = rest.order?.map((key) => ({ ...key, column: this.orderColumn() })) ?? [];
    const items = [
      ...columns.map(({ column, index }) => named(read(index), column)),
      ...order.map(({ column }, at) => `${rest.order?.[at].column} AS ${column}`),
    ];
    const sql = `SELECT ${listed(items)} FROM ${from}`;
    return {
      ...rest,
      order,
      sql: filters.length === 0 ? sql : `SELECT * FROM (${sql})${where(filters, this.expressions)}`,
    };
  }

  private source(table: Table): Partial<Fragment> & { from: string; read: (index: number) => string } {
    const { recipe, series } = table;
    if (series !== undefined) return sequence(series);
    if (recipe?.kind === 'once') {
      const earlier = this.computed.get(table);
      if (earlier?.fragment.isRepeatable === false)
        throw unsupported('A subquery that is used twice, and whose rows are left to chance,');
      const { fragment, columns } = earlier ?? this.query(recipe.query);
      this.computed.set(table, { fragment, columns });
      return { ...fragment, from: fragment.name, read: (index) => columnName(columns[index]) };
    }
    if (recipe !== undefined) throw unsupported('A recursive query');
    const located = this.context.locate(table);
    if (located === undefined)
      throw unsupported(`"${table.name}", which is ${table.definition ? 'temporary' : 'no stored table'},`);
    const read = (index: number): string => {
      const [{ name, obstacle }, own] = [located.columns[index], table.columns[index]];
      if (obstacle !== undefined)
        throw unsupported(`Column "${own.name}" of "${table.name}", which ${obstacle},`);
      return fromCarrier(quoted(name), own.type);
    };
    return { from: quoted(located.name), read };
  }

  private values({ columns, rows }: ValuesNode): Selection {
    if (rows.length === 0)
      return {
        sql: `SELECT ${listed(columns.map((column) => named(asHeld('NULL', column.type), column)))} WHERE false`,
      };
    const place = this.orderColumn();
    const tuples = rows.map((row, at) =>
      rowOf([...row.map((value) => this.expressions.sql(value)), String(at)]),
    );
    const order = rows.length > 1 ? [{ column: place, direction: 'ASC' }] : [];
    return {
      order,
      sql: `SELECT * FROM (VALUES ${tuples.join(', ')}) t(${[...columns.map(columnName), place].join(', ')})`,
    };
  }

  private limit({ count, offset }: Limit, input: Fragment): Selection {
    const bounds = `${offset > 0 ? ` OFFSET ${offset}` : ''}${count === Infinity ? '' : ` LIMIT ${count}`}`;
    return {
      order: input.order,
      isRepeatable: input.order.length > 0,
      sql: `SELECT * FROM ${input.name}${orderBy(input)}${bounds}`,
    };
  }

  private aggregate({ groups, calls }: Aggregate, input: Fragment): string {
    const { expressions } = this;
    // With a name for each argument, an aggregate can use it more than once.
    const prepared: string[] = [];
    const prepare = (value: string): string => `a${prepared.push(`${value} AS a${prepared.length + 1}`)}`;
    const keys = groups.map(({ expr }) => prepare(expressions.key(expr)));
    const items = groups.map(({ column, expr }, at) =>
      named(isOwnKey(expr.type) ? keys[at] : `arbitrary(${prepare(expressions.sql(expr))})`, column),
    );
    for (const { column, fn, args, filter } of calls) {
      const condition = filter && prepare(expressions.sql(filter));
      const guarded = (value: string): string =>
        filter === undefined ? value : `if(${expressions.sql(filter)}, ${value})`;
      const values = args.map((arg) => prepare(guarded(expressions.sql(arg))));
      const types = args.map(({ type }) => type);
      items.push(
        named(aggregate(fn, values, types, column.type, rowsOfGroup(orderBy(input), condition)), column),
      );
    }
    const from = `(SELECT ${listed(prepared, input)} FROM ${input.name})`;
    return `SELECT ${listed(items)} FROM ${from} GROUP BY ${keys.join(', ') || '()'}`;
  }

  private window({ partition, order, calls }: Window, input: Fragment): Selection {
    const { expressions } = this;
    const own = order.map((key) => `${expressions.key(key.column)} ${direction(key)}`).join(', ');
    const over = {
      partition:
        partition.length === 0
          ? ''
          : `PARTITION BY ${partition.map((key) => expressions.key(key)).join(', ')}`,
      keys: order,
    };
    const items = calls.map((call) => {
      // Without an order all rows are peers, but a call that goes by position takes them as they come.
      const goesByPosition =
        ['row_number', 'ntile', 'lag', 'lead'].some((name) => name === call.fn) || call.frame.unit === 'rows';
      return named(
        windowCall(call, { ...over, order: own || (goesByPosition ? orderText(input) : '') }, expressions),
        call.column,
      );
    });
    const isNumbered =
      own === '' && input.order.length === 0 && calls.some(({ fn }) => typeof fn === 'string');
    return {
      order: input.order,
      isRepeatable: !isNumbered,
      sql: `SELECT *, ${items.join(', ')} FROM ${input.name}`,
    };
  }

  private unnest({ lists, inputs }: Unnest, input: Fragment): Selection {
    const place = this.orderColumn();
    // Trino spreads the fields of rows over columns, so each element is put in one.
    const arrays = lists.map(({ expr }) => each(this.expressions.sql(expr), (element) => rowOf([element])));
    const names = [...lists.map(({ column }) => columnName(column)), place];
    const order =
      input.order.length > 0 || hasExactlyOneRow(inputs[0])
        ? [...input.order, { column: place, direction: 'ASC' }]
        : [];
    return {
      order,
      sql: `SELECT * FROM ${input.name} CROSS JOIN UNNEST(${arrays.join(', ')}) WITH ORDINALITY t(${names.join(', ')})`,
    };
  }

  private union({ columns, sources }: Union, inputs: readonly Fragment[]): string {
    const branch = (input: Fragment, at: number): string =>
      `SELECT ${listed(sources[at].map((source, position) => named(columnName(source), columns[position])))} FROM ${input.name}`;
    return inputs.map(branch).join(' UNION ALL ');
  }
}
