/**
 * The files that one statement reads. Binding is synchronous, so where something must first be listed, fetched or
 * unpacked, it is broken off with `Unready`, and begun again when that is done.
 */
import { inSlices, MAIN_SLICE_MS, until } from '../../actors/index.ts';
import {
  type FileFormat,
  type FileVersion,
  LateRow,
  locating,
  NotFetched,
  type ScanSource,
  versionOf,
} from '../../operators/index.ts';
import { argumentKey, type Pausable, SqlError, type TableArguments } from '../../planner/index.ts';
import { extensionOf } from '../catalog/file-formats.ts';
import type { FileAccess } from './access.ts';
import { type CompressionOptions, compressionOf, headOf, takeCompression, unpacked } from './compression.ts';
import { blaming, Copies } from './copies.ts';
import { Glob } from './glob.ts';
import { type Location, locationOf, shown } from './location.ts';
import { type Resource, webResource } from './remote/http.ts';
import { Mirrors } from './remote/mirrors.ts';
import { s3Settings } from './remote/s3-options.ts';
import { Slots } from './slots.ts';
import { standardInput } from './stdin.ts';

const UNPACKED_AT_ONCE = 3;
/** A format that keeps asking for more of a file is walking through all of it. */
const MAX_ROUND_TRIPS = 24;
const MAX_LATE_ROWS = 64;
const TELLING_BYTES = 256;

export class Unready extends Error {
  constructor(readonly prepare: () => Promise<unknown>) {
    super('A file must be prepared first');
  }
}

export class Inputs {
  /** Whether a row may yet turn out not to fit the types of its file. */
  hasGuessedTypes = false;
  /** Those that were opened since the statement last started. */
  readonly sources: ScanSource[] = [];
  /** The rows that a caller of `insert` or `register` gave. */
  given: ScanSource | undefined;
  /** These are the files that took work, which a statement that starts again does not repeat. */
  private readonly fetched = new Map<string, readonly FileVersion[]>();
  private readonly unpacked = new Map<string, FileVersion>();
  private readonly sampled = new Map<string, ScanSource>();
  private readonly roundTrips = new Map<string, number>();
  private readonly lateRows: LateRow[] = [];
  private madeCopies: Copies | undefined;
  private madeMirrors: Mirrors | undefined;

  constructor(
    private readonly access: FileAccess,
    private readonly tempDirectory: string,
    private readonly timeZone: string,
    private readonly fail: (error: SqlError) => void,
  ) {}

  source(
    taker: string,
    patterns: readonly string[],
    format: FileFormat,
    named: TableArguments['named'],
  ): ScanSource {
    const { options, others } = takeCompression(taker, named);
    const files = this.readable(patterns, format, options).map((file) => this.withLateRows(file));
    this.hasGuessedTypes ||= format.isText === true;
    try {
      const key = `${taker} ${JSON.stringify(patterns)} ${[...named].map(argumentKey).join()}`;
      const timeZone = this.timeZone === 'UTC' ? undefined : this.timeZone;
      const source = this.sampled.get(key) ?? this.opened(key, files, format.open(files, others, timeZone));
      this.sampled.delete(key);
      this.sources.push(source);
      return source;
    } catch (error) {
      if (!(error instanceof NotFetched)) throw error;
      throw this.unready(() => this.fetchMore(error.on, files));
    }
  }

  /** A sample that takes long is finished in slices, and binding then starts again. */
  private opened(
    key: string,
    files: readonly FileVersion[],
    opening: ScanSource | Pausable<ScanSource>,
  ): ScanSource {
    if (!('next' in opening)) return opening;
    const ended = until(performance.now() + MAIN_SLICE_MS, opening);
    if (ended !== undefined) return ended.result;
    const { signal } = this.copies;
    const rest = inSlices(opening, () => signal.throwIfAborted(), 0).then(
      (source) => void this.sampled.set(key, source),
      (error: unknown) =>
        error instanceof NotFetched ? this.fetchMore(error.on, files) : Promise.reject(error),
    );
    // It holds memory and a file, so it must end even if nobody waits for it.
    const done = this.copies.during(rest);
    done.catch(() => {});
    throw new Unready(() => done);
  }

  /** The first bytes of a file whose name says nothing, once it is unpacked. */
  head(path: string): Buffer {
    const [file] = this.readable([path], undefined, takeCompression('FROM', new Map()).options);
    return headOf(file, TELLING_BYTES);
  }

