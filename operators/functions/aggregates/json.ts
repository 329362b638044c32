/** Aggregates that build a JSON array or object. Each piece begins with a comma, and the first comma becomes the bracket. */
import { JSON_TYPE, SqlError, VARCHAR } from '../../../planner/index.ts';
import { expect } from '../../values/index.ts';
import { formatUnpacked } from '../casts/format.ts';
import { jsonOf } from '../casts/to-json.ts';
import type { AggregateFunction } from '../definition.ts';
import { printJson } from '../json/parse.ts';
import { type HostEmit, onHost } from '../on-host.ts';
import { type Documentation, takesAny } from './aggregate.ts';
import { concatenating } from './concatenation.ts';
import { putBytes } from './pile.ts';

const element = onHost(
  'json_group_array',
  ({ args: [type], timeZone }) =>
    ([value]) =>
      `,${printJson(jsonOf(value, type, timeZone))}`,
);

const member = onHost('json_group_object', ({ args: [keyType, type], timeZone }) => ([key, value]) => {
  if (key === null) throw new SqlError('DATA_ERROR', 'A key of json_group_object cannot be NULL');
  return `,${printJson(formatUnpacked(key, keyType, timeZone))}:${printJson(jsonOf(value, type, timeZone))}`;
});

function bracketed(
  name: string,
  parameters: readonly string[],
  brackets: string,
  pieceOf: HostEmit<undefined>,
  documentation: Documentation,
): AggregateFunction {
  return concatenating({
    name,
    ...documentation,
    forms: [`${name}(${parameters.join(', ')})`],
    keepsNulls: true,
    resolve: takesAny(parameters.length, () => JSON_TYPE),
    piece(e, values, types) {
      const args = values.map((_, index) => ({ type: types[index] }));
      const { pointer, length } = expect('text', pieceOf(e, values, { type: VARCHAR, args }));
      return { maxBytes: length, write: (at) => putBytes(e.f, at, pointer, length) };
    },
    finish({ f }, joined) {
      f.store8(joined.pointer, brackets.charCodeAt(0));
      f.store8(joined.pointer.add(joined.length), brackets.charCodeAt(1));
      return { ...joined, length: f.let(joined.length.add(1)) };
    },
  });
}

const PAIRS = "FROM (VALUES ('a', 1), ('b', NULL)) t(k, x)";

export const JSON_AGGREGATES = [
  bracketed('json_group_array', ['ANY'], '[]', element, {
    about: 'The values as a JSON array, with their NULLs.',
    example: [`json_group_array(x) ${PAIRS}`, '[1,null]'],
  }),
  bracketed('json_group_object', ['key ANY', 'ANY'], '{}', member, {
    about: 'The pairs as a JSON object. A NULL key is an error.',
    example: [`json_group_object(k, x) ${PAIRS}`, '{"a":1,"b":null}'],
  }),
];
