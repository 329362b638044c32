/** Functions that look at what a path leads to. */
import {
  BIGINT,
  BOOLEAN,
  type Call,
  convertsImplicitly,
  type Expr,
  isJson,
  JSON_TYPE,
  listOf,
  SqlError,
  type SqlType,
  sameType,
  unsigned,
  VARCHAR,
} from '../../../planner/index.ts';
import {
  Choice,
  type Emitter,
  expect,
  type TextValue,
  type Unpacked,
  type Value,
} from '../../values/index.ts';
import { type FunctionBuilder, type I32, i32 } from '../../wasm/index.ts';
import type { Documented, ScalarFunction } from '../definition.ts';
import { onHost } from '../on-host.ts';
import { constantAt, type Overload, scalar } from '../overloads.ts';
import { typeOfNumber, withNumbersRespelled } from './numbers.ts';
import { type Json, JsonNumber, JsonObject, parseJson, printJson } from './parse.ts';
import { hasWildcard, matches, type Path, parsePath } from './path.ts';
import { canScan, type Found, GAVE_UP, MISSING, scanFor } from './scan.ts';

/** What one function makes of a value that it has found. */
interface Reading {
  readonly returns: SqlType;
  read(json: Json): Unpacked;
  /** Without this, a missing value gives NULL. */
  readonly ifMissing?: boolean;
  /** The same as `read`, for plain text, in generated code. */
  readonly readPlain?: (f: FunctionBuilder, text: TextValue) => Value;
}

export function printed(json: Json): string {
  return printJson(withNumbersRespelled(json));
}

export function typeOfJson(json: Json): string {
  if (json instanceof JsonNumber) return typeOfNumber(json);
  if (json instanceof JsonObject) return 'OBJECT';
  if (Array.isArray(json)) return 'ARRAY';
  if (json === null) return 'NULL';
  return typeof json === 'string' ? 'VARCHAR' : 'BOOLEAN';
}

function startsWith({ pointer }: TextValue, characters: string): I32 {
  return characters
    .split('')
    .reduce((found, first) => found.or(pointer.loadU8().eq(first.charCodeAt(0))), i32(0));
}

function unquoted(f: FunctionBuilder, text: TextValue): Value {
  const quotes = f.let(startsWith(text, '"'));
  const [pointer, length] = [f.let(text.pointer.add(quotes)), f.let(text.length.sub(quotes.shl(1)))];
  return { ...text, pointer, length, isNull: f.let(startsWith(text, 'n')) };
}

const READINGS = {
  json: { returns: JSON_TYPE, read: printed, readPlain: (_, text) => text },
  text: {
    returns: VARCHAR,
    read: (json) => (json === null || typeof json === 'string' ? json : printed(json)),
    readPlain: unquoted,
  },
  scalar: {
    returns: VARCHAR,
    read: (json) =>
      json === null || json instanceof JsonObject || Array.isArray(json) ? null : printed(json),
    readPlain: (f, text) => ({ ...text, isNull: f.let(startsWith(text, 'n[{')) }),
  },
  exists: {
    returns: BOOLEAN,
    read: () => true,
    ifMissing: false,
    readPlain: () => ({ kind: 'boolean', bit: i32(1) }),
  },
  type: { returns: VARCHAR, read: typeOfJson },
  keys: {
    returns: listOf(VARCHAR),
    read: (json) => (json instanceof JsonObject ? json.entries.map(([key]) => key) : []),
  },
  length: { returns: unsigned(64), read: (json) => BigInt(Array.isArray(json) ? json.length : 0) },
} satisfies Record<string, Reading>;

type ReadingName = keyof typeof READINGS;

const MAX_KNOWN_PATHS = 1024;

const readOnHost = onHost<ReadingName>('readJson', ({ options, returns }) => {
  const reading: Reading = READINGS[options];
  const known = new Map<Unpacked, Path>();
  const pathOf = (written: Unpacked): Path => {
    if (written === null) throw new SqlError('DATA_ERROR', 'A list of JSON paths cannot hold NULL');
    if (known.size === MAX_KNOWN_PATHS) known.clear();
    const path = known.get(written) ?? parsePath(written as string | bigint, 'DATA_ERROR');
    known.set(written, path);
    return path;
  };
  const readOne = (json: Json, path: Path): Unpacked => {
    if (hasWildcard(path))
      throw new SqlError('DATA_ERROR', 'A JSON path with a wildcard must be one constant string');
    const found = matches(json, path);
    return found.length === 0 ? (reading.ifMissing ?? null) : reading.read(found[0]);
  };
  const givesOne = sameType(returns, reading.returns);
  return ([text, written = '$']) => {
    const json = parseJson(text as string);
    if (Array.isArray(written)) return written.map((path: Unpacked) => readOne(json, pathOf(path)));
    return givesOne
      ? readOne(json, pathOf(written))
      : matches(json, pathOf(written)).map((value) => reading.read(value));
  };
});

function constantPath(arg: Expr | undefined): Path | undefined {
  if (arg === undefined) return [];
  if (arg.kind !== 'constant' || (typeof arg.value !== 'string' && typeof arg.value !== 'bigint'))
    return undefined;
  return parsePath(arg.value, 'QUERY_VALIDATION');
}

