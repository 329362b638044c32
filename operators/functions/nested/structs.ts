/** Structs, and row values, which are structs whose fields have no names. */
import {
  type ArgumentNames,
  type Call,
  type Expr,
  fieldIndex,
  internalError,
  listOf,
  NULL,
  type Resolution,
  type SqlType,
  type StructType,
  structOf,
  typeName,
  VARCHAR,
} from '../../../planner/index.ts';
import {
  type Emitter,
  emitPackAll,
  emitSkip,
  emitUnpack,
  expect,
  NULL_TAG,
  pack,
  type Value,
} from '../../values/index.ts';
import { select } from '../../wasm/index.ts';
import { BytesBuilder, type Span } from '../bytes-builder.ts';
import type { Documented, ScalarFunction } from '../definition.ts';
import { badArgument, constantAt, type Overload, scalar } from '../overloads.ts';

type Fields = StructType['fields'];

function fieldsOf(type: SqlType): Fields {
  if (type.kind !== 'struct') throw internalError(`A ${type.kind} has no fields`);
  return type.fields;
}

function typesOf(args: readonly Expr[]): SqlType[] {
  return args.map(({ type }) => type);
}

function withFields(args: readonly Expr[], fields: Fields): Resolution {
  const seen = new Set<string>();
  for (const { name } of fields) {
    if (name !== '' && seen.has(name.toLowerCase()))
      throw badArgument(`A struct cannot have two fields named "${name}"`);
    seen.add(name.toLowerCase());
  }
  return { parameters: typesOf(args), returns: structOf(fields) };
}

/** An argument without a name takes that of its column. */
function namedFields(args: readonly Expr[], names: ArgumentNames, from: number): Fields {
  return args.slice(from).map((arg, index) => {
    const name = names[from + index] ?? (arg.kind === 'column' ? arg.name.replace(/^.*\./, '') : '');
    if (name === '') throw badArgument('Each field of a struct needs a name', 'Write it as name := value.');
    return { name, type: arg.type };
  });
}

function builds(
  name: string,
  form: string,
  definition: Pick<ScalarFunction, 'resolve' | 'emit' | 'takesNames'> & Documented,
): ScalarFunction {
  return { name, forms: [`${name}(${form})`], strict: false, volatile: false, canFail: false, ...definition };
}

function packFields(e: Emitter, args: readonly Value[], call: Call): Value {
  return emitPackAll(e, args, typesOf(call.args), false);
}

/** Those of a NULL struct are all NULL. */
function fieldBytes(e: Emitter, struct: Value, type: SqlType): Span {
  const { pointer, length, isNull } = expect('text', struct);
  if (isNull === undefined) return { start: pointer, end: pointer.add(length) };
  const nulls = e.text(new Uint8Array(fieldsOf(type).length).fill(NULL_TAG));
  const start = e.f.let(select(isNull, nulls.pointer, pointer));
  return { start, end: e.f.let(start.add(select(isNull, nulls.length, length))) };
}

/** The first `structs` arguments give their fields, and each of the others is one. */
function joinFields(e: Emitter, args: readonly Value[], call: Call, structs: number): Value {
  const built = new BytesBuilder(e, 64);
  for (const [index, { type }] of call.args.entries()) {
    if (index < structs) built.addSpan(fieldBytes(e, args[index], type));
    else built.add(args[index], type);
  }
  return built.bytes();
}

function position(fields: Fields, key: Expr, byPosition: boolean): number | undefined {
  if (key.kind !== 'constant') throw badArgument('The field of a struct must be named by a constant');
  const { value } = key;
  if (typeof value === 'string') {
    const index = value === '' ? -1 : fieldIndex(structOf(fields), value);
    if (index < 0) throw badArgument(`There is no field "${value}" in ${typeName(structOf(fields))}`);
    return index;
  }
  if (typeof value !== 'bigint' || key.type.kind !== 'integer') return undefined;
  if (!byPosition && fields[0].name !== '')
    throw badArgument('The fields of this struct have names', 'Use the name, or struct_extract_at.');
  if (value < 1n || value > fields.length)
    throw badArgument(`There is no field ${value} in ${typeName(structOf(fields))}`);
  return Number(value) - 1;
}

