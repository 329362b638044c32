/** The functions that a program has defined in JavaScript, and their use by one statement. */
import { admitCallee, type Callee } from '../actors/index.ts';
import { type UserSignature, userFunction } from '../operators/index.ts';
import {
  asSqlError,
  type Functions,
  type ScalarSignature,
  SqlError,
  type SqlType,
  typeNamed,
} from '../planner/index.ts';
import { shown, Unfit, valueAs } from './js-values/index.ts';
import { checkChoice, checkObject, checkTypes, invalid } from './options.ts';
import { type TypeOptions, valueConverter } from './results/index.ts';

export interface FunctionOptions<Args extends readonly string[] = readonly string[]> {
  /** The SQL type of each argument. */
  readonly args: Args;
  readonly returns: string;
  /** Calls it for NULL arguments too, which arrive as `null`. Otherwise the result is NULL without a call. */
  readonly acceptsNull?: boolean;
  /**
   * It may give different results for equal arguments, or has effects, so no call is shared with another or made
   * while planning. The default is true only for a function without arguments.
   */
  readonly volatile?: boolean;
  /** How its arguments arrive, as for the rows of a query. */
  readonly types?: TypeOptions;
}

type SmallNumber = `${'' | 'U'}${'TINYINT' | 'SMALLINT' | 'INTEGER'}` | 'INT' | 'FLOAT' | 'REAL' | 'DOUBLE';
type Chosen<Choice, Default> = Choice extends keyof Forms ? Forms[Choice] : Default;
interface Forms {
  number: number;
  bigint: bigint;
  string: string;
  date: Date;
}

/** What a value of this SQL type is in JavaScript. */
export type ValueOf<
  Type extends string,
  Types extends TypeOptions = object,
> = Type extends `${infer Element}[]`
  ? (ValueOf<Element, Types> | null)[]
  : Uppercase<Type> extends SmallNumber
    ? number
    : Uppercase<Type> extends `${'' | 'U'}${'BIGINT' | 'HUGEINT'}`
      ? Chosen<Types['bigint'], number>
      : Uppercase<Type> extends `${'DECIMAL' | 'NUMERIC'}${string}`
        ? Chosen<Types['decimal'], string>
        : Uppercase<Type> extends `TIMESTAMP${string}`
          ? Chosen<Types['timestamp'], string>
          : Uppercase<Type> extends 'VARCHAR' | 'TEXT' | 'JSON' | 'UUID' | 'DATE' | 'TIME' | 'INTERVAL'
            ? string
            : Uppercase<Type> extends 'BOOLEAN' | 'BOOL'
              ? boolean
              : Uppercase<Type> extends 'BLOB'
                ? Uint8Array
                : unknown;

export type ArgumentsOf<Options extends FunctionOptions, Args extends readonly string[] = Options['args']> = {
  -readonly [At in keyof Args]:
    | ValueOf<Args[At], Options extends { types: infer Types extends TypeOptions } ? Types : object>
    | (Options extends { acceptsNull: true } ? null : never);
};

interface Definition extends UserSignature {
  readonly callee: Callee;
}

export class UserFunctions {
  private readonly definitions = new Map<string, Definition>();

  constructor(private readonly outer?: UserFunctions) {}

  define(name: string, options: FunctionOptions, body: (...args: never) => unknown): void {
    if (typeof name !== 'string' || !/^[\p{L}_][\p{L}\p{N}_]*$/u.test(name))
      throw invalid("A function's name", 'letters, digits and underscores', name);
    checkObject('options', options);
    const {
      args,
      returns,
      acceptsNull = false,
      volatile = args?.length === 0,
      types = {},
      ...others
    } = options;
    if (!Array.isArray(args)) throw invalid('args', "a list of types, such as ['DOUBLE']", args);
    if (typeof body !== 'function') throw invalid('The last argument', 'a function', body);
    for (const other of Object.keys(others))
      checkChoice('A key of options', ['args', 'returns', 'acceptsNull', 'volatile', 'types'], other);
    checkChoice('acceptsNull', [true, false], acceptsNull);
    checkChoice('volatile', [true, false], volatile);
    checkTypes(types);
    const signature = {
      name: name.toLowerCase(),
      parameters: args.map((type) => readType('Each of args', type)),
      returns: readType('returns', returns),
      strict: !acceptsNull,
      volatile,
    };
    const callee = calleeOf(signature, types, body as (...args: unknown[]) => unknown);
    this.definitions.set(signature.name, { ...signature, callee });
  }

  /** A statement keeps the definitions that it began with. They can be called until `release`. */
  forStatement(builtIn: Functions): { readonly functions: Functions; readonly release: () => void } {
    const used = new Map<string, { readonly fn: ScalarSignature; readonly release: () => void }>();
    const user = (name: string): ScalarSignature | undefined => {
      const definition = used.has(name) ? undefined : this.find(name);
      if (definition !== undefined) {
        const { id, release } = admitCallee(definition.callee);
        used.set(name, { fn: userFunction(definition, id), release });
      }
      return used.get(name)?.fn;
    };
    return {
      functions: { ...builtIn, user, names: () => [...builtIn.names(), ...this.names()] },
      release: () => used.forEach(({ release }) => release()),
    };
  }

  private find(name: string): Definition | undefined {
    return this.definitions.get(name) ?? this.outer?.find(name);
  }

  private names(): string[] {
    return [...this.definitions.keys(), ...(this.outer?.names() ?? [])];
  }
}

function readType(what: string, text: unknown): SqlType {
  if (typeof text !== 'string') throw invalid(what, "a type, such as 'DOUBLE'", text);
  try {
    return typeNamed(text);
  } catch (error) {
    const { message, hint } = asSqlError(error);
    throw new SqlError('QUERY_VALIDATION', `${shown(text)} is not a type: ${message}`, { hint });
  }
}

function calleeOf(
  { name, parameters, returns }: UserSignature,
  types: TypeOptions,
  body: (...args: unknown[]) => unknown,
): Callee {
  const converters = parameters.map((type, at) =>
    valueConverter(`argument ${at + 1} of ${name}`, type, types),
  );
  return (args, results) => {
    const values = parameters.map((type, at) => converters[at](args.element(type)));
    try {
      const result = body(...values);
      if (result instanceof Promise) {
        result.catch(() => {});
        throw new Unfit('it is a promise, and a function must not be async');
      }
      results.element(valueAs(returns, result), returns);
    } catch (cause) {
      if (cause instanceof Unfit)
        throw new SqlError('DATA_ERROR', `The function ${name} gave a bad result: ${cause.message}`);
      const reason = cause instanceof Error ? cause.message : shown(cause);
      throw new SqlError('DATA_ERROR', `The function ${name} threw: ${reason}`, { cause });
    }
  };
}
