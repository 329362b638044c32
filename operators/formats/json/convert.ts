/** Decides what any JSON value becomes. The kernels give the same answers for the values that they accept. */
import {
  type Datum,
  isJson,
  isNested,
  isNumeric,
  isUnnamed,
  type MapType,
  scaleOf,
  typeName,
} from '../../../planner/index.ts';
import { quoteValue } from '../../functions/casts/index.ts';
import { keyProblem } from '../../functions/casts/nested.ts';
import { type Json, JsonNumber, JsonObject, printJson } from '../../functions/json/parse.ts';
import { type Unpacked, unpack } from '../../values/index.ts';
import type { Form } from './description.ts';
import { fitsDouble, readText } from './lossless.ts';

/** A value that its form cannot hold. */
export class Misfit extends Error {
  constructor(
    message: string,
    /** Whether inference would have made room for it. */
    readonly isLate: boolean,
    readonly hint: string,
  ) {
    super(message);
  }
}

const LATE_HINT = 'Pass sample_size=-1 to infer the types from every row, or set columns.';

/** A `path` names a place in the row for messages. It is empty for the row itself. */
export class Converter {
  private readonly positions = new Map<Form, Map<string | undefined, number>>();

  constructor(private readonly ignoresErrors: boolean) {}

  value(json: Json, form: Form, path: string): Unpacked {
    if (json === null) return null;
    const value = this.tryValue(json, form, path);
    if (value !== undefined) return value;
    this.refuseType(json, form, path);
    return null;
  }

  /** The value of each field. `wanted` tells which fields matter, and for -1 whether keys that it lacks do. */
  members(json: Json, form: Form, path: string, wanted: (field: number) => boolean): (Json | undefined)[] {
    const members = form.parts.map((): Json | undefined => undefined);
    if (!(json instanceof JsonObject)) {
      this.refuseType(json, form, path);
      return members;
    }
    const positions = this.positions.get(form) ?? new Map(form.parts.map(({ key }, field) => [key, field]));
    this.positions.set(form, positions);
    for (const [key, value] of json.entries) {
      const field = positions.get(key) ?? -1;
      if (!wanted(field)) continue;
      if (field < 0) throw new Misfit(`the key "${within(path, key)}" is not in the sample`, true, LATE_HINT);
      if (members[field] === undefined) members[field] = value;
      else this.refuseRepeat(within(path, key));
    }
    return members;
  }

  private tryValue(json: Json, form: Form, path: string): Unpacked | undefined {
    const { type, parts } = form;
    if (type.kind === 'map')
      return json instanceof JsonObject ? this.map(json, type, parts[0], path) : undefined;
    if (type.kind === 'list')
      return Array.isArray(json)
        ? json.map((element) => this.value(element, parts[0], `${path}[]`))
        : undefined;
    if (type.kind !== 'struct') return scalarOf(json, form);
    if (!(isUnnamed(type) ? Array.isArray(json) && json.length <= parts.length : json instanceof JsonObject))
      return undefined;
    const members = Array.isArray(json)
      ? json
      : this.members(json, form, path, (field) => field >= 0 || form.inferred);
    return parts.map((part, field) => this.value(members[field] ?? null, part, within(path, part.key)));
  }

  private map(json: JsonObject, type: MapType, values: Form, path: string): Unpacked | undefined {
    const entries = new Map<string, Unpacked[]>();
    for (const [key, value] of json.entries) {
      if (entries.has(key)) this.refuseRepeat(within(path, key));
      else {
        const datum = scalarOf(key, {
          type: type.key,
          inferred: false,
          parts: [],
          timeZone: values.timeZone,
        });
        // A nested key stands there as its cast to text, which is read packed.
        const read = isNested(type.key) ? unpack(datum ?? null, type.key) : datum;
        entries.set(key, [read ?? null, this.value(value, values, within(path, key))]);
      }
    }
    const map = [...entries.values()];
    return type.key.kind === 'varchar' || keyProblem(map, type) === undefined ? map : undefined;
  }

  private refuseType(json: Json, { type, inferred }: Form, path: string): void {
    if (this.ignoresErrors && !inferred) return;
    const place = path === '' ? 'the row' : `"${path}"`;
    const expected = path === '' && type.kind === 'struct' ? 'an object' : typeName(type);
    const hint = inferred
      ? LATE_HINT
      : 'Give it another type in columns, or pass ignore_errors=true to read NULL.';
    throw new Misfit(`${place} should be ${expected}, but is ${quoteValue(printJson(json))}`, inferred, hint);
  }

  private refuseRepeat(path: string): void {
    if (this.ignoresErrors) return;
    const hint = "Pass ignore_errors=true to keep the first, or read the object as 'JSON' in columns.";
    throw new Misfit(`the key "${path}" is repeated`, false, hint);
  }
}

function within(path: string, key = ''): string {
  return path === '' ? key : `${path}.${key}`;
}

function scalarOf(json: Json, form: Form): Datum | undefined {
  const { type, inferred } = form;
  if (isJson(type)) return printJson(json);
  if (type.kind === 'varchar')
    return typeof json === 'string' ? json : inferred ? undefined : printJson(json);
  if (typeof json === 'boolean' && type.kind === 'boolean') return json;
  if (json instanceof JsonNumber && isNumeric(type)) return numberOf(json.text, form);
  if (inferred) return typeof json === 'string' ? readText(json, form, true) : undefined;
  const text = typeof json === 'string' ? json : json instanceof JsonNumber ? json.text : undefined;
  if (typeof json === 'boolean' && isNumeric(type)) return numberOf(String(Number(json)), form);
  if (text === undefined || type.kind === 'null') return undefined;
  return isNumeric(type) ? numberOf(text, form) : readText(text, form, false);
}

/** Not even a declared integer rounds a fraction away. */
function numberOf(text: string, form: Form): Datum | undefined {
  const { type, inferred } = form;
  if (inferred && type.kind === 'float') return fitsDouble(text) ? Number(text) : undefined;
  const isPlain = /^-?\d+(\.\d+)?$/.test(text);
  const decimals = isPlain ? (text.split('.').at(1) ?? '') : '';
  if (inferred && (!isPlain || decimals.length > scaleOf(type))) return undefined;
  if (type.kind === 'integer' && (isPlain ? /[1-9]/.test(decimals) : Number(text) % 1 !== 0))
    return undefined;
  return readText(text, form, false);
}
