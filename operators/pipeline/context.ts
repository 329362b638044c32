import type { Inlet, Outlet } from '../exchange/channel.ts';
import { arena, rewindHeap, type Workspace, zero } from '../memory/index.ts';
import { Allowance, type Room } from '../spill/allowance.ts';
import type { TempFiles } from '../spill/temp-files.ts';
import { STOP_FLAG_BYTES } from '../wasm/index.ts';
import { baseWord, CLASS_DATA, type Shared } from './sharing.ts';
import { Batch, type Wait } from './step.ts';

/** A generated function, by its name in the query's module. */
export interface LoopSpec {
  readonly name: string;
  /** Where in the instance's state lies the heap for the strings that it makes, if it makes any. */
  readonly scratch?: number;
}

/** Every loop has this one type. Strings that it made last until it is called again. */
export type Loop = (a?: number, b?: number, c?: number, d?: number) => number;

/** After its stop flag, the query's data has the positions 0, 1, 2, …: the selection of a whole batch. */
const EVERY_ROW_OFFSET = STOP_FLAG_BYTES;

/** What an instance tells its controller. It claims a morsel many times, and passes the others once. */
export type Milestone = 'morsel' | 'doneReading' | 'statisticsMerged';

/** What the layer above gives to one instance of a stage. */
export interface Surroundings {
  readonly index: number;
  readonly instances: number;
  readonly workspace: Workspace;
  readonly exports: WebAssembly.Exports;
  /** The address of the query's data, which all its instances share. */
  readonly data: number;
  readonly files: TempFiles;
  readonly room: Room;
  /** Set for a task: which of the stage's morsels, or of its classes, are its own. */
  readonly share?: { readonly from: number; readonly to: number };
  inlet(edge: number): Inlet;
  outlet(edge: number): Outlet;
  /** Says that it will read no more, so that no spool waits for it. */
  quitInputs(): void;
  reach(milestone: Milestone): void;
  wakeOthers(): void;
  /** In a colocated stage. Classes are named by their position among the stage's. */
  enterClass(position: number): ClassPart;
}

/** What an instance has for the time of one class. The instances that it counts are those that share the class. */
export interface ClassPart
  extends Pick<Surroundings, 'index' | 'instances' | 'workspace' | 'inlet' | 'outlet'> {
  /** Waits until the receivers of a colocated output ask for the class, or pass it over. */
  isWanted(): Generator<Wait, boolean>;
  /** Ends its output of the class, and reads no more of it. */
  leave(): void;
}

interface WithinClass {
  readonly lasting: Context;
  readonly position: number;
  readonly data: number;
}

/** One instance of a stage, as its steps see it. */
export class Context {
  /** The address of the instance's own state, which starts as zeros. */
  readonly state: number;
  readonly everyRow: number;
  /** The address of what it shares with the instances that it counts: the query's data, or its class's. */
  readonly shared: number;
  /** Among the classes of a colocated stage. */
  readonly classPosition: number;
  readonly scanned: { rows: number; morsels: number; pruned: number };
  /** Run when the instance ends, however it ends. */
  readonly cleanups: (() => void)[];

  constructor(
    readonly around: Surroundings,
    stateBytes: number,
    within?: WithinClass,
  ) {
    this.state = within?.lasting.state ?? around.workspace.reserve(stateBytes);
    this.everyRow = around.data + EVERY_ROW_OFFSET;
    this.shared = within?.data ?? around.data;
    this.classPosition = within?.position ?? 0;
    this.scanned = within?.lasting.scanned ?? { rows: 0, morsels: 0, pruned: 0 };
    this.cleanups = within?.lasting.cleanups ?? [];
    zero(this.state, stateBytes);
  }

  /** The same instance and state, for the steps of one class. */
  inClass(part: ClassPart, position: number, data: number): Context {
    const { index, instances, workspace } = part;
    const around: Surroundings = {
      ...this.around,
      index,
      instances,
      workspace,
      inlet: (edge) => part.inlet(edge),
      outlet: (edge) => part.outlet(edge),
    };
    this.setWord(CLASS_DATA, data);
    return new Context(around, 0, { lasting: this, position, data });
  }

  /** The same instance and state, for a step whose shared words lie apart, and perhaps for it alone. */
  sharingAt(
    base: number,
    data: number,
    team?: Pick<Surroundings, 'index' | 'instances' | 'workspace'>,
  ): Context {
    this.setWord(base, data);
    return new Context({ ...this.around, ...team }, 0, { lasting: this, position: this.classPosition, data });
  }

  addressOf(shared: Shared): number {
    const word = baseWord(shared);
    return (word === undefined ? this.around.data : this.word(word)) + shared.offset;
  }

  loop({ name, scratch }: LoopSpec): Loop {
    const { state } = this;
    const call = this.around.exports[name] as (...args: number[]) => number;
    if (scratch === undefined) return (a = 0, b = 0, c = 0, d = 0) => call(state, a, b, c, d);
    const heap = this.around.workspace.heap(state + scratch);
    return (a = 0, b = 0, c = 0, d = 0) => {
      rewindHeap(heap);
      return call(state, a, b, c, d);
    };
  }

  allowance(): Allowance {
    const allowance = new Allowance(this.around.workspace.owner, this.around.room);
    this.cleanups.push(() => allowance.release());
    return allowance;
  }

  setWord(offset: number, value: number): void {
    arena().words[(this.state + offset) >>> 2] = value;
  }

  word(offset: number): number {
    return arena().pointerAt(this.state + offset);
  }

  wholeBatch(rows: number): Batch {
    return new Batch(this.everyRow, rows);
  }
}
