/** A stage graph with its operators and exchanges put into words, for each format of EXPLAIN to lay out. */
import {
  type AggregateCall,
  type Assignment,
  type Datum,
  DEFAULT_FRAME,
  type Expr,
  type Frame,
  type FrameBound,
  type Join,
  joinBounds,
  type Plan,
  type Scan,
  type SortKey,
  type SqlType,
  splitConditions,
  typeName,
  type Window,
  type WindowCall,
} from '../plan/index.ts';
import { quotedText } from '../sql/quoting.ts';
import {
  type ExchangeKind,
  type Channel,
  type Edge,
  type Exchange,
  instancesInAll,
  outputsByStage,
  type Stage,
  type StageGraph,
} from './graph.ts';
import { pipelinesOf } from './pipelines.ts';

export interface ExplainedStage {
  readonly id: number;
  readonly instances: number;
  /** Of a colocated stage: those that pruning has left. */
  readonly classes?: { readonly kept: readonly number[]; readonly modulus: number };
  /** A stage with several is a spool. */
  readonly outputs: readonly ExplainedOutput[];
  /** Each reads from the next that is no build. */
  readonly operators: readonly ExplainedOperator[];
  /** Summed over instances. */
  readonly times?: { readonly busyMs: number; readonly blockedMs: number; readonly sendMs: number };
}

export interface ExplainedOutput {
  /** Stage 0 is the caller. */
  readonly to: number;
  readonly exchange: ExchangeKind;
  /** The exchange with its keys. */
  readonly text: string;
  readonly channel: Channel;
  readonly isBuffered: boolean;
}

export interface ExplainedOperator {
  /** Such as `scan` or `join`. */
  readonly kind: string;
  readonly text: string;
  /** It is the build side of the join before it. */
  readonly isBuild: boolean;
  readonly estimatedRows: number;
  readonly rows?: number;
  readonly ms?: number;
}

/** What EXPLAIN ANALYZE saw, summed over instances. */
export interface Measurements {
  stage(id: number): NonNullable<ExplainedStage['times']>;
  /** For a join's `receive`, the time is that of building. */
  operator(plan: Plan): { readonly rows: number; readonly ms: number };
}

export type DatumFormatter = (datum: Exclude<Datum, null>, type: SqlType) => string;

const LISTED_VALUES = 8;

export function explainStages(
  graph: StageGraph,
  format: DatumFormatter,
  measured?: Measurements,
): ExplainedStage[] {
  const printer = new Printer(graph, format, measured);
  return graph.stages.map((stage) => printer.stage(stage));
}

class Printer {
  private readonly outputs: readonly (readonly Edge[])[];

  constructor(
    private readonly graph: StageGraph,
    private readonly format: DatumFormatter,
    private readonly measured: Measurements | undefined,
  ) {
    this.outputs = outputsByStage(graph);
  }

  stage(stage: Stage): ExplainedStage {
    const { id, plan, colocation } = stage;
    const { source, operators } = pipelinesOf(plan);
    return {
      id,
      instances: instancesInAll(stage),
      ...(colocation && { classes: { kept: colocation.classes, modulus: colocation.modulus } }),
      outputs: this.outputs[id].map(explainedOutput),
      operators: [source, ...operators]
        .toReversed()
        .flatMap((node) => [
          this.explained(node, false),
          ...(node.kind === 'join' ? [this.explained(node.inputs[1], true)] : []),
        ]),
      ...(this.measured && { times: this.measured.stage(id) }),
    };
  }

  private explained(plan: Plan, isBuild: boolean): ExplainedOperator {
    const estimatedRows = Math.round(this.graph.estimates.get(plan) ?? 0);
    return {
      kind: plan.kind,
      text: this.operator(plan),
      isBuild,
      estimatedRows,
      ...this.measured?.operator(plan),
    };
  }

