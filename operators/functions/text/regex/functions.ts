/** The functions of regular expressions, and GLOB. */
import {
  BOOLEAN,
  type Call,
  INTEGER,
  listOf,
  SqlError,
  type SqlType,
  VARCHAR,
} from '../../../../planner/index.ts';
import {
  Choice,
  type Emitter,
  type ExactValue,
  emitPackAll,
  expect,
  type TextValue,
  type Value,
} from '../../../values/index.ts';
import { type I32, i32, select } from '../../../wasm/index.ts';
import { BytesBuilder } from '../../bytes-builder.ts';
import type { ScalarFunction } from '../../definition.ts';
import {
  booleanValue,
  type CallSite,
  CAN_FAIL,
  canFailIfVarying,
  constantAt,
  constantText,
  type Overload,
  scalar,
  takes,
} from '../../overloads.ts';
import { isOutside, rangeOf } from '../../wide.ts';
import { textInJavaScript } from '../../in-javascript.ts';
import { splitUnlessNull } from '../splitting.ts';
import { characterBytes, endOf, partOf } from '../strings.ts';
import { groupCountOf, optionsOf, patternOf, structNamedBy } from './arguments.ts';
import { DOT_ALL, escapePattern, GLOB, WHOLE } from './patterns.ts';
import { hasMatch, type Pattern, Search } from './search.ts';

const LAST_GROUP = 99;
const BACKSLASH = 0x5c;
const DIGIT_ZERO = 0x30;
const BAD_REPLACEMENT =
  'In a replacement, \\ must be followed by \\ or by the number of a group of the pattern';
const TEXTS = listOf(VARCHAR);
const TWO = ['VARCHAR', 'VARCHAR'] as const;
const THREE = [...TWO, 'VARCHAR'] as const;

function tests(flags: number): Overload[] {
  const emit = (e: Emitter, [text, source]: readonly TextValue[], call: Call): Value => {
    const pattern = patternOf(call, source, optionsOf(call, 2));
    return booleanValue(e, hasMatch(e, { ...pattern, flags: pattern.flags | flags }, text));
  };
  return [takes(TWO, BOOLEAN, emit), takes(THREE, BOOLEAN, emit)];
}

/** After an empty match the search goes on from the next character. */
function forEachMatch(
  { f }: Emitter,
  search: Search,
  text: TextValue,
  visit: (stop: () => void) => void,
): void {
  const from = f.let(i32(0));
  f.while(from.leU(text.length), (exit) => {
    exit.jumpIf(search.find(from).isZero());
    visit(() => exit.jump());
    const step = select(search.start.eq(search.end), characterBytes(text.pointer.add(search.end)), i32(0));
    from.set(search.end.add(step));
  });
}

/** How many groups a replacement reads, with group 0. */
function groupsOfReplacement(template: string | undefined, pattern: Pattern): number {
  if (template === undefined) return 10;
  const escaped = Array.from(template.matchAll(/\\(.?)/gs), ([, symbol]) => symbol).filter(
    (symbol) => symbol !== '\\',
  );
  const last = escaped.reduce((most, symbol) => Math.max(most, Number.parseInt(symbol, 10)), 0);
  if (!(last <= (groupCountOf(pattern) ?? 9))) throw new SqlError('DATA_ERROR', BAD_REPLACEMENT);
  return last + 1;
}

function appendReplacement(e: Emitter, result: BytesBuilder, template: TextValue, search: Search): void {
  const { f } = e;
  const [at, end] = [f.let(template.pointer), f.let(endOf(template))];
  f.while(at.ltU(end), () => {
    const isEscape = f.let(at.loadU8().eq(BACKSLASH));
    at.set(at.add(isEscape));
    const byte = f.let(select(at.ltU(end), at.loadU8(), i32(0)));
    const appendGroup = (): void => {
      const group = f.let(byte.sub(DIGIT_ZERO));
      f.if(group.gtU(9), () => e.fail(BAD_REPLACEMENT));
      f.if(search.lacks(group), () => e.fail(BAD_REPLACEMENT));
      const { pointer, length } = search.group(group);
      result.addBytes(pointer, length);
    };
    f.if(isEscape.and(byte.ne(BACKSLASH)), appendGroup, () => result.addByte(byte));
    at.set(at.add(1));
  });
}

function replace(e: Emitter, [text, source, template]: readonly TextValue[], call: Call): Value {
  const { f } = e;
  const options = optionsOf(call, 3);
  const pattern = patternOf(call, source, options, 'g');
  const search = new Search(e, pattern, text, groupsOfReplacement(constantText(call.args[2]), pattern));
  const result = new BytesBuilder(e, f.let(text.length.add(template.length)));
  const [copied, isFirst] = [f.let(i32(0)), f.let(i32(1))];
  forEachMatch(e, search, text, (stop) => {
    // An empty match just where the last one ended is no new match.
    f.if(isFirst.or(search.end.ne(copied)), () => {
      result.addBytes(text.pointer.add(copied), f.let(search.start.sub(copied)));
      appendReplacement(e, result, template, search);
    });
    copied.set(search.end);
    isFirst.set(i32(0));
    if (!options.includes('g')) stop();
  });
  result.addBytes(text.pointer.add(copied), f.let(text.length.sub(copied)));
  return result.bytes();
}

