/** A typed builder of WebAssembly modules. No code outside this folder knows an opcode. */
export { FunctionBuilder, type Label, type Local, type StateJumps } from './function-builder.ts';
export { DATA_BASE, instantiate, ModuleBuilder } from './module-builder.ts';
export { type HostFunction, hostRoutine, type Routine, routine } from './routine.ts';
export { select } from './term.ts';
export {
  F64,
  f64,
  I32,
  I64,
  i32,
  i64,
  type Lane,
  V128,
  type Width,
} from './terms.ts';
export { compileModule } from './compile.ts';
export { leaveIfStopped, STOP_FLAG, STOP_FLAG_BYTES, Stopped } from './stop.ts';
