/** ORDER BY in an aggregate. A group collects `[key's length][piece's length][key][piece]` for each row, and sorts at the end. */
import type { Expr, Resolution } from '../../../planner/index.ts';
import { compareText, type Emitter, expect, loadPadded, type Value } from '../../values/index.ts';
import { type I32, i32, type Local, select } from '../../wasm/index.ts';
import type { Accumulator, AggregateFunction } from '../definition.ts';
import { appendToPile, forEachChunk, piling, putBytes } from './pile.ts';
import { Entries, type Entry, type Ranking } from './quicksort.ts';
import type { Task } from './task.ts';

const PIECE_LENGTH = 4;
const KEY = 8;

/** What is kept of a row. */
export interface Piece {
  readonly maxBytes: I32;
  /** Moves `at` past what it writes. */
  write(at: Local<I32>): void;
}

/** Resolves the arguments of an ordered aggregate, whose last is the sort key. */
export function withSortKey(
  unordered: Pick<AggregateFunction, 'resolve'>,
  args: readonly Expr[],
): Resolution | undefined {
  const resolution = unordered.resolve(args.slice(0, -1));
  return resolution && { ...resolution, parameters: [...resolution.parameters, args[args.length - 1].type] };
}

export function pilingWithKeys(
  name: string,
  makePiece: (e: Emitter, args: readonly Value[]) => Piece,
): Accumulator {
  return piling(name, (e, state, args) => {
    const { f } = e;
    const key = expect('text', args[args.length - 1]);
    const piece = makePiece(e, args.slice(0, -1));
    appendToPile(e, state, piece.maxBytes.add(key.length).add(KEY), (at) => {
      const record = f.let(at);
      f.store32(record, key.length);
      at.set(at.add(KEY));
      putBytes(f, at, key.pointer, key.length);
      piece.write(at);
      f.store32(record, at.sub(record).sub(KEY).sub(key.length), PIECE_LENGTH);
    });
  });
}

export interface SortedPieces {
  readonly bytes: I32;
  forEach(visit: (pointer: I32, length: I32) => void): void;
}

export function sortPieces(task: Task, pile: readonly Value[], count: Value): SortedPieces {
  const { f } = task.e;
  const entries = new Entries(task, BY_KEY, expect('exact', count).low.toI32());
  const bytes = task.keep(i32(0));
  forEachChunk(task, pile, (start, end) => {
    const record = f.let(start);
    f.while(record.ltU(end), () => {
      entries.push(entryOf(task.e, record, entries.count));
      bytes.set(bytes.add(record.loadI32(PIECE_LENGTH)));
      record.set(pieceOf(record).add(record.loadI32(PIECE_LENGTH)));
    });
  });
  entries.sort();
  return {
    bytes,
    forEach: (visit) =>
      entries.forEach((entry) => {
        const record = f.let(entry[2].toI32());
        visit(f.let(pieceOf(record)), f.let(record.loadI32(PIECE_LENGTH)));
      }),
  };
}

function pieceOf(record: I32): I32 {
  return record.add(KEY).add(record.loadI32());
}

const PREFIX_BYTES = 15;
const BIG_ENDIAN = [7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8];

/** The key's first bytes, then whether it has more, then the row's number, which keeps ties in order, and its record. */
function entryOf({ f }: Emitter, record: I32, number: I32): Entry {
  const isLong = f.let(record.loadI32().gtU(PREFIX_BYTES));
  const bytes = f.let(loadPadded(record.add(KEY), select(isLong, i32(PREFIX_BYTES), record.loadI32())));
  const prefix = f.let(bytes.shuffle(bytes, BIG_ENDIAN));
  return [
    prefix.lane64(0),
    prefix.lane64(1).or(isLong.toI64U()),
    number.toI64U().shl(32).or(record.toI64U()),
  ];
}

const BY_KEY: Ranking = {
  words: 3,
  before({ f }, a, b) {
    const before = f.let(
      select(a[0].eq(b[0]), select(a[1].eq(b[1]), a[2].ltU(b[2]), a[1].ltU(b[1])), a[0].ltU(b[0])),
    );
    f.if(a[0].eq(b[0]).and(a[1].eq(b[1])).and(a[1].toI32()), () => {
      const [x, y] = [a[2].toI32(), b[2].toI32()];
      const [sign] = f.call(compareText, x.add(KEY), x.loadI32(), y.add(KEY), y.loadI32());
      before.set(select(sign, sign.lt(0), before));
    });
    return before;
  },
};
