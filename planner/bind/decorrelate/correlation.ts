/** The ways to rid an expression inside a subquery of the outer plan's columns. */
import {
  type Assignment,
  type ColumnId,
  type ColumnIds,
  type ColumnRef,
  columnsIn,
  compare,
  type Expr,
  exprKey,
  filter,
  isNull,
  isVolatile,
  join,
  not,
  outputIds,
  outputsOf,
  type Plan,
  someExpr,
  substitute,
} from '../../plan/index.ts';
import { assign, assigned, extend, isOneRow, type Relation, type Site } from './building.ts';
import { computedOnce, readsRound } from './computed.ts';
import { canWidenDomain, domainMayVary, domainOf } from './domain.ts';
import { freeColumns } from './free-columns.ts';
import { withStableLimits } from './repeatable.ts';

/**
 * A correlated plan, taken apart. For any outer row, it yields those rows of `plan` that meet the
 * `conditions`. Only the conditions read outer columns.
 */
export interface Lifted {
  readonly plan: Plan;
  readonly conditions: readonly Expr[];
}

export interface Pinned extends Lifted {
  /** Replaces the pinned outer columns by what `plan` holds for them. */
  readonly localize: (expr: Expr) => Expr;
}

/** A condition that equates something of the outer row with something of the inner. */
interface Key {
  readonly op: '=' | 'is';
  readonly outer: Expr;
  readonly inner: Expr;
}

/** The relation between one subquery and its outer plan. */
export class Correlation {
  readonly ids: ColumnIds;
  private readonly outerColumns: ReadonlyMap<ColumnId, ColumnRef>;

  constructor(
    readonly site: Site,
    /** Making a domain may change it, so read it last. */
    public outer: Plan,
  ) {
    this.ids = site.context.ids;
    this.outerColumns = new Map(outputsOf(outer).map((column) => [column.id, column]));
  }

  readsOuter(expr: Expr): boolean {
    return someExpr(expr, (node) => node.kind === 'column' && this.outerColumns.has(node.id));
  }

  outerColumnsIn(exprs: readonly Expr[]): ColumnRef[] {
    return this.outerAmong(columnsIn(exprs));
  }

  outerColumnsOf(plan: Plan): ColumnRef[] {
    return this.outerAmong(freeColumns(plan));
  }

  private outerAmong(ids: Iterable<ColumnId>): ColumnRef[] {
    return [...ids].flatMap((id) => this.outerColumns.get(id) ?? []);
  }

  domain(columns: readonly ColumnRef[]): Relation {
    const mustBeStored =
      domainMayVary(this.outer, columns) && freeColumns(this.outer).size === 0 && !readsRound(this.outer);
    this.outer = mustBeStored ? computedOnce(this.outer) : withStableLimits(this.outer);
    return domainOf(this.site, this.outer, columns);
  }

  /** Applies the predicates that read no outer column, and lifts the others. */
  restrict(plan: Plan, predicates: readonly Expr[]): Lifted {
    const local: Expr[] = [];
    const conditions: Expr[] = [];
    const innerSides = new Map<string, Expr>();
    for (const predicate of predicates) {
      const key = this.asKey(predicate, plan);
      const twin = key && innerSides.get(exprKey(key.outer));
      // `a = outer AND b = outer` must leave `a = b` behind, or a join becomes a product.
      if (key && twin) local.push(compare(key.op, twin, key.inner));
      else (this.readsOuter(predicate) ? conditions : local).push(predicate);
      if (key && !twin) innerSides.set(exprKey(key.outer), key.inner);
    }
    return { plan: filter(plan, local), conditions };
  }

  /**
   * Makes the values of outer columns available inside the plan. An equality supplies one for free, and
   * the rest come from a join with the domain. `always` joins regardless, which drops unmatched rows early.
   */
  pin(lifted: Lifted, columns: readonly ColumnRef[], always = false): Pinned {
    if (columns.length === 0) return { ...lifted, localize: (expr) => expr };
    let { plan } = lifted;
    const missing = this.domainColumns(lifted, columns, always);
    const wanted = columnsIn(columns.filter((column) => !missing.some(({ id }) => id === column.id)));
    const values = new Map<ColumnId, Expr>();
    const conditions: Expr[] = [];
    const others: Expr[] = [];
    for (const condition of lifted.conditions) {
      const key = this.asKey(condition, plan);
      const id = key && suppliedBy(key, always);
      if (key !== undefined && id !== undefined && wanted.has(id) && !values.has(id)) {
        values.set(id, key.inner);
        conditions.push(condition);
      } else {
        others.push(condition);
      }
    }

    if (missing.length > 0) {
      const domain = this.domain(missing);
      plan = isOneRow(plan) ? domain.plan : join('inner', plan, domain.plan, []);
      for (const [index, column] of missing.entries()) {
        values.set(column.id, domain.columns[index]);
        conditions.push(compare('is', column, domain.columns[index]));
      }
    }

    const localize = (expr: Expr): Expr => substitute(expr, values);
    const isLocal = (expr: Expr): boolean => this.outerColumnsIn([expr]).every(({ id }) => values.has(id));
    return {
      plan: filter(plan, others.filter(isLocal).map(localize)),
      conditions: [...conditions, ...others.filter((condition) => !isLocal(condition))],
      localize,
    };
  }