/** JavaScript sees only the value that was found, and only if it is not plain. */
function emitRead(e: Emitter, args: readonly Value[], call: Call, name: ReadingName): Value {
  const { f } = e;
  const path = constantPath(call.args.at(1));
  if (path === undefined || !canScan(path)) return readOnHost(e, args, call, name);
  const document = expect('text', args[0]);
  const found = scanFor(e, document, isJson(call.args[0].type), path);
  const choice = new Choice(e);
  const reading: Reading = READINGS[name];
  f.block((done) => {
    const answerIf = (condition: I32, answer: () => Value): void =>
      f.if(condition, () => {
        choice.set(answer());
        done.jump();
      });
    answerIf(found.start.eq(GAVE_UP), () => readOnHost(e, args, call, name));
    answerIf(found.start.eq(MISSING), () => e.constant(reading.ifMissing ?? null, call.type));
    const text = textOf(f, document, found);
    const { readPlain } = reading;
    if (readPlain) answerIf(name === 'exists' ? i32(1) : found.isPlain, () => readPlain(f, text));
    choice.set(readOnHost(e, [text], { type: call.type, args: [call.args[0]] }, name));
  });
  return choice.result();
}

function textOf(f: FunctionBuilder, { pinned }: TextValue, { start, end }: Found): TextValue {
  return { kind: 'text', pointer: start, length: f.let(end.sub(start)), pinned };
}

function pathType(arg: Expr): SqlType | undefined {
  if (arg.type.kind === 'integer') return BIGINT;
  return [VARCHAR, listOf(VARCHAR)].find((type) => convertsImplicitly(arg, type));
}

/** Text is checked by the function, and anything else by its cast to JSON. */
export function documentType({ type }: Expr): SqlType {
  return type.kind === 'varchar' ? type : JSON_TYPE;
}

function atPath(name: ReadingName): Overload {
  const { returns } = READINGS[name];
  return {
    parameters: ['JSON', 'path'],
    resolve(args) {
      const type = args.length === 2 ? pathType(args[1]) : undefined;
      if (type === undefined) return undefined;
      const givesMany = type.kind === 'list' || hasWildcard(constantPath(args[1]) ?? []);
      return { parameters: [documentType(args[0]), type], returns: givesMany ? listOf(returns) : returns };
    },
    emit: (e, args, call) => emitRead(e, args, call, name),
  };
}

function atRoot(name: ReadingName): Overload {
  return {
    parameters: ['JSON'],
    resolve: (args) =>
      args.length === 1
        ? { parameters: [documentType(args[0])], returns: READINGS[name].returns }
        : undefined,
    emit: (e, args, call) => emitRead(e, args, call, name),
  };
}

const EXTRACT = atPath('json');

const SUBSCRIPT: Overload = {
  ...EXTRACT,
  resolve: (args) => (args.length === 2 && isJson(args[0].type) ? EXTRACT.resolve(args) : undefined),
};

function reads(name: string, overloads: readonly Overload[], documented: Documented): ScalarFunction {
  return scalar(name, overloads, { canFail: true, ...constantAt(1), ...documented });
}

export const EXTRACT_FUNCTIONS: readonly ScalarFunction[] = [
  reads('json', [atRoot('json')], {
    about: 'The same JSON without spaces.',
    example: [`json('{ "a": [1, 2] }')`, '{"a":[1,2]}'],
  }),
  reads('json_extract', [EXTRACT], {
    aliases: ['json_extract_path'],
    about: 'The JSON at the path, or NULL. Also written `j -> path`, `j[path]` and `j.key`.',
    example: [`json_extract('{"a": ["x", "y"]}', '$.a[1]')`, '"y"'],
  }),
  reads('array_extract', [SUBSCRIPT], {
    about: 'What `j[path]` means when `j` has the type JSON: `json_extract`.',
    example: [`array_extract('[5, 6]'::JSON, 0)`, '5'],
  }),
  reads('json_extract_string', [atPath('text')], {
    aliases: ['json_extract_path_text'],
    about:
      "The value at the path as text: a string loses its quotes, and JSON's null is NULL. Also written `j ->> path`.",
    example: [`json_extract_string('{"a": ["x", "y"]}', '$.a[1]')`, 'y'],
  }),
  reads('json_value', [atPath('scalar')], {
    about: 'The JSON text at the path if it is a string, number or boolean, and else NULL.',
    example: [`json_value('{"a": "x"}', 'a')`, '"x"'],
  }),
  reads('json_exists', [atPath('exists')], {
    about: 'Whether the path leads to a value, even a null.',
    example: [`json_exists('{"a": null}', 'a')`, 'true'],
  }),
  reads('json_type', [atRoot('type'), atPath('type')], {
    about: 'One of `OBJECT`, `ARRAY`, `VARCHAR`, `UBIGINT`, `BIGINT`, `DOUBLE`, `BOOLEAN` and `NULL`.',
    example: [`json_type('{"a": -1}', 'a')`, 'BIGINT'],
  }),
  reads('json_keys', [atRoot('keys'), atPath('keys')], {
    about: 'The keys of an object. Anything else has none.',
    example: [`json_keys('{"a": 1, "b": 2}')`, '[a, b]'],
  }),
  reads('json_array_length', [atRoot('length'), atPath('length')], {
    about: 'The length of an array. Anything else has length 0.',
    example: [`json_array_length('{"a": [1, 2]}', 'a')`, '2'],
  }),
];
