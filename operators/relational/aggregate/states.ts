/** The running state that an aggregate's calls keep in a group's row, and the code that updates and reads it. */
import { type AggregateCall, exprKey, isVolatile, required } from '../../../planner/index.ts';
import { emitExpression, type Scope } from '../../expressions/index.ts';
import type { Task } from '../../functions/aggregates/task.ts';
import {
  type Accumulator,
  type AggregateFunction,
  accumulatorOf,
  type Slot,
} from '../../functions/definition.ts';
import { type Field, loadField, placeInRow, type RowLayout } from '../../pipeline/row-layout.ts';
import {
  anyNull,
  decoded,
  type Emitter,
  type ExactValue,
  expect,
  isTrue,
  shapeOf,
  store,
  unlessNull,
  unpinned,
  type Value,
} from '../../values/index.ts';
import { type I32, type I64, i64 } from '../../wasm/index.ts';

interface CallState {
  /** How many rows the call has taken. Calls that take the same rows share it. */
  readonly counter: Field;
  readonly fields: readonly Field[];
  /** Every group has given it a row. */
  readonly isNeverEmpty: boolean;
}

/** The group being updated. */
export interface Target {
  readonly row: I32;
  /** For the strings and lists that its state keeps. */
  readonly heap: I32;
}

/** Calls that take the same rows, and the code that each of their distinct accumulators runs for one. */
interface Audience {
  readonly counter: Field;
  readonly skips: I32 | undefined;
  readonly updates: ((count: I64) => void)[];
}

export class CallStates {
  private readonly states = new Map<AggregateCall, CallState>();

  constructor(
    private readonly layout: RowLayout,
    private readonly isGrouped: boolean,
    /** A state's fields depend on whether its strings are pinned, which they cannot be if it may go to a file. */
    private readonly ownsStrings: boolean,
  ) {}

  /** Takes in one input row. */
  emitUpdate(scope: Scope, all: readonly AggregateCall[], target: Target, maxRows: bigint): void {
    const byFilter = new Map<string, AggregateCall[]>();
    for (const call of all) {
      const key = call.filter === undefined ? '' : exprKey(call.filter);
      byFilter.set(key, [...(byFilter.get(key) ?? []), call]);
    }
    for (const calls of byFilter.values()) {
      const [{ filter }] = calls;
      if (filter === undefined) this.updateCalls(scope, calls, target, maxRows);
      else {
        const passes = isTrue(emitExpression(scope, filter));
        scope.e.f.if(passes, () => this.updateCalls(scope.branch(), calls, target, maxRows));
      }
    }
  }

  private updateCalls(scope: Scope, calls: readonly AggregateCall[], target: Target, maxRows: bigint): void {
    const { e } = scope;
    const audiences = new Map<string, Audience>();
    const accumulators = new Map<string, Field[]>();
    for (const [index, call] of calls.entries()) {
      const values = call.args.map((arg) => emitExpression(scope, arg));
      const argKeys = call.args.map((arg) => (isVolatile(arg) ? `volatile ${index}` : exprKey(arg)));
      const { keepsNulls = false } = call.fn;
      const audienceKey = keepsNulls ? '' : argKeys.filter((_, at) => values[at].isNull !== undefined).join();
      const audience = audiences.get(audienceKey) ?? {
        counter: this.layout.add({ kind: 'exact', nullable: false, range: { min: 0n, max: maxRows } }),
        skips: keepsNulls ? undefined : anyNull(values),
        updates: [],
      };
      audiences.set(audienceKey, audience);

      const accumulator = accumulatorOfCall(call);
      const stateKey = `${accumulator?.name}(${argKeys.join()})`;
      if (accumulator !== undefined && !accumulators.has(stateKey)) {
        const args = values
          .map((value): Value => ({ ...decoded(e, value), isNull: keepsNulls ? value.isNull : undefined }))
          .map((value) => (this.ownsStrings ? unpinned(value) : value));
        const fields = accumulator.fields(args.map(shapeOf), maxRows).map((shape) => this.layout.add(shape));
        accumulators.set(stateKey, fields);
        audience.updates.push((count) => accumulator.update(e, slotsOf(e, fields, target), args, count));
      }
      const isNeverEmpty = this.isGrouped && call.filter === undefined && audience.skips === undefined;
      this.states.set(call, {
        counter: audience.counter,
        fields: accumulators.get(stateKey) ?? [],
        isNeverEmpty,
      });
    }
    for (const { counter, skips, updates } of audiences.values()) {
      const update = (): void =>
        addToCounter(e, counter, target.row, i64(1), (count) => updates.forEach((run) => run(count)));
      if (skips === undefined) update();
      else e.f.if(skips.isZero(), update);
    }
  }

