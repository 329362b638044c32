/** What follows USING SAMPLE or TABLESAMPLE. */
import type { Cursor } from './cursor.ts';
import { errorAt } from './errors.ts';
import type { Sample } from './syntax.ts';

export function parseSample(cursor: Cursor): Sample {
  const at = cursor.peek();
  let method = acceptMethod(cursor);
  const isEnclosed = cursor.accept('(');
  const size = parseNumber(cursor);
  const unit = cursor.acceptOneOf('%', 'percent', 'rows');
  // In the standard's `BERNOULLI (10)`, the number is a percentage.
  const isPercent = unit === undefined ? (method ?? 'reservoir') !== 'reservoir' : unit !== 'rows';
  if (isEnclosed) cursor.expect(')');
  let seed: number | undefined;
  if (method === undefined && cursor.accept('(')) {
    method = acceptMethod(cursor);
    if (method === undefined) throw cursor.unexpected('BERNOULLI, SYSTEM or RESERVOIR');
    if (cursor.accept(',')) seed = parseNumber(cursor);
    cursor.expect(')');
  }
  if (cursor.accept('repeatable')) [seed] = cursor.parenthesized(() => parseNumber(cursor));
  if (isPercent && size > 100) throw errorAt('SQL_SYNTAX', 'A sample cannot exceed 100 percent', at);
  if (!isPercent && (method ?? 'reservoir') !== 'reservoir') {
    throw errorAt('SQL_SYNTAX', 'This sampling method takes a percentage', at, 'Write 10 PERCENT.');
  }
  return { at, size, isPercent, isExact: !isPercent || method === 'reservoir', seed };
}

function acceptMethod(cursor: Cursor): string | undefined {
  return cursor.acceptOneOf('bernoulli', 'system', 'reservoir');
}

function parseNumber(cursor: Cursor): number {
  if (cursor.peek().kind !== 'number') throw cursor.unexpected('a number');
  return Number(cursor.next().text.replaceAll('_', ''));
}
