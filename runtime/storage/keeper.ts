/**
 * Frees a segment or a column once nothing holds it. Versions share their parts, so the counts form a graph:
 * whatever is held holds its children once, however many hold it.
 *
 *   version → shard → table → list of parts → stretch of that list → segment
 *                           → list of columns → column id
 *                           → change → segment, and the change before
 */
import type { Change, ColumnState, Part, Relation, Segment, Version } from './model.ts';
import { type Shard } from './relations.ts';

export type Held =
  Version | Shard | Relation | readonly Part[] | readonly ColumnState[] | Change | Segment | ColumnId;

type ColumnId = number;

export interface Disposal {
  segment(segment: Segment): void;
  column(id: ColumnId): void;
}

export class Keeper {
  private readonly counts = new Map<Held, number>();

  constructor(private readonly dispose: Disposal) {}

  /** Gives the function that lets go. Calling that twice does no harm. */
  hold(root: Held): () => void {
    const pending = [root];
    for (let held = pending.pop(); held !== undefined; held = pending.pop()) {
      const count = this.counts.get(held) ?? 0;
      this.counts.set(held, count + 1);
      if (count === 0) addChildren(held, pending);
    }
    let isHeld = true;
    return () => {
      if (isHeld) this.letGo(root);
      isHeld = false;
    };
  }

  /** Nothing is disposed of from now on. */
  close(): void {
    this.counts.clear();
  }

  private letGo(root: Held): void {
    const pending = [root];
    for (let held = pending.pop(); held !== undefined; held = pending.pop()) {
      const count = this.counts.get(held) ?? 0;
      if (count > 1) this.counts.set(held, count - 1);
      if (count !== 1) continue;
      this.counts.delete(held);
      if (Array.isArray(held)) forgetStretch(held);
      addChildren(held, pending);
      if (typeof held === 'number') this.dispose.column(held);
      else if ('data' in held) this.dispose.segment(held);
    }
  }
}

function addChildren(held: Held, children: Held[]): void {
  if (typeof held === 'number' || 'data' in held) return;
  if ('relations' in held) children.push(...held.relations.shards);
  else if ('size' in held) for (const relation of held.values()) children.push(relation);
  else if ('added' in held) {
    for (const { segment } of [...held.added, ...held.deleted]) children.push(segment);
    if (held.earlier !== undefined) children.push(held.earlier);
  } else if (isLongListOfParts(held))
    for (const stretch of stretchesOf(held as readonly Part[])) children.push(stretch);
  else if ('length' in held)
    for (const item of held) children.push('segment' in item ? item.segment : item.id);
  else if (held.kind === 'table')
    children.push(held.parts, held.columns, ...(held.changes ? [held.changes] : []));
}

const STRETCH = 64;
/** By its first part, the stretch that was cut last. */
const latestStretches = new WeakMap<Part, readonly Part[]>();
const stretchesOfLists = new WeakMap<readonly Part[], (readonly Part[])[]>();

/** A live part would otherwise keep its dead neighbours, and they theirs. */
function forgetStretch(list: readonly Part[]): void {
  if (latestStretches.get(list[0]) === list) latestStretches.delete(list[0]);
}

function isLongListOfParts(held: Exclude<Held, ColumnId>): boolean {
  return 'length' in held && held.length > STRETCH && 'segment' in held[0];
}

/** A commit changes few of a long list's parts, so most stretches are those of the list before, and are held already. */
function stretchesOf(parts: readonly Part[]): (readonly Part[])[] {
  let stretches = stretchesOfLists.get(parts);
  if (stretches !== undefined) return stretches;
  stretches = Array.from({ length: Math.ceil(parts.length / STRETCH) }, (_, at) => {
    const own = parts.slice(at * STRETCH, (at + 1) * STRETCH);
    const known = latestStretches.get(own[0]);
    if (known?.length === own.length && known.every((part, position) => part === own[position])) return known;
    latestStretches.set(own[0], own);
    return own;
  });
  stretchesOfLists.set(parts, stretches);
  return stretches;
}
