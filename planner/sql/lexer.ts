import { SqlError } from '../errors.ts';
import { errorAt } from './errors.ts';
import type { Position } from './syntax.ts';

export type TokenKind = 'word' | 'quoted' | 'string' | 'number' | 'parameter' | 'symbol' | 'end';

export interface Token extends Position {
  readonly kind: TokenKind;
  /** As written, less any quotes and escapes. */
  readonly text: string;
  /** What the grammar matches on: a symbol, or a word in lower case. Empty for other tokens. */
  readonly key: string;
  readonly start: number;
  readonly end: number;
  /** The comments just before it that start with a plus sign. */
  readonly hints?: readonly HintComment[];
}

interface HintComment {
  readonly text: string;
  readonly at: Position;
}

const BLANK = /\s+|--[^\n\r]*/y;
const WORD = /[A-Za-z_\P{ASCII}](?:[\w$]|[^\s\p{ASCII}])*/uy;
const NUMBER = /(?:\d+(?:_\d+)*(?:\.(?:\d+(?:_\d+)*)?)?|\.\d+(?:_\d+)*)(?:e[+-]?\d+)?/iy;
const PARAMETER = /\$\w+|\?\d*/y;
const DOLLAR_QUOTE = /\$(?:[A-Za-z_]\w*)?\$/y;
const SYMBOL =
  /!?~~?\*|!?~~|->>?|<->|<=>|::|:=|=>|==|<>|!=|<=|>=|<<|>>|\|\||\/\/|\*\*|!~|\^@|&&|@>|<@|[-+*/%^<>=~!@#&|()[\]{},.;:]/y;
const COMMENT_EDGE = /\/\*|\*\//g;
const RADIX_PREFIX = /0(?:x[\da-f]|b[01])/iy;
/** Escaped bytes are taken a run at a time, since several may make one character. */
const ESCAPE = /''|(?:\\x[\da-fA-F]{1,2}|\\[0-7]{1,3})+|\\(?:u[\da-fA-F]{4}|U[\da-fA-F]{8}|[^])/g;
const UTF8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
const CONTROLS: Partial<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

/** With its part of the syntax tree, each takes some hundreds of bytes of the heap. */
const MAX_TOKENS = 5_000_000;

/** The last token is always `end`. */
export function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  new Lexer(source).run((token) => {
    if (tokens.push(token) > MAX_TOKENS && token.kind !== 'end') {
      const hint = 'Split the script, or pass the values as an array or with db.insert.';
      throw errorAt('LIMIT_EXCEEDED', `The SQL has more than ${MAX_TOKENS} tokens`, token, hint);
    }
  });
  return tokens;
}

/**
 * Cuts a script at its semicolons, leaving out empty statements. It never fails: from a statement that
 * cannot be read, the rest of the text is one piece, and parsing that piece reports the fault.
 */
export function splitStatements(source: string): { text: string; offset: number }[] {
  const pieces: { text: string; offset: number }[] = [];
  let offset: number | undefined;
  let end = 0;
  const take = (token: Token): void => {
    if (token.key !== ';' && token.kind !== 'end') offset ??= token.start;
    else if (offset !== undefined) {
      pieces.push({ text: source.slice(offset, end), offset });
      offset = undefined;
    }
    end = token.end;
  };
  try {
    new Lexer(source).run(take);
    return pieces;
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
  }
  offset ??= source.length - source.slice(end).trimStart().length;
  return [...pieces, { text: source.slice(offset), offset }];
}

class Lexer {
  private offset = 0;
  private line = 1;
  private lineStart = 0;
  private nextBreak: number;
  /** What `match` took last. */
  private matched = '';

  constructor(private readonly source: string) {
    this.nextBreak = source.indexOf('\n');
  }

  run(take: (token: Token) => void): void {
    for (;;) {
      const hints = this.skipBlanks();
      const start = this.offset;
      const at = this.position();
      const [kind, text] = this.read(at);
      const key = kind === 'word' || kind === 'symbol' ? text.toLowerCase() : '';
      take({ kind, text, key, start, end: this.offset, line: at.line, column: at.column, hints });
      if (kind === 'end') return;
    }
  }

  private position(): Position {
    while (this.nextBreak !== -1 && this.nextBreak < this.offset) {
      this.line++;
      this.lineStart = this.nextBreak + 1;
      this.nextBreak = this.source.indexOf('\n', this.lineStart);
    }
    return { line: this.line, column: this.offset - this.lineStart + 1 };
  }