/** How many groups to note so that this one is among them. */
function groupsThrough({ range }: ExactValue): number {
  return Math.max(0, Math.min(Number(range.max), LAST_GROUP)) + 1;
}

function extract(e: Emitter, args: readonly Value[], call: CallSite): Value {
  const [text, source] = args.slice(0, 2).map((arg) => expect('text', arg));
  const hasGroup = args[2]?.kind === 'exact';
  const group = expect('exact', hasGroup ? args[2] : e.constant(0n, INTEGER));
  const options = optionsOf(call, hasGroup ? 3 : 2);
  call.checks.refuse(isOutside(group, rangeOf(0n, BigInt(LAST_GROUP))), 'No such group');
  const search = new Search(e, patternOf(call, source, options, 'k'), text, groupsThrough(group));
  const result = new Choice(e);
  e.f.if(
    search.find(i32(0)),
    () => result.set({ ...search.group(group.low.toI32()), isNull: undefined }),
    () => result.set(options.includes('k') ? text : e.text('')),
  );
  return result.result();
}

function extractAll(e: Emitter, args: readonly Value[], call: CallSite): Value {
  const { f } = e;
  const [text, source] = args.slice(0, 2).map((arg) => expect('text', arg));
  const group = args[2]?.kind === 'exact' ? args[2] : undefined;
  const index = f.let(group?.low.toI32() ?? i32(0));
  const search = new Search(
    e,
    patternOf(call, source, optionsOf(call, 3)),
    text,
    group ? groupsThrough(group) : 1,
  );
  const list = new BytesBuilder(e, f.let(text.length.add(16)));
  f.if(index.ge(0), () =>
    forEachMatch(e, search, text, () => {
      call.checks.refuse(index.gt(LAST_GROUP), 'No such group');
      call.checks.refuse(search.lacks(index), 'No such group');
      list.add(search.group(index), VARCHAR);
    }),
  );
  return list.list();
}

interface NamedGroups {
  readonly search: Search;
  readonly text: TextValue;
  readonly struct: SqlType;
  /** Packs one value for each name, given its group's number. */
  readonly pack: (field: (group: I32) => Value) => Value;
}

/** The overloads whose third argument names the groups, with options and without. */
function takesNames(
  returns: (struct: SqlType) => SqlType,
  emit: (e: Emitter, groups: NamedGroups) => Value,
): Overload[] {
  return [3, 4].map((count) => ({
    parameters: [...TWO, 'VARCHAR[]', 'VARCHAR'].slice(0, count),
    resolve(args) {
      const isText = args.every(
        ({ type }, at) => at === 2 || type.kind === 'varchar' || type.kind === 'null',
      );
      if (args.length !== count || args[2].type.kind !== 'list' || !isText) return undefined;
      return {
        parameters: [VARCHAR, VARCHAR, TEXTS, VARCHAR].slice(0, count),
        returns: returns(structNamedBy(args[2])),
      };
    },
    emit(e, args, call) {
      const text = expect('text', args[0]);
      const struct = structNamedBy(call.args[2]);
      const types = struct.fields.map(({ type }) => type);
      const pattern = patternOf(call, expect('text', args[1]), optionsOf(call, 3));
      if ((groupCountOf(pattern) ?? 0) < types.length)
        throw new SqlError(
          'QUERY_VALIDATION',
          `${call.fn.name} needs a constant pattern with a group for each name`,
        );
      const pack: NamedGroups['pack'] = (field) =>
        emitPackAll(
          e,
          types.map((_, at) => field(i32(at + 1))),
          types,
          false,
        );
      return emit(e, { search: new Search(e, pattern, text, types.length + 1), text, struct, pack });
    },
  }));
}

function extractStruct(e: Emitter, { search, pack }: NamedGroups): Value {
  const result = new Choice(e);
  e.f.if(
    search.find(i32(0)),
    () => result.set(pack((group) => ({ ...search.group(group), isNull: undefined }))),
    () => result.set(pack(() => e.text(''))),
  );
  return result.result();
}

function extractStructs(e: Emitter, { search, text, struct, pack }: NamedGroups): Value {
  const list = new BytesBuilder(e, e.f.let(text.length.add(16)));
  forEachMatch(e, search, text, () =>
    list.add(
      pack((group) => search.group(group)),
      struct,
    ),
  );
  return list.list();
}

