/** How stored numbers become a column's values. `convert.ts` does to values what this does to statistics. */
import {
  listOf,
  mapOf,
  type Range,
  rangeContains,
  rangeOfType,
  type SqlType,
  signedRange,
  structOf,
  VARCHAR,
} from '../../../planner/index.ts';
import { floorQuotient } from '../../functions/wide.ts';
import { FINITE_RANGES } from '../files/unified-types.ts';
import { type Storage, VARIABLE } from './description.ts';

/** In any unit, this timestamp and its negation stand for infinity. */
export const ENDLESS = 2n ** 63n - 1n;

/** `values` are PLAIN. */
export function holdsInfinity(values: Buffer, { type, bytes }: Storage): boolean {
  if (FINITE_RANGES[type.kind] === undefined) return false;
  for (let at = 0; at + bytes <= values.length; at += bytes) {
    const value = bytes === 4 ? BigInt(values.readInt32LE(at)) : values.readBigInt64LE(at);
    if ((value < 0n ? -value : value) === signedRange(8 * bytes).max) return true;
  }
  return false;
}

/** The type with VARCHAR for every BLOB in it. */
export function withBlobsAsText(type: SqlType): SqlType {
  if (type.kind === 'list') return listOf(withBlobsAsText(type.element));
  if (type.kind === 'map') return mapOf(withBlobsAsText(type.key), withBlobsAsText(type.value));
  if (type.kind !== 'struct') return type.kind === 'blob' ? VARCHAR : type;
  return structOf(type.fields.map((field) => ({ name: field.name, type: withBlobsAsText(field.type) })));
}

/** From the bounds of a chunk or a page. Undefined unless they are exact values that can be trusted. */
export function decodeRange(
  low: Buffer | undefined,
  high: Buffer | undefined,
  storage: Storage,
): Range | undefined {
  const [min, max] = [decodeBound(low, storage), decodeBound(high, storage)];
  if (min === undefined || max === undefined || min > max) return undefined;
  const limit = rangeOfType(storage.type);
  return limit && rangeContains(limit, { min, max }) ? { min, max } : undefined;
}

function decodeBound(stored: Buffer | undefined, { layout, bytes }: Storage): bigint | undefined {
  if (stored === undefined || stored.length === 0) return undefined;
  if (bytes !== VARIABLE && stored.length !== bytes) return undefined;
  switch (layout) {
    case 'signed':
      return bytes === 4 ? BigInt(stored.readInt32LE()) : stored.readBigInt64LE();
    case 'unsigned':
      return bytes === 4 ? BigInt(stored.readUInt32LE()) : stored.readBigUInt64LE();
    case 'bigEndian':
      return BigInt.asIntN(8 * stored.length, BigInt(`0x${stored.toString('hex')}`));
    case 'millis':
    case 'nanos': {
      const ticks = bytes === 4 ? BigInt(stored.readInt32LE()) : stored.readBigInt64LE();
      if (ticks === ENDLESS || ticks === -ENDLESS) return ticks;
      if (ticks < -ENDLESS) return undefined;
      return layout === 'millis' ? ticks * 1000n : floorQuotient(ticks, 1000n);
    }
    default:
      return undefined;
  }
}
