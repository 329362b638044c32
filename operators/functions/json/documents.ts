/** Functions of whole JSON documents. */
import { BOOLEAN, JSON_TYPE, type SqlType, VARCHAR } from '../../../planner/index.ts';
import { Choice, expect, type Unpacked } from '../../values/index.ts';
import { i32 } from '../../wasm/index.ts';
import type { ScalarFunction } from '../definition.ts';
import { type HostEmit, onHost } from '../on-host.ts';
import { type Overload, scalar, type Traits } from '../overloads.ts';
import { documentType, printed, typeOfJson } from './extract.ts';
import { respelled, withNumbersRespelled } from './numbers.ts';
import { type Json, JsonNumber, JsonObject, parseJson, printJson, tryParseJson } from './parse.ts';
import { descendantsOf } from './path.ts';
import { isSurelyJson } from './scan.ts';

/** Whether `json` has all that `part` has, and perhaps more. The order of an array does not count. */
function covers(json: Json | undefined, part: Json): boolean {
  if (part instanceof JsonNumber) return json instanceof JsonNumber && respelled(json) === respelled(part);
  if (part instanceof JsonObject)
    return json instanceof JsonObject && part.entries.every(([key, value]) => covers(json.get(key), value));
  if (!Array.isArray(part)) return json === part;
  return Array.isArray(json) && part.every((wanted) => json.some((element) => covers(element, wanted)));
}

/** RFC 7396. As in DuckDB, the keys that the patch names come last. */
function patched(json: Json | undefined, patch: Json): Json {
  if (!(patch instanceof JsonObject)) return patch;
  const entries = json instanceof JsonObject ? json.entries : [];
  const [before, named] = [new Map(entries.toReversed()), new Map(patch.entries)];
  const changes = patch.entries.filter(([, value]) => value !== null);
  return new JsonObject([
    ...entries.filter(([key]) => !named.has(key)),
    ...changes.map(([key, value]) => [key, patched(before.get(key), value)] as const),
  ]);
}

/** As in DuckDB, a patch replaces a whole document that is not an object, nulls and all. */
function mergePatches(texts: readonly Unpacked[]): Unpacked {
  const documents = texts.map((text) => (text === null ? undefined : parseJson(text as string)));
  const merged = documents.reduce((json, patch) =>
    json instanceof JsonObject && patch !== undefined ? patched(json, patch) : patch,
  );
  return merged === undefined ? null : printed(merged);
}

/** The one structure that all these values have. */
function structureOf(values: readonly Json[]): Json {
  const present = values.filter((value) => value !== null);
  const types = [...new Set(present.map(typeOfJson))];
  if (types.length > 1) {
    if (!present.every((value) => value instanceof JsonNumber)) return 'JSON';
    return types.includes('DOUBLE') ? 'DOUBLE' : 'HUGEINT';
  }
  if (types[0] === 'ARRAY') return [structureOf(present.flat())];
  if (types[0] !== 'OBJECT') return types[0] ?? 'NULL';
  const byKey = new Map<string, Json[]>();
  for (const [key, value] of present.flatMap((object) => (object as JsonObject).entries)) {
    if (!byKey.has(key)) byKey.set(key, []);
    byKey.get(key)?.push(value);
  }
  return byKey.size === 0
    ? 'JSON'
    : new JsonObject([...byKey].map(([key, members]) => [key, structureOf(members)]));
}

function ofDocuments(count: number | 'many', returns: SqlType, emit: HostEmit<undefined>): Overload {
  return {
    parameters: count === 'many' ? ['JSON', 'JSON', '…'] : Array.from({ length: count }, () => 'JSON'),
    resolve: (args) =>
      (count === 'many' ? args.length > 1 : args.length === count)
        ? { parameters: args.map(documentType), returns }
        : undefined,
    emit,
  };
}

function ofTrees(
  name: string,
  count: number,
  returns: SqlType,
  compute: (...documents: Json[]) => Unpacked,
  traits: Traits,
): ScalarFunction {
  const emit = onHost(name, () => (texts) => compute(...texts.map((text) => parseJson(text as string))));
  return scalar(name, [ofDocuments(count, returns, emit)], { canFail: true, ...traits });
}

const isValidOnHost = onHost(
  'json_valid',
  () =>
    ([text]) =>
      tryParseJson(text as string) !== undefined,
);

const VALID = ofDocuments(1, BOOLEAN, (e, args, call) => {
  const choice = new Choice(e);
  e.f.if(
    isSurelyJson(e, expect('text', args[0])),
    () => choice.set({ kind: 'boolean', bit: i32(1) }),
    () => choice.set(isValidOnHost(e, args, call)),
  );
  return { ...choice.result(), isNull: undefined };
});

export const DOCUMENT_FUNCTIONS: readonly ScalarFunction[] = [
  scalar('json_valid', [VALID], {
    canFail: true,
    about: 'Whether the text is JSON.',
    example: [`json_valid('{"a": }')`, 'false'],
  }),
  ofTrees(
    'json_contains',
    2,
    BOOLEAN,
    (json, part) => descendantsOf(json).some((value) => covers(value, part)),
    {
      about:
        'Whether the second is found anywhere in the first. An object or array there may have more in it.',
      example: [`json_contains('{"a": [1, 2, 3]}', '[3, 1]')`, 'true'],
    },
  ),
  ofTrees('json_pretty', 1, VARCHAR, (json) => printJson(withNumbersRespelled(json), '    '), {
    about: 'The JSON with a line for each value, indented by four spaces.',
    example: [`replace(json_pretty('[1]'), chr(10), '|')`, '[|    1|]'],
  }),
  ofTrees('json_structure', 1, JSON_TYPE, (json) => printJson(structureOf([json])), {
    about:
      'The types in a document, in the form that `from_json` takes. Values that share no type are `JSON`.',
    example: [`json_structure('{"a": [1, 2.5]}')`, '{"a":["DOUBLE"]}'],
  }),
  scalar(
    'json_merge_patch',
    [
      ofDocuments(
        'many',
        JSON_TYPE,
        onHost('json_merge_patch', () => mergePatches),
      ),
    ],
    {
      strict: false,
      canFail: true,
      about:
        'The first, with the members of each of the others put in, as RFC 7396 has it: a null removes its key.',
      example: [`json_merge_patch('{"a": 1, "b": 2}', '{"b": null, "c": 3}')`, '{"a":1,"c":3}'],
    },
  ),
];
