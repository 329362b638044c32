/** A version's relations, against a plain Map. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Relation } from '../../runtime/storage/model.ts';
import { lastingIn, Relations, temporaryIn } from '../../runtime/storage/relations.ts';
import { table } from './versions.ts';

/** More than there are shards, so some share one. */
const KEYS = Array.from({ length: 100 }, (_, at) => `t${at}`);
const STATES = KEYS.slice(0, 4).map((name, id) => ({ ...table(name, id), isTemporary: id === 0 }));

const anyUpdates = fc.array(fc.tuple(fc.constantFrom(...KEYS), fc.constantFrom(undefined, ...STATES)), {
  maxLength: 60,
  size: 'max',
});

const listed = (entries: Iterable<readonly [string, Relation | undefined]>) =>
  Array.from(entries, ([key, relation]) => `${key} ${relation?.name}`).sort();

test('each version holds what a Map would, whatever is made of it later', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(), anyUpdates), { maxLength: 8 }), (steps) => {
      const versions = [{ relations: Relations.NONE, model: new Map<string, Relation>() }];
      for (const [from, updates] of steps) {
        const parent = versions[from % versions.length];
        const model = new Map(parent.model);
        for (const [key, relation] of updates) {
          if (relation === undefined) model.delete(key);
          else model.set(key, relation);
        }
        const relations = parent.relations.with(updates);
        const changed = KEYS.filter((key) => model.get(key) !== parent.model.get(key));
        expect(listed(relations.since(parent.relations))).toEqual(
          listed(changed.map((key) => [key, model.get(key)])),
        );
        versions.push({ relations, model });
      }
      for (const { relations, model } of versions) {
        const entries = [...model];
        expect(listed(relations)).toEqual(listed(model));
        expect(relations.values()).toHaveLength(model.size);
        expect(KEYS.filter((key) => relations.get(key) !== model.get(key))).toEqual([]);
        expect(listed(temporaryIn(relations))).toEqual(listed(entries.filter(([, it]) => it.isTemporary)));
        expect(listed(lastingIn(relations))).toEqual(listed(entries.filter(([, it]) => !it.isTemporary)));
      }
    }),
    { numRuns: 30 },
  );
});

test('a change leaves the other shards shared, and a filter does not look at them again', () => {
  const before = Relations.NONE.with(KEYS.map((key) => [key, STATES[1]]));
  const after = before.with([['t7', STATES[2]]]);
  const copied = after.shards.filter((shard) => !before.shards.includes(shard));
  expect(copied).toHaveLength(1);
  expect(copied[0].size).toBeLessThan(10);

  let looks = 0;
  const filter = Relations.filter(() => ++looks > 0);
  for (const relations of [before, after, before]) filter(relations);
  expect(looks).toBe(KEYS.length + copied[0].size);
});
