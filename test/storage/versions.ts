/** Versions made by hand, for tests of the store alone. */
import { readFileSync, writeFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { pino } from 'pino';
import { emptySketch, isMarked, type Marks, NO_MARKS } from '../../operators/index.ts';
import { INTEGER } from '../../planner/index.ts';
import { openStore } from '../../runtime/storage/disk/index.ts';
import { listChanges } from '../../runtime/storage/disk/records/changes.ts';
import type { Part, Relation, Row, Segment, TableState, Version } from '../../runtime/storage/model.ts';
import type { Store } from '../../runtime/storage/store.ts';

const log = pino({ enabled: false });
export const openWriter = (path: string) => openStore(path, { readOnly: false, log });
export const openReader = (path: string) => openStore(path, { readOnly: true, log });

export function table(name: string, id: number, parts: Part[] = []): TableState {
  return {
    kind: 'table',
    name,
    id,
    isTemporary: false,
    definition: { columns: [{ name: 'a', type: INTEGER, notNull: false }], keys: [] },
    columns: [{ id: id + 1, fill: null, sketch: emptySketch() }],
    parts,
    followers: new Map(),
  };
}

export function inlinePart(id: number, values: Row[]): Part {
  const data = { kind: 'inline', values } as const;
  return {
    segment: { id, rows: values.length, bucket: 0, partition: [], columnIds: [2], data },
    deleted: NO_MARKS,
  };
}

/** The store never looks inside a segment's file, so any text will do. */
export function filePart(store: Store, id: number, rows = 100): Part {
  const path = `${store.newFilePrefix()}0.parquet`;
  const text = `segment ${id} `.repeat(20);
  writeFileSync(path, text);
  const columns = [{ nullable: true, range: { min: -(2n ** 100n), max: 7n } }, { nullable: false }];
  const data = { kind: 'file', file: { path, bytes: text.length, checksum: 0xfffffff0 }, columns } as const;
  return {
    segment: { id, rows, bucket: 3, partition: ['x', 5n], columnIds: [2, 3], data },
    deleted: NO_MARKS,
  };
}

export function fileOf({ segment }: Part) {
  if (segment.data.kind !== 'file') throw new Error('Not a file');
  return segment.data.file;
}

export function tableIn(version: Version, key: string) {
  return version.relations.get(key) as TableState;
}

/** The next version. Undefined drops a relation. */
export function changed(version: Version, edits: Record<string, Relation | undefined>): Version {
  const relations = version.relations.with(Object.entries(edits));
  return { number: version.number + 1, relations };
}

export function commit(store: Store, edits: Record<string, Relation | undefined>) {
  return store.save(changed(store.latest(), edits));
}

export function withRow(state: TableState, row: Row): TableState {
  const { segment, deleted } = state.parts.at(-1)!;
  if (segment.data.kind !== 'inline') throw new Error('Not inline');
  const data = { kind: 'inline', values: [...segment.data.values.slice(0, segment.rows), row] } as const;
  return {
    ...state,
    parts: state.parts.with(-1, { segment: { ...segment, rows: segment.rows + 1, data }, deleted }),
  };
}

function markedRows(marks: Marks) {
  const rows = Array.from({ length: marks.bits.length * 8 }, (_, row) => row).filter((row) =>
    isMarked(marks, row),
  );
  return `${marks.count}: ${rows.join()}`;
}

function plainSegment({ data, ...segment }: Segment) {
  if (data.kind === 'inline') return { ...segment, values: data.values.slice(0, segment.rows) };
  if (data.kind === 'memory') throw new Error('In memory');
  return { ...segment, ...data, file: { ...data.file, path: readFileSync(data.file.path, 'latin1') } };
}

function plainRelation(relation: Relation) {
  if (relation.kind !== 'table') return relation;
  return {
    ...relation,
    columns: relation.columns.map((column) => ({
      ...column,
      sketch: Buffer.from(column.sketch).toString('base64'),
    })),
    parts: relation.parts.map(({ segment, deleted }) => [plainSegment(segment), markedRows(deleted)]),
    changes: listChanges(relation.changes).map(({ version, time, added, deleted }) => [
      version,
      time,
      [added, deleted].map((list) =>
        list.map(({ segment, rows }) => [plainSegment(segment), markedRows(rows)]),
      ),
    ]),
  };
}

/** All that a version means, with each file's contents in place of its path. */
export function describeVersion({ relations }: Version) {
  const plain = new Map([...relations].map(([key, relation]) => [key, plainRelation(relation)]));
  return inspect(plain, {
    depth: null,
    sorted: true,
    maxArrayLength: null,
    maxStringLength: null,
    compact: false,
  });
}
