import { strictly, textLiteral } from '../text.ts';
import { type Family, type Site, textAt } from './translation.ts';

const CLASSES = new Map([
  ['d', '0-9'],
  ['w', '0-9A-Za-z_'],
  ['s', '\\t\\n\\f\\r '],
]);
const TOKEN = /\\(.)|\[\^?(?:[^\]\\[&]|\\[^a-z\d]|\\[dws])+\]|\(\?:|\{\d+(?:,\d*)?\}|./gsu;

/** For the part of the syntax that both engines read alike, once the classes and the anchors are spelt out. */
function patternAt(site: Site, position: number, flags = ''): string | undefined {
  const source = textAt(site, position);
  if (source === undefined || /\(\?[^:]|[*+?}]\+/.test(source) || !/^i?$/.test(flags)) return undefined;
  const tokens = [...source.matchAll(TOKEN)].map(([token, escaped]: readonly (string | undefined)[]) => {
    if (escaped !== undefined) {
      const members = CLASSES.get(escaped.toLowerCase());
      if (members !== undefined) return `[${escaped === escaped.toLowerCase() ? '' : '^'}${members}]`;
      return /[a-z\d]/i.test(escaped) ? undefined : token;
    }
    if (token === '[' || token === '{' || token === '\\') return undefined;
    if (token?.startsWith('['))
      return token.replaceAll(/\\(.)/gs, (whole, name: string) => CLASSES.get(name) ?? whole);
    return token === '$' ? '\\z' : token === '^' ? '\\A' : token === '.' ? '[^\\n]' : token;
  });
  return tokens.includes(undefined) ? undefined : `(?${flags}:${tokens.join('')})`;
}

function flagsAt(site: Site, position: number): string {
  return site.types.length > position ? (textAt(site, position) ?? 'unknown') : '';
}

/** After a match the engines differ on whether an empty one may follow at once. */
function mayMatchNothing(source: string): boolean {
  return /[*?]|\{0|\|\)|\(\||^\||\|$|\|\||^[$^]*$/.test(source);
}

function like(text: string, pattern: string, site: Site): string | undefined {
  return site.types.length === 2 ? `(${text} LIKE ${pattern})` : undefined;
}

export const PATTERNS: Family = {
  like: ([text, pattern], site) => like(text, pattern, site),
  ilike: ([text, pattern], site) => like(`lower(${text})`, `lower(${pattern})`, site),
  regexp_matches: ([text], site) => {
    const pattern = patternAt(site, 1, flagsAt(site, 2));
    return pattern && `regexp_like(${text}, ${textLiteral(pattern)})`;
  },
  regexp_full_match: ([text], site) => {
    const pattern = patternAt(site, 1, flagsAt(site, 2));
    return pattern && `regexp_like(${text}, ${textLiteral(`\\A${pattern}\\z`)})`;
  },
  regexp_extract: ([text, , group = '0'], site) => {
    const pattern =
      site.types.length > 3 || site.call.type.kind !== 'varchar' || site.types[2]?.kind === 'varchar'
        ? undefined
        : patternAt(site, 1);
    return (
      pattern &&
      strictly(
        [text, group],
        (known, at) => `coalesce(regexp_extract(${known}, ${textLiteral(pattern)}, ${at}), '')`,
      )
    );
  },
  regexp_replace: ([text], site) => {
    const flags = flagsAt(site, 3);
    const [pattern, replacement] = [patternAt(site, 1, flags.replace('g', '')), textAt(site, 2)];
    if (pattern === undefined || replacement === undefined || /\\(\D|$)/.test(replacement)) return undefined;
    const isGlobal = flags.includes('g');
    if (isGlobal && mayMatchNothing(textAt(site, 1) ?? '')) return undefined;
    // For the first match alone, two groups in front take what comes before it, and the match itself.
    const [whole, shift, before] = isGlobal ? [pattern, 0, ''] : [`\\A((?s:.)*?)(${pattern})`, 2, '$1'];
    if (/(^|\\\d)\d/.test(replacement)) return undefined;
    const inserted = replacement
      .replaceAll('$', '\\$')
      .replaceAll(/\\(\d)/g, (_, group: string) => `$${Number(group) + shift}`);
    return `regexp_replace(${text}, ${textLiteral(whole)}, ${textLiteral(before + inserted)})`;
  },
};
