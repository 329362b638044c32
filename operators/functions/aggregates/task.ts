/**
 * Generated code that can stop in the middle of a long computation, such as the median of one huge group.
 * To go on, it runs again from its start and skips the steps that are done. So whatever lies outside
 * `step`, `keep` and `repeat` must be free of effects.
 */
import type { Emitter } from '../../values/index.ts';
import { F64, type FunctionBuilder, I32, type I64, i32, type Label, type Local } from '../../wasm/index.ts';

/** In units of a few nanoseconds. */
const WORK_BETWEEN_PAUSES = 2 ** 18;

interface Pausing {
  readonly label: Label;
  /** The number of the first step that is not done. */
  readonly progress: Local<I32>;
  readonly spent: Local<I32>;
}

export class Task {
  private steps = 0;
  private readonly saves: (() => void)[] = [];

  /** Without `pausing` it runs to its end. */
  constructor(
    readonly e: Emitter,
    private readonly pausing?: Pausing,
  ) {}

  /** Runs `body`, which may leave the function with the result 0. It goes on when it is next reached. */
  static pausable(e: Emitter, body: (task: Task) => void): void {
    const { f } = e;
    const saved = e.instance.reserve(4);
    const progress = f.let(saved.loadI32());
    const spent = f.local(I32);
    f.block((done) => {
      let saves: readonly (() => void)[] = [];
      f.block((label) => {
        const task = new Task(e, { label, progress, spent });
        body(task);
        saves = task.saves;
        done.jump();
      });
      for (const save of saves) save();
      f.store32(saved, progress);
      f.return(i32(0));
    });
    f.store32(saved, 0);
  }

  step(body: () => void): void {
    if (this.pausing === undefined) return body();
    const { progress } = this.pausing;
    const next = ++this.steps;
    this.e.f.if(progress.ltU(next), () => {
      body();
      progress.set(i32(next));
    });
  }

  /** A variable that lasts through pauses. */
  keep(initial: I32): Local<I32>;
  keep(initial: I64): Local<I64>;
  keep(initial: F64): Local<F64>;
  keep(initial: I32 | I64 | F64): Local<I32> | Local<I64> | Local<F64> {
    const { f, instance } = this.e;
    const variable = f.let(initial) as Local<I32> | Local<I64> | Local<F64>;
    if (this.pausing === undefined) return variable;
    const { save, restore } = transfers(f, variable, instance.reserve(8));
    f.if(this.pausing.progress.gtU(this.steps), restore);
    this.step(() => {});
    this.saves.push(save);
    return variable;
  }

  /** A loop that may pause before any round. `body` gives the work that its round did. */
  repeat(condition: I32, body: () => I32): void {
    const { pausing } = this;
    this.step(() =>
      this.e.f.while(condition, () => {
        pausing?.label.jumpIf(pausing.spent.gtU(WORK_BETWEEN_PAUSES));
        const work = body();
        pausing?.spent.set(pausing.spent.add(work));
      }),
    );
  }

  /** Room for a result. */
  allocate(bytes: I32): I32 {
    const address = this.keep(i32(0));
    this.step(() => address.set(this.e.allocate(bytes)));
    return address;
  }

  /** Room to work in, which the next result that this code computes will use again. */
  borrow(bytes: I32): I32 {
    const { f } = this.e;
    const [spare, spareBytes] = [f.local(I32), f.local(I32)];
    const address = this.keep(i32(0));
    this.step(() => {
      f.if(bytes.gtU(spareBytes), () => {
        spareBytes.set(bytes.add(spareBytes.shrU(1)));
        spare.set(this.e.allocate(spareBytes));
      });
      address.set(spare);
    });
    return address;
  }
}

function transfers(
  f: FunctionBuilder,
  variable: Local<I32> | Local<I64> | Local<F64>,
  cell: I32,
): { save: () => void; restore: () => void } {
  if (variable instanceof I32)
    return { save: () => f.store32(cell, variable), restore: () => variable.set(cell.loadI32()) };
  if (variable instanceof F64)
    return { save: () => f.storeF64(cell, variable), restore: () => variable.set(cell.loadF64()) };
  return { save: () => f.store64(cell, variable), restore: () => variable.set(cell.loadI64()) };
}
