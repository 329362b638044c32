import { type ColumnId, required } from '../../planner/index.ts';
import type { Emitter, Value } from '../values/index.ts';

/**
 * One row, as the code being generated sees it. It remembers what has been computed, so nothing is
 * computed twice. What a branch computes is not there after it, so each branch gets its own scope.
 */
export class Scope {
  private readonly known = new Map<unknown, unknown>();

  constructor(
    readonly e: Emitter,
    private readonly read: (scope: Scope, id: ColumnId) => Value,
    private readonly outer?: Scope,
  ) {}

  /** A scope whose columns have all been read already. */
  static of(e: Emitter, columns: ReadonlyMap<ColumnId, Value>): Scope {
    return new Scope(e, (_, id) => required(columns.get(id), `column ${id}`));
  }

  column(id: ColumnId): Value {
    return this.once(id, () => this.read(this, id));
  }

  branch(): Scope {
    return new Scope(this.e, this.read, this);
  }

  /** Says what `once` would give for the key. */
  assume(key: unknown, value: unknown): this {
    this.known.set(key, value);
    return this;
  }

  has(key: unknown): boolean {
    return this.lookUp(key) !== undefined;
  }

  once<T>(key: unknown, compute: () => T): T {
    const found = this.lookUp(key);
    if (found !== undefined) return found as T;
    const value = compute();
    this.known.set(key, value);
    return value;
  }

  private lookUp(key: unknown): unknown {
    return this.known.get(key) ?? this.outer?.lookUp(key);
  }
}
