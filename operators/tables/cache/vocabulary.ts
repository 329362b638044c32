/**
 * One dictionary for a whole column on disk, so that its scans work on codes as those in memory do. No file holds
 * it: the main thread learns it from the dictionaries of cached segments, and never reads a file for it.
 * It only grows, and a scan uses it only if it has the strings of every segment that the scan reads.
 */
import { atOnce, SqlError } from '../../../planner/index.ts';
import {
  arena,
  type Dictionary,
  type Owner,
  PAGE_BYTES,
  VIEW_BYTES,
  type Vector,
  Workspace,
  zero,
} from '../../memory/index.ts';
import { DICTIONARY_SHARED_BYTES, DictionaryWriter } from '../dictionary-writer.ts';
import { segmentVector } from '../segment.ts';
import type { SegmentFile } from '../segment-file.ts';
import type { ScannedSegment } from '../table-source.ts';
import type { CacheHandle } from './column-cache.ts';
import { Lease } from './lease.ts';
import type { CachedVector } from './records.ts';

/** A segment's column that has more strings to look at than this is taken to have too many distinct ones. */
const MOST_STRINGS = 8192;
/** Planning one scan learns from no more files than this, so that it stays short. */
const MOST_FILES = 1024;

let pagesInProcess = 0;

/** They are part of the cache, and so no leak. */
export function vocabularyPages(): number {
  return pagesInProcess;
}

export class Vocabulary {
  private dictionary: Dictionary | undefined;
  private readonly learnt = new WeakSet<SegmentFile>();
  private isTooLarge = false;
  /** Only while it is learning. */
  private desk:
    | { readonly workspace: Workspace; readonly writer: DictionaryWriter; readonly codes: number }
    | undefined;

  constructor(
    private readonly database: Owner,
    private readonly columnId: number,
  ) {}

  /** `column` is its position in the table. Undefined if some segment's strings are not known yet. */
  covering(segments: readonly ScannedSegment[], column: number, cache: CacheHandle): Dictionary | undefined {
    if (this.isTooLarge) return undefined;
    const lease = new Lease(cache, this.database);
    try {
      return this.learnAll(segments, column, lease) ? this.dictionary : undefined;
    } catch (error) {
      if (error instanceof SqlError && error.code === 'OUT_OF_MEMORY') return undefined;
      throw error;
    } finally {
      lease.release();
      this.desk?.workspace.close();
      this.desk = undefined;
    }
  }

  /** No scan may be using it. */
  free(): void {
    if (this.dictionary === undefined) return;
    arena().free(this.dictionary.address);
    pagesInProcess--;
    this.dictionary = undefined;
  }

  private learnAll(segments: readonly ScannedSegment[], column: number, lease: Lease): boolean {
    let files = 0;
    return segments.every(({ id, rows, location, positions }) => {
      const position = positions?.[column] ?? column;
      if (position < 0) return false;
      if (typeof location === 'number') {
        const vector = segmentVector(location, position);
        return vector.dictionary === undefined && this.learn(vector, rows);
      }
      if (this.learnt.has(location)) return true;
      lease.release();
      const found = lease.find({ segment: id, column: this.columnId, checksum: location.checksum });
      if (typeof found !== 'object' || ++files > MOST_FILES || !this.learn(...stringsOf(found, rows)))
        return false;
      this.learnt.add(location);
      return true;
    });
  }

  private learn(views: Vector, count: number): boolean {
    this.isTooLarge = count > MOST_STRINGS;
    if (this.isTooLarge) return false;
    const { writer, codes } = (this.desk ??= this.openDesk());
    this.isTooLarge = !atOnce(writer.encode(views, count, codes));
    this.dictionary = writer.dictionary;
    return !this.isTooLarge;
  }

  private openDesk(): NonNullable<Vocabulary['desk']> {
    if (this.dictionary === undefined) {
      this.dictionary = { address: arena().allocateLasting(this.database, PAGE_BYTES), size: 0 };
      pagesInProcess++;
    }
    const workspace = new Workspace(this.database);
    const shared = workspace.reserve(DICTIONARY_SHARED_BYTES);
    try {
      zero(shared, DICTIONARY_SHARED_BYTES);
      const writer = new DictionaryWriter(this.dictionary, shared, workspace);
      return { workspace, writer, codes: workspace.reserve(MOST_STRINGS * 2) };
    } catch (error) {
      workspace.close();
      throw error;
    }
  }
}

function stringsOf(vector: CachedVector, rows: number): [views: Vector, count: number] {
  const { dictionary, entries = 0 } = vector;
  return dictionary === undefined
    ? [vector, rows]
    : [{ data: dictionary, nulls: 0, width: VIEW_BYTES }, entries];
}
