import {
  type Code,
  joinPieces,
  name,
  type Pieces,
  piece,
  unsignedLeb,
  vector,
  withSize,
} from './encoding.ts';
import { FunctionBuilder, type Linker } from './function-builder.ts';
import { hostFunctions, type Routine } from './routine.ts';
import { I32 } from './terms.ts';

const HEADER = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const SECTION = { custom: 0, type: 1, import: 2, function: 3, export: 7, code: 10 };
const FUNCTION_NAMES = 1;
const SHARED_MEMORY = [0x02, 0x03, 1, unsignedLeb(65536)];
const CONSTANT_I32 = [0x03, I32.valueType, 0];

/** An address given at instantiation. Code finds its data through it, and so holds no address itself. */
export const DATA_BASE = new I32([0x23, 0]);

export class ModuleBuilder implements Linker {
  private readonly imports = new Set<Routine>();
  private readonly functions = new Map<Routine, FunctionBuilder>();
  private readonly exports: Routine[] = [];

  constructor(readonly storeCheck?: Linker['storeCheck']) {}

  /** Builds the routine now, and exports it under its name. */
  export(routine: Routine): void {
    this.include(routine);
    this.exports.push(routine);
  }

  include(routine: Routine): void {
    if (routine.body === undefined) {
      this.imports.add(routine);
    } else if (!this.functions.has(routine)) {
      const f = new FunctionBuilder(this, routine.parameters);
      this.functions.set(routine, f);
      try {
        const results = routine.body(f, f.parameters);
        if (results) f.return(...results);
        else if (routine.results.length > 0) f.unreachable();
      } catch (error) {
        // Half a function would make the whole module invalid.
        this.functions.delete(routine);
        throw error;
      }
    }
  }

  encode(): Uint8Array<ArrayBuffer> {
    const routines = [...this.imports, ...this.functions.keys()];
    const indices = new Map(routines.map((routine, index) => [routine, index]));
    const indexOf = (routine: Routine): number => indices.get(routine) ?? -1;
    const { types, typeOf } = distinctTypes(routines);
    const imports = [
      [name('env'), name('memory'), SHARED_MEMORY],
      [name('env'), name('data'), CONSTANT_I32],
      ...[...this.imports].map((routine) => [name('host'), name(routine.name), 0, typeOf(routine)]),
    ];
    const exports = this.exports.map((routine) => [name(routine.name), 0, unsignedLeb(indexOf(routine))]);
    const bodies = [...this.functions.values()].flatMap((f) => withSize(f.encode(indexOf)));
    // Profilers and disassemblers show these names.
    const names = vector(routines.map((routine, index) => [unsignedLeb(index), name(routine.name)]));
    return joinPieces([
      HEADER,
      ...section(SECTION.type, [piece(vector(types))]),
      ...section(SECTION.import, [piece(vector(imports))]),
      ...section(SECTION.function, [piece(vector([...this.functions.keys()].map(typeOf)))]),
      ...section(SECTION.export, [piece(vector(exports))]),
      ...section(SECTION.code, [piece(unsignedLeb(this.functions.size)), ...bodies]),
      ...section(SECTION.custom, [piece(name('name')), ...section(FUNCTION_NAMES, [piece(names)])]),
    ]);
  }
}

function section(id: number, content: Pieces): Pieces {
  return [[id], ...withSize(content)];
}

function distinctTypes(routines: readonly Routine[]): { types: Code[]; typeOf: (routine: Routine) => Code } {
  const types: Code[] = [];
  const bySignature = new Map<string, Code>();
  const byRoutine = new Map<Routine, Code>();
  for (const routine of routines) {
    const parameters = routine.parameters.map(({ valueType }) => valueType);
    const results = routine.results.map(({ valueType }) => valueType);
    const signature = String.fromCharCode(...parameters, 0, ...results);
    const index =
      bySignature.get(signature) ?? unsignedLeb(types.push([0x60, vector(parameters), vector(results)]) - 1);
    bySignature.set(signature, index);
    byRoutine.set(routine, index);
  }
  return { types, typeOf: (routine) => byRoutine.get(routine) ?? [] };
}

export function instantiate(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
  data = 0,
): WebAssembly.Exports {
  return new WebAssembly.Instance(module, { env: { memory, data }, host: hostFunctions }).exports;
}
