/**
 * A version's relations, by key. They are dealt into shards, and a commit copies only the shards that it changes. So
 * its cost hardly grows with their number, if whoever walks them skips the shards that it has seen before.
 */
import type { Relation } from './model.ts';

/** A relation's new state under each key. Undefined removes it. */
export type Updates = ReadonlyMap<string, Relation | undefined>;

export type Shard = ReadonlyMap<string, Relation>;

const SHARDS = 64;
const EMPTY: Shard = new Map();

export class Relations implements Iterable<[string, Relation]> {
  static readonly NONE = new Relations(Array<Shard>(SHARDS).fill(EMPTY));

  private constructor(private readonly all: readonly Shard[]) {}

  /** Makes a filter that looks at each shard only once, however many versions share it. */
  static filter(isKept: (relation: Relation) => boolean): (relations: Relations) => Relations {
    const known = new WeakMap<Shard, Shard>();
    const filtered = (shard: Shard): Shard => {
      let kept = shard === EMPTY ? EMPTY : known.get(shard);
      if (kept === undefined) {
        const entries = [...shard].filter(([, relation]) => isKept(relation));
        kept = entries.length === shard.size ? shard : new Map(entries);
        known.set(shard, kept);
      }
      return kept;
    };
    return ({ all }) => new Relations(all.map(filtered));
  }

  /** Those that hold any. */
  get shards(): Shard[] {
    return this.all.filter(({ size }) => size > 0);
  }

  get size(): number {
    return this.all.reduce((sum, { size }) => sum + size, 0);
  }

  get(key: string): Relation | undefined {
    return this.all[shardOf(key)].get(key);
  }

  has(key: string): boolean {
    return this.get(key) !== undefined;
  }

  /** In no useful order. */
  *[Symbol.iterator](): Iterator<[string, Relation]> {
    for (const shard of this.shards) yield* shard;
  }

  values(): Relation[] {
    return this.shards.flatMap((shard) => [...shard.values()]);
  }

  with(updates: Iterable<readonly [string, Relation | undefined]>): Relations {
    const all = [...this.all];
    for (const [key, relation] of updates) {
      const at = shardOf(key);
      if (all[at] === this.all[at]) all[at] = new Map(all[at]);
      const own = all[at] as Map<string, Relation>;
      if (relation === undefined) own.delete(key);
      else own.set(key, relation);
    }
    return new Relations(all);
  }

  /** What would turn `earlier` into these. */
  since(earlier: Relations): Updates {
    const updates = new Map<string, Relation | undefined>();
    for (const [at, shard] of this.all.entries()) {
      const old = earlier.all[at];
      if (old === shard) continue;
      for (const key of old.keys()) if (!shard.has(key)) updates.set(key, undefined);
      for (const [key, relation] of shard) if (old.get(key) !== relation) updates.set(key, relation);
    }
    return updates;
  }
}

export const temporaryIn = Relations.filter(({ isTemporary }) => isTemporary);
export const lastingIn = Relations.filter(({ isTemporary }) => !isTemporary);

function shardOf(key: string): number {
  let hash = 0;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x9e3779b1);
  return (hash >>> 16) % SHARDS;
}
