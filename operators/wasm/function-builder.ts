import { type Code, flatten, memoryOperand, simd, unsignedLeb } from './encoding.ts';
import { verifyFunctionSize } from './limits.ts';
import type { Locals, Routine, Terms, Types } from './routine.ts';
import { type Term, type TermType, typeOfTerm } from './term.ts';
import { type F64, I32, type I64, i32, type V128, type Width } from './terms.ts';

type Plain<T> = T extends I32
  ? I32
  : T extends I64
    ? I64
    : T extends F64
      ? F64
      : T extends V128
        ? V128
        : Term;

/** A variable of the function. It keeps its value when the block that set it ends. */
export type Local<T extends Term> = T & { set(value: Plain<T>): void };

/** A place to jump to: the end of a block, or the start of a loop. */
export interface Label {
  jump(): void;
  jumpIf(condition: I32): void;
}

export interface StateJumps {
  readonly goto: (state: number) => void;
  readonly resume: () => void;
}

/** What a function needs from its module. */
export interface Linker {
  /** Makes the routine part of the module. */
  include(routine: Routine): void;
  /** Called with the address of every store, when the module is built for tests. */
  readonly storeCheck?: Routine<readonly [typeof I32], readonly []>;
}

/** A finished function, which belongs to no module. */
export interface FunctionCode {
  /** Its entry in the code section, without its size. */
  readonly bytes: Uint8Array;
  readonly locals: number;
  /** Imports are numbered before functions, so each call leaves three bytes for an index that is known later. */
  readonly calls: readonly { readonly at: number; readonly callee: Routine }[];
  /** In the order in which they joined its module. */
  readonly needs: ReadonlySet<Routine>;
}

const NO_RESULT = 0x40;
const END = 0x0b;
const I64_STORES = { 1: 0x3c, 2: 0x3d, 4: 0x3e, 8: 0x37 };

/** The statements of one function, in the order they are called for. */
export class FunctionBuilder {
  readonly parameters: readonly Local<Term>[];
  private readonly localTypes: number[] = [];
  private readonly prologue: number[] = [];
  private readonly body: number[] = [];
  private readonly calls: FunctionCode['calls'][number][] = [];
  private readonly needs = new Set<Routine>();
  private depth = 0;

  constructor(
    private readonly linker: Linker,
    parameterTypes: Types,
  ) {
    this.parameters = parameterTypes.map((type) => this.local(type));
  }

  /** A new variable. It is zero when the function is entered, and not again. */
  local<T extends Term>(type: TermType<T>): Local<T> {
    // Refusing only a finished function would let its terms fill the heap first.
    verifyFunctionSize(this.localTypes.length, this.body.length);
    const index = unsignedLeb(this.localTypes.push(type.valueType) - 1);
    const variable = new type([0x20, index]) as Local<T>;
    variable.set = (value: Term): void => this.emit([value.code, 0x21, index]);
    return variable;
  }

  /** Evaluates `value` here, into a new variable. */
  let<T extends Term>(value: T): Local<Plain<T>> {
    const variable = this.local(typeOfTerm<Term>(value));
    variable.set(value);
    return variable as Local<Plain<T>>;
  }

  /** Evaluates `value` once, on entry. V8 does not lift loads out of loops that store. */
  onEntry<T extends Term>(value: T): Plain<T> {
    const index = unsignedLeb(this.localTypes.length);
    const variable = this.local(typeOfTerm<Term>(value));
    flatten([value.code, 0x21, index], this.prologue);
    return variable as Term as Plain<T>;
  }

  if(condition: I32, then: () => void, otherwise?: () => void): void {
    this.nest([condition.code, 0x04], () => {
      then();
      if (otherwise === undefined) return;
      this.emit(0x05);
      otherwise();
    });
  }

  block(body: (exit: Label) => void): void {
    this.nest(0x02, body);
  }

  /** Repeats until the body jumps to `exit`. */
  loop(body: (exit: Label, again: Label) => void): void {
    this.block((exit) =>
      this.nest(0x03, (again) => {
        body(exit, again);
        again.jump();
      }),
    );
  }

  while(condition: I32, body: (exit: Label) => void): void {
    // Testing at the bottom leaves one branch an iteration.
    this.nest([condition.code, 0x04], (exit) =>
      this.nest(0x03, (again) => {
        body(exit);
        again.jumpIf(condition);
      }),
    );
  }

  /** Counts from `start` while below `end`, unsigned. `end` is evaluated each time round. */
  for(start: I32 | number, end: I32 | number, body: (index: I32, exit: Label) => void, step = 1): void {
    const index = this.let(i32(start));
    this.while(index.ltU(end), (exit) => {
      body(index, exit);
      index.set(index.add(step));
    });
  }