  private operator(plan: Plan): string {
    switch (plan.kind) {
      case 'scan':
        return this.scan(plan);
      case 'values':
        return `Values (${plan.columns.map(({ name }) => name).join(', ')})`;
      case 'filter':
        return `Filter ${this.all(plan.predicates)}`;
      case 'project':
        return `Project ${plan.assignments.map((assignment) => this.assignment(assignment)).join(', ')}`;
      case 'join':
        return this.join(plan);
      case 'aggregate': {
        const groups = plan.groups.map((group) => this.assignment(group)).join(', ');
        const calls = plan.calls.map((call) => this.call(call)).join(', ');
        const parts = ['Aggregate', plan.phase && `(${plan.phase})`, calls, groups && `by ${groups}`];
        return parts.filter(Boolean).join(' ');
      }
      case 'sort':
        return `${plan.limit === undefined ? 'Sort' : `Top ${plan.limit}`} by ${sortKeysText(plan.keys)}`;
      case 'limit':
        return `Limit ${plan.count === Infinity ? 'all' : plan.count}${plan.offset ? ` offset ${plan.offset}` : ''}`;
      case 'window':
        return this.window(plan);
      case 'unnest':
        return `Unnest ${plan.lists.map((list) => this.assignment(list)).join(', ')}`;
      case 'union':
        return 'Union';
      case 'receive':
        return `Receive ${plan.edges.map((edge) => `stage ${this.graph.edges[edge].from}`).join(', then ')}`;
    }
  }

  private scan({ table, columns, filters, runtimeFilters = [] }: Scan): string {
    const tests = [
      ...filters.map((filter) => this.operand(filter)),
      ...runtimeFilters.map(({ id, column }) => `${column.name} IN filter ${id}`),
    ];
    const names = columns.map(({ column }) => column.name).join(', ');
    return `Scan ${table.name} (${names})${tests.length === 0 ? '' : ` where ${tests.join(' AND ')}`}`;
  }

  private join(join: Join): string {
    const { type, conditions, mark, runtimeFilters = [] } = join;
    const isHashed = splitConditions(join).keys.length > 0 || (conditions.length === 0 && mark !== undefined);
    return [
      `${isHashed ? 'Hash' : joinBounds(join).length > 0 ? 'Range' : 'Nested-loop'} join (${type})`,
      conditions.length > 0 ? ` on ${this.all(conditions)}` : '',
      mark ? ` marking ${this.expr(mark.test)}` : '',
      ...runtimeFilters.map(({ id, key }) => `, filter ${id} from ${this.expr(key)}`),
    ].join('');
  }

  private window({ calls, partition, order }: Window): string {
    return [
      `Window ${calls.map((call) => this.windowCall(call)).join(', ')}`,
      partition.length > 0 ? ` partition by ${this.list(partition)}` : '',
      order.length > 0 ? ` order by ${sortKeysText(order)}` : '',
    ].join('');
  }

  private windowCall({ fn, args, distinct, ignoreNulls, filter, frame }: WindowCall): string {
    const isAggregate = typeof fn !== 'string';
    const inside = isAggregate && args.length === 0 ? '*' : this.list(args);
    const bounds = this.frame(frame);
    return [
      `${isAggregate ? fn.name : fn}(${distinct ? 'DISTINCT ' : ''}${inside}${ignoreNulls ? ' IGNORE NULLS' : ''})`,
      filter ? ` FILTER (${this.expr(filter)})` : '',
      bounds === this.frame(DEFAULT_FRAME) ? '' : ` ${bounds}`,
    ].join('');
  }

  private frame({ unit, start, end, exclude }: Frame): string {
    const bound = (at: FrameBound, side: string): string => {
      if (!('offset' in at)) return at.kind === 'current' ? 'CURRENT ROW' : `UNBOUNDED ${side}`;
      // Under RANGE the offset is the key's value at the bound.
      return unit === 'range'
        ? this.operand(at.offset)
        : `${this.operand(at.offset)} ${at.kind.toUpperCase()}`;
    };
    const exclusion = exclude === 'none' ? '' : ` EXCLUDE ${exclude.toUpperCase()}`;
    return `${unit.toUpperCase()} BETWEEN ${bound(start, 'PRECEDING')} AND ${bound(end, 'FOLLOWING')}${exclusion}`;
  }

