/** Overloads with fixed types, for the types that `takes` does not name. */
import { convertsImplicitly, type SqlType, typeName } from '../../../planner/index.ts';
import type { Unpacked } from '../../values/index.ts';
import { onHost } from '../on-host.ts';
import type { Overload } from '../overloads.ts';

export function fixed(parameters: readonly SqlType[], returns: SqlType, emit: Overload['emit']): Overload {
  return {
    parameters: parameters.map(typeName),
    resolve(args) {
      const fits =
        args.length === parameters.length && args.every((arg, at) => convertsImplicitly(arg, parameters[at]));
      return fits ? { parameters, returns } : undefined;
    },
    emit,
  };
}

/** `compute` gets the arguments in the JavaScript types that belong to `parameters`. */
export function computed<Args extends readonly Unpacked[]>(
  name: string,
  parameters: readonly SqlType[],
  returns: SqlType,
  compute: (...args: Args) => Unpacked,
): Overload {
  const emit = onHost(
    `${name}(${parameters.map(typeName).join(', ')})`,
    () => (args) => compute(...(args as Args)),
  );
  return fixed(parameters, returns, (e, args, call) => emit(e, args, call));
}