  private read(at: Position): [TokenKind, string] {
    const first = this.source.charAt(this.offset);
    if (first === '') return ['end', ''];
    if (first === "'") return ['string', this.quoted(at, "'").replaceAll("''", "'")];
    if (first === '"') return ['quoted', this.quotedName(at)];
    if ((first === 'e' || first === 'E') && this.source[this.offset + 1] === "'") {
      this.offset++;
      return ['string', unescaped(this.quoted(at, "'", '\\'), at)];
    }
    if (first === '0' && this.match(RADIX_PREFIX)) {
      throw errorAt('NOT_SUPPORTED', 'Hexadecimal and binary literals are not supported yet', at);
    }
    if (this.match(WORD)) return ['word', this.matched];
    if (this.match(NUMBER)) return ['number', this.matched];
    if (this.match(SYMBOL)) return ['symbol', this.matched];
    if (this.match(DOLLAR_QUOTE)) return ['string', this.dollarQuoted(at, this.matched)];
    if (this.match(PARAMETER)) return ['parameter', this.matched];
    const hint = first === '`' ? 'Quote names with double quotes.' : undefined;
    throw errorAt('SQL_SYNTAX', `Unexpected character ${JSON.stringify(first)}`, at, hint);
  }

  private match(pattern: RegExp): boolean {
    pattern.lastIndex = this.offset;
    if (!pattern.test(this.source)) return false;
    this.matched = this.source.slice(this.offset, pattern.lastIndex);
    this.offset = pattern.lastIndex;
    return true;
  }

  private skipBlanks(): HintComment[] | undefined {
    let hints: HintComment[] | undefined;
    for (;;) {
      if (!this.source.startsWith('/*', this.offset)) {
        if (!this.match(BLANK)) return hints;
      } else if (this.source[this.offset + 2] === '+') {
        hints ??= [];
        hints.push(this.hintComment());
      } else this.skipComment();
    }
  }

  private hintComment(): HintComment {
    const [start, at] = [this.offset, this.position()];
    this.skipComment();
    return { text: this.source.slice(start + '/*+'.length, this.offset - '*/'.length), at };
  }

  /** Block comments nest. */
  private skipComment(): void {
    COMMENT_EDGE.lastIndex = this.offset;
    let open = 0;
    do {
      const edge = COMMENT_EDGE.exec(this.source);
      if (edge === null) throw errorAt('SQL_SYNTAX', 'Unterminated comment', this.position());
      open += edge[0] === '/*' ? 1 : -1;
    } while (open > 0);
    this.offset = COMMENT_EDGE.lastIndex;
  }

  /** The text between two quotes, with its escapes still in it. */
  private quoted(at: Position, quote: string, escapeMark?: string): string {
    const { source } = this;
    const start = this.offset + 1;
    for (let index = start; index < source.length; index++) {
      if (source[index] === escapeMark) index++;
      else if (source[index] === quote && source[++index] !== quote) {
        this.offset = index;
        return source.slice(start, index - 1);
      }
    }
    throw errorAt('SQL_SYNTAX', `Unterminated ${quote === '"' ? 'quoted name' : 'string'}`, at);
  }

  private quotedName(at: Position): string {
    const name = this.quoted(at, '"').replaceAll('""', '"');
    if (name === '') throw errorAt('SQL_SYNTAX', 'A quoted name cannot be empty', at);
    return name;
  }

  private dollarQuoted(at: Position, tag: string): string {
    const start = this.offset;
    const end = this.source.indexOf(tag, start);
    if (end === -1) throw errorAt('SQL_SYNTAX', 'Unterminated string', at);
    this.offset = end + tag.length;
    return this.source.slice(start, end);
  }
}

function unescaped(written: string, at: Position): string {
  try {
    const text = written.replace(ESCAPE, meaningOf);
    if (text.isWellFormed()) return text;
  } catch {
    // The bytes are not UTF-8, or the number is no code point.
  }
  throw errorAt('SQL_SYNTAX', 'The escapes in this string are not valid Unicode', at);
}

function meaningOf(sequence: string): string {
  const body = sequence.slice(1);
  if (/^[uU]./.test(body)) return String.fromCodePoint(Number.parseInt(body.slice(1), 16));
  if (!/^(x.|[0-7])/.test(body)) return CONTROLS[body] ?? body;
  const byteOf = (digits: string): number =>
    digits.startsWith('x') ? Number.parseInt(digits.slice(1), 16) : Number.parseInt(digits, 8);
  return UTF8.decode(Uint8Array.from(body.split('\\'), byteOf));
}
