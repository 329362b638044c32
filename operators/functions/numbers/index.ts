import type { Family } from '../definition.ts';
import { ARITHMETIC_FUNCTIONS } from './arithmetic.ts';
import { BIT_FUNCTIONS } from './bits.ts';
import { MATH_FUNCTIONS } from './math.ts';
import { ROUNDING_FUNCTIONS } from './rounding.ts';

export const NUMBER_FAMILIES: readonly Family[] = [
  {
    title: 'Numbers',
    functions: [...ARITHMETIC_FUNCTIONS, ...BIT_FUNCTIONS, ...MATH_FUNCTIONS, ...ROUNDING_FUNCTIONS],
  },
];
