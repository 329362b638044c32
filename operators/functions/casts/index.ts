/**
 * CAST and TRY_CAST. Ordinary values are converted by generated code, and nested values by the casts of their
 * parts. Rare spellings, most of JSON, and the text of intervals are left to JavaScript.
 */
import { internalError, isJson, isNested, type SqlType, typeName } from '../../../planner/index.ts';
import { type Emitter, expect, unlessNull, type Value } from '../../values/index.ts';
import type { I32 } from '../../wasm/index.ts';
import { castText } from './from-text.ts';
import { raiseCastError, wordsOfValue } from './host.ts';
import { castFromJson, castToJson } from './json.ts';
import { castToNested, keepsBytes } from './nested.ts';
import { castNumber, type FailIf } from './numbers.ts';
import { castRarely, isRare } from './rare.ts';
import type { Caster, CastRequest } from './request.ts';
import { canCast } from './rules.ts';
import { castTimes } from './times.ts';
import { castToText } from './to-text.ts';
import { typeCode } from './type-code.ts';

export { formatDatum, formatUnpacked } from './format.ts';
export { scanText } from './from-text.ts';
export { quoteValue } from './host.ts';
export { keyProblem } from './nested.ts';
export { parseDatum } from './parse.ts';
export { scanWallClock } from './scan-time.ts';
export { parseAny } from './parse-any.ts';
export { canCast } from './rules.ts';
export { code, repeated, type Span } from './scan-number.ts';

/**
 * The value is neither NULL nor coded. The result can be NULL only from JSON, or under `orNull` if the cast
 * can fail.
 */
export function emitCast(e: Emitter, value: Value, from: SqlType, to: SqlType, orNull: boolean): Value {
  if (!canCast(from, to)) throw internalError(`Cannot cast ${typeName(from)} to ${typeName(to)}`);
  if (from.kind === 'null') return e.constant(null, to);
  if (keepsBytes(from, to)) return value;
  const request = { from, to, orNull };
  if (isJson(to)) return castToJson(e, value, request);
  if (isJson(from)) return castFromJson(e, value, request, castPart);
  if (isNested(to)) return castToNested(e, value, request, castPart);
  return isRare(from, to) ? castRarely(e, value, request) : castFlat(e, value, request);
}

const castPart: Caster = (e, value, { from, to, orNull }) =>
  unlessNull(e, value.isNull, () => emitCast(e, { ...value, isNull: undefined }, from, to, orNull));

function castFlat(e: Emitter, value: Value, { from, to, orNull }: CastRequest): Value {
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
  const result = castTimes(e, value, from, to, failIf) ?? convert(e, value, from, to, failIf);
  return { ...result, isNull };
}

function convert(e: Emitter, value: Value, from: SqlType, to: SqlType, failIf: FailIf): Value {
  if (to.kind === 'varchar') return castToText(e, value, from);
  if (from.kind === 'varchar') return castText(e.f, expect('text', value), to, failIf);
  return castNumber(e.f, value, from, to, failIf);
}
