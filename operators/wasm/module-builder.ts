import { type FunctionCode, FunctionBuilder, type Linker } from './function-builder.ts';
import { hostFunctions, type Routine } from './routine.ts';
import { encodeModule } from './sections.ts';
import { I32 } from './terms.ts';

/** A routine's code depends on nothing but the routine and the check of stores, so it is generated once. */
const generated = new WeakMap<Routine, { code: FunctionCode; storeCheck: Linker['storeCheck'] }>();

/** An address given at instantiation. Code finds its data through it, and so holds no address itself. */
export const DATA_BASE = new I32([0x23, 0]);

export class ModuleBuilder implements Linker {
  private readonly imports = new Set<Routine>();
  /** Without code while it is being built, which lets a routine call itself. */
  private readonly functions = new Map<Routine, FunctionCode | undefined>();
  private readonly exports: Routine[] = [];

  constructor(readonly storeCheck?: Linker['storeCheck']) {}

  /** Builds the routine now, and exports it under its name. */
  export(routine: Routine): void {
    if (!this.functions.has(routine)) this.build(routine);
    this.exports.push(routine);
  }

  include(routine: Routine): void {
    if (routine.body === undefined) this.imports.add(routine);
    if (routine.body === undefined || this.functions.has(routine)) return;
    const { storeCheck } = this;
    const known = generated.get(routine);
    if (known === undefined || known.storeCheck !== storeCheck) {
      generated.set(routine, { code: this.build(routine), storeCheck });
    } else {
      this.functions.set(routine, known.code);
      for (const callee of known.code.needs) this.include(callee);
    }
  }

  encode(): Uint8Array<ArrayBuffer> {
    return encodeModule([...this.imports], this.functions as Map<Routine, FunctionCode>, this.exports);
  }

  private build(routine: Routine): FunctionCode {
    const f = new FunctionBuilder(this, routine.parameters);
    this.functions.set(routine, undefined);
    try {
      const results = routine.body?.(f, f.parameters);
      if (results) f.return(...results);
      else if (routine.results.length > 0) f.unreachable();
    } catch (error) {
      // Half a function would make the whole module invalid.
      this.functions.delete(routine);
      throw error;
    }
    const code = f.finish();
    this.functions.set(routine, code);
    return code;
  }
}

export function instantiate(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
  data = 0,
): WebAssembly.Exports {
  return new WebAssembly.Instance(module, { env: { memory, data }, host: hostFunctions }).exports;
}
