/** What is freed, and when, as versions with long lists of parts come and go. */
import { expect, test } from 'vitest';
import { Keeper } from '../../runtime/storage/keeper.ts';
import { EMPTY_VERSION, type Part } from '../../runtime/storage/model.ts';
import { seeded } from './seeded.ts';
import { changed, inlinePart, table } from './versions.ts';

const versionOf = (parts: Part[]) => changed(EMPTY_VERSION, { t: table('t', 1, parts) });

test.each([63, 64, 65, 128, 300])('from %i parts on, a segment goes once, with its last holder', (length) => {
  const random = seeded(length);
  const below = (limit: number) => Math.floor(random() * limit);
  let made = 0;
  const newParts = (count: number) => Array.from({ length: count }, () => inlinePart(made++, []));
  const edits: ((parts: Part[], at: number) => Part[])[] = [
    (parts) => [...parts, ...newParts(1 + below(3))],
    (parts, at) => parts.toSpliced(at, 1 + below(3)),
    (parts, at) => parts.toSpliced(at, 1, ...newParts(1)),
    // As when some of its rows are deleted: another part, of the same segment.
    (parts, at) => parts.with(at, { ...parts[at] }),
    (parts) => parts,
  ];

  const disposed: number[] = [];
  const columns: number[] = [];
  const keeper = new Keeper({ segment: ({ id }) => disposed.push(id), column: (id) => columns.push(id) });
  const hold = (parts: Part[]) => ({ parts, release: keeper.hold(versionOf(parts)) });
  const held = [hold(newParts(length))];
  const releaseOne = () => {
    const [{ release }] = held.splice(below(held.length), 1);
    release();
    release();
    const alive = new Set(held.flatMap(({ parts }) => parts.map(({ segment }) => segment.id)));
    const dead = Array.from({ length: made }, (_, id) => id).filter((id) => !alive.has(id));
    expect(disposed.toSorted((a, b) => a - b).join()).toBe(dead.join());
    expect(columns).toEqual(held.length === 0 ? [2] : []);
  };

  for (let step = 0; step < 100; step++) {
    const { parts } = held[below(held.length)];
    held.push(hold(edits[below(edits.length)](parts, below(parts.length))));
    if (held.length > 4) releaseOne();
  }
  while (held.length > 0) releaseOne();
});
