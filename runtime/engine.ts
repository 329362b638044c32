/** What the statements of one database share: its tables, its memory, its log and metrics, its views' tasks, and the turns to write. */
import { keptAlive, type Log, MemoryQueue } from '../actors/index.ts';
import { arena, type Owner } from '../operators/index.ts';
import { SqlError } from '../planner/index.ts';
import type { FileAccess } from './files/index.ts';
import { Metrics } from './metrics/index.ts';
import type { ViewOptions } from './options.ts';
import type { Settings } from './settings.ts';
import { Storage } from './storage/storage.ts';
import type { Store } from './storage/store.ts';
import type { TrinoClient } from './trino/client.ts';
import { Turns } from './turns.ts';
import { UserFunctions } from './user-functions.ts';
import { Views } from './views/views.ts';

interface Running {
  readonly session: { readonly id: number };
  /** Settles once the statement holds nothing. */
  cancel(error: SqlError): Promise<void>;
}

export class Engine {
  readonly owner: Owner;
  readonly queue: MemoryQueue;
  readonly storage: Storage;
  readonly turns = new Turns();
  readonly userFunctions = new UserFunctions();
  readonly metrics: Metrics;
  readonly views: Views;
  private readonly running = new Set<Running>();
  private closing: Promise<void> | undefined;

  constructor(
    readonly settings: Settings,
    readonly log: Log,
    store: Store | undefined,
    isReadOnly: boolean,
    viewOptions: ViewOptions,
    readonly files: FileAccess,
    readonly trino: TrinoClient | undefined,
  ) {
    this.owner = arena().openOwner(settings.memoryLimit);
    this.queue = new MemoryQueue(this.owner);
    this.storage = new Storage(this.owner, store, isReadOnly);
    this.metrics = new Metrics(() => arena().heldBytes(this.owner), this.storage.timeline);
    this.views = new Views(this, viewOptions);
  }

  get isClosed(): boolean {
    return this.closing !== undefined;
  }

  checkOpen(): void {
    if (this.isClosed) throw new SqlError('QUERY_VALIDATION', 'The database is closed');
  }

  /** The statement calls the function returned when it has ended. */
  admit(statement: Running): () => void {
    this.checkOpen();
    this.running.add(statement);
    return () => this.running.delete(statement);
  }

  /** Those of the chosen sessions, or all. A commit that is on its way to the disk is waited for. */
  async cancelStatements(
    message: string,
    isChosen?: (session: Running['session']) => boolean,
  ): Promise<void> {
    const chosen = [...this.running].filter(({ session }) => isChosen?.(session) ?? true);
    await Promise.all(chosen.map((statement) => statement.cancel(new SqlError('CANCELLED', message))));
  }

  close(): Promise<void> {
    this.closing ??= keptAlive(this.shutDown());
    return this.closing;
  }

  private async shutDown(): Promise<void> {
    await Promise.all([this.cancelStatements('The database was closed'), this.views.close()]);
    try {
      await this.storage.close();
    } finally {
      arena().closeOwner(this.owner);
    }
  }
}
