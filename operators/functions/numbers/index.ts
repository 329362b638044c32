/** Arithmetic, rounding, bits and mathematical functions. */
import type { Family } from '../definition.ts';
import { ARITHMETIC_FUNCTIONS } from './arithmetic.ts';
import { BIT_FUNCTIONS } from './bits.ts';
import { INTEGER_FUNCTIONS } from './integers.ts';
import { MATH_FUNCTIONS } from './math.ts';
import { ROUNDING_FUNCTIONS } from './rounding.ts';
import { TRIGONOMETRIC_FUNCTIONS } from './trigonometry.ts';

export const NUMBER_FAMILIES: readonly Family[] = [
  {
    title: 'Arithmetic',
    notes: `In a form, \`INTEGER\` stands for every width. Integers and decimals are exact, to 38 digits, and a result that does
not fit its type is a \`DATA_ERROR\`. If both factors have at most 18 digits and the scale is under 18, a product has at
most 18 digits too: cast one factor to \`DECIMAL(19,s)\` or wider for more.

\`FLOAT\` and \`DOUBLE\` follow IEEE 754, so \`1 / 0\` is infinity. \`//\` by zero is a \`DATA_ERROR\`, and so is \`%\` by zero
for integers and decimals.

**Differences from DuckDB.** A string literal beside a number is read as the number that it spells: \`'5' + id\` is an
integer and \`'5.5' * id\` a \`DOUBLE\`. DuckDB refuses the first, and rounds the 5.5 of the second.`,
    functions: ARITHMETIC_FUNCTIONS,
  },
  {
    title: 'Mathematics',
    notes: `An argument outside a function's domain gives NaN or infinity, as \`sqrt(-1)\` and \`ln(0)\` do.

**Differences from DuckDB.** \`trunc(x, places)\` of a float is 0 for \`places\` below -308, where DuckDB gives \`x\`.
\`signbit\` of any NaN is false.`,
    functions: [...MATH_FUNCTIONS, ...ROUNDING_FUNCTIONS, ...INTEGER_FUNCTIONS],
  },
  {
    title: 'Trigonometry',
    notes: `Angles are in radians.`,
    functions: TRIGONOMETRIC_FUNCTIONS,
  },
  {
    title: 'Bits',
    notes: `These take integers of every width, in two's complement.

**Differences from DuckDB.** \`bit_count\` of a \`HUGEINT\` is a \`SMALLINT\`, so that of -1 is 128 and not -128.`,
    functions: BIT_FUNCTIONS,
  },
];
