/** The store of a process that only reads. It takes no lock, and follows the writer by looking at its files. */
import type { Log } from '../../../actors/index.ts';
import { SqlError } from '../../../planner/index.ts';
import type { Version } from '../model.ts';
import type { Store } from '../store.ts';
import { fileError } from './errors.ts';
import { type Folder, readPart } from './folder.ts';
import { HEADER_BYTES } from './frames.ts';
import { announceReader } from './presence.ts';
import { isSameRelation, segmentsIn } from './records/index.ts';
import { Replay } from './replay.ts';
import type { Release } from './sockets.ts';

/** The writer may change a file under one reading of it. Real damage is there every time. */
const READINGS = 3;

export class Reader implements Store {
  readonly wantsCheckpoint = false;

  private constructor(
    readonly folder: Folder,
    private replay: Replay,
    private readonly withdraw: Release,
  ) {}

  static async open(folder: Folder, log: Log): Promise<Reader> {
    if (!folder.holdsDatabase()) {
      const hint = 'Open it without readOnly to make one.';
      throw new SqlError('FILE_ERROR', `There is no database at ${folder.path}`, { hint });
    }
    // The writer commits and then looks for readers, so announcing before reading leaves no gap.
    const withdraw = await announceReader(folder).catch((error: unknown): Release => {
      log.warn(
        { err: error, path: folder.path },
        'cannot announce this reader, so no writer will keep files for it',
      );
      return () => {};
    });
    try {
      return new Reader(folder, replayBesideWriter(folder), withdraw);
    } catch (error) {
      withdraw();
      throw error;
    }
  }

  get firstFreeId(): number {
    return this.replay.saved.firstFreeId;
  }

  latest(): Version {
    try {
      if (!this.advance()) this.reload();
      return this.replay.saved.version;
    } catch (error) {
      throw fileError(`Cannot read the database ${this.folder.path}`, error);
    }
  }

  private advance(): boolean {
    try {
      return this.replay.advance();
    } catch (error) {
      if (isCorrupt(error)) return false;
      throw error;
    }
  }

  /** What has not changed keeps its identity, and with it whatever is cached of it. */
  private reload(): void {
    const before = this.replay.saved.version;
    const replay = replayBesideWriter(this.folder, before);
    const { number, relations: fresh } = replay.saved.version;
    const changed = [...fresh.since(before.relations)].filter(([key, relation]) => {
      const old = before.relations.get(key);
      return (
        old === undefined || relation === undefined || !isSameRelation(old, relation, this.folder.segments)
      );
    });
    const isSame = number === before.number && changed.length === 0;
    replay.saved = {
      ...replay.saved,
      version: isSame ? before : { number, relations: before.relations.with(changed) },
    };
    this.replay = replay;
  }

  save(): Promise<void> {
    return Promise.reject(this.refusal());
  }

  checkpoint(): Promise<void> {
    return Promise.reject(this.refusal());
  }

  newFilePrefix(): string {
    throw this.refusal();
  }

  dropUnused(): void {}

  retire(): void {}

  close(): Promise<void> {
    this.withdraw();
    return Promise.resolve();
  }

  private refusal(): SqlError {
    return new SqlError('QUERY_VALIDATION', `The database ${this.folder.path} is open read-only`);
  }
}

function isCorrupt(error: unknown): boolean {
  return error instanceof SqlError && error.code === 'CORRUPT';
}

function replayBesideWriter(folder: Folder, before?: Version): Replay {
  const known = new Map(before && Array.from(segmentsIn(before), (segment) => [segment.id, segment]));
  for (let failures = 0; ; ) {
    const head = readPart(folder.manifest, 0, HEADER_BYTES);
    try {
      return new Replay(folder, known);
    } catch (error) {
      if (!isCorrupt(error)) throw error;
      const wasCheckpointed = !readPart(folder.manifest, 0, HEADER_BYTES).equals(head);
      if (!wasCheckpointed && ++failures === READINGS) throw error;
    }
  }
}
