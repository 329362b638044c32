/** Names for rows, which are the same only if the rows are: in any process, and of any database. */
import { createHash, randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import { datumKey } from '../../planner/index.ts';
import type { Part, Segment } from '../storage/model.ts';

const ofSegments = new WeakMap<Segment, string>();
const ofParts = new WeakMap<Part, string>();

export function digest(...pieces: readonly (string | Uint8Array)[]): string {
  const hash = createHash('sha256');
  for (const piece of pieces) hash.update(`${piece.length}:`).update(piece);
  return hash.digest('hex').slice(0, 32);
}

export function fingerprintOf(part: Part): string {
  const { segment, deleted } = part;
  const own = ofSegments.get(segment) ?? digest(identityOf(segment), segment.columnIds.join());
  const fingerprint = ofParts.get(part) ?? digest(own, withoutLastZeros(deleted.bits));
  ofSegments.set(segment, own);
  ofParts.set(part, fingerprint);
  return fingerprint;
}

/** A file's name has a random part. Ids would not do, since a copy of a database draws the same ones. */
function identityOf({ data, rows }: Segment): string {
  if (data.kind === 'memory') return randomUUID();
  if (data.kind === 'file') return `${basename(data.file.path)} ${data.file.checksum}`;
  return JSON.stringify(data.values.slice(0, rows).map((row) => row.map(datumKey)));
}

function withoutLastZeros(bits: Uint8Array): Uint8Array {
  return bits.subarray(0, bits.findLastIndex((byte) => byte !== 0) + 1);
}
