/** A result's range is a promise that widths and direct indexing rest on. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { emitExpression, Scope } from '../../operators/expressions/index.ts';
import { functions } from '../../operators/functions/index.ts';
import { DataBlock, Emitter, exact } from '../../operators/values/index.ts';
import { i32, i64, ModuleBuilder, routine } from '../../operators/wasm/index.ts';
import * as sql from '../../planner/index.ts';
import { call } from './compare.ts';

const { BIGINT, DATE, HUGEINT, INTEGER, INTERVAL, TIMESTAMP, VARCHAR, constant, decimal } = sql;

/** Compiles a call on columns, given as `{ type, range }`, and constants. */
function compiled(name, args) {
  const expr = call(
    name,
    args.map((arg, id) => (arg.range ? { kind: 'column', id, type: arg.type, args: [] } : arg)),
  );
  const module = new ModuleBuilder();
  let range;
  module.export(
    routine('call', [], [], (f) => {
      const e = new Emitter(f, new DataBlock(), { scratchHeap: () => i32(0), reserve: () => i32(0) });
      range = emitExpression(new Scope(e, (_, id) => exact(args[id].range, i64(0))), expr).range;
    }),
  );
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(module.encode()));
  return { range, isChecked: imports.some((entry) => entry.module === 'host') };
}

const column = (type, min, max) => ({ type, range: { min, max } });
const text = (value) => constant(value, VARCHAR);

/** A column with some range of the type, of any size, and a value in it: often at an end. */
function anyColumn(type, limit = sql.rangeOfType(type)) {
  const datum = fc.tuple(fc.bigInt(limit), fc.bigInt({ min: 0n, max: BigInt(limit.max.toString(2).length) }));
  return fc.array(datum, { minLength: 1, maxLength: 3 }).map((pairs) => {
    const data = pairs.map(([value, shift]) => value >> shift);
    return { type, value: data[0], range: data.map((min) => ({ min, max: min })).reduce(sql.rangeUnion) };
  });
}

function withRange({ type, value, range }) {
  const [min, max] = [range.min, range.max].map((end) => constant(end, type));
  return { kind: 'case', type, args: [sql.FALSE, min, sql.FALSE, max, constant(value, type)] };
}

const DATES = anyColumn(DATE, { min: -(10n ** 8n), max: 10n ** 8n });
const MOMENTS = fc.oneof(DATES, anyColumn(TIMESTAMP, { min: -(2n ** 62n), max: 2n ** 62n }));
const INTEGERS = fc.oneof(...[INTEGER, BIGINT, HUGEINT, sql.unsigned(64)].map((type) => anyColumn(type)));
const NUMBERS = fc.oneof(INTEGERS, anyColumn(decimal(15, 2)), anyColumn(decimal(38, 5)));
const PLACES = fc.bigInt({ min: -20n, max: 6n }).map((places) => constant(places, INTEGER));
const INTERVALS = fc
  .record({ months: fc.integer({ min: -30, max: 30 }), days: fc.nat(3), micros: fc.constant(0n) })
  .map((interval) => constant(interval, INTERVAL));
const PERIODS = fc.constantFrom(...'century year quarter month week day hour isoyear'.split(' ')).map(text);

const CALLS = {
  '+ - * % least greatest': [NUMBERS, NUMBERS],
  '// & | xor': [INTEGERS, INTEGERS],
  '<< >>': [INTEGERS, anyColumn(INTEGER, { min: -1n, max: 130n })],
  '- abs round trunc floor ceil': [NUMBERS],
  'round trunc': [NUMBERS, PLACES],
  'century decade year quarter week yearweek isoyear dayofyear hour millisecond last_day epoch_ms': [MOMENTS],
  '+ -': [MOMENTS, INTERVALS],
  date_trunc: [PERIODS, MOMENTS],
  date_diff: [PERIODS, MOMENTS, MOMENTS],
};

test.each(Object.entries(CALLS))('%s keep their promise, and answer alike under any range', (names, args) => {
  const samples = fc.sample(fc.tuple(fc.constantFrom(...names.split(' ')), ...args), {
    seed: 3,
    numRuns: Number(process.env.RUNS ?? 80),
  });
  const evaluate = (argumentOf) =>
    functions
      .evaluate(
        samples.map(([name, ...given]) =>
          call(
            name,
            given.map((arg) => (arg.range ? argumentOf(arg) : arg)),
          ),
        ),
      )
      .map((result) => (result instanceof Error ? result.code : result));
  const results = evaluate(withRange);
  expect(results).toEqual(evaluate((arg) => withRange({ ...arg, range: sql.rangeOfType(arg.type) })));
  for (const [index, [name, ...given]] of samples.entries()) {
    if (typeof results[index] !== 'bigint') continue;
    const { range } = compiled(name, given);
    expect(results[index], name).toBeGreaterThanOrEqual(range.min);
    expect(results[index], name).toBeLessThanOrEqual(range.max);
  }
});

test('narrow operands give a narrow result, with no check', () => {
  const price = column(decimal(15, 2), 100n, 10_000_000n);
  expect(compiled('*', [price, column(decimal(15, 2), 90n, 100n)])).toEqual({
    range: { min: 9000n, max: 1_000_000_000n },
    isChecked: false,
  });
  expect(compiled('date_part', [text('year'), column(DATE, 8035n, 10_591n)]).range).toEqual({
    min: 1992n,
    max: 1998n,
  });
  expect(compiled('%', [column(BIGINT, 0n, 2n ** 62n), constant(10n, BIGINT)]).range).toEqual({
    min: 0n,
    max: 9n,
  });
  expect(compiled('*', [price, column(decimal(15, 2), 0n, 10n ** 14n)]).isChecked).toBe(true);
});
