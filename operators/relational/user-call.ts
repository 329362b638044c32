/** A user's function over a batch: one loop packs the arguments, the main thread answers, and one unpacks the results. */
import type { BatchedCall } from '../../planner/index.ts';
import { emitExpression } from '../expressions/index.ts';
import { line } from '../functions/user/line.ts';
import type { UserFunction } from '../functions/user/signature.ts';
import { allocateInHeap, arena, HEAP_RECORD_BYTES, rewindHeap } from '../memory/index.ts';
import { type StageCompiler, wordsAt } from '../pipeline/compiler.ts';
import { columnAt, reserveColumn } from '../pipeline/computed-columns.ts';
import type { Context, LoopSpec } from '../pipeline/context.ts';
import { type Flow, forEachRow } from '../pipeline/flow.ts';
import type { Step } from '../pipeline/step.ts';
import {
  anyNull,
  copyBytes,
  decoded,
  emitPackAll,
  emitUnpack,
  isTrue,
  shapeOf,
  store,
  unlessNull,
} from '../values/index.ts';
import { i32 } from '../wasm/index.ts';

export interface UserCallSpec {
  readonly kind: 'userCall';
  readonly name: string;
  readonly callee: number;
  /** Gives the number of rows that it asks about. */
  readonly pack: LoopSpec;
  /** Takes the address of the answer too. */
  readonly unpack: LoopSpec;
  /** Two words of the state: the address and the length of the question. */
  readonly question: number;
  readonly answerHeap: number;
}

export function compileUserCall(
  c: StageCompiler,
  input: Flow,
  { column, call, guard }: BatchedCall,
): { spec: UserCallSpec; flow: Flow } {
  const { name, callee, strict } = call.fn as UserFunction;
  const types = call.args.map(({ type }) => type);
  // A row that is not asked about has no pointer.
  const [pointers, lengths, question] = [c.array(4), c.array(4), c.reserve(8)];

  const pack = c.loop('packArguments', (e, selection, count) => {
    const { f } = e;
    const [asked, total] = [f.let(i32(0)), f.let(i32(0))];
    forEachRow(e, input, { selection, count }, (row, _position, index) => {
      wordsAt(e, pointers).set(index, i32(0));
      wordsAt(e, lengths).set(index, i32(0));
      f.if(isTrue(emitExpression(row, guard)), () => {
        const inside = row.branch();
        const args = call.args.map((arg) => decoded(e, emitExpression(inside, arg)));
        f.if(((strict ? anyNull(args) : undefined) ?? i32(0)).isZero(), () => {
          const { pointer, length } = emitPackAll(e, args, types, false);
          wordsAt(e, pointers).set(index, pointer);
          wordsAt(e, lengths).set(index, length);
          total.set(total.add(length));
          asked.set(asked.add(1));
        });
      });
    });
    const at = f.let(e.allocate(total));
    wordsAt(e, question).set(i32(0), at);
    wordsAt(e, question).set(i32(1), total);
    f.for(0, count, (index) => {
      const length = f.let(wordsAt(e, lengths).get(index));
      copyBytes(f, at, f.let(wordsAt(e, pointers).get(index)), length);
      at.set(at.add(length));
    });
    return asked;
  });

  const columns = new Map(input.columns);
  const unpack = c.loop('unpackResults', (e, selection, count, answer) =>
    forEachRow(e, input, { selection, count }, (_row, position, index) => {
      const isSkipped = wordsAt(e, pointers).get(index).isZero();
      const value = unlessNull(e, isSkipped, () => emitUnpack(e, answer, call.type));
      const placeOf = reserveColumn(c, shapeOf(value));
      store(e, placeOf(e, position), value);
      columns.set(column.id, columnAt(placeOf, input.frame));
    }),
  );
  const answerHeap = c.reserve(HEAP_RECORD_BYTES);
  return {
    spec: { kind: 'userCall', name, callee, pack, unpack, question, answerHeap },
    flow: { ...input, columns },
  };
}

export function userCallStep(spec: UserCallSpec, context: Context): Step {
  const [pack, unpack] = [context.loop(spec.pack), context.loop(spec.unpack)];
  const heap = context.around.workspace.heap(context.state + spec.answerHeap);
  return {
    *push(batch) {
      const rows = pack(batch.selection, batch.count);
      let address = 0;
      if (rows > 0) {
        const bytes = new Uint8Array(
          arena().slice(context.word(spec.question), context.word(spec.question + 4)),
        );
        const pending = line().post({ callee: spec.callee, rows, bytes });
        if (!pending.hasCome()) yield { on: `the function ${spec.name}`, isOver: () => pending.hasCome() };
        const answer = pending.take();
        rewindHeap(heap);
        address = allocateInHeap(heap, answer.length);
        arena().slice(address, answer.length).set(answer);
      }
      unpack(batch.selection, batch.count, address);
      yield batch;
    },
  };
}
