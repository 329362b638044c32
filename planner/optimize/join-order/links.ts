/** The conditions that come into force when two sets of relations meet. */
import { atMost, matched, type Spread } from '../analysis/spread.ts';
import {
  contains,
  type JoinGraph,
  type Member,
  overlaps,
  type Predicate,
  type Relation,
  type RelationSet,
} from './graph.ts';

/** One equivalence's members on either side of a join. The first of each stands for the others. */
export type Link = readonly [readonly Member[], readonly Member[]];

export function linksBetween(graph: JoinGraph, left: RelationSet, right: RelationSet): Link[] {
  const crossing = graph.equivalences.filter(({ set }) => overlaps(set, left) && overlaps(set, right));
  const counts = new Map<Relation, number>();
  const keysIn = ({ relation }: Member): number => {
    const count = counts.get(relation) ?? crossing.filter(({ set }) => overlaps(set, relation.set)).length;
    counts.set(relation, count);
    return count;
  };
  // A composite key is kept together, and a runtime filter is worth most to the largest relation.
  const within = (members: readonly Member[], side: RelationSet): Member[] =>
    members
      .filter(({ relation }) => overlaps(side, relation.set))
      .sort((a, b) => keysIn(b) - keysIn(a) || b.relation.rows - a.relation.rows);
  return crossing.map(({ members }) => [within(members, left), within(members, right)]);
}

/** The spread of members that are already known to be equal, in a tree that yields so many rows. */
export function spreadOfMembers(members: readonly Member[], rows: number): Spread {
  const shared = members.map(({ spread }) => spread).reduce(matched);
  return atMost(shared, rows) ?? shared;
}

/** The predicates that can be evaluated on the two sets together, but on neither alone. */
export function predicatesBetween(graph: JoinGraph, left: Side, right: Side): Predicate[] {
  const both = left.set | right.set;
  const isDoneIn = (side: Side, set: RelationSet): boolean => !side.attachment && contains(side.set, set);
  return graph.predicates.filter(
    ({ set }) => contains(both, set) && !isDoneIn(left, set) && !isDoneIn(right, set),
  );
}

/** A relation that waits to be attached has had no predicate applied to it. */
interface Side {
  readonly set: RelationSet;
  readonly attachment?: unknown;
}
