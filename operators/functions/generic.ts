/** Functions that take values of any type. */
import {
  BOOLEAN,
  commonTypeOf,
  convertsImplicitly,
  type Expr,
  NULL,
  typeName,
  VARCHAR,
} from '../../planner/index.ts';
import { anyNull, Choice, type Emitter, less, nullFlag, type Value } from '../values/index.ts';
import { VERSION } from '../version.ts';
import { I32, i32 } from '../wasm/index.ts';
import type { Family } from './definition.ts';
import { allOfType, booleanValue, CAN_FAIL, type Overload, scalar, takes } from './overloads.ts';

type Beats = (e: Emitter, challenger: Value, holder: Value) => I32;

/** NULL only if both are. */
function better(e: Emitter, holder: Value, challenger: Value, beats: Beats): Value {
  const { f } = e;
  const wins = f.let(beats(e, challenger, holder));
  if (anyNull([holder, challenger])) wins.set(wins.or(nullFlag(holder)).gtU(nullFlag(challenger)));
  const choice = new Choice(e);
  f.if(
    wins,
    () => choice.set(challenger),
    () => choice.set(holder),
  );
  const isNull = holder.isNull && challenger.isNull && f.let(holder.isNull.and(challenger.isNull));
  return { ...choice.result(), isNull };
}

function extreme(beats: Beats): Overload {
  return {
    parameters: ['ANY', '…'],
    resolve(args) {
      const type = args.length > 0 ? commonTypeOf(args) : undefined;
      return type && allOfType(args, type);
    },
    emit: (e, args) => args.reduce((holder, challenger) => better(e, holder, challenger, beats)),
  };
}

function nameOfType({ type }: Expr): string {
  return type.kind === 'null' ? '"NULL"' : typeName(type);
}

function describingType(describe: (arg: Expr) => string): Overload {
  return {
    parameters: ['ANY'],
    resolve: (args) => (args.length === 1 ? allOfType(args, args[0].type, VARCHAR) : undefined),
    emit: (e, _, call) => e.text(describe(call.args[0])),
  };
}

const CAST_TO_TYPE: Overload = {
  parameters: ['ANY', 'ANY'],
  resolve: (args) =>
    args.length === 2 && args[1].type.kind !== 'null' ? allOfType(args, args[1].type) : undefined,
  emit: (_, [value]) => value,
};

const CAN_CAST_IMPLICITLY: Overload = {
  parameters: ['ANY', 'ANY'],
  resolve: (args) =>
    args.length === 2 ? { parameters: args.map(({ type }) => type), returns: BOOLEAN } : undefined,
  emit: (e, _, { args: [from, to] }) => booleanValue(e, i32(Number(convertsImplicitly(from, to.type)))),
};

const ERROR = takes(['VARCHAR'], NULL, (e, [message]) => {
  e.fail(message);
  return e.constant(null, NULL);
});

function fixedText(text: () => string): Overload[] {
  return [takes([], VARCHAR, (e) => e.text(text()))];
}

const GENERIC_FUNCTIONS = [
  scalar('least', [extreme(less)], {
    strict: false,
    about: 'The least argument. NULLs are skipped.',
    example: ['least(3, NULL, 1.5)', '1.5'],
  }),
  scalar('greatest', [extreme((e, challenger, holder) => less(e, holder, challenger))], {
    strict: false,
    about: 'The greatest argument. NULLs are skipped.',
    example: ["greatest('pear', 'apple')", 'pear'],
  }),
  scalar('typeof', [describingType(nameOfType)], {
    strict: false,
    about: "The name of the argument's type.",
    example: ['typeof(1.50)', 'DECIMAL(3,2)'],
  }),
  scalar('pg_typeof', [describingType((arg) => nameOfType(arg).toLowerCase())], {
    strict: false,
    about: 'As `typeof`, in lower case.',
    example: ['pg_typeof(1)', 'integer'],
  }),
  scalar('cast_to_type', [CAST_TO_TYPE], {
    strict: false,
    about: 'Casts the first argument to the type of the second.',
    example: ["cast_to_type('42', NULL::INTEGER) + 1", '43'],
  }),
  scalar('can_cast_implicitly', [CAN_CAST_IMPLICITLY], {
    strict: false,
    about: "Whether the first argument's type converts to the second's without a cast.",
    example: ['can_cast_implicitly(1.5, 1)', 'false'],
  }),
  scalar('error', [ERROR], {
    ...CAN_FAIL,
    volatile: true,
    about: 'Fails the query with a `DATA_ERROR` that has this message.',
    example: ["CASE WHEN 2 > 1 THEN 'fine' ELSE error('Broken') END", 'fine'],
  }),
  scalar(
    'version',
    fixedText(() => `v${VERSION}`),
    {
      about: "Bobbin's version.",
      example: ["version() LIKE 'v%.%.%'", 'true'],
    },
  ),
  scalar(
    'current_schema',
    fixedText(() => 'main'),
    {
      about: 'The name of the one schema.',
      example: ['current_schema()', 'main'],
    },
  ),
  scalar(
    'current_database',
    fixedText(() => 'memory'),
    {
      aliases: ['current_catalog'],
      about: 'The name of the one catalog.',
      example: ['current_database()', 'memory'],
    },
  ),
  scalar(
    'current_user',
    fixedText(() => 'bobbin'),
    {
      aliases: ['current_role', 'session_user', 'user'],
      about: 'A fixed name, as there are no users.',
      example: ['current_user()', 'bobbin'],
    },
  ),
];

export const GENERIC_FAMILY: Family = {
  title: 'Any type',
  notes: `These evaluate only the arguments that they need:

| Form | Gives |
| --- | --- |
| \`coalesce(a, …)\`, \`ifnull(a, b)\` | The first that is not NULL |
| \`nullif(a, b)\` | NULL if they are equal, and else \`a\` |
| \`if(test, a, b)\` | \`a\` if the test is true, and else \`b\` |`,
  functions: GENERIC_FUNCTIONS,
};
