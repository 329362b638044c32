/**
 * LIKE and ILIKE. A pattern is first resolved: its escapes go, and its wildcards become two bytes that UTF-8
 * never uses. A constant one without `_` then compiles to a prefix, searches and a suffix.
 */
import { BOOLEAN, type Call, type Expr, SqlError } from '../../../planner/index.ts';
import type { Emitter, TextValue, Value } from '../../values/index.ts';
import { I32, i32, leaveIfStopped, routine, select } from '../../wasm/index.ts';
import { changeCase, lowerText } from './letter-case.ts';
import { booleanValue, constantText, type Overload, scalar, takes } from '../overloads.ts';
import { characterBytes, constantNeedle, endOf, partOf, search } from './strings.ts';

const ANY_RUN = 0xff;
const ANY_ONE = 0xfe;
const PERCENT = 0x25;
const UNDERSCORE = 0x5f;

const BAD_ESCAPE = 'The escape of a LIKE pattern must be empty or one ASCII character';
const DANGLING_ESCAPE = 'A LIKE pattern must not end with its escape character';

function resolveConstant(pattern: string, escape: string, ignoreCase: boolean): Buffer {
  if (Buffer.byteLength(escape) > 1) throw new SqlError('DATA_ERROR', BAD_ESCAPE);
  const parts: Uint8Array[] = [];
  let isEscaped = false;
  for (const character of pattern) {
    const isLiteral: boolean = isEscaped || (character !== '%' && character !== '_');
    isEscaped = !isEscaped && character === escape;
    if (isEscaped) continue;
    if (isLiteral) parts.push(Buffer.from(ignoreCase ? lowerText(character) : character));
    else parts.push(Uint8Array.of(character === '%' ? ANY_RUN : ANY_ONE));
  }
  if (isEscaped) throw new SqlError('DATA_ERROR', DANGLING_ESCAPE);
  return Buffer.concat(parts);
}

function resolveVariable(e: Emitter, pattern: TextValue, escape: TextValue): TextValue {
  const { f } = e;
  f.if(escape.length.gtU(1), () => e.fail(BAD_ESCAPE));
  const escapeByte = f.let(select(escape.length, escape.pointer.loadU8(), i32(-1)));
  const start = e.allocate(pattern.length);
  const [at, end, target] = [f.let(pattern.pointer), f.let(endOf(pattern)), f.let(start)];
  f.while(at.ltU(end), () => {
    const byte = f.let(at.loadU8());
    f.if(
      byte.eq(escapeByte),
      () => {
        at.set(at.add(1));
        f.if(at.eq(end), () => e.fail(DANGLING_ESCAPE));
        byte.set(at.loadU8());
      },
      () => byte.set(select(byte.eq(PERCENT), i32(ANY_RUN), select(byte.eq(UNDERSCORE), i32(ANY_ONE), byte))),
    );
    f.store8(target, byte);
    at.set(at.add(1));
    target.set(target.add(1));
  });
  return { ...partOf(f, pattern, start, target), pinned: false };
}

/** On a mismatch only the latest `%` takes more, so the time is at worst the product of the lengths. */
const matchPattern = routine('matchPattern', [I32, I32, I32, I32], [I32], (f, at, end, next, patternEnd) => {
  const [afterRun, runEnd] = [f.local(I32), f.local(I32)];
  f.loop((_, again) => {
    const symbol = f.let(select(next.ltU(patternEnd), next.loadU8(), i32(-1)));
    f.if(symbol.eq(ANY_RUN), () => {
      next.set(next.add(1));
      f.if(next.eq(patternEnd), () => f.return(i32(1)));
      afterRun.set(next);
      runEnd.set(at);
      again.jump();
    });
    f.if(at.geU(end), () => f.return(next.eq(patternEnd)));
    f.if(symbol.eq(at.loadU8()).or(symbol.eq(ANY_ONE)), () => {
      at.set(at.add(select(symbol.eq(ANY_ONE), characterBytes(at), i32(1))));
      next.set(next.add(1));
      again.jump();
    });
    f.if(afterRun.isZero(), () => f.return(i32(0)));
    leaveIfStopped(f);
    runEnd.set(runEnd.add(characterBytes(runEnd)));
    at.set(runEnd);
    next.set(afterRun);
  });
});