  /**
   * The columns that no equality supplies. If there are any, the domain takes those of the equalities too:
   * they are the keys of its join, which would otherwise pair every inner row with every outer value.
   */
  private domainColumns(
    { plan, conditions }: Lifted,
    columns: readonly ColumnRef[],
    always: boolean,
  ): ColumnRef[] {
    const keys = conditions.flatMap((condition) => this.asKey(condition, plan) ?? []);
    const missing = columns.filter(({ id }) => !keys.some((key) => suppliedBy(key, always) === id));
    if (missing.length === 0) return missing;
    for (const { outer } of keys) {
      const extra = this.outerColumnsIn([outer]).filter(
        (column) => !missing.some(({ id }) => id === column.id),
      );
      // The domain merges equal values, which a lone equality cannot tell apart either.
      const isOnlyEquated =
        outer.kind === 'column' &&
        conditions.filter((other) => columnsIn([other]).has(outer.id)).length === 1;
      const canMerge = isOnlyEquated || extra.every(equalMeansSame);
      if (canMerge && canWidenDomain(this.outer, missing, extra)) missing.push(...extra);
    }
    return missing;
  }

  /**
   * Prepares for a node that works on each outer row's rows as a whole. Those are the rows with one value
   * of `keys`, and the conditions read no other inner column. `columns` are pinned on the way.
   */
  partition(lifted: Lifted, columns: readonly ColumnRef[]): Pinned & { keys: Assignment[] } {
    const inner = outputIds(lifted.plan);
    const mixed = lifted.conditions.filter(
      (condition) => readsAny(condition, inner) && this.asKey(condition, lifted.plan) === undefined,
    );
    const pinned = this.pin(lifted, this.outerColumnsIn([...columns, ...mixed]));
    const keys: Assignment[] = [];
    const conditions = pinned.conditions.map((condition) => {
      const key = this.asKey(condition, pinned.plan);
      if (key === undefined) return condition;
      const assignment = assign(this.ids, key.inner);
      keys.push(assignment);
      return compare(key.op, key.outer, assignment.column);
    });
    return { ...pinned, conditions, keys };
  }

  /**
   * Labels each row with the values of `columns` that it belongs to. They must include every outer column
   * that the conditions read. The result's columns are the labels, to be matched with `is`.
   */
  label(lifted: Lifted, columns: readonly ColumnRef[], always = false): Relation {
    const { plan, conditions, localize } = this.pin(lifted, columns, always);
    const present = conditions.flatMap((condition) => {
      const key = this.asKey(condition, plan);
      return key?.op === '=' ? [not(isNull(key.inner))] : [];
    });
    const labels = columns.map((column) => assign(this.ids, localize(column)));
    return { plan: extend(filter(plan, present), labels), columns: assigned(labels) };
  }

  private asKey(condition: Expr, plan: Plan): Key | undefined {
    if (condition.kind !== 'compare' || (condition.op !== '=' && condition.op !== 'is')) return undefined;
    const [outer, inner] = this.readsOuter(condition.args[0]) ? condition.args : condition.args.toReversed();
    if (!this.readsOuter(outer) || this.readsOuter(inner) || isVolatile(condition)) return undefined;
    const own = outputIds(plan);
    return readsAny(inner, own) && !readsAny(outer, own) ? { op: condition.op, outer, inner } : undefined;
  }
}

/** The outer column whose value the inner side of the key can stand for. */
function suppliedBy({ op, outer }: Key, always: boolean): ColumnId | undefined {
  const isUsable = op === 'is' || (!always && equalMeansSame(outer));
  return isUsable && outer.kind === 'column' ? outer.id : undefined;
}

function readsAny(expr: Expr, columns: ReadonlySet<ColumnId>): boolean {
  return someExpr(expr, (node) => node.kind === 'column' && columns.has(node.id));
}

/** Equal values can still be told apart: 0.0 from -0.0, and a month from 30 days. */
function equalMeansSame({ type }: Expr): boolean {
  return type.kind !== 'float' && type.kind !== 'interval';
}

export function sameValues(left: readonly Expr[], right: readonly Expr[]): Expr[] {
  return left.map((expr, index) => compare('is', expr, right[index]));
}
