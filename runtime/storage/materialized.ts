/**
 * What makes a table a materialized view. Its layers are tables too, under keys that no name leads to, and it follows
 * the changes of each table that it reads. All of that changes in the one commit of a refresh.
 */
import type { MaterializedView } from '../../planner/index.ts';
import { withFollower } from './changes.ts';
import type { Relation, TableState, Version } from './model.ts';
import type { TaskJournal } from './task-journal.ts';
import { updated } from './timeline.ts';
import { Relations, type Updates } from './relations.ts';
import { noteSameContents } from './transaction.ts';

export interface Materialized {
  /** It outlasts a rebuild, which may give the view another table. */
  readonly id: number;
  readonly view: MaterializedView;
  /** How many of the table's columns its readers see. */
  readonly width: number;
  readonly isIncremental: boolean;
  /** The keys of the tables and views that its query names, at any depth. */
  readonly reads: readonly string[];
  /** Absent until it is first built. */
  readonly baseline?: Baseline;
  /** The version that its rows are of. */
  readonly readAt: number;
  /** For a view that is refreshed on commit: the last version that called for that, unless the refresh then failed. */
  readonly dueAt: number;
  readonly journal: TaskJournal;
}

/** What its rows were computed from, and how. */
export interface Baseline {
  /** For each of `reads`: what its name meant. */
  readonly meanings: readonly string[];
  /** The ids of the tables whose changes it follows. */
  readonly followed: readonly number[];
  readonly signature: string;
  /** Besides the view itself. */
  readonly layers: number;
}

export type ViewTable = TableState & { readonly materialized: Materialized };

export function isViewTable(relation: Relation | undefined): relation is ViewTable {
  return relation?.kind === 'table' && relation.materialized !== undefined;
}

const onlyViews = Relations.filter(isViewTable);

export function viewsIn({ relations }: Version): ViewTable[] {
  return onlyViews(relations).values() as ViewTable[];
}

/** Its capital letter sets it apart from the key of any name. */
export function layerKey(view: number, layer: number): string {
  return `Layer ${view} ${layer}`;
}

export function followerName(view: number): string {
  return `view ${view}`;
}

/** The views that follow a table. */
export function followingViews({ followers }: TableState): number[] {
  return [...followers.keys()].flatMap((name) => /^view (\d+)$/.exec(name)?.slice(1).map(Number) ?? []);
}

/** Whether the table has every change since the view read it. */
export function hasWholeLog({ followers }: TableState, { id, readAt }: Materialized): boolean {
  return (followers.get(followerName(id)) ?? Infinity) <= readAt;
}

/** No transaction conflicts with this, since the table's rows are the same. */
export function followedFrom(table: TableState, view: number, version: number | undefined): TableState {
  const after = withFollower(table, followerName(view), version);
  noteSameContents(table, after);
  return after;
}

/** No transaction conflicts with this: only DROP and OR REPLACE can touch a view, and they need not mind. */
export function amended(view: ViewTable, fields: Partial<Materialized>): ViewTable {
  const after = { ...view, materialized: { ...view.materialized, ...fields } };
  noteSameContents(view, after);
  return after;
}

/** The commit itself says which refreshes it calls for, so that no crash can lose them. */
export function withRefreshesDue(
  tip: Version,
  updates: Updates,
  changed: readonly string[],
  dueAt: number,
): Updates {
  const due = viewsIn(tip).flatMap(({ name }) => {
    const key = name.toLowerCase();
    const view = (updates.has(key) ? updates : tip.relations).get(key);
    return isViewTable(view) && refreshesOnCommitTo(view, changed)
      ? [[key, amended(view, { dueAt })] as const]
      : [];
  });
  return due.length === 0 ? updates : new Map([...updates, ...due]);
}

export function refreshesOnCommitTo(
  { materialized: { view, reads } }: ViewTable,
  keys: readonly string[],
): boolean {
  return view.trigger.kind === 'commit' && reads.some((key) => keys.includes(key));
}

export function isDue({ materialized: { dueAt, readAt } }: ViewTable): boolean {
  return dueAt > readAt;
}

/** Whether the relation with this key is among those, or is read by a materialized view among them, at any depth. */
export function leadsTo(key: string, reads: readonly string[], { relations }: Version): boolean {
  const reached = new Set(reads);
  for (const next of reached) {
    const relation = relations.get(next);
    if (isViewTable(relation)) for (const further of relation.materialized.reads) reached.add(further);
  }
  return reached.has(key);
}

/** Adds what follows from a commit for the views that it refreshes, replaces or drops. */
export function withViewsSettled(tip: Version, updates: Updates): Updates {
  const ids = new Set<number>();
  for (const [key, relation] of updates)
    for (const state of [tip.relations.get(key), relation])
      if (isViewTable(state)) ids.add(state.materialized.id);
  let all = updates;
  for (const id of ids) all = new Map([...all, ...settling(updated(tip, all), id)]);
  return all;
}

/** Trims the changes that a view has read, and takes away the layers and the places as a follower that it has no use for. */
export function settling(version: Version, id: number): Updates {
  const view = viewsIn(version).find(({ materialized }) => materialized.id === id)?.materialized;
  const updates = new Map<string, Relation | undefined>();
  for (let layer = view?.baseline?.layers ?? 0; version.relations.has(layerKey(id, layer)); layer++)
    updates.set(layerKey(id, layer), undefined);
  for (const [key, table] of version.relations) {
    if (table.kind !== 'table' || !table.followers.has(followerName(id))) continue;
    const isFollowed = view?.baseline?.followed.includes(table.id) === true && hasWholeLog(table, view);
    if (!isFollowed) updates.set(key, followedFrom(table, id, undefined));
    else if (table.changes !== undefined) updates.set(key, followedFrom(table, id, view.readAt));
  }
  return updates;
}
