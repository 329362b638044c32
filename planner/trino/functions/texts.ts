import { cast } from '../casts.ts';
import { VARCHAR } from '../../plan/index.ts';
import { each, given, givenAll, strictly, textLiteral } from '../text.ts';
import { withoutNulls } from './nested.ts';
import { constantAt, type Family, on, type Site, same, type Translation, textAt } from './translation.ts';

const characters = (text: string): string => `regexp_extract_all(${text}, '(?s).')`;

/** From and to count from 0, and may lie outside the text. */
function between(text: string, from: string, to: string): string {
  return given(
    `greatest(${from}, 0)`,
    (start) => `substr(${text}, ${start} + 1, greatest(${to} - ${start}, 0))`,
  );
}

const substring: Translation = (args, site) => {
  const [start, length] = [constantAt(site, 1), args.length > 2 ? constantAt(site, 2) : 0n];
  if (typeof start === 'bigint' && start > 0n && typeof length === 'bigint' && length >= 0n)
    return `substr(${args.join(', ')})`;
  return givenAll(args, (text, position, count = '4294967295') =>
    given(`if(${position} < 0, length(${text}) + ${position}, ${position} - 1)`, (from) =>
      between(text, `least(${from}, ${from} + ${count})`, `greatest(${from}, ${from} + ${count})`),
    ),
  );
};

function trimming(name: string): Translation {
  return ([text, set]) => {
    if (set !== undefined) return `${name}(CAST(${text} AS varchar), ${set})`;
    const ends =
      { trim: ['\\A\\p{Zs}+', '\\p{Zs}+\\z'], ltrim: ['\\A\\p{Zs}+'], rtrim: ['\\p{Zs}+\\z'] }[name] ?? [];
    return `regexp_replace(${text}, '${ends.join('|')}')`;
  };
}

function padding(name: string): Translation {
  return ([text, length, pad], site) =>
    textAt(site, 2) ? `${name}(CAST(${text} AS varchar), greatest(${length}, 0), ${pad})` : undefined;
}

function asTexts(args: readonly string[], { types, timeZone }: Site): string[] {
  return args.map(
    (arg, at) => `CAST(${cast(arg, types[at], VARCHAR, { orNull: false, timeZone })} AS varchar)`,
  );
}

function split(text: string, separator: string): string {
  return `if(${separator} = '', if(${text} = '', ARRAY[''], ${characters(text)}), split(${text}, ${separator}))`;
}

const joined: Translation = ([list, separator], { types: [type], timeZone }) => {
  if (type.kind !== 'list') return undefined;
  const texts = each(list, (element) => cast(element, type.element, VARCHAR, { orNull: false, timeZone }));
  return given(texts, (all) => {
    const areAllNull = `cardinality(${all}) > 0 AND cardinality(${withoutNulls(all)}) = 0`;
    return `if(${areAllNull}, NULL, array_join(${all}, coalesce(${separator}, ',')))`;
  });
};

export const TEXTS: Family = {
  '||': (args, site) => same('concat', 'varchar')(args, site) ?? same('concat', 'blob')(args, site),
  concat: (args, site) =>
    site.call.type.kind === 'varchar'
      ? `array_join(ARRAY[${asTexts(args, site).join(', ')}], '')`
      : undefined,
  concat_ws: (args, site) => {
    const [separator, ...parts] = asTexts(args, site);
    return `array_join(ARRAY[${parts.join(', ')}], ${separator})`;
  },
  length: same('length', 'varchar'),
  strlen: ([text]) => `length(to_utf8(${text}))`,
  octet_length: same('length', 'blob'),
  lower: same('lower', 'varchar'),
  // Java leaves this one letter as it is.
  upper: ([text]) => `replace(upper(${text}), 'ß', 'ẞ')`,
  strpos: same('strpos', 'varchar'),
  starts_with: same('starts_with', 'varchar'),
  ends_with: (args) => `starts_with(${args.map((arg) => `reverse(${arg})`).join(', ')})`,
  contains: on('varchar', ([text, part]) => `(strpos(${text}, ${part}) > 0)`),
  replace: (args) =>
    strictly(args, (text, old, fresh) => `if(${old} = '', ${text}, replace(${text}, ${old}, ${fresh}))`),
  translate: same('translate', 'varchar'),
  levenshtein: same('levenshtein_distance', 'varchar'),
  substring: on('varchar', substring),
  left: (args) =>
    givenAll(args, (text, count) =>
      between(text, '0', `if(${count} < 0, length(${text}) + ${count}, ${count})`),
    ),
  right: (args) =>
    givenAll(args, (text, count) =>
      between(text, `if(${count} < 0, -${count}, length(${text}) - ${count})`, `length(${text})`),
    ),
  trim: trimming('trim'),
  ltrim: trimming('ltrim'),
  rtrim: trimming('rtrim'),
  lpad: padding('lpad'),
  rpad: padding('rpad'),
  repeat: on('varchar', (args) =>
    strictly(
      args,
      (text, count) => `rpad('', length(${text}) * greatest(${count}, 0), if(${text} = '', ' ', ${text}))`,
    ),
  ),
  ascii: ([text]) =>
    given(text, (known) => `if(${known} = '', 0, codepoint(CAST(substr(${known}, 1, 1) AS varchar(1))))`),
  unicode: ([text]) =>
    given(text, (known) => `if(${known} = '', -1, codepoint(CAST(substr(${known}, 1, 1) AS varchar(1))))`),
  string_split: (args, site) => (textAt(site, 1) === undefined ? undefined : strictly(args, split)),
  split_part: (args) =>
    strictly(
      args,
      (text, separator, at) => `coalesce(element_at(${split(text, separator)}, nullif(${at}, 0)), '')`,
    ),
  array_to_string: joined,
  encode: same('to_utf8', 'varchar'),
  to_base64: same('to_base64', 'blob'),
  hex: ([value], { types: [{ kind }] }) =>
    kind === 'blob' ? `to_hex(${value})` : kind === 'varchar' ? `to_hex(to_utf8(${value}))` : undefined,
  ...Object.fromEntries(
    ['md5', 'sha1', 'sha256'].map((name) => [
      name,
      on('varchar', ([text]) => `lower(to_hex(${name}(to_utf8(${text}))))`),
    ]),
  ),
  format: (args, site) => {
    const pieces = textAt(site, 0)?.split('{}');
    const arePlain = site.types.every(({ kind }) => kind === 'varchar' || kind === 'integer');
    if (pieces?.length !== args.length || /[{}]/.test(pieces.join()) || !arePlain) return undefined;
    const values = asTexts(args, site);
    return `(${pieces.map((piece, at) => (at === 0 ? '' : `${values[at]} || `) + textLiteral(piece)).join(' || ')})`;
  },
  error: on('varchar', ([message]) => `fail(${message})`),
};
