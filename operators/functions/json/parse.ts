/**
 * JSON text to a tree and back. Numbers keep their digits, and objects their order and repeated keys.
 * The grammar is RFC 8259's, plus `NaN`, `Infinity` and `-Infinity`, which is how a DOUBLE's are written.
 */
import { SqlError } from '../../../planner/index.ts';

export class JsonNumber {
  constructor(readonly text: string) {}
}

export class JsonObject {
  constructor(readonly entries: readonly (readonly [key: string, value: Json])[]) {}

  /** The first, if the key is repeated. */
  get(key: string): Json | undefined {
    return this.entries.find((entry) => entry[0] === key)?.[1];
  }
}

export type Json = null | boolean | string | JsonNumber | JsonObject | Json[];

export const MAX_JSON_DEPTH = 1000;

const NUMBER = /-?(?:(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|Infinity)|NaN/y;
const LONE_SURROGATE = /\p{Surrogate}/u;
const WORDS = [true, false, null];
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const SHOWN_CHARACTERS = 60;

/** Fails with DATA_ERROR, or with LIMIT_EXCEEDED if the text is nested too deeply. */
export function parseJson(text: string): Json {
  const parser = new Parser(text);
  const json = parser.document();
  if (json !== undefined) return json;
  const shown = text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
  const place = parser.at < text.length ? `at character ${parser.at + 1}` : 'that ends too soon';
  throw new SqlError('DATA_ERROR', `Malformed JSON ${place}: '${shown}'`);
}

/** Undefined if the text is not JSON. Text nested too deeply still fails, since it may well be. */
export function tryParseJson(text: string): Json | undefined {
  return new Parser(text).document();
}

/** Without spaces, or given an `indent`, with a line for each value. */
export function printJson(json: Json, indent = '', margin = '\n'): string {
  if (json instanceof JsonNumber) return json.text;
  if (typeof json === 'string') return quoteJson(json);
  if (json === null || typeof json === 'boolean') return String(json);
  const inner = margin + indent;
  const colon = indent === '' ? ':' : ': ';
  const parts = Array.isArray(json)
    ? json.map((element) => printJson(element, indent, inner))
    : json.entries.map(([key, value]) => quoteJson(key) + colon + printJson(value, indent, inner));
  const body =
    indent === '' || parts.length === 0 ? parts.join(',') : inner + parts.join(`,${inner}`) + margin;
  return Array.isArray(json) ? `[${body}]` : `{${body}}`;
}

/** DuckDB writes the digits of an escape in upper case. */
export function quoteJson(text: string): string {
  const quoted = JSON.stringify(text);
  if (!quoted.includes('\\u')) return quoted;
  return quoted.replaceAll(/\\(?:u(....)|.)/g, (escape, digits?: string) =>
    digits === undefined ? escape : `\\u${digits.toUpperCase()}`,
  );
}

/** Each method gives undefined at a mistake, and leaves `at` there. */
class Parser {
  at = 0;

  constructor(private readonly text: string) {}

  document(): Json | undefined {
    const json = this.value(0);
    return json !== undefined && this.peek() === undefined ? json : undefined;
  }

  private value(depth: number): Json | undefined {
    const first = this.peek();
    if (first === '"') return this.string();
    if (first !== '[' && first !== '{') return this.number() ?? this.word();
    if (depth === MAX_JSON_DEPTH)
      throw new SqlError('LIMIT_EXCEEDED', `JSON may be nested at most ${MAX_JSON_DEPTH} deep`);
    this.at++;
    return first === '[' ? this.array(depth + 1) : this.object(depth + 1);
  }

  private array(depth: number): Json[] | undefined {
    const elements: Json[] = [];
    if (this.take(']')) return elements;
    do {
      const element = this.value(depth);
      if (element === undefined) return undefined;
      elements.push(element);
    } while (this.take(','));
    return this.take(']') ? elements : undefined;
  }

  private object(depth: number): JsonObject | undefined {
    const entries: [string, Json][] = [];
    if (this.take('}')) return new JsonObject(entries);
    do {
      const key = this.peek() === '"' ? this.string() : undefined;
      const value = key !== undefined && this.take(':') ? this.value(depth) : undefined;
      if (key === undefined || value === undefined) return undefined;
      entries.push([key, value]);
    } while (this.take(','));
    return this.take('}') ? new JsonObject(entries) : undefined;
  }

  private string(): string | undefined {
    const { text, at: start } = this;
    let hasEscapes = false;
    for (this.at++; text.charCodeAt(this.at) >= 0x20; this.at++) {
      const code = text.charCodeAt(this.at);
      if (code === QUOTE) {
        const string = hasEscapes
          ? unescaped(text.slice(start, this.at + 1))
          : text.slice(start + 1, this.at);
        this.at = string === undefined ? start : this.at + 1;
        return string;
      }
      if (code === BACKSLASH) {
        hasEscapes = true;
        this.at++;
      }
    }
    return undefined;
  }

  private number(): JsonNumber | undefined {
    NUMBER.lastIndex = this.at;
    if (!NUMBER.test(this.text)) return undefined;
    const number = new JsonNumber(this.text.slice(this.at, NUMBER.lastIndex));
    this.at = NUMBER.lastIndex;
    return number;
  }

  private word(): boolean | null | undefined {
    const word = WORDS.find((candidate) => this.text.startsWith(String(candidate), this.at));
    if (word !== undefined) this.at += String(word).length;
    return word;
  }

  private take(mark: string): boolean {
    const isNext = this.peek() === mark;
    if (isNext) this.at++;
    return isNext;
  }

  /** The next character that is not a space. */
  private peek(): string | undefined {
    for (; this.at < this.text.length; this.at++) {
      const next = this.text[this.at];
      if (next !== ' ' && next !== '\n' && next !== '\t' && next !== '\r') return next;
    }
    return undefined;
  }
}

/** Half a surrogate pair is refused, since UTF-8 cannot hold it. */
function unescaped(literal: string): string | undefined {
  try {
    const string = JSON.parse(literal) as string;
    return LONE_SURROGATE.test(string) ? undefined : string;
  } catch {
    return undefined;
  }
}
