/** Arithmetic on UHUGEINT. It is rare, so JavaScript does it, and the code for the other integers stays simple. */
import {
  DOUBLE,
  type Expr,
  isNumeric,
  required,
  SqlError,
  UHUGEINT,
  UNSIGNED_BIAS,
  VARCHAR,
} from '../../../planner/index.ts';
import type { Family, ScalarFunction } from '../definition.ts';
import { inJavaScript } from '../in-javascript.ts';
import { ARITHMETIC_FUNCTIONS } from '../numbers/arithmetic.ts';
import { onlyIf, type Overload, scalar } from '../overloads.ts';

const LARGEST = 2n * UNSIGNED_BIAS - 1n;
const BITS = 128n;

/** Smaller integers have functions of their own, which give other types. */
function ifAnyIsUhugeint(overload: Overload): Overload {
  return onlyIf(overload, (args) => args.some(({ type }) => type.kind === 'uhugeint'));
}

function exactly(name: string, count: 1 | 2, compute: (a: bigint, b: bigint) => bigint): Overload {
  const parameters = new Array<'UHUGEINT'>(count).fill('UHUGEINT');
  return ifAnyIsUhugeint(
    inJavaScript(name, parameters, UHUGEINT, (...held) => {
      const [a, b] = held.map((value) => value + UNSIGNED_BIAS);
      const result = compute(a, b);
      if (result >= 0n && result <= LARGEST) return result - UNSIGNED_BIAS;
      const shown = count === 1 ? `${name}(${a})` : `${a} ${name} ${b}`;
      throw new SqlError('DATA_ERROR', `UHUGEINT overflow in ${shown}`);
    }),
  );
}

/** No exact type holds both a UHUGEINT and a negative number. */
function inDoubles(name: string): Overload {
  const ordinary = required(
    ARITHMETIC_FUNCTIONS.find((fn) => fn.name === name),
    name,
  );
  const isNumber = ({ type }: Expr): boolean =>
    isNumeric(type) || type.kind === 'uhugeint' || type.kind === 'null';
  return {
    parameters: ['UHUGEINT', 'DOUBLE'],
    resolve: (args) =>
      args.length === 2 && args.every(isNumber)
        ? { parameters: [DOUBLE, DOUBLE], returns: DOUBLE }
        : undefined,
    emit: (e, args, call) => ordinary.emit(e, args, call),
  };
}

function divisor(value: bigint): bigint {
  if (value === 0n) throw new SqlError('DATA_ERROR', 'Division by zero');
  return value;
}

function digits(name: string, radix: number): Overload {
  const write = (held: bigint): string => (held + UNSIGNED_BIAS).toString(radix).toUpperCase();
  return ifAnyIsUhugeint(inJavaScript(name, ['UHUGEINT'], VARCHAR, write));
}

function operation(
  name: string,
  about: string,
  example: [string, string],
  ...overloads: Overload[]
): ScalarFunction {
  return scalar(name, overloads, { canFail: true, about, example });
}

export const UHUGEINT_FAMILY: Family = {
  title: 'UHUGEINT',
  notes:
    'These run in JavaScript, and so are slower than those of the other integers. Beside an unsigned integer or a ' +
    'literal the result is a UHUGEINT, and beside any other number a DOUBLE; beside a DECIMAL, DuckDB gives a ' +
    'DECIMAL. Functions that are not listed here read a UHUGEINT as a DOUBLE, or need a CAST.',
  functions: [
    operation(
      '+',
      'The sum.',
      ['5::UHUGEINT + 2', '7'],
      exactly('+', 1, (a) => a),
      exactly('+', 2, (a, b) => a + b),
      inDoubles('+'),
    ),
    operation(
      '-',
      'The difference. One below zero is an error.',
      ['5::UHUGEINT - 2', '3'],
      exactly('-', 1, (a) => -a),
      exactly('-', 2, (a, b) => a - b),
      inDoubles('-'),
    ),
    operation(
      '*',
      'The product.',
      ['5::UHUGEINT * 2', '10'],
      exactly('*', 2, (a, b) => a * b),
      inDoubles('*'),
    ),
    operation('/', 'The quotient, as a DOUBLE.', ['5::UHUGEINT / 2', '2.5'], inDoubles('/')),
    operation(
      '//',
      'The whole quotient.',
      ['5::UHUGEINT // 2', '2'],
      exactly('//', 2, (a, b) => a / divisor(b)),
      inDoubles('//'),
    ),
    operation(
      '%',
      'The remainder.',
      ['5::UHUGEINT % 2', '1'],
      exactly('%', 2, (a, b) => a % divisor(b)),
      inDoubles('%'),
    ),
    operation(
      '&',
      'The bits that both have.',
      ['5::UHUGEINT & 6', '4'],
      exactly('&', 2, (a, b) => a & b),
    ),
    operation(
      '|',
      'The bits that either has.',
      ['5::UHUGEINT | 6', '7'],
      exactly('|', 2, (a, b) => a | b),
    ),
    operation(
      'xor',
      'The bits that just one has.',
      ['xor(5::UHUGEINT, 6)', '3'],
      exactly('xor', 2, (a, b) => a ^ b),
    ),
    operation(
      '~',
      'Every bit inverted.',
      ['~5::UHUGEINT', '340282366920938463463374607431768211450'],
      exactly('~', 1, (a) => LARGEST - a),
    ),
    operation(
      '<<',
      'Shifts left. Losing a bit is an error.',
      ['5::UHUGEINT << 2', '20'],
      exactly('<<', 2, (a, b) => a << (b < BITS ? b : BITS)),
    ),
    operation(
      '>>',
      'Shifts right.',
      ['5::UHUGEINT >> 2', '1'],
      exactly('>>', 2, (a, b) => a >> (b < BITS ? b : BITS)),
    ),
    operation(
      'abs',
      'The number itself.',
      ['abs(5::UHUGEINT)', '5'],
      exactly('abs', 1, (a) => a),
    ),
    {
      ...operation('hex', 'Its hexadecimal digits.', ['hex(255::UHUGEINT)', 'FF'], digits('hex', 16)),
      aliases: ['to_hex'],
    },
    {
      ...operation('bin', 'Its binary digits.', ['bin(5::UHUGEINT)', '101'], digits('bin', 2)),
      aliases: ['to_binary'],
    },
  ],
};