  /** Takes in one row of partial states. */
  emitMerge(scope: Scope, calls: readonly AggregateCall[], target: Target): void {
    const { e } = scope;
    for (const call of calls) {
      const [first, ...other] = expect('tuple', scope.column(call.column.id)).fields;
      const { range, low: otherCount } = expect('exact', first);
      const counter = this.layout.add({ kind: 'exact', nullable: false, range: { ...range, min: 0n } });
      const accumulator = accumulatorOfCall(call);
      const shapes =
        accumulator?.flatten === undefined ? other.map(shapeOf) : accumulator.fields([], range.max);
      const fields = shapes.map((shape) => this.layout.add(shape));
      const isNeverEmpty = range.min > 0n;
      this.states.set(call, { counter, fields, isNeverEmpty });
      const merge = (): void =>
        addToCounter(e, counter, target.row, otherCount, (count) =>
          accumulator?.merge(e, slotsOf(e, fields, target), other, count, otherCount),
        );
      if (isNeverEmpty) merge();
      else e.f.if(otherCount.ne(0), merge);
    }
  }

  /** What a partial aggregate yields: the count, then the accumulator's fields, flattened if they must be. */
  partialState(e: Emitter, call: AggregateCall, row: I32): Value {
    const { count, fields } = this.read(e, call, row);
    const flattened = accumulatorOfCall(call)?.flatten?.(e, fields);
    return { kind: 'tuple', fields: [count, ...(flattened === undefined ? fields : [flattened])] };
  }

  result(e: Emitter, call: AggregateCall, row: I32, task?: Task): Value {
    const { count, fields } = this.read(e, call, row);
    const types = { args: call.args.map(({ type }) => type), returns: call.column.type };
    const isEmpty = count.range.min > 0n || call.fn.overNothing !== null ? undefined : count.low.isZero();
    return unlessNull(e, isEmpty, () => definitionOf(call).result(e, fields, count, types, task));
  }

  private read(e: Emitter, call: AggregateCall, row: I32): { count: ExactValue; fields: Value[] } {
    const { counter, fields, isNeverEmpty } = required(this.states.get(call), 'aggregate state');
    const count = expect('exact', loadField(e, counter, row));
    const range = isNeverEmpty && count.range.max > 0n ? { ...count.range, min: 1n } : count.range;
    return { count: { ...count, range }, fields: fields.map((field) => loadField(e, field, row)) };
  }
}

function definitionOf({ fn }: AggregateCall): AggregateFunction {
  return fn as AggregateFunction;
}

function accumulatorOfCall(call: AggregateCall): Accumulator | undefined {
  return accumulatorOf(
    definitionOf(call),
    call.args.map(({ type }) => type),
  );
}

/** Whether the call's state grows with its rows, so that its result may take long. */
export function hasGrowingState(call: AggregateCall): boolean {
  return accumulatorOfCall(call)?.flatten !== undefined;
}

function addToCounter(e: Emitter, counter: Field, row: I32, rows: I64, before: (count: I64) => void): void {
  const count = expect('exact', loadField(e, counter, row));
  before(count.low);
  store(e, placeInRow(counter, row), { ...count, low: count.low.add(rows) });
}

export function slotsOf(e: Emitter, fields: readonly Field[], { row, heap }: Target): Slot[] {
  return fields.map((field) => ({
    shape: field.shape,
    heap,
    get: () => loadField(e, field, row),
    set: (value) => store(e, placeInRow(field, row), value, heap),
  }));
}
