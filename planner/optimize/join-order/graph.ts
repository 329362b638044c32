/**
 * A tree of joins, taken apart into the relations it reads and the predicates between them.
 *
 * Inner joins may run in any order. A left, semi, anti or mark join treats each left row on its own, so
 * it commutes with them too: its right side is a relation that can be *attached* to any set of relations
 * that holds what its conditions read.
 */
import {
  asJoinKey,
  type ColumnId,
  columnsIn,
  type Expr,
  expressionsOf,
  exprKey,
  isVolatile,
  type Join,
  outputIds,
  outputsOf,
  type Plan,
  splitConditions,
} from '../../plan/index.ts';
import { estimate } from '../analysis/estimate.ts';
import { mayFail } from '../analysis/failure.ts';
import { type Matching, matchingOf } from '../analysis/join-size.ts';
import { selectivity } from '../analysis/selectivity.ts';
import { type Estimate, type Spread, spreadOf } from '../analysis/spread.ts';

/** One bit a relation. */
export type RelationSet = bigint;

export interface Attachment {
  /** As written, for its type and conditions. */
  readonly join: Join;
  readonly needs: RelationSet;
  readonly matching: Matching;
  readonly hasKey: boolean;
}

export interface Relation {
  readonly set: RelationSet;
  readonly plan: Plan;
  readonly rows: number;
  readonly attachment?: Attachment;
}

export interface Member {
  readonly expr: Expr;
  readonly relation: Relation;
  readonly spread: Spread;
}

/** Expressions that all have one value, so that any two of them can be the keys of a join. */
export interface Equivalence {
  readonly members: readonly Member[];
  readonly set: RelationSet;
}

export interface Predicate {
  readonly expr: Expr;
  readonly set: RelationSet;
  readonly selectivity: number;
  /** What each operand reads, if this is an equality. */
  readonly operands?: readonly RelationSet[];
}

export interface JoinGraph {
  readonly relations: readonly Relation[];
  readonly equivalences: readonly Equivalence[];
  readonly predicates: readonly Predicate[];
  /** Predicates that may fail or are volatile. They wait, in order, until all is joined. */
  readonly deferred: readonly Expr[];
}

export function contains(outer: RelationSet, inner: RelationSet): boolean {
  return (outer & inner) === inner;
}

export function overlaps(a: RelationSet, b: RelationSet): boolean {
  return (a & b) !== 0n;
}

function isMovable(expr: Expr, plan: Plan): boolean {
  return !isVolatile(expr) && !mayFail(expr, plan.inputs);
}

/** A key is evaluated on all the rows of its side, wherever its join stands. */
function isMovableIn(expr: Expr, join: Join): boolean {
  return (
    isMovable(expr, join) ||
    asJoinKey(expr, outputIds(join.inputs[0]), outputIds(join.inputs[1])) !== undefined
  );
}

export function isReorderable(plan: Plan): plan is Join {
  if (plan.kind !== 'join') return false;
  if (plan.type === 'inner') return true;
  const attaches = ['left', 'semi', 'anti', 'mark'].includes(plan.type);
  return attaches && expressionsOf(plan).every((expr) => isMovableIn(expr, plan));
}

/** `prepare` is given each relation, the leftmost first, to order the joins inside it. */
export function joinGraph(root: Join, prepare: (plan: Plan, index: number) => Plan): JoinGraph {
  return new GraphBuilder(prepare).build(root);
}

class GraphBuilder {
  private readonly relations: Relation[] = [];
  private readonly owners = new Map<ColumnId, Relation>();
  private readonly conditions: Expr[] = [];
  private readonly deferred: Expr[] = [];
  private readonly classes = new Map<string, Member[]>();

  constructor(private readonly prepare: (plan: Plan, index: number) => Plan) {}