  /** True if the statement may succeed when it is bound again. */
  learnFrom(error: unknown): boolean {
    if (!(error instanceof LateRow) || this.lateRows.length === MAX_LATE_ROWS) return false;
    if (this.lateRows.some(({ path, position }) => path === error.path && position === error.position))
      return false;
    this.lateRows.push(error);
    this.sources.length = 0;
    return true;
  }

  /** A statement that was valid until a late row widened a type fails for that row, and should name it. */
  explained(error: unknown): unknown {
    const late = this.lateRows.at(-1);
    if (late === undefined || !(error instanceof SqlError) || error.code !== 'QUERY_VALIDATION') return error;
    const { message, line, column } = error;
    return new SqlError('DATA_ERROR', `${late.message} With the wider type the statement fails: ${message}`, {
      line,
      column,
      cause: error,
    });
  }

  /** Undefined if there is nothing to stop or delete. */
  close(): Promise<void> | undefined {
    return this.madeCopies?.close();
  }

  get copies(): Copies {
    return (this.madeCopies ??= new Copies(this.tempDirectory));
  }

  private get mirrors(): Mirrors {
    return (this.madeMirrors ??= new Mirrors(this.copies, this.fail));
  }

  private withLateRows(file: FileVersion): FileVersion {
    const lateRows = this.lateRows.filter(({ path }) => path === file.path).map(({ position }) => position);
    return lateRows.length === 0 ? file : { ...file, lateRows };
  }

  private readable(
    patterns: readonly string[],
    format: FileFormat | undefined,
    options: CompressionOptions,
  ): FileVersion[] {
    const stored = this.stored(patterns, format).map((file) => ({
      file,
      compression: compressionOf(file, options),
    }));
    const packed = stored.flatMap(({ file, compression }) =>
      compression === undefined || this.unpacked.has(file.path) ? [] : [{ file, compression }],
    );
    if (packed.length === 0)
      return stored.map(({ file, compression }) => (compression && this.unpacked.get(file.path)) ?? file);
    throw this.unready(() =>
      new Slots(UNPACKED_AT_ONCE).map(packed, async ({ file, compression }) => {
        if (file.mirror !== undefined) await this.mirrors.complete([file]);
        this.unpacked.set(
          file.path,
          await unpacked(file, compression, options, this.copies).catch(blaming(`Cannot read ${file.path}`)),
        );
      }),
    );
  }

  private stored(patterns: readonly string[], format: FileFormat | undefined): FileVersion[] {
    const isWanted = (path: string): boolean => format?.extensions.includes(extensionOf(path)) ?? true;
    const places = patterns.map((written) => {
      const location = locationOf(written);
      return { written, location, key: location.kind === 's3' ? `${format?.name} ${written}` : written };
    });
    const far = places.filter(({ key, location }) => location.kind !== 'local' && !this.fetched.has(key));
    for (const { location } of far)
      this.access.checkUnrestricted(location.kind === 'stdin' ? 'Standard input' : 'A URL');
    if (far.length > 0) {
      throw this.unready(() =>
        new Slots(Infinity).map(far, async ({ written, location, key }) => {
          const files = this.fetch(location, isWanted, format?.isText ?? true);
          this.fetched.set(key, await files.catch(blaming(`Cannot read ${shown(written)}`)));
        }),
      );
    }
    const glob = new Glob(this.access);
    return places.flatMap(({ key, location }) =>
      location.kind === 'local'
        ? glob.expand(location.path, isWanted).map((path) => locating(path, () => versionOf(path)))
        : (this.fetched.get(key) ?? []),
    );
  }

  private async fetch(
    location: Location,
    isWanted: (path: string) => boolean,
    isText: boolean,
  ): Promise<FileVersion[]> {
    const { signal } = this.copies;
    let resources: Resource[];
    if (location.kind === 'web') resources = [webResource(location.url)];
    else if (location.kind === 's3') {
      const { Bucket } = await import('./remote/bucket.ts');
      const bucket = new Bucket(location.bucket, s3Settings(this.access.s3));
      resources = (await bucket.expand(location.key, isWanted, signal)).map((key) => bucket.resource(key));
    } else return [await standardInput(this.tempDirectory, signal)];
    return this.mirrors.open(resources, isText);
  }

  private fetchMore(path: string, files: readonly FileVersion[]): Promise<void> {
    const trips = (this.roundTrips.get(path) ?? 0) + 1;
    this.roundTrips.set(path, trips);
    return this.mirrors.complete(trips > MAX_ROUND_TRIPS ? files.filter((file) => file.path === path) : []);
  }

  private unready(work: () => Promise<unknown>): Unready {
    return new Unready(() => this.copies.during(work()));
  }
}