export function fieldOfStruct(byPosition: boolean): Overload {
  return {
    parameters: ['STRUCT', byPosition ? 'position' : 'name'],
    resolve(args) {
      if (args.length !== 2 || args[0].type.kind !== 'struct') return undefined;
      const { fields } = args[0].type;
      const index = position(fields, args[1], byPosition);
      return index === undefined ? undefined : { parameters: typesOf(args), returns: fields[index].type };
    },
    emit(e, [struct], call) {
      const fields = fieldsOf(call.args[0].type);
      const at = e.f.let(expect('text', struct).pointer);
      for (const { type } of fields.slice(0, position(fields, call.args[1], byPosition)))
        emitSkip(e.f, at, type);
      return emitUnpack(e, at, call.type);
    },
  };
}

const FIELD_OF_NULL: Overload = {
  parameters: ['NULL', 'name'],
  resolve: (args) =>
    args.length === 2 && args[0].type.kind === 'null'
      ? { parameters: typesOf(args), returns: NULL }
      : undefined,
  emit: (e) => e.constant(null, NULL),
};

function ofStruct(returns: (fields: Fields) => SqlType, emit: Overload['emit']): Overload {
  return {
    parameters: ['STRUCT'],
    resolve: (args) =>
      args.length === 1 && args[0].type.kind === 'struct'
        ? { parameters: typesOf(args), returns: returns(args[0].type.fields) }
        : undefined,
    emit,
  };
}

export function rowType(types: readonly SqlType[]): StructType {
  return structOf(types.map((type) => ({ name: '', type })));
}

export const STRUCT_FUNCTIONS: readonly ScalarFunction[] = [
  builds('struct_pack', 'name := ANY, …', {
    about: 'A struct of the named values. `{a: 1}` is short for `struct_pack(a := 1)`.',
    example: ["struct_pack(a := 1, b := 'x')", "{'a': 1, 'b': x}"],
    takesNames: true,
    resolve: (args, names = []) =>
      args.length > 0 ? withFields(args, namedFields(args, names, 0)) : undefined,
    emit: packFields,
  }),
  builds('row', 'ANY, …', {
    about: 'A struct whose fields have no names. `(a, b)` is short for `row(a, b)`.',
    example: ["row(1, 'x')", '(1, x)'],
    resolve: (args) => (args.length > 0 ? withFields(args, rowType(typesOf(args)).fields) : undefined),
    emit: packFields,
  }),
  scalar('struct_extract', [fieldOfStruct(false), FIELD_OF_NULL], {
    ...constantAt(1),
    about:
      "One field, by its name, or in a row value by its position. Also written `s.name` and `s['name']`.",
    example: ["struct_extract({a: 1, b: 2}, 'b')", '2'],
  }),
  scalar('struct_extract_at', [fieldOfStruct(true)], {
    ...constantAt(1),
    about: 'One field, by its position.',
    example: ['struct_extract_at({a: 10, b: 20}, 2)', '20'],
  }),
  builds('struct_insert', 'STRUCT, name := ANY, …', {
    about: 'The struct with more fields at its end.',
    example: ['struct_insert({a: 1}, b := 2)', "{'a': 1, 'b': 2}"],
    takesNames: true,
    resolve(args, names = []) {
      if (args.length < 2 || args[0].type.kind !== 'struct' || args[0].type.fields[0].name === '')
        return undefined;
      return withFields(args, [...args[0].type.fields, ...namedFields(args, names, 1)]);
    },
    emit: (e, args, call) => joinFields(e, args, call, 1),
  }),
  builds('struct_concat', 'STRUCT, …', {
    about: 'One struct with the fields of all.',
    example: ['struct_concat({a: 1}, {b: 2})', "{'a': 1, 'b': 2}"],
    resolve(args) {
      if (args.length === 0 || args.some(({ type }) => type.kind !== 'struct')) return undefined;
      const fields = args.flatMap(({ type }) => fieldsOf(type));
      if (fields.some(({ name }) => (name === '') !== (fields[0].name === '')))
        throw badArgument('Cannot join a struct whose fields have names to one whose fields have none');
      return withFields(args, fields);
    },
    emit: (e, args, call) => joinFields(e, args, call, args.length),
  }),
  scalar(
    'struct_keys',
    [
      ofStruct(
        () => listOf(VARCHAR),
        (e, _, { args, type }) =>
          e.constant(
            pack(
              fieldsOf(args[0].type).map(({ name }) => name),
              type,
            ),
            type,
          ),
      ),
    ],
    { about: 'The names of the fields.', example: ['struct_keys({a: 1, b: 2})', '[a, b]'] },
  ),
  scalar(
    'struct_values',
    [
      ofStruct(
        (fields) => rowType(fields.map(({ type }) => type)),
        (_, [struct]) => struct,
      ),
    ],
    {
      about: 'The fields, as a row value.',
      example: ['struct_values({a: 1, b: 2})', '(1, 2)'],
    },
  ),
];
