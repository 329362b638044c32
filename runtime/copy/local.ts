/** Destinations on this machine. Files are staged on the file system where they will lie, so a rename publishes them. */
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { isTempFolder, TempFolder } from '../../actors/index.ts';
import { Slots } from '../files/index.ts';
import type { Runner } from '../statements/runner.ts';
import { REAL_DISK, syncFile } from '../storage/disk/disk.ts';
import type { Destination, FolderRule, StagedFile } from './destination.ts';
import { Moves } from './moves.ts';
import { notEmpty, refusal } from './refusals.ts';
import { renamePatiently } from '../../operators/index.ts';

const SYNCS_AT_ONCE = 8;
const SYNC_EVERY_MS = 50;

function stagingIn(directory: string): Pick<Destination, 'staging' | 'close'> {
  const folder = new TempFolder(directory, true);
  const staging = folder.newPrefix();
  // One level at a time, so that a directory which is missing is not made.
  for (const path of [dirname(staging), staging]) fs.mkdirSync(path);
  return { staging, close: async () => folder.removeAll() };
}

function sync(path: string): Promise<void> {
  return syncFile(REAL_DISK.open(path, 'existing'));
}

/** An older file passes its permissions on. A link stays, and its target is replaced. */
export function localFile(runner: Runner, given: string): Destination {
  const older = fs.statSync(given, { throwIfNoEntry: false });
  if (older?.isDirectory() || given.endsWith('/') || given.endsWith(sep))
    throw refusal(given, 'it is a folder');
  if (older !== undefined && !older.isFile()) throw refusal(given, 'it is not a regular file');
  if (older !== undefined) fs.accessSync(given, fs.constants.W_OK);
  const path = older
    ? fs.realpathSync.native(given)
    : join(fs.realpathSync.native(dirname(given)), basename(given));
  const { staging, close } = stagingIn(dirname(path));
  if (older !== undefined) fs.chmodSync(staging, 0o700);
  let early: EarlySync | undefined;
  return {
    staging,
    anticipate(staged) {
      early = new EarlySync(staged);
    },
    async publish([file]) {
      await early?.stop();
      await sync(file.path);
      runner.checkInterrupted();
      if (older !== undefined) fs.chmodSync(file.path, older.mode & 0o777);
      renamePatiently(file.path, path);
      await syncNames([dirname(path)]);
    },
    async close() {
      await early?.stop().catch(() => {});
      await close();
    },
  };
}

/** Has the disk take a file's bytes while more are being made, so that the last sync has little to wait for. */
class EarlySync {
  private readonly timer: NodeJS.Timeout;
  private syncing = Promise.resolve();
  private failure: unknown;

  constructor(path: string) {
    const once = async (): Promise<void> => {
      await sync(path);
      this.timer.refresh();
    };
    this.timer = setTimeout(() => {
      this.syncing = once().catch((error: unknown) => void (this.failure = error));
    }, SYNC_EVERY_MS).unref();
  }

  /** The system reports a failure to write only once, so this passes it on. */
  async stop(): Promise<void> {
    await this.syncing;
    clearTimeout(this.timer);
    if (this.failure !== undefined) throw this.failure;
  }
}

/** The files have been published by now, so a failure here cannot be the statement's. */
async function syncNames(folders: readonly string[]): Promise<void> {
  await new Slots(SYNCS_AT_ONCE).map(folders, (folder) => REAL_DISK.syncFolder(folder).catch(() => {}));
}

/** The files are arranged in a tree of their own, so that each folder that is new appears at once with all of them. */
export async function localFolder(runner: Runner, given: string, rule: FolderRule): Promise<Destination> {
  await runner.takeTurn(`folder ${resolve(given)}`);
  const { root, path } = nearestExisting(given);
  if (!fs.statSync(root).isDirectory()) throw refusal(given, `${root} is not a folder`);
  const entries = (): string[] =>
    root === path ? fs.readdirSync(path).filter((name) => !isTempFolder(name)) : [];
  const checkRule = (): void => {
    if (rule.existing === 'refuse' && entries().length > 0) throw notEmpty(given);
  };
  checkRule();
  if (rule.existing === 'remove') checkMayEmpty(runner, given, path);
  const { staging, close } = stagingIn(root);
  const tree = join(staging, 'tree');
  return {
    staging,
    close,
    async publish(files) {
      const folders = await arrange(runner, files, join(tree, relative(root, path)));
      await syncNames(folders);
      runner.checkInterrupted();
      checkRule();
      const moves = new Moves(staging, runner.files);
      await moves.allOrNone(async () => {
        if (rule.existing === 'remove') for (const name of entries()) await moves.remove(join(path, name));
        await moves.merge(tree, root, rule);
      });
      await syncNames(moves.changedFolders);
    },
  };
}

/** A slip in a path must not cost the user their project or their tables. */
function checkMayEmpty({ storage }: Runner, given: string, path: string): void {
  const holds = (inner: string): boolean =>
    join(nearestExisting(inner).path, sep).startsWith(join(path, sep));
  if (holds(process.cwd())) throw refusal(given, 'OVERWRITE would empty the working directory');
  if (storage.store !== undefined && holds(storage.store.folder.segments))
    throw refusal(given, 'OVERWRITE would delete the files of the database');
}

/** `root` is the part of the path that exists. Both have their links followed. */
function nearestExisting(given: string): { root: string; path: string } {
  // A missing drive is its own parent.
  if (fs.existsSync(given) || basename(given) === '..' || dirname(given) === given) {
    const root = fs.realpathSync.native(given);
    return { root, path: root };
  }
  const { root, path } = nearestExisting(dirname(given));
  return { root, path: join(path, basename(given)) };
}

/** Syncs the files and gives them their names below `top`. Gives the folders that it has made. */
async function arrange(runner: Runner, files: readonly StagedFile[], top: string): Promise<string[]> {
  fs.mkdirSync(top, { recursive: true });
  const folders = new Set([top]);
  const make = (folder: string): void => {
    if (folders.has(folder)) return;
    make(dirname(folder));
    // Where case does not count, this refuses to mix the partitions `a` and `A`.
    fs.mkdirSync(folder);
    folders.add(folder);
  };
  await new Slots(SYNCS_AT_ONCE).map(files, async ({ path, name }) => {
    runner.checkInterrupted();
    await sync(path);
    make(dirname(join(top, name)));
    renamePatiently(path, join(top, name));
  });
  return [...folders];
}

/** It too gets nothing unless the query succeeds. */
export function standardOutput(runner: Runner): Destination {
  const directory = runner.settings.tempDirectory ?? tmpdir();
  fs.mkdirSync(directory, { recursive: true });
  const { staging, close } = stagingIn(directory);
  fs.chmodSync(staging, 0o700);
  return {
    staging,
    close,
    async publish([file]) {
      for await (const bytes of fs.createReadStream(file.path))
        await runner.awaitWork(print(bytes as Buffer));
    },
  };
}

function print(bytes: Buffer): Promise<void> {
  return new Promise((done, fail) => {
    process.stdout.write(bytes, (error) => {
      if (!error) return done();
      // The stream is about to emit it too, which without a listener would end the host's process.
      process.stdout.once('error', () => {});
      fail(error);
    });
  });
}