  build(root: Join): JoinGraph {
    this.collect(root);
    const predicates: Predicate[] = [];
    for (const expr of this.conditions) {
      if (!this.equate(expr)) predicates.push(this.predicate(expr));
    }
    const equivalences = [...new Set(this.classes.values())].map((members) => ({
      members,
      set: members.reduce((set, { relation }) => set | relation.set, 0n),
    }));
    return { relations: this.relations, equivalences, predicates, deferred: this.deferred };
  }

  private collect(plan: Plan): void {
    const [left, right] = plan.inputs;
    if (plan.kind === 'filter' && isReorderable(left)) {
      this.collect(left);
      for (const expr of plan.predicates) this.addCondition(expr, isMovable(expr, plan));
    } else if (!isReorderable(plan)) {
      this.addRelation(plan);
    } else if (plan.type === 'inner') {
      this.collect(left);
      this.collect(right);
      for (const expr of plan.conditions) this.addCondition(expr, isMovableIn(expr, plan));
    } else {
      this.collect(left);
      this.addRelation(right, plan);
    }
  }

  private addCondition(expr: Expr, movable: boolean): void {
    const set = this.setOf([expr]);
    const isAlone = this.relations.some((relation) => !relation.attachment && contains(relation.set, set));
    (movable && !isAlone ? this.conditions : this.deferred).push(expr);
  }

  private addRelation(written: Plan, join?: Join): void {
    const index = this.relations.length;
    const plan = this.prepare(written, index);
    const attachment = join && this.attachment(join, plan);
    const relation = { set: 1n << BigInt(index), plan, rows: estimate(plan).rows, attachment };
    this.relations.push(relation);
    if (join?.mark) this.owners.set(join.mark.column.id, relation);
    if (join && join.type !== 'left') return;
    for (const { id } of outputsOf(plan)) this.owners.set(id, relation);
  }

  private attachment(join: Join, right: Plan): Attachment {
    const exprs = expressionsOf(join);
    const conditions = splitConditions({ ...join, conditions: exprs });
    return {
      join,
      needs: this.setOf(exprs),
      matching: matchingOf(this.estimateFor(exprs), estimate(right), conditions),
      hasKey: conditions.keys.length > 0,
    };
  }

  /** Records an equality between two relations, neither of which is attached. */
  private equate(expr: Expr): boolean {
    if (expr.kind !== 'compare' || expr.op !== '=') return false;
    const [left, right] = expr.args.map((arg) => this.member(arg));
    if (left === undefined || right === undefined) return false;
    const [a, b] = [left, right].map((member) => this.classes.get(exprKey(member.expr)) ?? [member]);
    const members = a === b ? a : [...a, ...b];
    for (const member of members) this.classes.set(exprKey(member.expr), members);
    return true;
  }

  private member(expr: Expr): Member | undefined {
    const set = this.setOf([expr]);
    const relation = this.relations.find((candidate) => candidate.set === set);
    if (relation === undefined || relation.attachment) return undefined;
    return { expr, relation, spread: spreadOf(expr, estimate(relation.plan)) };
  }

  private predicate(expr: Expr): Predicate {
    const isEquality = expr.kind === 'compare' && (expr.op === '=' || expr.op === 'is');
    return {
      expr,
      set: this.setOf([expr]),
      selectivity: selectivity(expr, this.estimateFor([expr])),
      operands: isEquality ? expr.args.map((arg) => this.setOf([arg])) : undefined,
    };
  }

  private setOf(exprs: readonly Expr[]): RelationSet {
    let set = 0n;
    for (const id of columnsIn(exprs)) set |= this.owners.get(id)?.set ?? 0n;
    return set;
  }

  /** The relations that `exprs` read, before any join. */
  private estimateFor(exprs: readonly Expr[]): Estimate {
    const sizes = [...columnsIn(exprs)].map((id) => this.owners.get(id)?.rows ?? 1);
    return {
      rows: sizes.reduce((a, b) => Math.max(a, b), 1),
      spread: (id) => {
        const owner = this.owners.get(id);
        return owner && estimate(owner.plan).spread(id);
      },
    };
  }
}
