/** The constant that says which quantiles are wanted: one fraction or a list of them. */
import { type Constant, type Datum, listOf, type SqlType } from '../../../planner/index.ts';
import { type Emitter, unpack, type Value } from '../../values/index.ts';
import { type F64, f64 } from '../../wasm/index.ts';
import { badArgument } from '../overloads.ts';
import { numberOf } from './aggregate.ts';
import { listResult } from './list-result.ts';
import { Task } from './task.ts';

export class Fractions {
  readonly descending: boolean;
  private readonly bytes: Uint8Array;

  constructor(
    private readonly numbers: readonly number[],
    private readonly isList: boolean,
  ) {
    this.descending = numbers.some((number) => number < 0 || Object.is(number, -0));
    this.bytes = new Uint8Array(Float64Array.from(numbers, Math.abs).buffer);
  }

  /** With `signed`, negative fractions count from the greatest value. */
  static of(name: string, { value, type }: Constant, signed: boolean): Fractions {
    const numbers =
      type.kind === 'list' && value !== null
        ? (unpack(value, type) as Datum[]).map((element) => numberOf({ value: element, type: type.element }))
        : [numberOf({ value, type })];
    const least = signed ? -1 : 0;
    if (!numbers.every((number) => number >= least && number <= 1))
      throw badArgument(`The fraction of ${name} must be a number from ${least} to 1`);
    if (numbers.some((number) => number < 0) && numbers.some((number) => number > 0))
      throw badArgument(`The fractions of ${name} must all have one sign`);
    return new Fractions(numbers, type.kind === 'list');
  }

  toString(): string {
    const text = (this.descending ? '-' : '') + this.numbers.map(Math.abs).join();
    return this.isList ? `[${text}]` : text;
  }

  resultType(element: SqlType): SqlType {
    return this.isList ? listOf(element) : element;
  }

  /** Visits each, without its sign. */
  forEach(e: Emitter, visit: (fraction: F64) => void): void {
    if (!this.isList) return visit(f64(Math.abs(this.numbers[0])));
    const first = e.bytes(this.bytes);
    e.f.for(0, this.numbers.length, (index) => visit(e.f.let(first.at(index, 8).loadF64())));
  }

  /** The one quantile, or the list of them. */
  result(e: Emitter, returns: SqlType, quantile: (fraction: F64, type: SqlType) => Value): Value {
    if (!this.isList || returns.kind !== 'list') return quantile(f64(Math.abs(this.numbers[0])), returns);
    return listResult(new Task(e), returns.element, (visit) =>
      this.forEach(e, (fraction) => visit(quantile(fraction, returns.element))),
    );
  }
}

export const HALF = new Fractions([0.5], false);
