/** Trigonometric and hyperbolic functions. */
import { DOUBLE } from '../../../planner/index.ts';
import { f64 } from '../../wasm/index.ts';
import { floatValue, scalar, takes } from '../overloads.ts';
import { inline, ofDouble, ofTwoDoubles } from './math.ts';

export const TRIGONOMETRIC_FUNCTIONS = [
  scalar('sin', [ofDouble('sin', Math.sin)], { about: 'The sine.', example: ['sin(pi() / 2)', '1.0'] }),
  scalar('cos', [ofDouble('cos', Math.cos)], { about: 'The cosine.', example: ['cos(0)', '1.0'] }),
  scalar('tan', [ofDouble('tan', Math.tan)], { about: 'The tangent.', example: ['tan(0)', '0.0'] }),
  scalar('asin', [ofDouble('asin', Math.asin)], {
    about: 'The angle with this sine.',
    example: ['asin(1)', '1.5707963267948966'],
  }),
  scalar('acos', [ofDouble('acos', Math.acos)], {
    about: 'The angle with this cosine.',
    example: ['acos(1)', '0.0'],
  }),
  scalar('atan', [ofDouble('atan', Math.atan)], {
    about: 'The angle with this tangent.',
    example: ['atan(1)', '0.7853981633974483'],
  }),
  scalar('sinh', [ofDouble('sinh', Math.sinh)], {
    about: 'The hyperbolic sine.',
    example: ['sinh(0)', '0.0'],
  }),
  scalar('cosh', [ofDouble('cosh', Math.cosh)], {
    about: 'The hyperbolic cosine.',
    example: ['cosh(0)', '1.0'],
  }),
  scalar('tanh', [ofDouble('tanh', Math.tanh)], {
    about: 'The hyperbolic tangent.',
    example: ['tanh(100)', '1.0'],
  }),
  scalar('asinh', [ofDouble('asinh', Math.asinh)], {
    about: 'The inverse of `sinh`.',
    example: ['asinh(0)', '0.0'],
  }),
  scalar('acosh', [ofDouble('acosh', Math.acosh)], {
    about: 'The inverse of `cosh`.',
    example: ['acosh(1)', '0.0'],
  }),
  scalar('atanh', [ofDouble('atanh', Math.atanh)], {
    about: 'The inverse of `tanh`.',
    example: ['atanh(1)', 'inf'],
  }),
  scalar('cot', [ofDouble('cot', (x) => 1 / Math.tan(x))], {
    about: 'The cotangent.',
    example: ['round(cot(1), 3)', '0.642'],
  }),
  scalar('atan2', [ofTwoDoubles('atan2', Math.atan2)], {
    about: '`atan2(y, x)` is the angle of the point (x, y), from -π to π.',
    example: ['degrees(atan2(1, -1))', '135.0'],
  }),
  scalar('degrees', [inline((number) => number.mul(180 / Math.PI))], {
    about: 'Radians as degrees.',
    example: ['degrees(pi())', '180.0'],
  }),
  scalar('radians', [inline((number) => number.mul(Math.PI / 180))], {
    about: 'Degrees as radians.',
    example: ['radians(180)', '3.141592653589793'],
  }),
  scalar('pi', [takes([], DOUBLE, (e) => floatValue(e, f64(Math.PI)))], {
    about: 'π.',
    example: ['pi()', '3.141592653589793'],
  }),
];
