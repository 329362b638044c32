/** Overloads for lists of any element type, written as patterns such as `['T[]', 'T']`. */
import {
  BIGINT,
  BLOB,
  BOOLEAN,
  commonTypeOf,
  convertsImplicitly,
  type Expr,
  isUntypedString,
  listOf,
  NULL,
  type SqlType,
  VARCHAR,
} from '../../../planner/index.ts';
import { type ExactValue, type TextValue, type Value } from '../../values/index.ts';
import type { Documented } from '../definition.ts';
import type { Emit, Overload } from '../overloads.ts';
import { asList, type List } from './elements.ts';

const FIXED = { BIGINT, BLOB, BOOLEAN, VARCHAR, 'BIGINT[]': listOf(BIGINT), 'BOOLEAN[]': listOf(BOOLEAN) };

type Pattern = 'T' | 'T[]' | keyof typeof FIXED;

type ValueFor<P> = P extends `${string}[]`
  ? List
  : P extends 'BIGINT'
    ? ExactValue
    : P extends 'VARCHAR' | 'BLOB'
      ? TextValue
      : Value;

type Values<Patterns extends readonly Pattern[]> = {
  readonly [At in keyof Patterns]: ValueFor<Patterns[At]>;
};

/** Stands for any value of the type, where only an expression will do. */
export function valueOfType(type: SqlType): Expr {
  return { kind: 'column', id: 0, name: '', type, args: [] };
}

/** The type of a list's elements. A bare NULL is a list of NULLs. */
export function listElement(type: SqlType): SqlType | undefined {
  if (type.kind === 'null') return NULL;
  return type.kind === 'list' ? type.element : undefined;
}

/** The type that the elements of the lists, and the values, all convert to. A string literal may spell a list. */
export function commonElement(lists: readonly Expr[], values: readonly Expr[] = []): SqlType | undefined {
  const typed = lists.filter((list) => !isUntypedString(list));
  const elements = typed.flatMap(({ type }) => listElement(type) ?? []);
  // Strings alone tell no type, and are left to a function of text with the same name.
  const hasType =
    typed.length > 0 || values.some(({ type }) => type.kind !== 'varchar' && type.kind !== 'null');
  if (elements.length < typed.length || (lists.length > 0 && !hasType)) return undefined;
  return commonTypeOf([...elements.map(valueOfType), ...values]);
}

function fits(arg: Expr, pattern: Pattern): boolean {
  if (pattern === 'T' || pattern === 'T[]') return true;
  if (pattern === 'BLOB') return arg.type.kind === 'blob';
  // Unlike arithmetic, a position takes an integer of any width.
  return (pattern === 'BIGINT' && arg.type.kind === 'integer') || convertsImplicitly(arg, FIXED[pattern]);
}

export function generic<const Patterns extends readonly Pattern[]>(
  patterns: Patterns,
  returns: SqlType | ((element: SqlType) => SqlType),
  emit: Emit<Values<Patterns>>,
): Overload {
  return {
    parameters: patterns,
    resolve(args) {
      if (args.length !== patterns.length || !args.every((arg, at) => fits(arg, patterns[at])))
        return undefined;
      const matching = (pattern: Pattern): Expr[] => args.filter((_, at) => patterns[at] === pattern);
      const element = commonElement(matching('T[]'), matching('T'));
      if (element === undefined) return undefined;
      const types = { ...FIXED, T: element, 'T[]': listOf(element) };
      return {
        parameters: patterns.map((pattern) => types[pattern]),
        returns: typeof returns === 'function' ? returns(element) : returns,
      };
    },
    emit(e, args, call) {
      const values = args.map((arg, at) =>
        patterns[at].endsWith('[]') ? asList(arg, call.args[at].type) : arg,
      );
      return emit(e, values as Values<Patterns>, call);
    },
  };
}

/** `list_x`, which is also `array_x`. */
export function alsoArray(name: string, ...others: string[]): Pick<Documented, 'aliases'> {
  return { aliases: [name.replace('list_', 'array_'), ...others] };
}
