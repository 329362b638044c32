/**
 * Aggregates whose result is a piece for each row, end to end. Without ORDER BY the pieces go straight to a pile.
 * With it, each follows its sort key, as `[key's length][piece's length][key][piece]`, until the end.
 */
import { type SqlType, typeName } from '../../../planner/index.ts';
import {
  compareText,
  type Emitter,
  expect,
  loadPadded,
  type TextValue,
  type Value,
} from '../../values/index.ts';
import { type I32, i32, type Local, select } from '../../wasm/index.ts';
import type { AggregateFunction } from '../definition.ts';
import { aggregate } from './aggregate.ts';
import { appendToPile, flattenPile, forEachChunk, piling, putBytes } from './pile.ts';
import { Entries, type Entry, type Ranking } from './quicksort.ts';
import { Task } from './task.ts';

export interface Piece {
  readonly maxBytes: I32;
  /** Moves `at` past what it writes. */
  write(at: Local<I32>): void;
}

export interface Concatenation
  extends Pick<
    AggregateFunction,
    'name' | 'aliases' | 'forms' | 'about' | 'example' | 'keepsNulls' | 'resolve'
  > {
  piece(e: Emitter, args: readonly Value[], types: readonly SqlType[]): Piece;
  /** Makes the result of the joined pieces, which it may change, and add one byte to. */
  finish(e: Emitter, joined: TextValue): Value;
}

export function concatenating(definition: Concatenation): AggregateFunction {
  const { name } = definition;
  return aggregate({
    ...definition,
    ordered: inOrder(definition),
    accumulatorFor: (types) =>
      piling(`${name} ${types.map(typeName).join()}`, (e, state, args) => {
        const piece = definition.piece(e, args, types);
        appendToPile(e, state, piece.maxBytes, (at) => piece.write(at));
      }),
    result: (e, state, _count, _types, task = new Task(e)) =>
      definition.finish(e, flattenPile(task, state, 1)),
  });
}

const PIECE_LENGTH = 4;
const KEY = 8;

function inOrder(definition: Concatenation): AggregateFunction {
  const name = `${definition.name}[ordered]`;
  return aggregate({
    name,
    forms: definition.forms,
    keepsNulls: definition.keepsNulls,
    resolve: (args) => withSortKey(definition, args),
    accumulatorFor: (types) =>
      piling(name, (e, state, args) => {
        const { f } = e;
        const key = expect('text', args[args.length - 1]);
        const piece = definition.piece(e, args.slice(0, -1), types);
        appendToPile(e, state, piece.maxBytes.add(key.length).add(KEY), (at) => {
          const record = f.let(at);
          f.store32(record, key.length);
          at.set(at.add(KEY));
          putBytes(f, at, key.pointer, key.length);
          piece.write(at);
          f.store32(record, at.sub(record).sub(KEY).sub(key.length), PIECE_LENGTH);
        });
      }),
    result: (e, state, count, _types, task = new Task(e)) =>
      definition.finish(e, joinInOrder(task, state, expect('exact', count).low.toI32())),
  });
}

/** Resolves the arguments of an ordered aggregate, whose last is the sort key. */
export function withSortKey(
  unordered: Pick<AggregateFunction, 'resolve'>,
  args: Parameters<AggregateFunction['resolve']>[0],
): ReturnType<AggregateFunction['resolve']> {
  const resolution = unordered.resolve(args.slice(0, -1));
  return resolution && { ...resolution, parameters: [...resolution.parameters, args[args.length - 1].type] };
}

function joinInOrder(task: Task, pile: readonly Value[], count: I32): TextValue {
  const { f } = task.e;
  const entries = new Entries(task, BY_KEY, count);
  const length = task.keep(i32(0));
  forEachChunk(task, pile, (start, end) => {
    const record = f.let(start);
    f.while(record.ltU(end), () => {
      entries.push(entryOf(task.e, record, entries.count));
      length.set(length.add(record.loadI32(PIECE_LENGTH)));
      record.set(pieceOf(record).add(record.loadI32(PIECE_LENGTH)));
    });
  });
  entries.sort();
  const pointer = task.allocate(length.add(1));
  const at = task.keep(pointer);
  entries.forEach((entry) => {
    const record = f.let(entry[2].toI32());
    putBytes(f, at, f.let(pieceOf(record)), f.let(record.loadI32(PIECE_LENGTH)));
  });
  return { kind: 'text', pointer, length, pinned: false };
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
