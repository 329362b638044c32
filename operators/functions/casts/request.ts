/** What every kind of cast is given, and the means to leave one to JavaScript. */
import type { SqlType } from '../../../planner/index.ts';
import type { Emitter, Unpacked, Value } from '../../values/index.ts';
import { onHost } from '../on-host.ts';
import { formatUnpacked } from './format.ts';
import { castError } from './host.ts';

export interface CastRequest {
  readonly from: SqlType;
  readonly to: SqlType;
  /** TRY_CAST. */
  readonly orNull: boolean;
}

/** Casts a value that may be NULL. Casts that are made of others are handed one. */
export type Caster = (e: Emitter, value: Value, request: CastRequest) => Value;

/** What a conversion gives for a value that it cannot convert. */
export class Refusal {
  constructor(readonly reason?: string) {}
}

export type Conversion = (value: Unpacked) => Unpacked | Refusal;

/** `gives` is the type of the conversion's result, when that is only a step on the way. */
type HostCast = (e: Emitter, value: Value, request: CastRequest, gives?: SqlType) => Value;

/** Call this at the top level of a file, as `onHost`. The value is never NULL. */
export function hostCast(
  name: string,
  prepare: (request: CastRequest, timeZone: string) => Conversion,
): HostCast {
  const emit = onHost<CastRequest>(`cast ${name}`, ({ options: request, timeZone }) => {
    const convert = prepare(request, timeZone);
    return ([value]) => {
      const result = convert(value);
      if (!(result instanceof Refusal)) return result;
      if (request.orNull) return null;
      throw castError(formatUnpacked(value, request.from), request.from, request.to, result.reason);
    };
  });
  return (e, value, request, gives = request.to) =>
    emit(e, [value], { type: gives, args: [{ type: request.from }] }, request);
}
