/**
 * How often each value occurs in a group. Its nodes, `[count][hash][four children][value]`, lie in a pile in the
 * order in which values were first seen. They form a trie on the hash, two bits a level, which never has to be rebuilt.
 */
import { type SqlType, typeName } from '../../../planner/index.ts';
import { type Emitter, equals, hashValues, type TextValue, type Value } from '../../values/index.ts';
import { type I32, type I64, i32, i64, V128 } from '../../wasm/index.ts';
import type { Accumulator, Slot } from '../definition.ts';
import { appendToPile, flattenPile, PILE_FIELDS, setWord, WORD, wordOf } from './pile.ts';
import { byAddress, Entries } from './quicksort.ts';
import { RecordFormat } from './records.ts';
import { Task } from './task.ts';

const HASH = 8;
const CHILDREN = 12;
const VALUE = 28;

/** The fields that follow the pile's. */
const ROOT = PILE_FIELDS.length;
const NODES = ROOT + 1;

export class Tally implements Accumulator {
  readonly name: string;
  private readonly format: RecordFormat;

  constructor(type: SqlType) {
    this.name = `tally ${typeName(type)}`;
    this.format = new RecordFormat([type]);
  }

  fields(): (typeof WORD)[] {
    return [...PILE_FIELDS, WORD, WORD];
  }

  update(e: Emitter, state: readonly Slot[], [value]: readonly Value[]): void {
    this.add(e, state, value, e.f.let(hashValues(e.f, [value]).shrU(32).toI32()), i64(1));
  }

  merge(e: Emitter, state: readonly Slot[], other: readonly Value[]): void {
    this.forEach(new Task(e), other, (node) =>
      this.add(e, state, this.valueOf(e, node), e.f.let(node.loadI32(HASH)), countOf(node)),
    );
  }

  flatten(e: Emitter, state: readonly Value[]): TextValue {
    return flattenPile(new Task(e), state);
  }

  forEach(task: Task, state: readonly Value[], visit: (node: I32) => void): void {
    this.format.forEach(task, state, (_, node) => visit(node), VALUE);
  }

  valueOf(e: Emitter, node: I32): Value {
    return this.format.read(e, node.add(VALUE))[0];
  }

  /** The addresses of the nodes, in order as far as `limit`. */
  sorted(task: Task, state: readonly Value[], before: (a: I32, b: I32) => I32, limit?: number): Entries {
    const entries = new Entries(
      task,
      byAddress((_, a, b) => before(a, b)),
      wordOf(state[NODES]),
    );
    this.forEach(task, state, (node) => entries.push([node.toI64U()]));
    entries.sort(limit === undefined ? undefined : (first) => first.ltU(limit));
    return entries;
  }

  private add(e: Emitter, state: readonly Slot[], value: Value, hash: I32, count: I64): void {
    const { f } = e;
    const [node, link, path] = [f.let(wordOf(state[ROOT].get())), f.let(i32(0)), f.let(hash)];
    f.block((counted) => {
      f.while(node, () => {
        f.if(node.loadI32(HASH).eq(hash), () =>
          f.if(equals(e, value, this.valueOf(e, node)), () => {
            f.store64(node, countOf(node).add(count));
            counted.jump();
          }),
        );
        link.set(node.add(CHILDREN).at(path.shrU(30), 4));
        node.set(link.loadI32());
        path.set(path.shl(2));
      });
      appendToPile(e, state, this.format.bytes([value]).add(VALUE), (at) => {
        f.if(
          link,
          () => f.store32(link, at),
          () => setWord(state[ROOT], at),
        );
        f.store64(at, count);
        f.store32(at, hash, HASH);
        f.storeV128(at, V128.splat(4, 0), CHILDREN);
        at.set(at.add(VALUE));
        this.format.write(e, at, [value]);
      });
      setWord(state[NODES], wordOf(state[NODES].get()).add(1));
    });
  }
}

export function countOf(node: I32): I64 {
  return node.loadI64();
}
