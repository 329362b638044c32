/** The arguments that must be known while compiling: options, and the names of groups. */
import {
  type Call,
  type Expr,
  SqlError,
  type StructType,
  structOf,
  VARCHAR,
} from '../../../../planner/index.ts';
import { type TextValue } from '../../../values/index.ts';
import { constantText, constantTexts } from '../../overloads.ts';
import { compiledPattern, DOT_ALL, IGNORE_CASE, LITERAL } from './patterns.ts';
import type { Pattern } from './search.ts';

/** Each letter's effect on the flags. */
const OPTIONS: Partial<Record<string, (flags: number) => number>> = {
  c: (flags) => flags & ~IGNORE_CASE,
  i: (flags) => flags | IGNORE_CASE,
  l: (flags) => flags | LITERAL,
  s: (flags) => flags | DOT_ALL,
  m: (flags) => flags & ~DOT_ALL,
  n: (flags) => flags & ~DOT_ALL,
  p: (flags) => flags & ~DOT_ALL,
};

/** The argument at `index`, if the call has one. */
export function optionsOf({ fn, args }: Call, index: number): string {
  const options = index < args.length ? constantText(args[index]) : '';
  if (options === undefined)
    throw new SqlError('QUERY_VALIDATION', `The options of ${fn.name} must be a constant`);
  return options;
}

/** The call's second argument. `own` is the letter of an option that the function reads for itself. */
export function patternOf(call: Call, value: TextValue, options: string, own = ''): Pattern {
  let flags = 0;
  for (const letter of options.replaceAll(/\s/g, '').replaceAll(own, '')) {
    const apply = OPTIONS[letter];
    if (apply === undefined) {
      throw new SqlError('DATA_ERROR', `${call.fn.name} has no option '${letter}'`, {
        hint: `It has ${[...Object.keys(OPTIONS), own].filter(Boolean).join(', ')}.`,
      });
    }
    flags = apply(flags);
  }
  return { value, constant: constantText(call.args[1]), flags };
}

/** The pattern's groups, without group 0, if it is a constant. */
export function groupCountOf({ constant, flags }: Pattern): number | undefined {
  return constant === undefined ? undefined : compiledPattern(constant, flags).groupCount();
}

/** The struct that a list of names asks for. */
export function structNamedBy(list: Expr): StructType {
  const names = constantTexts(list) ?? [];
  const valid = names.filter((name) => name !== '');
  if (names.length === 0 || new Set(valid.map((name) => name.toLowerCase())).size < names.length)
    throw new SqlError(
      'QUERY_VALIDATION',
      'The names of the groups must be a list of different, constant strings',
    );
  return structOf(valid.map((name) => ({ name, type: VARCHAR })));
}
