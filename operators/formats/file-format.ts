import type { Pausable, TableArguments } from '../../planner/index.ts';
import type { FileVersion } from './files/file.ts';
import type { Format, ScanSource } from './source.ts';
import type { OutputFormat } from './write/format.ts';

/** All that the engine knows of a kind of file. */
export interface FileFormat<Details = unknown> extends Format<Details> {
  /** As COPY names it, and as the plans of its sources do. */
  readonly name: string;
  /** The first is its usual name. */
  readonly functions: readonly string[];
  /** In lower case, without that of any compression. */
  readonly extensions: readonly string[];
  /** A file with one of these is read so when it is named, but is not looked for in a folder. */
  readonly looseExtensions?: readonly string[];
  /** How its files begin, in Latin-1. It tells those whose name says nothing. */
  readonly beginning?: RegExp;
  /** Text is read from start to end, and its types are inferred. */
  readonly isText?: boolean;
  /** Absent if COPY cannot write it. */
  readonly output?: OutputFormat;
  /**
   * On the main thread, with at least one file. It may throw `NotFetched`, and is then called again. Text without an
   * offset is in `timeZone`, or else in UTC.
   */
  open(
    files: readonly FileVersion[],
    options: TableArguments['named'],
    timeZone?: string,
  ): ScanSource | Pausable<ScanSource>;
}
