/**
 * CAST and TRY_CAST. Ordinary values are converted by generated code; rare spellings, and the text of
 * floats, timestamps and intervals, by JavaScript.
 */
import { internalError, isNumeric, type SqlType, sameType, typeName } from '../../../planner/index.ts';
import { type Emitter, expect, type Value } from '../../values/index.ts';
import type { I32 } from '../../wasm/index.ts';
import { castText } from './from-text.ts';
import { raiseCastError, wordsOfValue } from './host.ts';
import { castNumber, castTime, type FailIf } from './numbers.ts';
import { castToText } from './to-text.ts';
import { typeCode } from './type-code.ts';

export { formatDatum, formatUnpacked } from './format.ts';
export { scanText } from './from-text.ts';
export { quoteValue } from './host.ts';
export { parseDatum } from './parse.ts';
export { code, repeated, type Span } from './scan-number.ts';

function familyOf(type: SqlType): string {
  if (isNumeric(type) || type.kind === 'boolean') return 'number';
  return type.kind === 'date' ? 'timestamp' : type.kind;
}

export function canCast(from: SqlType, to: SqlType): boolean {
  if (from.kind === 'null') return true;
  if (to.kind === 'null') return false;
  return from.kind === 'varchar' || to.kind === 'varchar' || familyOf(from) === familyOf(to);
}

/** The value is neither NULL nor coded. The result can be NULL only under `orNull`, and only if the cast can fail. */
export function emitCast(e: Emitter, value: Value, from: SqlType, to: SqlType, orNull: boolean): Value {
  if (sameType(from, to)) return value;
  if (!canCast(from, to)) throw internalError(`Cannot cast ${typeName(from)} to ${typeName(to)}`);
  const { f } = e;
  let isNull: I32 | undefined;
  const failIf: FailIf = (condition) => {
    if (orNull) {
      isNull = f.let(isNull?.or(condition) ?? condition);
      return;
    }
    f.if(condition, () => {
      f.call(raiseCastError, typeCode(from), typeCode(to), ...wordsOfValue(value));
      f.unreachable();
    });
  };
  const result = convert(e, value, from, to, failIf);
  return { ...result, isNull };
}

function convert(e: Emitter, value: Value, from: SqlType, to: SqlType, failIf: FailIf): Value {
  if (to.kind === 'varchar') return castToText(e, value, from);
  if (from.kind === 'varchar') return castText(e.f, expect('text', value), to, failIf);
  if (familyOf(from) === 'timestamp') return castTime(e.f, expect('exact', value), from, to, failIf);
  return castNumber(e.f, value, from, to, failIf);
}
