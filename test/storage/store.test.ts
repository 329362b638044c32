/** The store alone, on versions made by hand. */
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { eitherMarks, markRange, marksOf } from '../../operators/index.ts';
import type { Datum } from '../../planner/index.ts';
import { replaceDisk } from '../../runtime/inspect.ts';
import { listChanges } from '../../runtime/storage/disk/records/changes.ts';
import type { Change, TableState } from '../../runtime/storage/model.ts';
import type { Store } from '../../runtime/storage/store.ts';
import { cutPowerAtEachStep, failStep, type Subject } from './ordeal.ts';
import { listing, newFolder } from './scratch.ts';
import { seeded } from './seeded.ts';
import { SimulatedDisk } from './simulated-disk.ts';
import {
  changed,
  commit,
  describeVersion,
  fileOf,
  filePart,
  inlinePart,
  openReader,
  openWriter,
  table,
  tableIn,
  withRow,
} from './versions.ts';

const DATUMS: Datum[] = [
  [null, true, false, '', '5', 'é\0\ud800"', 0n, -1n, 2n ** 53n, 2n ** 53n + 1n, -(2n ** 127n)],
  [0, -0, 5, Number.NaN, Infinity, -Infinity, 5e-324, 0.1 + 0.2],
  [new Uint8Array(0), Uint8Array.of(9, 0, 255, 1).subarray(1)],
  [{ months: -1, days: 2, micros: 2n ** 63n - 1n }],
].flat();

afterEach(() => {
  replaceDisk();
  vi.useRealTimers();
});

async function contentsOf(path: string) {
  const store = await openReader(path);
  await store.close();
  return describeVersion(store.latest());
}

/** A database with a table in its manifest, and three records in its log. It is still open. */
async function sample() {
  const path = newFolder();
  const store = await openWriter(path);
  await commit(store, { t: table('t', 1, [filePart(store, 5), inlinePart(6, [[0n]])]) });
  await store.checkpoint();
  for (const value of [1n, 2n, 3n])
    await commit(store, { t: withRow(tableIn(store.latest(), 't'), [value]) });
  return { path, store, log: join(path, 'bobbin-2.log'), manifest: join(path, 'bobbin.manifest') };
}

function randomEdit(
  store: Store,
  state: TableState,
  version: number,
  chance: () => number,
  newId: () => number,
): TableState {
  const below = (limit: number) => Math.floor(chance() * limit);
  const datum = () => DATUMS[below(DATUMS.length)];
  const { parts, columns } = state;
  const at = below(parts.length);
  const record = (
    kind: 'added' | 'deleted',
    edited: TableState,
    position: number,
    rows = markRange(0, 1),
  ) => {
    const selections = [{ segment: edited.parts[position].segment, rows }];
    return {
      ...edited,
      changes: {
        version,
        time: below(1e12),
        added: [],
        deleted: [],
        [kind]: selections,
        earlier: state.changes,
      },
    };
  };
  switch (parts.length === 0 ? 0 : below(10)) {
    case 0:
      return record('added', { ...state, parts: parts.toSpliced(at, 0, filePart(store, newId(), 300)) }, at);
    case 1:
    case 2:
    case 3:
      if (parts.at(-1)!.segment.data.kind === 'inline')
        return record('added', withRow(state, [datum()]), parts.length - 1);
      return { ...state, parts: [...parts, inlinePart(newId(), [[datum()]])] };
    case 4: {
      const first = below(200);
      const scattered = marksOf(Uint8Array.from({ length: 30 }, () => below(256)));
      const rows = chance() < 0.7 ? markRange(first, first + 1 + below(20)) : scattered;
      const deleted = chance() < 0.8 ? eitherMarks(parts[at].deleted, rows) : rows;
      return record('deleted', { ...state, parts: parts.with(at, { ...parts[at], deleted }) }, at, rows);
    }
    case 5:
      return { ...state, parts: parts.toSpliced(at, 1 + below(2)) };
    case 6:
      return { ...state, parts: [...parts.slice(at), ...parts.slice(0, at)] };
    case 7:
      return {
        ...state,
        columns: [
          { ...columns.at(-1)!, fill: datum() },
          { id: newId(), fill: datum(), sketch: Uint8Array.of(below(9)) },
        ],
      };
    case 8:
      return { ...state, columns: columns.map((column) => ({ ...column, sketch: Uint8Array.of(below(3)) })) };
    default: {
      const kept = listChanges(state.changes).slice(0, below(4));
      const changes = kept.reduceRight<Change | undefined>(
        (earlier, change) => ({ ...change, earlier }),
        undefined,
      );
      return { ...state, changes, followers: new Map([['view', version]]) };
    }
  }
}

