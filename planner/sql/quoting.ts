/** Writes text and names so that the lexer reads them back as they are. */
import { CONTINUATIONS, RESERVED } from './keywords.ts';

export function quotedText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export function alwaysQuotedName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** In quotes unless it is a plain word. */
export function quotedName(name: string): string {
  return quotedUnlessPlain(name, (word) => RESERVED.has(word) || CONTINUATIONS.has(word));
}

/** `isKeyword` gets the name in lower case. */
export function quotedUnlessPlain(name: string, isKeyword: (word: string) => boolean): string {
  return /^[a-z_]\w*$/i.test(name) && !isKeyword(name.toLowerCase()) ? name : alwaysQuotedName(name);
}
