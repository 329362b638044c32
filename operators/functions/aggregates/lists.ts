/** Aggregates that put all their values into one list or one string. */
import { convertsImplicitly, listOf, VARCHAR } from '../../../planner/index.ts';
import { emitPack, END_TAG, expect, packedBytes } from '../../values/index.ts';
import type { AggregateFunction } from '../definition.ts';
import { badArgument } from '../overloads.ts';
import { takesAny } from './aggregate.ts';
import { concatenating } from './concatenation.ts';
import { putBytes } from './pile.ts';

const LIST = concatenating({
  name: 'list',
  aliases: ['array_agg'],
  forms: ['list(ANY)'],
  about: 'The values as a list, with their NULLs.',
  example: ['list(x ORDER BY x DESC) FROM (VALUES (1), (NULL), (3)) t(x)', '[3, 1, NULL]'],
  keepsNulls: true,
  resolve: takesAny(1, ([type]) => listOf(type)),
  piece: (e, [value], [type]) => ({
    maxBytes: packedBytes(e, value, type),
    write: (at) => emitPack(e, at, value, type),
  }),
  finish({ f }, joined) {
    f.store8(joined.pointer.add(joined.length), END_TAG);
    return { ...joined, length: f.let(joined.length.add(1)) };
  },
});

/** Every piece ends with the separator, and the last one is cut off. */
function joining(separator: string | null): AggregateFunction {
  const bytes = Buffer.from(separator ?? '');
  return concatenating({
    name: separator === ',' ? 'string_agg' : `string_agg[${JSON.stringify(separator)}]`,
    forms: ['string_agg(ANY)', 'string_agg(ANY, separator VARCHAR)'],
    resolve: (args) => (args.length === 1 ? { parameters: [VARCHAR], returns: VARCHAR } : undefined),
    piece(e, [value]) {
      const texts = [expect('text', value), e.text(bytes)];
      return {
        maxBytes: texts[0].length.add(bytes.length),
        write: (at) => texts.forEach(({ pointer, length }) => putBytes(e.f, at, pointer, length)),
      };
    },
    finish: (e, joined) =>
      separator === null
        ? e.constant(null, VARCHAR)
        : { ...joined, length: e.f.let(joined.length.sub(bytes.length)) },
  });
}

const STRING_AGG: AggregateFunction = {
  ...joining(','),
  aliases: ['group_concat', 'listagg'],
  about: 'The values as text, with a constant separator between them: by default a comma.',
  example: ["string_agg(x, '-' ORDER BY x) FROM (VALUES ('b'), (NULL), ('a')) t(x)", 'a-b'],
  specialize(args, valueOf) {
    if (args.length !== 2) return { fn: STRING_AGG, args };
    if (!convertsImplicitly(args[1], VARCHAR)) throw badArgument('The separator of string_agg must be text');
    return { fn: joining(valueOf(args[1]).value as string | null), args: [args[0]] };
  },
};

export const LIST_AGGREGATES = [LIST, STRING_AGG];