describe('records', () => {
  test('every value comes back exactly, from the log and from the manifest, after the folder moves', async () => {
    const [path, moved] = [join(newFolder(), 'a'), join(newFolder(), 'b')];
    let store = await openWriter(path);
    await commit(store, { t: table('T', 1, [inlinePart(5, [DATUMS]), filePart(store, 6)]) });
    const expected = describeVersion(store.latest());
    await store.close();
    renameSync(path, moved);
    store = await openWriter(moved);
    expect(tableIn(store.latest(), 't').parts[0].segment.data).toStrictEqual({
      kind: 'inline',
      values: [DATUMS],
    });
    await store.checkpoint();
    await store.close();
    expect(await contentsOf(moved)).toBe(expected);
  });

  test.each([1, 2])('a reader follows random edits, several to a save (seed %i)', async (seed) => {
    const path = newFolder();
    const chance = seeded(seed);
    let ids = 0;
    const newId = () => (ids += 2);
    let store = await openWriter(path);
    const reader = await openReader(path);
    for (let save = 0; save < 50; save++) {
      let version = store.latest();
      do {
        const [key, other] = chance() < 0.7 ? ['a', 'b'] : ['b', 'a'];
        const state = tableIn(version, key) ?? table(key, newId());
        const fate = chance();
        if (fate < 0.02) version = changed(version, { [key]: undefined });
        else if (fate < 0.1)
          version = changed(version, {
            [other]: { ...state, name: other },
            [key]: version.relations.get(other),
          });
        else
          version = changed(version, { [key]: randomEdit(store, state, version.number + 1, chance, newId) });
      } while (chance() < 0.6);
      await store.save(version);
      if (chance() < 0.1) await store.checkpoint();
      if (chance() < 0.1) store = await store.close().then(() => openWriter(path));
      expect(describeVersion(reader.latest())).toBe(describeVersion(version));
    }
    await Promise.all([store.close(), reader.close()]);
  });

  test('a small commit is one short write and one sync, however large its table', async () => {
    const path = newFolder();
    const disk = new SimulatedDisk(path);
    replaceDisk(disk);
    const store = await openWriter(path);
    const parts = Array.from({ length: 2000 }, (_, at) => inlinePart(at + 9, [[1n], [2n]]));
    parts[0] = { ...filePart(store, 8, 65_536), deleted: marksOf(new Uint8Array(8000).fill(0x55)) };
    await commit(store, { t: table('t', 1, parts) });
    const before = statSync(join(path, 'bobbin-1.log')).size;
    const steps: string[] = [];
    disk.beforeStep = (step) => steps.push(step);

    const grown = withRow(tableIn(store.latest(), 't'), [3n]);
    const deleted = eitherMarks(parts[0].deleted, markRange(60_001, 60_002));
    await commit(store, {
      t: undefined,
      u: { ...grown, name: 'u', parts: grown.parts.with(0, { ...parts[0], deleted }) },
    });
    await commit(store, {
      u: { ...tableIn(store.latest(), 'u') },
      '1 x': { ...table('x', 9000), isTemporary: true },
    });
    expect(steps).toEqual(['write bobbin-1.log', 'sync bobbin-1.log']);
    expect(statSync(join(path, 'bobbin-1.log')).size - before).toBeLessThan(350);
    expect([...new Map(store.latest().relations).keys()]).toEqual(['u']);
    await store.close();
  });

  test('a checkpoint is wanted once the log outgrows the manifest', async () => {
    const store = await openWriter(newFolder());
    const put = (key: string, id: number, bytes: number) =>
      commit(store, { [key]: table(key, id, [inlinePart(id + 2, [['x'.repeat(bytes)]])]) });
    await put('a', 10, 3e6);
    expect(store.wantsCheckpoint).toBe(true);
    await store.checkpoint();
    await put('b', 20, 2e6);
    expect(store.wantsCheckpoint).toBe(false);
    await put('c', 30, 2e6);
    expect(store.wantsCheckpoint).toBe(true);
    await store.close();
  });

  test('the ids of a dropped table stay used', async () => {
    const { path, store } = await sample();
    await commit(store, { t: undefined });
    await store.checkpoint();
    await store.close();
    const reader = await openReader(path);
    expect(reader.firstFreeId).toBe(7);
    await reader.close();
  });
});

