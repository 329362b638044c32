import { SqlError } from '../../../../planner/index.ts';

const MAX_SIZE = 2 ** 31 - 2 ** 17;

/** Offsets have 32 bits, and are signed. */
export function checkedSize(size: number | bigint): number {
  if (size <= MAX_SIZE) return Number(size);
  throw new SqlError('LIMIT_EXCEEDED', 'Rows of over 2 GB cannot be written at once');
}