function literalsOf(pattern: Buffer): Buffer[] {
  const pieces = pattern.toString('latin1').split(String.fromCharCode(ANY_RUN));
  return pieces.map((piece) => Buffer.from(piece, 'latin1'));
}

/** Whether `text` is these literals in order, with anything between one and the next. */
export function matchLiterals(e: Emitter, text: TextValue, literals: readonly Buffer[]): I32 {
  const { f } = e;
  const [prefix, ...middle] = literals;
  const suffix = middle.pop();
  const least = literals.reduce((bytes, literal) => bytes + literal.length, 0);
  const matched = f.let(i32(0));
  f.block((mismatch) => {
    mismatch.jumpIf(suffix === undefined ? text.length.ne(least) : text.length.ltU(least));
    const at = f.let(text.pointer.add(prefix.length));
    const end = f.let(endOf(text).sub(suffix?.length ?? 0));
    if (prefix.length > 0) mismatch.jumpIf(constantNeedle(e, prefix).isAt(text.pointer).isZero());
    if (suffix?.length) mismatch.jumpIf(constantNeedle(e, suffix).isAt(end).isZero());
    for (const literal of middle.filter(({ length }) => length > 0)) {
      const found = search(f, at, end, constantNeedle(e, literal));
      mismatch.jumpIf(found.isZero());
      at.set(found.add(literal.length));
    }
    matched.set(i32(1));
  });
  return matched;
}

function emitLike(e: Emitter, args: readonly TextValue[], call: Call, ignoreCase: boolean): I32 {
  const fold = (text: TextValue): TextValue => (ignoreCase ? changeCase(e, text, 'lower') : text);
  const text = fold(args[0]);
  const match = (pointer: I32, length: I32): I32 =>
    e.f.call(matchPattern, text.pointer, endOf(text), pointer, pointer.add(length))[0];
  const pattern = constantText(call.args[1]);
  const escape = call.args.length > 2 ? constantText(call.args[2]) : '';
  if (pattern === undefined || escape === undefined) {
    const { pointer, length } = fold(resolveVariable(e, args[1], args.at(2) ?? e.text('')));
    return match(pointer, length);
  }
  const resolved = resolveConstant(pattern, escape, ignoreCase);
  if (resolved.includes(ANY_ONE)) return match(e.bytes(resolved), i32(resolved.length));
  return matchLiterals(e, text, literalsOf(resolved));
}

/** Without an escape, no pattern is malformed. */
function hasVaryingEscapes(args: readonly Expr[]): boolean {
  return args.length > 2 && args.slice(1).some(({ kind }) => kind !== 'constant');
}

function like(ignoreCase: boolean): Overload[] {
  const emit = (e: Emitter, args: readonly TextValue[], call: Call): Value =>
    booleanValue(e, emitLike(e, args, call, ignoreCase));
  return [
    takes(['VARCHAR', 'VARCHAR'], BOOLEAN, emit),
    takes(['VARCHAR', 'VARCHAR', 'VARCHAR'], BOOLEAN, emit),
  ];
}

export const LIKE_FUNCTIONS = [
  scalar('like', like(false), {
    aliases: ['like_escape'],
    canFailWith: hasVaryingEscapes,
    about: '`s LIKE p [ESCAPE e]`. `%` is any run and `_` any one character. There is no escape by default.',
    example: ["'bobbin' LIKE 'b_b%'", 'true'],
  }),
  scalar('ilike', like(true), {
    aliases: ['ilike_escape'],
    canFailWith: hasVaryingEscapes,
    about: 'As `LIKE`, ignoring case.',
    example: ["'École' ILIKE 'éc%'", 'true'],
  }),
];
