import { convertsImplicitly, type SqlType, typeName } from '../../../planner/index.ts';
import { arena } from '../../memory/index.ts';
import { emitPackAll, emitUnpack } from '../../values/index.ts';
import { DATA_BASE, hostRoutine, I32, STOP_FLAG } from '../../wasm/index.ts';
import type { ScalarFunction } from '../definition.ts';
import { bytesInHeap } from '../on-host.ts';
import { line } from './line.ts';

export interface UserSignature {
  readonly name: string;
  readonly parameters: readonly SqlType[];
  readonly returns: SqlType;
  readonly strict: boolean;
  readonly volatile: boolean;
}

export interface UserFunction extends ScalarFunction {
  readonly callee: number;
}

const askForOneRow = hostRoutine(
  'askForOneRow',
  [I32, I32, I32, I32, I32],
  [I32],
  (callee, stopFlag, heap, pointer, length) => {
    const bytes = new Uint8Array(arena().slice(pointer, length));
    return bytesInHeap(heap, line().ask({ callee, rows: 1, bytes }, stopFlag >>> 0));
  },
);

/** Its `emit` serves constants, and calls that cannot be made a batch at a time. */
export function userFunction(signature: UserSignature, callee: number): UserFunction {
  const { name, parameters, returns, strict, volatile } = signature;
  return {
    // Rewrites know built-in functions by name, and this one may hide any of them.
    name: `user.${name}`,
    forms: [`${name}(${parameters.map(typeName).join(', ')})`],
    isUsers: true,
    canFail: true,
    strict,
    volatile,
    callee,
    resolve: (args) =>
      args.length === parameters.length && args.every((arg, at) => convertsImplicitly(arg, parameters[at]))
        ? { parameters, returns }
        : undefined,
    emit(e, args) {
      const { pointer, length } = emitPackAll(e, args, parameters, false);
      const [stopFlag, heap] = [DATA_BASE.add(STOP_FLAG), e.instance.scratchHeap()];
      const [answer] = e.f.call(askForOneRow, e.address(callee), stopFlag, heap, pointer, length);
      return emitUnpack(e, answer, returns);
    },
  };
}
