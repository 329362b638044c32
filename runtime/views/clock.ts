/** What happens to views as time passes. None of its timers keeps Node alive. */
import { MAX_TIMEOUT_MS } from '../settings.ts';
import { oldestUnread } from '../storage/changes.ts';
import {
  followedFrom,
  followerName,
  followingViews,
  type ViewTable,
  viewsIn,
} from '../storage/materialized.ts';
import type { TableState, Version } from '../storage/model.ts';
import type { Updates } from '../storage/relations.ts';
import { PAUSE_MS } from './queue.ts';

const SWEEP_MS = { least: 10, most: 60_000 };

export class ViewClock {
  private readonly schedules = new Map<number, NodeJS.Timeout>();
  private sweeper: NodeJS.Timeout | undefined;

  constructor(
    private readonly retentionMs: number,
    /** `due` is false if it must be called again in a moment. */
    private readonly on: { due(view: number): boolean; sweep(this: void): void },
  ) {}

  /** Keeps time for these views, and for no others. */
  watch(views: readonly ViewTable[]): void {
    for (const [id, timer] of this.schedules) {
      if (views.some(({ materialized }) => materialized.id === id)) continue;
      clearTimeout(timer);
      this.schedules.delete(id);
    }
    for (const { id, view, journal } of views.map(({ materialized }) => materialized)) {
      if (view.trigger.kind !== 'schedule' || this.schedules.has(id)) continue;
      // A process that is shorter than the period must not put the refresh off for ever.
      const last = Math.min(journal.latest.createTime, Date.now());
      this.schedule(id, last + view.trigger.everyMs, view.trigger.everyMs);
    }
    if (views.length > 0) {
      const period = Math.min(Math.max(this.retentionMs, SWEEP_MS.least), SWEEP_MS.most);
      this.sweeper ??= setInterval(this.on.sweep, period).unref();
    } else {
      clearInterval(this.sweeper);
      this.sweeper = undefined;
    }
  }

  private schedule(id: number, due: number, everyMs: number): void {
    const delay = Math.max(0, due - Date.now());
    const ring = (): void => {
      if (delay > MAX_TIMEOUT_MS) this.schedule(id, due, everyMs);
      else this.schedule(id, Date.now() + (this.on.due(id) ? everyMs : PAUSE_MS), everyMs);
    };
    this.schedules.set(id, setTimeout(ring, Math.min(delay, MAX_TIMEOUT_MS)).unref());
  }
}

/**
 * Takes away each follower that has left a change from before `expiry` unread, and those that are no view any more.
 * The view that is being refreshed is `spared`: it is reading those changes, and may be in no version yet.
 */
export function expired(version: Version, expiry: number, spared: number | undefined): Updates {
  const alive = new Set(viewsIn(version).map(({ materialized }) => materialized.id));
  const updates = new Map<string, TableState>();
  for (const [key, table] of version.relations) {
    if (table.kind !== 'table') continue;
    for (const view of followingViews(table)) {
      const oldest = oldestUnread(table, table.followers.get(followerName(view)) ?? 0);
      if (view !== spared && (!alive.has(view) || (oldest?.time ?? Infinity) < expiry))
        updates.set(key, followedFrom(updates.get(key) ?? table, view, undefined));
    }
  }
  return updates;
}