function split(e: Emitter, [text, source]: readonly TextValue[], call: Call): Value {
  const { f } = e;
  const pattern = patternOf(call, source, optionsOf(call, 2));
  return splitUnlessNull(e, text, source, (append) => {
    const search = new Search(e, pattern, text, 1);
    const from = f.let(i32(0));
    f.while(from.ltU(text.length), (exit) => {
      exit.jumpIf(search.find(from).isZero());
      const [start, end] = [f.let(search.start), f.let(search.end)];
      // An empty match at the start of a field cuts one character off.
      f.if(end.eq(from), () => {
        end.set(from.add(characterBytes(text.pointer.add(from))));
        start.set(end);
        exit.jumpIf(end.eq(text.length));
      });
      append(partOf(f, text, text.pointer.add(from), text.pointer.add(start)));
      from.set(end);
    });
    append(partOf(f, text, text.pointer.add(from), endOf(text)));
  });
}

export const REGEX_FUNCTIONS: readonly ScalarFunction[] = [
  scalar('regexp_matches', tests(0), {
    ...canFailIfVarying(1),
    ...constantAt(2),
    about: 'Whether the pattern matches some part of the text, as `s ~ p` asks. Options come last.',
    example: ["regexp_matches('Order 66', '^order \\d+', 'i')", 'true'],
  }),
  scalar('regexp_full_match', tests(WHOLE), {
    ...canFailIfVarying(1),
    ...constantAt(2),
    about: 'Whether the pattern matches the whole text, as `s SIMILAR TO p` asks. Options come last.',
    example: ["regexp_full_match('Order 66', '\\d+')", 'false'],
  }),
  scalar('regexp_replace', [takes(THREE, VARCHAR, replace), takes([...THREE, 'VARCHAR'], VARCHAR, replace)], {
    ...canFailIfVarying(1, 2),
    ...constantAt(3),
    about:
      'Replaces the first match, or with the option `g` every match. In the replacement, `\\1` to `\\9` are groups, `\\0` is the match and `\\\\` is a backslash.',
    example: ["regexp_replace('Ada Lovelace', '(\\w+) (\\w+)', '\\2, \\1')", 'Lovelace, Ada'],
  }),
  scalar(
    'regexp_extract',
    [
      takes(TWO, VARCHAR, extract),
      takes([...TWO, 'INTEGER'], VARCHAR, extract),
      takes(THREE, VARCHAR, extract),
      takes([...TWO, 'INTEGER', 'VARCHAR'], VARCHAR, extract),
      ...takesNames((struct) => struct, extractStruct),
    ],
    {
      ...constantAt(2, 3),
      ...CAN_FAIL,
      about:
        'The first match, or the numbered group of it. With no match it is the empty string, or with the option `k` the text itself. Given a list of names, it is a struct of the groups in order.',
      example: [
        "regexp_extract('v2.14', '(\\d+)\\.(\\d+)', ['major', 'minor'])",
        "{'major': 2, 'minor': 14}",
      ],
    },
  ),
  scalar(
    'regexp_extract_all',
    [
      takes(TWO, TEXTS, extractAll),
      takes([...TWO, 'INTEGER'], TEXTS, extractAll),
      takes([...TWO, 'INTEGER', 'VARCHAR'], TEXTS, extractAll),
      ...takesNames(listOf, extractStructs),
    ],
    {
      ...constantAt(2, 3),
      ...CAN_FAIL,
      about:
        'A list with every match, the numbered group of each, or a struct of its named groups. A group that took no part is NULL.',
      example: ["regexp_extract_all('a=1, b=22', '=(\\d+)', 1)", '[1, 22]'],
    },
  ),
  scalar('regexp_split_to_array', [takes(TWO, TEXTS, split), takes(THREE, TEXTS, split)], {
    ...canFailIfVarying(1),
    ...constantAt(2),
    strict: false,
    aliases: ['string_split_regex', 'str_split_regex'],
    about: 'The parts between the matches. A NULL pattern leaves the text whole.',
    example: ["regexp_split_to_array('a, b;c', '[,;] *')", '[a, b, c]'],
  }),
  scalar('regexp_escape', [textInJavaScript('regexp_escape', 1, escapePattern)], {
    about: 'A pattern that matches just this text.',
    example: ["regexp_escape('1+1')", '1\\+1'],
  }),
  scalar(
    'glob',
    [
      takes(TWO, BOOLEAN, (e, [text, value], call) =>
        booleanValue(
          e,
          hasMatch(e, { value, constant: constantText(call.args[1]), flags: GLOB | DOT_ALL | WHOLE }, text),
        ),
      ),
    ],
    {
      aliases: ['~~~'],
      about:
        '`s GLOB p`. `*` is any run, `?` any one character, `[a-z]` one of a set and `[!a-z]` one outside it. `\\` escapes.',
      example: ["'data_07.csv' GLOB 'data_[0-9]?.*'", 'true'],
    },
  ),
];
