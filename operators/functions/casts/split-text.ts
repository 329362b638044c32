/**
 * Reads the outermost level of a nested value's text: `[a, b]`, `{k: v}`, `(a, b)` or `{k=v}`. The parts stay text,
 * for casts of their own.
 */
import {
  fieldIndex,
  isJson,
  isUnnamed,
  type ListType,
  type MapType,
  type StructType,
} from '../../../planner/index.ts';
import type { Unpacked } from '../../values/index.ts';
import { Refusal } from './request.ts';

const CLOSERS: Partial<Record<string, string>> = { '[': ']', '{': '}', '(': ')' };
const SPACES = ' \t\n\v\f\r';
const QUOTES = `'"`;

/** Undefined where the text is malformed. */
type Part = string | null | undefined;

export function splitText(text: string, type: ListType | StructType | MapType): Unpacked | Refusal {
  const splitter = new Splitter(text, type.kind === 'list' && isJson(type.element));
  if (type.kind === 'list') return splitter.sequence('[', ']') ?? new Refusal();
  if (type.kind === 'map') return splitter.pairs('=') ?? new Refusal();
  const parts = text.trimStart().startsWith('(') ? splitter.sequence('(', ')') : undefined;
  if (parts === undefined) return placeByName(new Splitter(text, false).pairs(':'), type);
  if (/,\s*\)\s*$/.test(text)) parts.pop();
  if (parts.length > type.fields.length) return new Refusal('it has too many fields');
  return type.fields.map((_, at) => parts[at] ?? null);
}

function placeByName(pairs: [string, string | null][] | undefined, type: StructType): Unpacked | Refusal {
  if (pairs === undefined || (isUnnamed(type) && pairs.length > 0)) return new Refusal();
  const fields = type.fields.map((): string | null => null);
  for (const [name, value] of pairs) {
    const index = fieldIndex(type, name);
    if (index < 0) return new Refusal(`there is no field "${name}"`);
    fields[index] = value;
  }
  return fields;
}

class Splitter {
  private at = 0;

  /** In a list of JSON, double quotes belong to the element. */
  constructor(
    private readonly text: string,
    private readonly holdsJson: boolean,
  ) {}

  sequence(open: string, close: string): (string | null)[] | undefined {
    return this.between(open, close, () => this.part(`,${close}`));
  }

  pairs(separator: string): [string, string | null][] | undefined {
    return this.between('{', '}', (): [string, string | null] | undefined => {
      const key = this.part(separator);
      if (typeof key !== 'string' || !this.take(separator)) return undefined;
      const value = this.part(',}');
      return value === undefined ? undefined : [key, value];
    });
  }

  private between<Item>(open: string, close: string, read: () => Item | undefined): Item[] | undefined {
    if (!this.take(open)) return undefined;
    const items: Item[] = [];
    while (!this.take(close)) {
      const item = items.length === 0 || this.take(',') ? read() : undefined;
      if (item === undefined) return undefined;
      items.push(item);
    }
    this.skipSpaces();
    return this.at === this.text.length ? items : undefined;
  }

  /** Reads up to one of `ends`. Quotes are taken off, but what stands in brackets is kept as it is. */
  private part(ends: string): Part {
    const { text } = this;
    this.skipSpaces();
    const start = this.at;
    let [part, spaces] = ['', ''];
    while (this.at < text.length && !ends.includes(text[this.at])) {
      if (SPACES.includes(text[this.at])) {
        spaces += text[this.at++];
        continue;
      }
      const piece = this.piece();
      if (piece === undefined) return undefined;
      part += spaces + piece;
      spaces = '';
    }
    if (this.at === text.length) return undefined;
    const written = text.slice(start, this.at - spaces.length);
    if (written.toLowerCase() === 'null') return null;
    return this.holdsJson && written.startsWith('"') ? written : part;
  }

  private piece(): string | undefined {
    const { text } = this;
    if (QUOTES.includes(text[this.at])) return this.quoted();
    if (CLOSERS[text[this.at]] !== undefined) return this.bracketed();
    if (text[this.at] === '\\' && QUOTES.includes(text[this.at + 1])) this.at++;
    return text[this.at++];
  }

  private quoted(): string | undefined {
    const { text } = this;
    const quote = text[this.at++];
    let content = '';
    while (this.at < text.length) {
      const character = text[this.at++];
      if (character === quote) return content;
      content += character === '\\' ? text[this.at++] : character;
    }
    return undefined;
  }

  private bracketed(): string | undefined {
    const { text, at: start } = this;
    const awaited: string[] = [];
    do {
      const character = text[this.at];
      if (QUOTES.includes(character)) {
        if (this.quoted() === undefined) return undefined;
        continue;
      }
      const closer = CLOSERS[character];
      if (closer !== undefined) awaited.push(closer);
      else if (character === awaited.at(-1)) awaited.pop();
      this.at += character === '\\' && QUOTES.includes(text[this.at + 1]) ? 2 : 1;
    } while (awaited.length > 0 && this.at < text.length);
    return awaited.length === 0 ? text.slice(start, this.at) : undefined;
  }

  private take(mark: string): boolean {
    this.skipSpaces();
    const isNext = this.text[this.at] === mark;
    if (isNext) this.at++;
    return isNext;
  }

  private skipSpaces(): void {
    while (this.at < this.text.length && SPACES.includes(this.text[this.at])) this.at++;
  }
}