describe('opening', () => {
  const corruptIn = (file: string) => ({ code: 'CORRUPT', message: expect.stringContaining(file) });
  const flip = (bytes: Buffer, at: number) =>
    bytes.map((byte, position) => (position === at ? byte ^ 1 : byte));

  test('damage anywhere in a closed database is CORRUPT, and nothing is touched', async () => {
    const { path, store, log, manifest } = await sample();
    await store.close();
    for (const file of [log, manifest]) {
      const whole = readFileSync(file);
      for (let at = 0; at < whole.length; at += at < 48 ? 3 : 37) {
        const isFormat = file === manifest && at >= 8 && at < 12;
        for (const damaged of isFormat ? [] : [flip(whole, at), whole.subarray(0, at)]) {
          writeFileSync(file, damaged);
          await expect(openWriter(path)).rejects.toMatchObject(corruptIn(file));
          expect(readFileSync(file).equals(damaged)).toBe(true);
        }
      }
      rmSync(file);
      const before = listing(path);
      for (const open of [openWriter, openReader])
        await expect(open(path)).rejects.toMatchObject(corruptIn(file));
      expect(listing(path)).toEqual(before);
      writeFileSync(file, whole);
    }
  });

  test('after a crash, only the last record may be torn', async () => {
    const { path, store, log } = await sample();
    const whole = readFileSync(log);
    await store.close();
    const last = whole.lastIndexOf(0xff, whole.lastIndexOf('REC'));
    for (let at = 32; at < whole.length; at += 7) {
      writeFileSync(log, flip(whole, at));
      if (at < last) await expect(openReader(path)).rejects.toMatchObject(corruptIn(log));
      else expect(await contentsOf(path)).not.toContain('3n');
    }
    writeFileSync(log, whole);
    truncateSync(log, whole.length - 1);
    appendFileSync(log, '?');
    const writer = await openWriter(path);
    await commit(writer, {
      v: { kind: 'view', name: 'v', isTemporary: false, view: { sql: 'FROM t', columnNames: [] } },
    });
    expect(writer.latest().number).toBe(4);
    expect(await contentsOf(path)).toBe(describeVersion(writer.latest()));
    await writer.close();
  });

  test("another database's log is CORRUPT", async () => {
    const [ours, theirs] = [await sample(), await sample()];
    await Promise.all([ours.store.close(), theirs.store.close()]);
    cpSync(theirs.log, ours.log);
    await expect(openWriter(ours.path)).rejects.toMatchObject(corruptIn(ours.log));
  });

  test('a newer format is refused untouched', async () => {
    const { path, store, manifest } = await sample();
    await store.close();
    writeFileSync(manifest, readFileSync(manifest).fill(2, 8, 9));
    const before = [listing(path), statSync(path).mtimeMs];
    for (const open of [openWriter, openReader])
      await expect(open(path)).rejects.toMatchObject({
        code: 'NOT_SUPPORTED',
        message: expect.stringContaining('format 2'),
      });
    expect([listing(path), statSync(path).mtimeMs]).toEqual(before);
  });

  test('what is no database is refused untouched', async () => {
    const path = newFolder();
    mkdirSync(join(path, 'segments'));
    writeFileSync(join(path, 'segments/mine.parquet'), 'mine');
    const before = listing(path);
    for (const [open, name, message] of [
      [openWriter, '', 'holds no database'],
      [openWriter, 'segments/mine.parquet', 'is a file'],
      [openWriter, 'segments/mine.parquet/db', 'not a directory'],
      [openReader, 'absent', 'no database at'],
    ] as const)
      await expect(open(join(path, name))).rejects.toMatchObject({
        code: 'FILE_ERROR',
        message: expect.stringContaining(message),
      });
    expect(listing(path)).toEqual(before);
  });

  test('one of many writers gets the lock, however long the path', async () => {
    const path = join(newFolder(), 'long'.repeat(50));
    const outcomes = await Promise.allSettled(Array.from({ length: 8 }, () => openWriter(path)));
    const codes = outcomes.map((outcome) => (outcome.status === 'rejected' ? outcome.reason.code : 'won'));
    expect(codes.sort((a, b) => a.localeCompare(b))).toEqual([...Array(7).fill('CONFLICT'), 'won']);
    for (const outcome of outcomes) if (outcome.status === 'fulfilled') await outcome.value.close();
    await (await openWriter(path)).close();
    expect(readdirSync(path).sort()).toEqual(['bobbin-1.log', 'bobbin.manifest', 'segments']);
  });
});

