/** Cutting text at a separator. */
import { listOf, VARCHAR } from '../../../planner/index.ts';
import { type Emitter, type ExactValue, type TextValue, unlessNull, type Value } from '../../values/index.ts';
import { type FunctionBuilder, type I32, i32, select } from '../../wasm/index.ts';
import { BytesBuilder } from '../bytes-builder.ts';
import { scalar, takes } from '../overloads.ts';
import { characterBytes, endOf, partOf, searchFor } from './strings.ts';

/** Visits each field in turn. An empty separator makes a field of each code point. */
function forEachField(
  f: FunctionBuilder,
  text: TextValue,
  separator: TextValue,
  visit: (start: I32, end: I32, stop: () => void) => void,
): void {
  const [start, end] = [f.let(text.pointer), f.let(endOf(text))];
  f.loop((exit) => {
    const next = f.let(searchFor(f, start, end, separator));
    f.if(separator.length.isZero(), () => {
      const after = f.let(start.add(characterBytes(start)));
      next.set(select(after.ltU(end), after, i32(0)));
    });
    visit(start, select(next, next, end), () => exit.jump());
    exit.jumpIf(next.isZero());
    start.set(next.add(separator.length));
  });
}

function splitPart({ f }: Emitter, text: TextValue, separator: TextValue, index: ExactValue): TextValue {
  const remaining = f.let(index.low);
  if (index.range.min < 0n) {
    f.if(remaining.lt(0), () => {
      remaining.set(remaining.add(1));
      forEachField(f, text, separator, () => remaining.set(remaining.add(1)));
    });
  }
  const [from, to] = [f.let(text.pointer), f.let(text.pointer)];
  forEachField(f, text, separator, (start, end, stop) => {
    remaining.set(remaining.sub(1));
    f.if(remaining.isZero(), () => {
      from.set(start);
      to.set(end);
      stop();
    });
  });
  return partOf(f, text, from, to);
}

/** The list of the fields that `split` appends. A NULL separator leaves the text whole. */
export function splitUnlessNull(
  e: Emitter,
  text: TextValue,
  separator: TextValue,
  split: (append: (field: TextValue) => void) => void,
): Value {
  return unlessNull(e, text.isNull, () => {
    const list = new BytesBuilder(e, e.f.let(text.length.shl(1).add(16)));
    const append = (field: TextValue): void => list.add({ ...field, isNull: undefined }, VARCHAR);
    e.f.if(
      separator.isNull ?? i32(0),
      () => append(text),
      () => split(append),
    );
    return list.list();
  });
}

function stringSplit(e: Emitter, [text, separator]: readonly TextValue[]): Value {
  return splitUnlessNull(e, text, separator, (append) =>
    forEachField(e.f, text, separator, (start, end) => append(partOf(e.f, text, start, end))),
  );
}

export const SPLITTING_FUNCTIONS = [
  scalar(
    'split_part',
    [takes(['VARCHAR', 'VARCHAR', 'BIGINT'], VARCHAR, (e, args) => splitPart(e, ...args))],
    {
      about: 'The nth field, counted from the end if `n` is negative. It is empty if there is none.',
      example: ["split_part('a/b/c', '/', -1)", 'c'],
    },
  ),
  scalar('string_split', [takes(['VARCHAR', 'VARCHAR'], listOf(VARCHAR), stringSplit)], {
    strict: false,
    aliases: ['split', 'str_split', 'string_to_array'],
    about: 'The list of fields. An empty separator cuts between all code points, and a NULL one nowhere.',
    example: ["string_split('a,b,c', ',')", '[a, b, c]'],
  }),
];
