/**
 * The versions of a database, in the order of their commits.
 *
 *   … ─▶ visible ─▶ … ─▶ tip
 *        on disk         what the next commit builds on
 *
 * Readers see only what is on disk. All the commits that arrive during one sync share the next.
 */
import { setImmediate } from 'node:timers/promises';
import { asSqlError, type SqlError } from '../../planner/index.ts';
import type { Keeper } from './keeper.ts';
import { EMPTY_VERSION, type Version } from './model.ts';
import type { Store } from './store.ts';
import { temporaryIn, type Updates } from './relations.ts';

interface Pending {
  readonly version: Version;
  readonly settle: (error?: SqlError) => void;
}

export class Timeline {
  private readonly newest: HeldVersion;
  private readonly durable: HeldVersion;
  private readonly lost = new WeakSet<Version>();
  private readonly pending: Pending[] = [];
  private lastNumber: number;
  private lastRead: Version;
  /** Settles when the store has nothing left to do. It never rejects. */
  private idle: Promise<unknown> = Promise.resolve();
  private isSaveQueued = false;

  constructor(
    keeper: Keeper,
    private readonly store: Store | undefined,
    private readonly isReadOnly: boolean,
  ) {
    this.lastRead = store?.latest() ?? EMPTY_VERSION;
    this.lastNumber = this.lastRead.number;
    [this.newest, this.durable] = [
      new HeldVersion(keeper, this.lastRead),
      new HeldVersion(keeper, this.lastRead),
    ];
  }

  get visible(): Version {
    this.followWriter();
    return this.durable.version;
  }

  get tip(): Version {
    this.followWriter();
    return this.newest.version;
  }

  get nextNumber(): number {
    return this.lastNumber + 1;
  }

  /** Whether it was a tip that then failed to reach the disk. */
  isLost(version: Version): boolean {
    return this.lost.has(version);
  }

  /** The tip changes at once. It settles when the change is visible, and with no updates, when the tip is. */
  publish(updates: Updates): Promise<void> {
    if (updates.size > 0) this.newest.set(updated({ ...this.tip, number: ++this.lastNumber }, updates));
    const { store } = this;
    const { version } = this.newest;
    if (store === undefined || this.isReadOnly) this.durable.set(version);
    if (store === undefined || version === this.durable.version) return Promise.resolve();
    if (!this.isSaveQueued) void this.inTurn(() => this.save(store));
    this.isSaveQueued = true;
    return new Promise((resolve, reject) => {
      this.pending.push({ version, settle: (error) => (error === undefined ? resolve() : reject(error)) });
    });
  }

  checkpoint(when: 'now' | 'if wanted'): Promise<void> {
    return this.inTurn(async () => {
      if (when === 'now' || this.store?.wantsCheckpoint === true) await this.store?.checkpoint();
    });
  }

  async close(): Promise<void> {
    await this.inTurn(async () => this.store?.close());
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.idle.then(work);
    this.idle = done.catch(() => {});
    return done;
  }

  private async save(store: Store): Promise<void> {
    // Commits that were asked for together arrive within one turn of the event loop.
    await setImmediate();
    this.isSaveQueued = false;
    const saving = this.newest.copy();
    try {
      if (saving.version !== this.durable.version) await store.save(saving.version);
      this.durable.set(saving.version);
      const saved = this.pending.findLastIndex(({ version }) => version.number <= saving.version.number) + 1;
      for (const { settle } of this.pending.splice(0, saved)) settle();
    } catch (error) {
      // Later commits were built on the one that failed.
      this.newest.set(this.durable.version);
      for (const { version, settle } of this.pending.splice(0)) {
        this.lost.add(version);
        settle(asSqlError(error));
      }
    } finally {
      saving.release();
    }
  }

  /** Takes in the commits of the process that writes. Temporary relations are this one's own. */
  private followWriter(): void {
    const latest = this.isReadOnly ? this.store?.latest() : undefined;
    if (latest === undefined || latest === this.lastRead) return;
    this.lastRead = latest;
    const version = updated(latest, new Map(temporaryIn(this.newest.version.relations)));
    for (const held of [this.newest, this.durable]) held.set(version);
  }
}

export function updated(version: Version, updates: Updates): Version {
  return { ...version, relations: version.relations.with(updates) };
}

/** A variable that keeps its version's segments alive. */
export class HeldVersion {
  release: () => void;

  constructor(
    private readonly keeper: Keeper,
    public version: Version,
  ) {
    this.release = keeper.hold(version);
  }

  set(version: Version): void {
    const { release } = this;
    this.release = this.keeper.hold(version);
    this.version = version;
    release();
  }

  copy(): HeldVersion {
    return new HeldVersion(this.keeper, this.version);
  }
}
