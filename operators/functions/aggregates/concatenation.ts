/** Aggregates whose result is a piece for each row, end to end. */
import { type SqlType, typeName } from '../../../planner/index.ts';
import type { Emitter, TextValue, Value } from '../../values/index.ts';
import type { AggregateFunction } from '../definition.ts';
import { aggregate } from './aggregate.ts';
import { type Piece, pilingWithKeys, sortPieces, withSortKey } from './in-order.ts';
import { appendToPile, flattenPile, piling, putBytes } from './pile.ts';
import { Task } from './task.ts';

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

function inOrder(definition: Concatenation): AggregateFunction {
  const name = `${definition.name}[ordered]`;
  return aggregate({
    name,
    forms: definition.forms,
    keepsNulls: definition.keepsNulls,
    resolve: (args) => withSortKey(definition, args),
    accumulatorFor: (types) => pilingWithKeys(name, (e, args) => definition.piece(e, args, types)),
    result(e, state, count, _types, task = new Task(e)) {
      const pieces = sortPieces(task, state, count);
      const joined = task.allocate(pieces.bytes.add(1));
      const at = task.keep(joined);
      pieces.forEach((pointer, length) => putBytes(e.f, at, pointer, length));
      return definition.finish(e, { kind: 'text', pointer: joined, length: pieces.bytes, pinned: false });
    },
  });
}
