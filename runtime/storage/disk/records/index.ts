/**
 * A record is the difference between two versions, as JSON. The log holds one for each save, and the manifest holds
 * the difference from nothing. Versions share what has not changed, so `===` finds it without looking inside.
 */
import { required } from '../../../../planner/index.ts';
import { EMPTY_VERSION, type Relation, type Segment, type Version } from '../../model.ts';
import { decodeRelation, encodeRelation, lineageOf, type RelationJson, segmentsOf } from './relations.ts';
import type { Decoding, Encoding } from './segments.ts';
import { lastingIn } from '../../relations.ts';

export type { Decoding };

/** What is on disk. */
export interface Saved {
  readonly version: Version;
  /** It never falls, so not even a dropped table's ids are used again. */
  readonly firstFreeId: number;
}

export const NOTHING_SAVED: Saved = { version: EMPTY_VERSION, firstFreeId: 1 };

/** `was` is the key of the relation that this one is an edit of. */
type PutJson = RelationJson & { readonly key: string; readonly name: string; readonly was?: string };

interface RecordJson {
  readonly version: number;
  readonly firstFreeId: number;
  readonly dropped?: readonly string[];
  readonly put: readonly PutJson[];
}

export interface Difference {
  readonly text: string;
  readonly isEmpty: boolean;
  readonly newFiles: readonly string[];
  /** What is on disk once the record is. */
  readonly saved: Saved;
}

export function encodeRecord(before: Saved, next: Version, segmentFolder: string): Difference {
  const version = { ...next, relations: lastingIn(next.relations) };
  const old = before.version.relations;
  const dropped: string[] = [];
  const keysByLineage = new Map<number | undefined, string>();
  const updates = version.relations.since(old);
  for (const [key, relation] of updates) {
    const earlier = old.get(key);
    if (relation === undefined) dropped.push(key);
    if (earlier !== undefined) keysByLineage.set(lineageOf(earlier), key);
  }
  keysByLineage.delete(undefined);

  const encoding: Encoding = { segmentFolder, newFiles: [], firstFreeId: before.firstFreeId };
  const put: PutJson[] = [];
  for (const [key, relation] of updates) {
    if (relation === undefined) continue;
    const was = keysByLineage.get(lineageOf(relation));
    const json = encodeRelation(was === undefined ? undefined : old.get(was), relation, encoding);
    const isSame = was === key && old.get(key)?.name === relation.name && Object.values(json).every(isBlank);
    if (!isSame) put.push({ key, name: relation.name, was, ...json });
  }

  const { firstFreeId, newFiles } = encoding;
  const record: RecordJson = {
    version: version.number,
    firstFreeId,
    dropped: dropped.length > 0 ? dropped : undefined,
    put,
  };
  const isEmpty = dropped.length + put.length === 0;
  return { text: JSON.stringify(record), isEmpty, newFiles, saved: { version, firstFreeId } };
}

function isBlank(edit: object): boolean {
  return Object.values(edit).every((field) => field === undefined);
}

export function applyRecord(before: Saved, text: string, decoding: Decoding): Saved {
  const { version, firstFreeId, dropped = [], put } = JSON.parse(text) as RecordJson;
  const old = before.version.relations;
  const updates = new Map<string, Relation | undefined>(dropped.map((key) => [key, undefined]));
  for (const json of put) {
    const was = json.was === undefined ? undefined : required(old.get(json.was), `the relation ${json.was}`);
    updates.set(json.key, decodeRelation(json, json.name, was, decoding));
  }
  return { version: { number: version, relations: old.with(updates) }, firstFreeId };
}

/** Whether they would be written alike. */
export function isSameRelation(a: Relation, b: Relation, segmentFolder: string): boolean {
  const text = (relation: Relation): string =>
    JSON.stringify(encodeRelation(undefined, relation, { segmentFolder, newFiles: [], firstFreeId: 0 }));
  return a.name === b.name && text(a) === text(b);
}

/** One may come several times. */
export function* segmentsIn(version: Version): Generator<Segment> {
  for (const relation of version.relations.values()) yield* segmentsOf(relation);
}
