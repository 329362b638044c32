/** Random JSON, in any layout and spelling, against the parser and the converter in JavaScript. */
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { atOnce } from '../../planner/pausable.ts';
import { Converter } from '../../operators/formats/json/convert.ts';
import { columnsOf } from '../../operators/formats/json/description.ts';
import { jsonFormat, openJson } from '../../operators/formats/json/index.ts';
import { parseJson, printJson, tryParseJson } from '../../operators/functions/json/parse.ts';
import { ARENA_BYTES, arena, pack, readDatum, unpack, Workspace, zero } from '../../operators/index.ts';
import { BIGINT, constant, elementOf, isJson, isNested, SqlError, VARCHAR } from '../../planner/index.ts';
import { newFolder } from '../storage/scratch.ts';
import { localFiles } from '../support/local-files.ts';

const numRuns = Number(process.env.JSON_RUNS ?? 120);
const settings = { numRuns, seed: numRuns };
const file = path.join(newFolder(), 'random.json');

const space = fc.constantFrom('', '', '', ' ', '\t \r');
const escaped = (text) =>
  JSON.stringify(text).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
const quoted = (texts) =>
  fc.tuple(texts, fc.boolean()).map(([text, is]) => (is ? escaped : JSON.stringify)(text));
const instant = fc
  .date({ min: new Date(0), max: new Date(4e12), noInvalidDate: true })
  .map((at) => at.toISOString());
const SCALARS = [
  fc.boolean().map(String),
  fc.bigInt(-(2n ** 63n), 2n ** 63n).map(String),
  fc.bigInt(-(2n ** 128n), 2n ** 128n).map(String),
  fc.double().map(String),
  fc.stringMatching(/^-?(0|[1-9]\d{0,16})(\.\d{1,19})?$/),
  fc.stringMatching(/^-?[1-9]\d{0,3}(\.\d{1,3})?([eE][+-]?\d)?$/),
  quoted(fc.string({ unit: 'binary' })),
  quoted(
    fc.string({
      unit: fc.constantFrom(...'\\"{}[],\0\x01\n é😀x'.match(/./gsu)),
      maxLength: 90,
      size: 'max',
    }),
  ),
  quoted(instant),
  ...[
    [0, 10],
    [0, 19],
    [11, 23],
  ].map((part) => quoted(instant.map((text) => text.slice(...part)))),
  quoted(fc.uuid()),
];
const joined = (brackets, items) => brackets[0] + items.join(',') + brackets[1];
const spaced = (texts) => fc.tuple(space, texts, space).map((parts) => parts.join(''));
const orNull = (texts) => spaced(fc.option(texts, { nil: 'null', freq: 8 }));
const objects = (keys, valuesOf) =>
  fc.shuffledSubarray([...keys.keys()]).chain((chosen) =>
    fc
      .tuple(...chosen.map((at) => fc.tuple(spaced(quoted(fc.constant(keys[at]))), orNull(valuesOf(at)))))
      .map((members) =>
        joined(
          '{}',
          members.map((member) => member.join(':')),
        ),
      ),
  );
const KEYS = ['a', 'A', '', 'é"\n', 'a key of more than sixteen bytes', 'a key of more than sixteen bites'];

/** Each of these is itself an arbitrary, of the values at one place. */
const { record } = fc.letrec((tie) => ({
  place: fc.oneof(
    { maxDepth: 3 },
    { arbitrary: fc.constantFrom(...SCALARS), weight: 5 },
    tie('record'),
    tie('place').map((values) =>
      fc.array(orNull(values), { maxLength: 3 }).map((items) => joined('[]', items)),
    ),
    fc.tuple(tie('place'), tie('place')).map((both) => fc.oneof(...both)),
  ),
  record: fc
    .array(tie('place'), { minLength: 1, maxLength: 6 })
    .map((places) => objects(KEYS.slice(0, places.length), (at) => places[at])),
}));
const anyRows = record.chain((rows) => fc.array(rows, { minLength: 1, maxLength: 12 }));
const LAYOUTS = {
  newline_delimited: (rows) => rows.join('\n'),
  array: (rows) => `[${rows.join('\n,')}]`,
  unstructured: (rows) => rows.join(''),
};
const anyLayout = fc.constantFrom(...Object.keys(LAYOUTS));

