/**
 * The folder of an export. New files are written apart and then moved in, the manifest is replaced, and only then do
 * the old files go. So a failure at any step leaves one export whole.
 */
import fs from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { SqlError } from '../../planner/index.ts';
import { refusal } from '../copy/index.ts';
import { locationOf } from '../files/index.ts';
import type { Runner } from '../statements/runner.ts';
import { REAL_DISK, syncFile } from '../storage/disk/disk.ts';
import { isOwnPath, TABLES_FOLDER } from './layout.ts';
import {
  type ListedFile,
  MANIFEST,
  manifestText,
  type Manifest,
  measured,
  readManifest,
} from './manifest.ts';

/** While there is no manifest yet, it also shows that the folder is ours. */
const STAGING = '.bobbin-export-new';
/** What macOS and Windows leave in a folder that has only been looked at. */
const LITTER = ['.DS_Store', 'desktop.ini', 'Thumbs.db'];

export async function claimFolder(runner: Runner, written: string): Promise<string> {
  const location = locationOf(written);
  if (location.kind !== 'local')
    throw new SqlError('NOT_SUPPORTED', `An export must be in a local folder, not at ${written}`, {
      hint: 'Copy the folder with a tool of the store, such as aws s3 sync.',
    });
  runner.files.checkPath(location.path);
  await runner.takeTurn(`folder ${resolve(location.path)}`);
  return resolve(location.path);
}

export class ExportFolder {
  private readonly staging: string;
  private readonly staged = new Map<string, string>();
  private earlier = new Map<string, ListedFile>();
  private isOurs = false;

  constructor(
    private readonly runner: Runner,
    private readonly root: string,
  ) {
    this.staging = join(root, STAGING);
  }

  async open(): Promise<void> {
    await fs.mkdir(this.root, { recursive: true });
    const manifest = await readManifest(this.runner, this.root);
    const names = (await fs.readdir(this.root)).filter((name) => !LITTER.includes(name));
    if (manifest === undefined && names.length > 0 && !names.includes(STAGING))
      throw refusal(this.root, 'it holds files that are no export');
    this.earlier = new Map(manifest?.tables.flatMap(({ files }) => files.map((file) => [file.path, file])));
    await fs.mkdir(this.inside(STAGING), { recursive: true });
    this.isOurs = true;
  }

  /** The file of the earlier export, if it is still there. */
  async kept(path: string): Promise<ListedFile | undefined> {
    const file = this.earlier.get(path);
    const stats = file && (await fs.stat(this.inside(path)).catch(() => undefined));
    return stats !== undefined && stats.size === file?.bytes ? file : undefined;
  }

  async add(path: string, rows: number, write: (to: string) => Promise<unknown>): Promise<ListedFile> {
    const staged = join(this.staging, `${this.staged.size}.parquet`);
    await write(staged);
    this.staged.set(path, staged);
    return { path, rows, ...(await measured(this.runner, staged)) };
  }

  /** `folders` are those of the tables, which an empty one needs too. */
  async commit(
    manifest: Manifest,
    scripts: Record<string, string>,
    folders: readonly string[],
  ): Promise<void> {
    const texts = { ...scripts, [MANIFEST]: manifestText(manifest) };
    for (const [name, text] of Object.entries(texts)) {
      await fs.rm(join(this.staging, name), { force: true });
      await syncFile(REAL_DISK.open(join(this.staging, name), 'create'), (file) =>
        file.write(Buffer.from(text), 0),
      );
    }
    this.runner.checkInterrupted();
    // From here a failure leaves the staging folder, so that the next export knows the rest for its own.
    this.isOurs = false;
    const changed = withParents([...folders, ...[...this.staged.keys()].map(dirname)]);
    for (const path of changed) await fs.mkdir(this.inside(path), { recursive: true });
    for (const [path, staged] of this.staged) await fs.rename(staged, this.inside(path));
    for (const folder of [...changed, '.']) await REAL_DISK.syncFolder(join(this.root, folder));
    for (const name of Object.keys(texts)) await fs.rename(join(this.staging, name), join(this.root, name));
    await REAL_DISK.syncFolder(this.root);
    this.isOurs = true;
    const listed = manifest.tables.flatMap(({ files }) => files.map(({ path }) => path));
    await this.sweep(TABLES_FOLDER, new Spellings(withParents([...listed, ...folders])));
  }

  async close(): Promise<void> {
    if (this.isOurs) await fs.rm(this.staging, { recursive: true, force: true }).catch(() => {});
  }

  /** A link in the folder must not lead out of what is allowed. */
  private inside(path: string): string {
    this.runner.files.checkPath(join(this.root, path));
    return join(this.root, path);
  }

  /**
   * Deletes only what has a name of ours, and the folders that this empties. Where names ignore case, the files of
   * `city=rome` have gone into any earlier `city=Rome`, which must stay and take the new name.
   */
  private async sweep(folder: string, wanted: Spellings): Promise<void> {
    const entries = await fs.readdir(this.inside(folder), { withFileTypes: true }).catch(() => []);
    const present = new Set(entries.map(({ name }) => `${folder}/${name}`));
    for (const entry of entries) {
      const path = `${folder}/${entry.name}`;
      const spellings = wanted.of(path);
      if (entry.isDirectory()) {
        const isMisspelt = spellings.length > 0 && !spellings.some((spelling) => present.has(spelling));
        if (isMisspelt) await fs.rename(this.inside(path), this.inside(spellings[0]));
        await this.sweep(isMisspelt ? spellings[0] : path, wanted);
      } else if (isOwnPath(path) && spellings.length === 0) await fs.rm(join(this.root, path));
    }
    if (!wanted.of(folder).includes(folder)) await fs.rmdir(join(this.root, folder)).catch(() => {});
  }
}

function withParents(paths: readonly string[]): Set<string> {
  const all = new Set<string>();
  for (const path of paths) for (let level = path; level !== '.'; level = dirname(level)) all.add(level);
  return all;
}

/** Finds paths regardless of case. */
class Spellings {
  private readonly paths = new Map<string, readonly string[]>();

  constructor(paths: Iterable<string>) {
    for (const path of paths) this.paths.set(path.toLowerCase(), [...this.of(path), path]);
  }

  of(path: string): readonly string[] {
    return this.paths.get(path.toLowerCase()) ?? [];
  }
}
