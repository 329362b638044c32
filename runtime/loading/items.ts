/** Reads a caller's iterable, without a promise for each item if it is synchronous, and only while the statement lasts. */
import { SqlError } from '../../planner/index.ts';
import { shown } from '../js-values/index.ts';
import type { Runner } from '../statements/runner.ts';
import type { Staging } from './staging.ts';

type Step = IteratorResult<unknown>;

const ITEMS_BETWEEN_LOOKS = 64;

export class Items {
  private readonly iterator: Iterator<unknown> | AsyncIterator<unknown>;
  private peeked: Step | undefined;
  private isDone = false;

  constructor(
    items: Iterable<unknown> | AsyncIterable<unknown>,
    private readonly runner: Runner,
  ) {
    const isObject = typeof items === 'object' && items !== null;
    if (isObject && Symbol.asyncIterator in items) this.iterator = items[Symbol.asyncIterator]();
    else if (isObject && Symbol.iterator in items) this.iterator = items[Symbol.iterator]();
    else {
      throw new SqlError(
        'QUERY_VALIDATION',
        `The rows must be an iterable or an Arrow table, not ${shown(items)}`,
        {
          hint: isObject ? 'Put a single row in an array.' : undefined,
        },
      );
    }
  }

  async first(): Promise<unknown> {
    const peek = async (): Promise<void> => {
      this.peeked = await this.step();
    };
    await this.runner.awaitWork(peek());
    return this.peeked?.value;
  }

  /** Waits whenever `take` gives a promise. */
  each(take: (item: unknown) => Promise<void> | undefined): Promise<void> {
    const read = async (): Promise<void> => {
      for (;;) {
        const coming = this.peeked ?? this.step();
        this.peeked = undefined;
        const { done, value } = 'then' in coming ? await coming : coming;
        if (done === true || this.isDone) break;
        const pause = take(value);
        if (pause !== undefined) await pause;
      }
      this.isDone = true;
    };
    return this.runner.awaitWork(read());
  }

  async all(staging: Staging): Promise<unknown[]> {
    const items: unknown[] = [];
    await this.each((item) =>
      items.push(item) % ITEMS_BETWEEN_LOOKS === 0 && staging.isDue ? staging.rest() : undefined,
    );
    return items;
  }

  /** Nobody waits for it, since an iterator that is itself waiting would not answer. */
  close(): void {
    if (this.isDone) return;
    this.isDone = true;
    void (async () => this.iterator.return?.())().catch(() => {});
  }

  private step(): Step | Promise<Step> {
    try {
      const step = this.iterator.next();
      return 'then' in step ? step.then(undefined, blame) : step;
    } catch (cause) {
      return blame(cause);
    }
  }
}

function blame(cause: unknown): never {
  const reason = cause instanceof Error ? cause.message : shown(cause);
  throw new SqlError(
    cause instanceof SqlError ? cause.code : 'DATA_ERROR',
    `The source of the rows failed: ${reason}`,
    {
      cause,
    },
  );
}