function openText(content, options) {
  fs.writeFileSync(file, content);
  const argument = (value) =>
    typeof value === 'string' ? constant(value, VARCHAR) : constant(BigInt(value), BIGINT);
  return atOnce(
    openJson(
      localFiles(file),
      new Map(Object.entries(options).map(([name, value]) => [name, argument(value)])),
    ),
  );
}

/** The kernels keep the escapes in a JSON value, and JavaScript respells them. */
function normal(value, type) {
  if (value === null) return null;
  if (type.kind === 'struct') return value.map((part, at) => normal(part, type.fields[at].type));
  if (isNested(type)) return value.map((part) => normal(part, elementOf(type)));
  return isJson(type) ? printJson(parseJson(value)) : value;
}

function scan(source, planned) {
  const { details, morsels, sharedBytes } = source.plan(planned);
  const owner = arena().openOwner(ARENA_BYTES);
  const workspace = new Workspace(owner);
  const shared = workspace.allocate(sharedBytes + 1);
  zero(shared, sharedBytes);
  const reader = jsonFormat.reader(details, { workspace, shared, wakeOthers() {} });
  const cell = (vector, column, row) => {
    const { type } = source.columns[column];
    return normal(
      unpack(readDatum(isNested(type) ? 'bytes' : source.shape(column).kind, vector, row), type),
      type,
    );
  };
  const rows = [];
  try {
    for (let morsel = 0; morsel < morsels; morsel++) {
      reader.open(morsel);
      for (let chunk = reader.next(); chunk !== undefined; chunk = reader.next()) {
        for (let row = 0; row < chunk.rows; row++)
          rows.push(planned.map((column, at) => cell(chunk.vectors[at], column, row)));
      }
    }
    return rows;
  } finally {
    reader.close();
    arena().closeOwner(owner);
  }
}

test('the kernels give what JavaScript does, and the inferred types hold every row', () => {
  const mapKeys = fc.constantFrom(2, 200);
  const check = (rows, format, buffer_size, map_inference_threshold, mask) => {
    const source = openText(LAYOUTS[format](rows), { format, buffer_size, map_inference_threshold });
    const planned = [...source.columns.keys()].filter((column) => !((mask >> column) & 1));
    const { schema } = source.plan([]).details;
    const expected = rows.map((text) => {
      const value = new Converter(false).value(parseJson(text), schema.row, '');
      return planned.map((column) => {
        const { type } = columnsOf(schema)[column];
        return unpack(pack(schema.isRecord ? value[column] : value, type), type);
      });
    });
    expect(scan(source, planned)).toEqual(expected);
  };
  const masks = fc.oneof(fc.constant(0), fc.nat(63));
  fc.assert(
    fc.property(anyRows, anyLayout, fc.integer({ min: 5, max: 400 }), mapKeys, masks, check),
    settings,
  );
});

test('a damaged array is refused just if it is no longer JSON', () => {
  const damage = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom('', ...'"\\{}[],:-.e0u\n\0'.split('')));
  const check = (rows, buffer_size, [place, cut, put]) => {
    const whole = LAYOUTS.array(rows);
    const at = 1 + (place % whole.length);
    const text = (whole.slice(0, at) + put + whole.slice(at + cut)).toWellFormed();
    const count = () => {
      const options = { format: 'array', buffer_size, sample_size: 1, records: 0 };
      return scan(openText(text, options), []).length;
    };
    const json = tryParseJson(text);
    if (json === undefined) expect(count).toThrow(SqlError);
    else expect(count()).toBe(json.length);
  };
  fc.assert(fc.property(anyRows, fc.integer({ min: 5, max: 400 }), damage, check), settings);
});
