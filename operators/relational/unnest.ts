/**
 * Unnesting is two loops. One points a cursor at the start of each list of a batch. The other moves the cursors
 * on until its output is full, so it can stop anywhere in a list.
 */
import type { Unnest } from '../../planner/index.ts';
import { emitExpression } from '../expressions/index.ts';
import { POINTER_BYTES, VIEW_BYTES } from '../memory/index.ts';
import { positionsAt, type StageCompiler, stateOf, wordsAt } from '../pipeline/compiler.ts';
import { columnAt, reserveColumn } from '../pipeline/computed-columns.ts';
import type { Context, LoopSpec } from '../pipeline/context.ts';
import { boundedRows, type Flow, forEachRow } from '../pipeline/flow.ts';
import { BATCH_ROWS, type Step } from '../pipeline/step.ts';
import {
  Choice,
  decoded,
  END_TAG,
  emitUnpack,
  expect,
  loadText,
  nullFlag,
  shapeOf,
  store,
  storeText,
} from '../values/index.ts';
import { type I32, i32, select } from '../wasm/index.ts';

const EMPTY_LIST = Uint8Array.of(END_TAG);
const MAX_ELEMENTS = 2n ** 32n;

export interface UnnestSpec {
  readonly kind: 'unnest';
  readonly open: LoopSpec;
  /** Gives the number of rows that it made. */
  readonly expand: LoopSpec;
  /** The word of the state that counts the input rows whose lists are used up. */
  readonly finished: number;
}

export function compileUnnest(c: StageCompiler, input: Flow, plan: Unnest): { spec: UnnestSpec; flow: Flow } {
  const cursors = plan.lists.map(() => c.array(POINTER_BYTES));
  const open = compileOpen(c, input, plan, cursors);
  const origins = c.array(2);
  const finished = c.reserve(4);
  const frame = input.frame.follow(origins);
  const columns = new Map(input.columns);

  const expand = c.loop('unnest', (e, selection, count) => {
    const { f } = e;
    const made = f.let(i32(0));
    const index = f.let(stateOf(e).loadI32(finished));
    f.while(index.ltU(count), (isFull) => {
      const lists = cursors.map((cursor) => f.let(wordsAt(e, cursor).get(index)));
      const anyHasMore = lists.map(hasMore).reduce((a, b) => a.or(b));
      f.while(anyHasMore.and(made.ltU(BATCH_ROWS)), () => {
        for (const [list, { column }] of plan.lists.entries()) {
          const element = new Choice(e);
          f.if(
            hasMore(lists[list]),
            () => element.set(emitUnpack(e, lists[list], column.type)),
            () => element.setNull(),
          );
          const placeOf = reserveColumn(c, shapeOf(element.result()));
          store(e, placeOf(e, made), element.result());
          columns.set(column.id, columnAt(placeOf, frame));
        }
        positionsAt(e, origins).set(made, selection.at(index, 2).loadU16());
        made.set(made.add(1));
      });
      for (const [list, cursor] of cursors.entries()) wordsAt(e, cursor).set(index, lists[list]);
      isFull.jumpIf(anyHasMore);
      index.set(index.add(1));
    });
    f.store32(stateOf(e), index, finished);
    return made;
  });
  const maxRows = boundedRows(input.maxRows * MAX_ELEMENTS);
  return { spec: { kind: 'unnest', open, expand, finished }, flow: { frame, columns, maxRows } };
}

function hasMore(cursor: I32): I32 {
  return cursor.loadU8().ne(END_TAG);
}

function compileOpen(c: StageCompiler, input: Flow, { lists }: Unnest, cursors: readonly number[]): LoopSpec {
  return c.loop('openLists', (e, selection, count) =>
    forEachRow(e, input, { selection, count }, (row, _position, index) => {
      const empty = e.bytes(EMPTY_LIST);
      for (const [at, { expr }] of lists.entries()) {
        if (expr.type.kind === 'null') {
          wordsAt(e, cursors[at]).set(index, empty);
          continue;
        }
        const list = expect('text', decoded(e, emitExpression(row, expr)));
        // A short list lies within its view, so the view must outlast this loop.
        const view = stateOf(e).at(index, VIEW_BYTES).add(c.array(VIEW_BYTES));
        storeText(e.f, view, list, undefined);
        wordsAt(e, cursors[at]).set(index, select(nullFlag(list), empty, loadText(e.f, view, false).pointer));
      }
    }),
  );
}

export function unnestStep(spec: UnnestSpec, context: Context): Step {
  const [open, expand] = [context.loop(spec.open), context.loop(spec.expand)];
  return {
    *push({ selection, count }) {
      open(selection, count);
      context.setWord(spec.finished, 0);
      while (context.word(spec.finished) < count) yield context.wholeBatch(expand(selection, count));
    },
  };
}
