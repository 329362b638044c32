/** Casts to and from JSON. JavaScript opens one level of a document, and ordinary casts finish its parts. */
import {
  BOOLEAN,
  isJson,
  isNested,
  isNumeric,
  isUnnamed,
  JSON_TYPE,
  type SqlType,
  type StructType,
  VARCHAR,
} from '../../../planner/index.ts';
import { Choice, type Emitter, expect, nullFlag, type Unpacked, type Value } from '../../values/index.ts';
import { i32 } from '../../wasm/index.ts';
import { withNumbersRespelled } from '../json/numbers.ts';
import { type Json, JsonNumber, JsonObject, parseJson, printJson, tryParseJson } from '../json/parse.ts';
import { isSurelyJson } from '../json/scan.ts';
import { scanText } from './from-text.ts';
import { valueOfWords } from './host.ts';
import { castOpened, withParts } from './nested.ts';
import { nearestEven } from './rare.ts';
import { type Caster, type CastRequest, hostCast, Refusal } from './request.ts';
import { jsonOf } from './to-json.ts';

const checkJson = hostCast('check JSON', ({ orNull }) => (text) => {
  const json = orNull ? tryParseJson(text as string) : parseJson(text as string);
  return json === undefined ? null : true;
});

const writeJson = hostCast(
  'write JSON',
  ({ from }, timeZone) =>
    (value) =>
      printJson(jsonOf(value, from, timeZone)),
);

export function castToJson(e: Emitter, value: Value, request: CastRequest): Value {
  if (request.from.kind !== 'varchar') return writeJson(e, value, request);
  const isNull = e.f.let(i32(0));
  e.f.if(isSurelyJson(e, expect('text', value)).isZero(), () =>
    isNull.set(nullFlag(checkJson(e, value, request, BOOLEAN))),
  );
  return request.orNull ? { ...value, isNull } : value;
}

/** JSON's `null` becomes NULL. */
export function castFromJson(e: Emitter, value: Value, request: CastRequest, cast: Caster): Value {
  const { to } = request;
  const opened = isNested(to) ? withParts(to, partType, VARCHAR) : VARCHAR;
  const inTwoSteps = (): Value =>
    castOpened(e, openJson(e, value, request, opened), { ...request, from: opened }, cast);
  if (!isNumeric(to)) return inTwoSteps();
  const choice = new Choice(e);
  e.f.block((done) => {
    e.f.block((miss) => {
      const word = e.f.let(scanText(e.f, expect('text', value), to, miss));
      choice.set(valueOfWords(to, word, word.shr(63)));
      done.jump();
    });
    choice.set(inTwoSteps());
  });
  return choice.result();
}

/** A string that is a part loses its quotes, though a whole document cast to VARCHAR keeps them. */
function partType(wanted: SqlType): SqlType {
  return wanted.kind === 'varchar' ? wanted : JSON_TYPE;
}

const openJson = hostCast('open JSON', ({ to, orNull }) => (text) => {
  const json = parseJson(text as string);
  if (json === null) return null;
  switch (to.kind) {
    case 'list':
      return Array.isArray(json)
        ? json.map((part) => partText(part, to.element))
        : new Refusal('it is not an array');
    case 'map':
      if (!(json instanceof JsonObject)) return new Refusal('it is not an object');
      return json.entries.map(([key, part]) => [key, partText(part, to.value)]);
    case 'struct':
      return openStruct(json, to, orNull);
    default:
      return scalarText(json, to);
  }
});

function partText(json: Json, wanted: SqlType): string | null {
  const isBare = typeof json === 'string' && wanted.kind === 'varchar' && !isJson(wanted);
  return json === null || isBare ? json : printJson(withNumbersRespelled(json));
}

/** CAST wants exactly the struct's keys. TRY_CAST takes those that it finds. */
function openStruct(json: Json, to: StructType, isLenient: boolean): Unpacked | Refusal {
  if (isUnnamed(to)) {
    if (!Array.isArray(json)) return new Refusal('it is not an array');
    if (!isLenient && json.length > to.fields.length) return new Refusal('it has too many elements');
    return to.fields.map(({ type }, at) => partText(json[at] ?? null, type));
  }
  if (!(json instanceof JsonObject)) return new Refusal('it is not an object');
  const parts = to.fields.map(({ name }) => json.get(name));
  if (!isLenient) {
    const stray = json.entries.find(([key]) => !to.fields.some(({ name }) => name === key));
    if (stray !== undefined) return new Refusal(`there is no field "${stray[0]}"`);
    if (parts.includes(undefined))
      return new Refusal(`it lacks "${to.fields[parts.indexOf(undefined)].name}"`);
    if (json.entries.length > parts.length) return new Refusal('it repeats a key');
  }
  return to.fields.map(({ type }, at) => partText(parts[at] ?? null, type));
}

/** The text whose cast gives what a number, a boolean or a string should become. */
function scalarText(json: Json, to: SqlType): string | Refusal {
  if (typeof json === 'string') return json;
  if (to.kind === 'interval' || to.kind === 'uuid') return new Refusal('it is not a string');
  const isInteger = to.kind === 'integer' || to.kind === 'uhugeint';
  if (typeof json === 'boolean' && (isInteger || isNumeric(to))) return json ? '1' : '0';
  if (!(json instanceof JsonNumber)) return printJson(json);
  const number = Number(json.text);
  if (to.kind === 'boolean') return String(number !== 0);
  return isInteger && Math.abs(number % 1) === 0.5 ? String(nearestEven(number)) : json.text;
}
