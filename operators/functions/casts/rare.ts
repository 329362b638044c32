/** The casts that JavaScript does whole: those of a BLOB or a UHUGEINT, and the text of nested values. */
import {
  isNested,
  rangeOfType,
  required,
  type SqlType,
  scaleOf,
  UNSIGNED_BIAS,
} from '../../../planner/index.ts';
import type { Unpacked } from '../../values/index.ts';
import { holds } from '../wide.ts';
import { formatUnpacked } from './format.ts';
import { parseBlob } from './parse.ts';
import { hostCast, Refusal } from './request.ts';

const UUID_BYTES = 16;

export function isRare(from: SqlType, to: SqlType): boolean {
  if (from.kind === 'blob' || to.kind === 'blob' || isNested(from)) return true;
  return (from.kind === 'uhugeint' || to.kind === 'uhugeint') && from.kind !== 'varchar';
}

export const castRarely = hostCast('rarely', ({ from, to }, timeZone) => {
  if (to.kind === 'varchar') return (value) => formatUnpacked(value, from, timeZone);
  if (from.kind === 'varchar') {
    return (text) =>
      parseBlob(text as string) ?? new Refusal('write bytes outside ASCII, and a backslash, as \\xFF');
  }
  if (from.kind === 'blob') return (bytes) => uuidOfBytes(bytes as Uint8Array);
  if (to.kind === 'blob') return (uuid) => bytesOfUuid(uuid as bigint);
  if (from.kind === 'uuid' || to.kind === 'uuid') return (value) => value;
  if (from.kind === 'uhugeint') return (value) => fromUnsigned((value as bigint) + UNSIGNED_BIAS, to);
  return (value) => {
    const whole = wholeOf(value, from);
    return whole === undefined ? new Refusal() : within(to, whole - UNSIGNED_BIAS);
  };
});

function uuidOfBytes(bytes: Uint8Array): bigint | Refusal {
  if (bytes.length !== UUID_BYTES) return new Refusal(`a UUID has ${UUID_BYTES} bytes`);
  return BigInt(`0x${Buffer.from(bytes).toString('hex')}`) - UNSIGNED_BIAS;
}

function bytesOfUuid(uuid: bigint): Uint8Array {
  return Buffer.from((uuid + UNSIGNED_BIAS).toString(16).padStart(2 * UUID_BYTES, '0'), 'hex');
}

function within(type: SqlType, value: bigint): bigint | Refusal {
  return holds(required(rangeOfType(type), 'range'), value) ? value : new Refusal();
}

function fromUnsigned(value: bigint, to: SqlType): Unpacked | Refusal {
  if (to.kind === 'boolean') return value !== 0n;
  if (to.kind !== 'float') return within(to, value * 10n ** BigInt(scaleOf(to)));
  const number = to.bits === 32 ? Math.fround(Number(value)) : Number(value);
  return Number.isFinite(number) ? number : new Refusal();
}

function wholeOf(value: Unpacked, type: SqlType): bigint | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? BigInt(nearestEven(value)) : undefined;
  if (typeof value !== 'bigint') return value === true ? 1n : 0n;
  const unit = 10n ** BigInt(scaleOf(type));
  return (value + (value < 0n ? -unit : unit) / 2n) / unit;
}

/** As a DOUBLE is cast to an integer. */
export function nearestEven(number: number): number {
  const rounded = Math.round(number);
  return rounded - number === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}