describe('readers and dead files', () => {
  test('what has not changed keeps its identity, also across a checkpoint', async () => {
    const { path, store } = await sample();
    await commit(store, { u: table('u', 20, [filePart(store, 22)]) });
    const reader = await openReader(path);
    const first = reader.latest();
    await store.checkpoint();
    expect(reader.latest()).toBe(first);
    for (const checkpoints of [false, true]) {
      await commit(store, { t: withRow(tableIn(store.latest(), 't'), [4n]) });
      if (checkpoints) await store.checkpoint();
      expect(reader.latest().number).toBe(store.latest().number);
      expect(tableIn(reader.latest(), 'u')).toBe(tableIn(first, 'u'));
      expect(tableIn(reader.latest(), 't').parts[0].segment).toBe(tableIn(first, 't').parts[0].segment);
    }
    await Promise.all([store.close(), reader.close()]);
  });

  test('a reader drops a commit that it saw before its sync failed', async () => {
    const path = newFolder();
    const disk = new SimulatedDisk(path);
    replaceDisk(disk);
    const [store, reader] = [await openWriter(path), await openReader(path)];
    disk.beforeStep = (step) => {
      if (!step.startsWith('sync')) return;
      disk.beforeStep = () => {};
      reader.latest();
      throw Object.assign(new Error('i/o error'), { code: 'EIO' });
    };
    await expect(commit(store, { t: table('t', 1) })).rejects.toMatchObject({ code: 'FILE_ERROR' });
    expect(reader.latest().relations.size).toBe(0);
    await Promise.all([store.close(), reader.close()]);
  });

  test('only our own files go, and only those that no version needs', async () => {
    const { path, store } = await sample();
    const live = fileOf(tableIn(store.latest(), 't').parts[0]);
    const [orphan, retired] = [fileOf(filePart(store, 8)), fileOf(filePart(store, 9))];
    const prefix = store.newFilePrefix();
    const strangers = ['notes.txt', 'segments/mine.parquet'].map((name) => join(path, name));
    for (const file of [...strangers, `${prefix}0.parquet`, `${prefix}1.parquet`]) writeFileSync(file, '');
    store.dropUnused(prefix, [{ ...live, path: `${prefix}1.parquet` }]);
    for (const file of [live, retired]) store.retire(file);
    expect([`${prefix}0.parquet`, `${prefix}1.parquet`, retired.path].map(existsSync)).toEqual([
      false,
      true,
      false,
    ]);
    await store.close();
    await (await openWriter(path)).close();
    expect([orphan.path, live.path, ...strangers].map(existsSync)).toEqual([false, true, true, true]);
  });

  test.each(['ten minutes pass', 'the reader leaves'])(
    'a retired file stays, across writers, until %s',
    async (until) => {
      const { path, store } = await sample();
      const reader = await openReader(path);
      const file = fileOf(tableIn(store.latest(), 't').parts[0]);
      await commit(store, { t: undefined });
      store.retire(file);
      await store.close();
      const reopenAfter = async (minutes: number) => {
        vi.setSystemTime(Date.now() + minutes * 60_000);
        await (await openWriter(path)).close();
      };
      await reopenAfter(9);
      expect(existsSync(file.path)).toBe(true);
      if (until === 'the reader leaves') await reader.close();
      await reopenAfter(until === 'the reader leaves' ? 0 : 2);
      expect(readdirSync(join(path, 'segments'))).toEqual([]);
      await reader.close();
    },
  );
});

describe('at each step of a commit, a compaction and a checkpoint', () => {
  const addRows = (store: Store) =>
    commit(
      store,
      Object.fromEntries(['t', 'u'].map((key) => [key, withRow(tableIn(store.latest(), key), [1n])])),
    );
  const subject: Subject<Store> = {
    open: openWriter,
    contents: async (store) => describeVersion(store.latest()),
    actions: [
      (store) =>
        commit(store, {
          t: table('t', 1, [filePart(store, 5), filePart(store, 6), inlinePart(7, [[0n]])]),
          u: table('u', 10, [inlinePart(12, [[0n]])]),
        }),
      addRows,
      async (store) => {
        const state = tableIn(store.latest(), 't');
        await commit(store, { t: { ...state, parts: [filePart(store, 20), state.parts[2]] } });
        for (const part of state.parts.slice(0, 2)) store.retire(fileOf(part));
      },
      (store) => store.checkpoint(),
      addRows,
    ],
  };

  test('a power cut or a failure loses no commit, and shows no part of one', async () => {
    const { steps, states } = await cutPowerAtEachStep(subject, 2);
    expect(steps.filter((step) => step.startsWith('rename'))).toHaveLength(2);
    for (const staysFull of [false, true])
      for (const failing of steps.keys()) await failStep(subject, states, failing, staysFull);
  });

  test('a commit that cannot be undone keeps its files, and says so', async () => {
    const path = newFolder();
    const disk = new SimulatedDisk(path);
    replaceDisk(disk);
    const store = await openWriter(path);
    const part = filePart(store, 5);
    let isBroken = false;
    disk.beforeStep = (step) => {
      isBroken ||= step === 'sync bobbin-1.log';
      if (isBroken && !step.startsWith('remove'))
        throw Object.assign(new Error('i/o error'), { code: 'EIO' });
    };
    await expect(commit(store, { t: table('t', 1, [part]) })).rejects.toMatchObject({
      code: 'FILE_ERROR',
      hint: expect.stringContaining('may be there'),
    });
    store.retire(fileOf(part));
    expect(await contentsOf(path)).toContain('segment 5');
    disk.beforeStep = () => {};
    await store.close();
    expect(await contentsOf(path)).toBe('Map(0) {}');
  });
});
