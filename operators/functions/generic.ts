/** Functions that take values of any type. */
import { commonTypeOf, type Expr, typeName, VARCHAR } from '../../planner/index.ts';
import { anyNull, Choice, type Emitter, less, nullFlag, type Value } from '../values/index.ts';
import type { I32 } from '../wasm/index.ts';
import type { ScalarFunction } from './definition.ts';
import { allOfType, type Overload, scalar } from './overloads.ts';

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

function extreme(name: string, beats: Beats): ScalarFunction {
  const overload: Overload = {
    parameters: ['ANY', '…'],
    resolve(args) {
      const type = args.length > 0 ? commonTypeOf(args) : undefined;
      return type && allOfType(args, type);
    },
    emit: (e, args) => args.reduce((holder, challenger) => better(e, holder, challenger, beats)),
  };
  return scalar(name, [overload], { strict: false });
}

function nameOfType({ type }: Expr): string {
  return type.kind === 'null' ? '"NULL"' : typeName(type);
}

const TYPE_OF: Overload = {
  parameters: ['ANY'],
  resolve: (args) => (args.length === 1 ? allOfType(args, args[0].type, VARCHAR) : undefined),
  emit: (e, _, call) => e.text(nameOfType(call.args[0])),
};

export const GENERIC_FUNCTIONS = [
  extreme('least', less),
  extreme('greatest', (e, challenger, holder) => less(e, holder, challenger)),
  scalar('typeof', [TYPE_OF], { strict: false }),
];