  /**
   * A state machine, which starts in the state numbered `state`. A state's code runs on into the next one's,
   * unless it leaves through `goto`, or through `resume` to whichever state the variable then names.
   */
  states(state: Local<I32>, count: number, body: (index: number, jumps: StateJumps) => void): void {
    this.nest(0x03, (resume) => {
      const starts: Label[] = [];
      const emitThrough = (index: number): void => {
        this.block((start) => {
          starts[index] = start;
          if (index > 0) return emitThrough(index - 1);
          const depths = starts.map((_, depth) => unsignedLeb(depth));
          this.emit([state.code, 0x0e, unsignedLeb(count - 1), depths]);
        });
        const goto = (target: number): void => {
          if (target > index) return starts[target].jump();
          state.set(i32(target));
          resume.jump();
        };
        body(index, { goto, resume: () => resume.jump() });
      };
      emitThrough(count - 1);
    });
  }

  return(...results: readonly Term[]): void {
    this.emit([results.map((result) => result.code), 0x0f]);
  }

  unreachable(): void {
    this.emit(0x00);
  }

  /** Builds the routine now, ahead of its first call. */
  include(callee: Routine): void {
    this.linker.include(callee);
    this.needs.add(callee);
  }

  call<P extends Types, R extends Types>(callee: Routine<P, R>, ...args: Terms<P>): Locals<R> {
    this.include(callee);
    this.emit([args.map((arg: Term) => arg.code), 0x10]);
    this.calls.push({ at: this.body.length, callee });
    this.body.push(0, 0, 0);
    const results = callee.results.map((type) => this.local(type));
    for (const result of results.toReversed()) result.set(new I32([]));
    return results as Locals<R>;
  }

  store8(address: I32, value: I32 | number, offset = 0): void {
    this.store(0x3a, address, i32(value), offset);
  }
  store16(address: I32, value: I32 | number, offset = 0): void {
    this.store(0x3b, address, i32(value), offset);
  }
  store32(address: I32, value: I32 | number, offset = 0): void {
    this.store(0x36, address, i32(value), offset);
  }
  store64(address: I32, value: I64, offset = 0): void {
    this.store(0x37, address, value, offset);
  }
  /** Stores the low `width` bytes. */
  storeLow(width: Width, address: I32, value: I64, offset = 0): void {
    this.store(I64_STORES[width], address, value, offset);
  }
  storeF64(address: I32, value: F64, offset = 0): void {
    this.store(0x39, address, value, offset);
  }
  storeV128(address: I32, value: V128, offset = 0): void {
    this.store(simd(0x0b), address, value, offset);
  }

  /** A call into the runtime, about 7 ns: emit short copies as loads and stores. */
  copy(target: I32, source: I32, bytes: I32 | number): void {
    this.emit([target.code, source.code, i32(bytes).code, 0xfc, 0x0a, 0, 0]);
  }
  fill(target: I32, byte: I32 | number, bytes: I32 | number): void {
    this.emit([target.code, i32(byte).code, i32(bytes).code, 0xfc, 0x0b, 0]);
  }

  /** Gives the word that was there. */
  atomicExchange32(address: I32, value: I32): I32 {
    return this.let(new I32([address.code, value.code, 0xfe, 0x41, memoryOperand(0, 2)]));
  }
  atomicOr32(address: I32, value: I32): void {
    this.emit([address.code, value.code, 0xfe, 0x33, memoryOperand(0, 2), 0x1a]);
  }

  finish(): FunctionCode {
    const { localTypes, prologue, body, needs } = this;
    const head: number[] = [];
    flatten(unsignedLeb(localTypes.length - this.parameters.length), head);
    for (let index = this.parameters.length; index < localTypes.length; index++)
      head.push(1, localTypes[index]);
    const start = head.length + prologue.length;
    const bytes = Buffer.allocUnsafe(start + body.length + 1);
    bytes.set(head);
    bytes.set(prologue, head.length);
    bytes.set(body, start);
    bytes[start + body.length] = END;
    const calls = this.calls.map(({ at, callee }) => ({ at: start + at, callee }));
    return { bytes, locals: localTypes.length, calls, needs };
  }

  private store(opcode: Code, address: I32, value: Term, offset: number): void {
    if (this.linker.storeCheck !== undefined) this.call(this.linker.storeCheck, address.add(offset));
    this.emit([address.code, value.code, opcode, memoryOperand(offset)]);
  }

  private nest(opening: Code, body: (label: Label) => void): void {
    this.emit([opening, NO_RESULT]);
    const level = ++this.depth;
    body({
      jump: () => this.emit([0x0c, unsignedLeb(this.depth - level)]),
      jumpIf: (condition) => this.emit([condition.code, 0x0d, unsignedLeb(this.depth - level)]),
    });
    this.depth--;
    this.emit(END);
  }

  private emit(code: Code): void {
    flatten(code, this.body);
  }
}
