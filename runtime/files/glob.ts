/** Finds the local files that a pattern or a folder stands for. */
import { type Dirent, readdirSync, type Stats, statSync } from 'node:fs';
import { sep } from 'node:path';
import { isTempFolder } from '../../actors/index.ts';
import { SqlError } from '../../planner/index.ts';
import type { FileAccess } from './access.ts';
import { endingInName, inOrder, nameMatcher, WILDCARD } from './patterns.ts';

const SEPARATOR = sep === '/' ? '/' : /[/\\]/;

/** Nothing is looked at before `access` has allowed it. */
export class Glob {
  constructor(private readonly access: FileAccess) {}

  /**
   * The matching files. A folder stands for all files below it that are wanted.
   * Any other path without wildcards is left for its reader to find.
   */
  expand(path: string, isWanted: (path: string) => boolean): string[] {
    const stats = this.statsOf(path);
    if (stats?.isDirectory()) {
      const files = this.matches(path.endsWith('/') || path.endsWith(sep) ? path : `${path}/`, [
        '**',
        '*',
      ]).filter(isWanted);
      return inOrder(files, `The folder ${path} has no file with this format's extension`);
    }
    if (!WILDCARD.test(path) || stats?.isFile()) return [path];
    return inOrder(this.matches('', endingInName(path.split(SEPARATOR))), `No file matches ${path}`);
  }

  /** `folder` is empty or ends in a slash. */
  private matches(folder: string, [part, ...rest]: readonly string[]): string[] {
    if (part === '**') {
      // Links are not followed here, since one could lead in a circle.
      const deeper = this.entriesOf(folder).filter((entry) => entry.isDirectory());
      return [
        ...this.matches(folder, rest),
        ...deeper.flatMap(({ name }) => this.matches(`${folder}${name}/`, [part, ...rest])),
      ];
    }
    const names = WILDCARD.test(part)
      ? this.entriesOf(folder)
          .map(({ name }) => name)
          .filter(nameMatcher(part))
      : [part];
    if (rest.length === 0)
      return names.map((name) => folder + name).filter((path) => this.statsOf(path)?.isFile());
    return names.flatMap((name) => this.matches(`${folder}${name}/`, rest));
  }

  private entriesOf(folder: string): Dirent[] {
    const entries =
      this.unlessAbsent(folder || '.', (path) => readdirSync(path, { withFileTypes: true })) ?? [];
    // What a COPY has yet to publish lies in one of these.
    return entries.filter(({ name }) => !isTempFolder(name));
  }

  private statsOf(path: string): Stats | undefined {
    return this.unlessAbsent(path, () => statSync(path));
  }

  /** Any other failure is reported, since passing over a folder would silently leave out its rows. */
  private unlessAbsent<Result>(path: string, look: (path: string) => Result): Result | undefined {
    this.access.checkPath(path);
    try {
      return look(path);
    } catch (cause) {
      const { code, message } = cause as NodeJS.ErrnoException;
      if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
      throw new SqlError('FILE_ERROR', `Cannot read ${path}: ${message}`, { cause });
    }
  }
}
