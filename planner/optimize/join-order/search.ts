/** Finds a cheap tree for a join graph: the cheapest when there are few relations, greedily until there are. */
import { required } from '../../errors.ts';
import { CostModel, cheaper, type Tree } from './cost.ts';
import { type JoinGraph, overlaps, type RelationSet } from './graph.ts';

/** Trying every order of n parts takes up to 3^n steps. */
const EXHAUSTIVE_PARTS = 9;
/** When many tables share one key, each is a neighbour of all, and only the smallest are tried. */
const MOST_PARTNERS = 16;

export function cheapestTree(graph: JoinGraph, pinned: RelationSet): Tree {
  const model = new CostModel(graph, pinned);
  const edges = [
    ...graph.equivalences.map(({ set }) => set),
    ...graph.predicates.map(({ set }) => set),
    ...graph.relations.flatMap(({ set, attachment }) => (attachment ? [set | attachment.needs] : [])),
  ];
  const leaves = graph.relations.map((relation) => model.leaf(relation));
  const parts = leaves.length > EXHAUSTIVE_PARTS ? joinGreedily(leaves, edges, model) : leaves;
  const neighbours = parts.map((part) => {
    const reach = reachOf(part, edges);
    return parts.reduce((mask, other, index) => (overlaps(reach, other.set) ? mask | (1 << index) : mask), 0);
  });
  const everyone = parts.map(() => -1);
  // Cross products are considered only when the predicates leave no way round them.
  return required(
    tryEveryOrder(parts, neighbours, model) ?? tryEveryOrder(parts, everyone, model),
    'join order',
  );
}

function reachOf(tree: Tree, edges: readonly RelationSet[]): RelationSet {
  return edges.reduce((reach, edge) => (overlaps(edge, tree.set) ? reach | edge : reach), 0n);
}

/** Dynamic programming: the best tree for a subset of the parts joins the best trees for two halves of it. */
function tryEveryOrder(
  parts: readonly Tree[],
  neighbours: readonly number[],
  model: CostModel,
): Tree | undefined {
  const count = 1 << parts.length;
  const best = new Array<Tree | undefined>(count).fill(undefined);
  const reach = new Int32Array(count);
  for (let subset = 1; subset < count; subset++) {
    const index = 31 - Math.clz32(subset);
    const rest = subset ^ (1 << index);
    reach[subset] = reach[rest] | neighbours[index];
    if (rest === 0) best[subset] = parts[index];
    for (let half = rest; half > 0; half = (half - 1) & rest) {
      const a = best[half];
      const b = best[subset ^ half];
      if (a && b && reach[half] & (subset ^ half)) best[subset] = cheaper(best[subset], model.join(a, b));
    }
  }
  return best[count - 1];
}

/** Joins the pair with the smallest result, again and again. */
function joinGreedily(leaves: readonly Tree[], edges: readonly RelationSet[], model: CostModel): Tree[] {
  let parts: Tree[] = [];
  let candidates: Tree[] = [];
  const add = (part: Tree): void => {
    const reach = reachOf(part, edges);
    const neighbours = parts.filter(({ set }) => overlaps(reach, set));
    if (neighbours.length > MOST_PARTNERS) neighbours.sort((a, b) => a.rows - b.rows);
    const enough = candidates.length + MOST_PARTNERS;
    for (const other of neighbours) {
      const joined = model.join(other, part);
      if (joined && candidates.push(joined) === enough) break;
    }
    parts.push(part);
  };
  for (const leaf of leaves) add(leaf);
  while (parts.length > EXHAUSTIVE_PARTS) {
    const choices = candidates.length > 0 ? candidates : crossProducts(parts, model);
    const next = choices.reduce((a, b) =>
      b.rows < a.rows || (b.rows === a.rows && b.cost < a.cost) ? b : a,
    );
    parts = parts.filter(({ set }) => !overlaps(set, next.set));
    candidates = candidates.filter(({ set }) => !overlaps(set, next.set));
    add(next);
  }
  return parts;
}

function crossProducts(parts: readonly Tree[], model: CostModel): Tree[] {
  const smallest = parts.filter(({ attachment }) => !attachment).reduce((a, b) => (b.rows < a.rows ? b : a));
  return parts.flatMap((part) => (part === smallest ? [] : (model.join(smallest, part) ?? [])));
}
