/** Renames that are taken back if one of them fails. What they displace waits in a folder until that is deleted. */
import { existsSync } from 'node:fs';
import fs from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { FileAccess } from '../files/index.ts';
import { systemCode } from '../storage/disk/errors.ts';
import type { FolderRule } from './destination.ts';
import { refusal } from './refusals.ts';

export class Moves {
  private readonly changed = new Set<string>();
  private readonly undoing: (() => Promise<void>)[] = [];

  constructor(
    private readonly aside: string,
    private readonly access: FileAccess,
  ) {}

  get changedFolders(): string[] {
    return [...this.changed];
  }

  async allOrNone(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      // The failure that led here is the one to report.
      for (const undo of this.undoing.toReversed()) await undo().catch(() => {});
      throw error;
    }
  }

  remove(path: string): Promise<void> {
    return this.move(path, this.freshName());
  }

  /** Moves all that is in one folder into another, which may have folders of the same names. */
  async merge(from: string, into: string, rule: FolderRule): Promise<void> {
    // A link among the folders may lead anywhere.
    this.access.checkPath(into);
    const coming = await fs.readdir(from, { withFileTypes: true });
    const present = new Set(await fs.readdir(into));
    const getsFiles = coming.some((entry) => entry.isFile());
    for (const entry of coming) {
      const [source, target] = [join(from, entry.name), join(into, entry.name)];
      if (!present.delete(entry.name)) await this.add(source, target);
      else if (entry.isDirectory()) await this.merge(source, target, rule);
      else await this.replace(source, target);
    }
    for (const name of getsFiles ? present : [])
      if (rule.isOutdated(name)) await this.remove(join(into, name));
  }

  /** Where case does not count, a name that the folder does not list may be taken all the same. */
  private async add(source: string, target: string): Promise<void> {
    if (existsSync(target)) throw refusal(target, 'the folder has that name in another spelling');
    await this.move(source, target);
  }

  /** A second link keeps the older file, so that its name is never missing. */
  private async replace(source: string, target: string): Promise<void> {
    const kept = this.freshName();
    try {
      await fs.link(target, kept);
      this.undoing.push(() => fs.rename(kept, target));
    } catch (error) {
      // Not every file system has links. A folder stays, and makes the move fail.
      if (systemCode(error) === undefined) throw error;
      if (!(await fs.lstat(target)).isDirectory()) await this.remove(target);
    }
    await this.move(source, target);
  }

  private async move(from: string, to: string): Promise<void> {
    await fs.rename(from, to);
    this.undoing.push(() => fs.rename(to, from));
    this.changed.add(dirname(to));
  }

  private freshName(): string {
    return `${this.aside}older-${this.undoing.length}`;
  }
}
