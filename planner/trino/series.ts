import type { Series } from '../plan/index.ts';
import type { Fragment } from './fragments.ts';

/** The most that one `sequence` gives. */
const SEQUENCE_LENGTH = 10_000n;

/** `range`, as a cross join of sequences. */
export function sequence({
  start,
  step,
  count,
}: Series): Partial<Fragment> & { from: string; read: () => string } {
  const levels: string[] = [];
  let place = '0';
  for (let unit = 1n; levels.length === 0 || unit < count; unit *= SEQUENCE_LENGTH) {
    const last = (count - 1n) / unit;
    const name = `s${levels.length}`;
    levels.push(
      `UNNEST(sequence(0, ${last < 0n ? 0n : last < SEQUENCE_LENGTH ? last : SEQUENCE_LENGTH - 1n})) ${name}(i)`,
    );
    place += ` + ${name}.i * ${unit}`;
  }
  return {
    from: `(SELECT ${place} AS place FROM ${levels.join(' CROSS JOIN ')} WHERE ${place} < ${count})`,
    read: () => `(bigint '${start}' + place * bigint '${step}')`,
    order: [{ column: 'place', direction: 'ASC' }],
  };
}