  private assignment({ column, expr }: Assignment): string {
    const text = this.expr(expr);
    return text === column.name || !/^\w+$/.test(column.name) ? text : `${text} AS ${column.name}`;
  }

  private call({ fn, args, filter }: AggregateCall): string {
    const text = `${fn.name}(${args.length === 0 ? '*' : this.list(args)})`;
    return filter ? `${text} FILTER (${this.expr(filter)})` : text;
  }

  private expr(expr: Expr): string {
    const [first, second] = expr.args;
    switch (expr.kind) {
      case 'column':
        return expr.name;
      case 'constant':
        return this.datum(expr.value, expr.type);
      case 'call':
        if (/^\w/.test(expr.fn.name) || second === undefined)
          return `${expr.fn.name}(${this.list(expr.args)})`;
        return `${this.operand(first)} ${expr.fn.name} ${this.operand(second)}`;
      case 'cast':
        return `${expr.orNull ? 'TRY_CAST' : 'CAST'}(${this.expr(first)} AS ${typeName(expr.type)})`;
      case 'compare':
        return `${this.operand(first)} ${expr.op.toUpperCase()} ${this.operand(second)}`;
      case 'in': {
        const values = expr.values.slice(0, LISTED_VALUES).map((value) => this.datum(value, first.type));
        return `${this.operand(first)} IN (${values.join(', ')}${expr.values.length > LISTED_VALUES ? ', …' : ''})`;
      }
      case 'and':
        return this.all(expr.args);
      case 'or':
        return expr.args.map((arg) => this.operand(arg)).join(' OR ');
      case 'not':
        return `NOT (${this.expr(first)})`;
      case 'isNull':
        return `${this.operand(first)} IS NULL`;
      case 'case':
      case 'coalesce':
        return `${expr.kind}(${this.list(expr.args)})`;
    }
  }

  private operand(expr: Expr): string {
    const isInfix = expr.kind === 'call' && /^\W/.test(expr.fn.name) && expr.args.length === 2;
    return isInfix || expr.kind === 'and' || expr.kind === 'or' ? `(${this.expr(expr)})` : this.expr(expr);
  }

  private all(predicates: readonly Expr[]): string {
    return predicates.map((predicate) => this.operand(predicate)).join(' AND ');
  }

  private list(exprs: readonly Expr[]): string {
    return exprs.map((expr) => this.expr(expr)).join(', ');
  }

  private datum(value: Datum, type: SqlType): string {
    if (value === null) return 'NULL';
    const text = this.format(value, type);
    const isQuoted = ['varchar', 'date', 'timestamp', 'interval'].includes(type.kind);
    return isQuoted ? quotedText(text) : text;
  }
}

function explainedOutput({ to, exchange, channel = 'memory', isBuffered = false }: Edge): ExplainedOutput {
  return { to, exchange: exchange.kind, text: exchangeText(exchange), channel, isBuffered };
}

function exchangeText(exchange: Exchange): string {
  if ((exchange.kind === 'hash' || exchange.kind === 'colocated') && exchange.keys !== undefined)
    return `${exchange.kind}(${exchange.keys.map(({ name }) => name).join(', ')})`;
  if (exchange.kind === 'range') return `range(${sortKeysText(exchange.keys)})`;
  return exchange.kind === 'gather' && exchange.ordered ? 'gather in order' : exchange.kind;
}

function sortKeysText(keys: readonly SortKey[]): string {
  return keys
    .map((key) => `${key.column.name}${key.descending ? ' DESC' : ''}${key.nullsFirst ? ' NULLS FIRST' : ''}`)
    .join(', ');
}
