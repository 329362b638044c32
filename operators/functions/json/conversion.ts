/** SQL values to JSON, and back. */
import {
  type Expr,
  fieldIndex,
  isJson,
  isUnnamed,
  JSON_TYPE,
  listOf,
  SqlError,
  type SqlType,
  structOf,
  typeNamed,
  VARCHAR,
} from '../../../planner/index.ts';
import { type Emitter, type Unpacked, unlessNull, type Value } from '../../values/index.ts';
import { emitCast } from '../casts/index.ts';
import { jsonOf } from '../casts/to-json.ts';
import type { ScalarFunction } from '../definition.ts';
import { onHost } from '../on-host.ts';
import { constantAt, constantText, type Overload, scalar } from '../overloads.ts';
import { documentType, printed } from './extract.ts';
import { type Json, JsonObject, parseJson, printJson } from './parse.ts';

/** Takes any arguments that `accepts` does, and builds a document of them once each is JSON. */
function builder(
  name: string,
  parameters: readonly string[],
  accepts: (args: readonly Expr[]) => boolean,
  build: (parts: Json[]) => Json,
): Overload {
  const emit = onHost(
    name,
    ({ args, timeZone }) =>
      (values) =>
        printJson(build(values.map((value, at) => jsonOf(value, args[at], timeZone)))),
  );
  return {
    parameters,
    resolve: (args) =>
      accepts(args) ? { parameters: args.map(({ type }) => type), returns: JSON_TYPE } : undefined,
    emit,
  };
}

function isKeysAndValues(args: readonly Expr[]): boolean {
  return (
    args.length % 2 === 0 &&
    args.every(({ type }, at) => at % 2 === 1 || (type.kind === 'varchar' && !isJson(type)))
  );
}

function objectOf(parts: readonly Json[]): Json {
  const entries: [string, Json][] = [];
  for (let at = 0; at < parts.length; at += 2) {
    const key = parts[at];
    if (typeof key !== 'string') throw new SqlError('DATA_ERROR', 'The key of a JSON object cannot be NULL');
    entries.push([key, parts[at + 1]]);
  }
  return new JsonObject(entries);
}

function typeOfStructure(structure: Json): SqlType {
  if (typeof structure === 'string')
    return structure.toUpperCase() === 'NULL' ? JSON_TYPE : typeNamed(structure);
  if (Array.isArray(structure) && structure.length === 1) return listOf(typeOfStructure(structure[0]));
  if (structure instanceof JsonObject && structure.entries.length > 0) {
    const type = structOf(structure.entries.map(([name, field]) => ({ name, type: typeOfStructure(field) })));
    if (type.fields.every(({ name }, at) => name !== '' && fieldIndex(type, name) === at)) return type;
  }
  throw new SqlError('QUERY_VALIDATION', `${printJson(structure)} does not describe a type`, {
    hint: 'Give the name of a type, an array of one structure, or an object of structures with distinct keys.',
  });
}

/** Where the type has a struct, keeps only the keys of its fields. A value that is not an object has none. */
function pruned(json: Json, type: SqlType): Json {
  if (type.kind === 'list' && Array.isArray(json))
    return json.map((element) => pruned(element, type.element));
  if (type.kind === 'map' && json instanceof JsonObject)
    return new JsonObject(json.entries.map(([key, value]) => [key, pruned(value, type.value)]));
  if (type.kind !== 'struct' || isUnnamed(type) || json === null) return json;
  return new JsonObject(
    type.fields.flatMap(({ name, type: fieldType }) => {
      const value = json instanceof JsonObject ? json.get(name) : undefined;
      return value === undefined ? [] : [[name, pruned(value, fieldType)] as const];
    }),
  );
}

/** Gives JSON for the cast to finish, or for a VARCHAR the result itself. */
const prepare = onHost<SqlType>('prepareFromJson', ({ options: type }) => ([text]): Unpacked => {
  const json = parseJson(text as string);
  const isBare = typeof json === 'string' && type.kind === 'varchar' && !isJson(type);
  return json === null || isBare ? json : printed(pruned(json, type));
});

function fromJson(e: Emitter, text: Value, type: SqlType, isStrict: boolean): Value {
  const json = prepare(e, [text], { type: VARCHAR, args: [{ type: VARCHAR }] }, type);
  if (type.kind === 'varchar') return json;
  return unlessNull(e, json.isNull, () =>
    emitCast(e, { ...json, isNull: undefined }, JSON_TYPE, type, !isStrict),
  );
}

function transform(isStrict: boolean): Overload {
  return {
    parameters: ['JSON', 'structure'],
    resolve(args) {
      if (args.length !== 2) return undefined;
      const structure = constantText(args[1]);
      if (structure === undefined)
        throw new SqlError('QUERY_VALIDATION', 'The structure must be a constant string');
      return {
        parameters: [documentType(args[0]), args[1].type],
        returns: typeOfStructure(parseJson(structure)),
      };
    },
    emit: (e, [text], { type }) => fromJson(e, text, type, isStrict),
  };
}

export const CONVERSION_FUNCTIONS: readonly ScalarFunction[] = [
  scalar(
    'to_json',
    [
      builder(
        'to_json',
        ['ANY'],
        (args) => args.length === 1,
        ([json]) => json,
      ),
    ],
    {
      aliases: ['json_quote', 'array_to_json', 'row_to_json'],
      about: 'The value as JSON. Lists and row values become arrays, and structs and maps objects.',
      example: ["to_json({a: [1, 2], b: 'x'})", '{"a":[1,2],"b":"x"}'],
    },
  ),
  scalar(
    'json_array',
    [
      builder(
        'json_array',
        ['ANY', '…'],
        () => true,
        (parts) => parts,
      ),
    ],
    {
      strict: false,
      about: 'An array of the arguments.',
      example: ["json_array(1, 'a', NULL)", '[1,"a",null]'],
    },
  ),
  scalar('json_object', [builder('json_object', ['VARCHAR', 'ANY', '…'], isKeysAndValues, objectOf)], {
    strict: false,
    canFail: true,
    about: 'An object of the keys and values, given in turn.',
    example: ["json_object('a', 1, 'b', NULL)", '{"a":1,"b":null}'],
  }),
  scalar('from_json', [transform(false)], {
    ...constantAt(1),
    aliases: ['json_transform'],
    canFail: true,
    about:
      'The JSON as a value of the type that the structure describes: `"INTEGER"`, `[structure]` for a list, or `{"key": structure}` for a struct. What is missing or does not fit is NULL.',
    example: [
      `from_json('{"a": [1, "x"]}', '{"a": ["INTEGER"], "b": "DATE"}')`,
      "{'a': [1, NULL], 'b': NULL}",
    ],
  }),
  scalar('from_json_strict', [transform(true)], {
    ...constantAt(1),
    aliases: ['json_transform_strict'],
    canFail: true,
    about: 'As `from_json`, but what is missing or does not fit is an error.',
    example: [`from_json_strict('{"a": "1", "b": 2}', '{"a": "INTEGER"}')`, "{'a': 1}"],
  }),
];
