/** WITH RECURSIVE. The step is planned and compiled once, and each round points its scans at other segments. */
import type { Executable } from '../../actors/index.ts';
import {
  arena,
  emptySummary,
  freeSegment,
  type ReaderPlan,
  type ScanSource,
  type StoredColumn,
  scratchSource,
} from '../../operators/index.ts';
import {
  asOutputs,
  type Query,
  type Recipe,
  rangeOfType,
  SqlError,
  scanAll,
  type Table,
  unionAll,
} from '../../planner/index.ts';
import { scanning } from './computed-tables.ts';
import type { Runner } from './runner.ts';
import { rowsIn, type Scratch } from './scratch.ts';

const SMALL_SEGMENT_ROWS = 2048;
/** A segment takes a page however few rows it has, so small ones are merged once there are this many. */
const SEGMENTS_MERGED_AT_ONCE = 32;
/** From this many rows, a round gets a plan of its own, on all threads. */
const LARGE_ROUND_ROWS = 50_000;

/** A source whose code suits any rows, so that its segments can change after compiling. */
class Rounds {
  private readonly columns: readonly StoredColumn[];
  private readonly plans: { readonly wanted: readonly number[]; readonly plan: ReaderPlan }[] = [];
  private segments: readonly number[] = [];

  constructor(private readonly table: Table) {
    this.columns = table.columns.map(({ name, type }) => ({
      name,
      type,
      summary: { ...emptySummary(), nullable: true, range: rangeOfType(type), isCoded: false },
    }));
  }

  source(rows = this.table.rows): ScanSource {
    const empty = scratchSource(this.table.name, this.columns, []);
    // A round that runs out of memory is compiled again, after it has been given its rows.
    const plan = (wanted: readonly number[]): ReaderPlan => {
      const planned = this.filled().plan(wanted);
      this.plans.push({ wanted, plan: planned });
      return planned;
    };
    return {
      ...empty,
      columns: this.table.columns,
      rows,
      morsels: Math.ceil(rows / SMALL_SEGMENT_ROWS / 8),
      maxRows: 2n ** 40n,
      plan,
    };
  }

  fill(segments: readonly number[]): void {
    this.segments = segments;
    if (this.plans.length === 0) return;
    const source = this.filled();
    for (const { wanted, plan } of this.plans) Object.assign(plan, source.plan(wanted));
  }

  private filled(): ScanSource {
    return scratchSource(this.table.name, this.columns, this.segments);
  }
}

class Recursion {
  private readonly latest: Rounds;
  private readonly earlier: Rounds;
  private readonly steps = new Map<boolean, Executable>();
  private merging: { readonly parts: readonly Rounds[]; readonly prepared: Executable } | undefined;
  /** How many segments, from the first, are settled and will not be merged. */
  private settled = 0;

  constructor(
    private readonly runner: Runner,
    private readonly recipe: Extract<Recipe, { kind: 'recursive' }>,
    private readonly contents: Scratch,
  ) {
    [this.latest, this.earlier] = [new Rounds(recipe.latest), new Rounds(recipe.earlier)];
  }

  async run(enough: number): Promise<void> {
    const { maxRecursionRounds } = this.runner.settings;
    let added = await this.write(this.prepare(this.recipe.start));
    for (let rounds = 0, rows = rowsIn(added); added.length > 0 && rows < enough; rows += rowsIn(added)) {
      if (++rounds > maxRecursionRounds) {
        throw new SqlError(
          'LIMIT_EXCEEDED',
          `"${this.recipe.latest.name}" has not ended after ${maxRecursionRounds} rounds`,
          {
            hint: 'Give the recursive step a WHERE clause that ends it, or raise maxRecursionRounds.',
          },
        );
      }
      this.latest.fill(added);
      this.earlier.fill(this.contents.segments);
      added = await this.write(this.stepFor(rowsIn(added)));
      await this.mergeAllBut(added.length);
      this.checkMemory();
    }
  }

  /** Each round is a query of its own, which is not charged for the rows of those before it. */
  private checkMemory(): void {
    const bytes = this.contents.segments.reduce((sum, segment) => sum + arena().runBytes(segment), 0);
    if (bytes <= this.runner.settings.memoryLimit) return;
    throw new SqlError('OUT_OF_MEMORY', `The rows of "${this.recipe.latest.name}" outgrow the memory limit`, {
      hint: 'Give the recursive step a WHERE clause that ends it, or raise memoryLimit.',
    });
  }

  private stepFor(rows: number): Executable {
    const { step, latest, earlier } = this.recipe;
    const isLarge = rows >= LARGE_ROUND_ROWS;
    const sources = (): Map<Table, Table> =>
      new Map([
        [latest, this.latest.source(isLarge ? rows : undefined)],
        [earlier, this.earlier.source(isLarge ? 10 * rows : undefined)],
      ]);
    const prepared = this.steps.get(isLarge) ?? this.prepare(scanning(step, sources()));
    this.steps.set(isLarge, prepared);
    return prepared;
  }

  private prepare(query: Query): Executable {
    return this.runner.prepare(query, this.contents.target);
  }

  /** Gives the segments that it added to the contents. */
  private async write(prepared: Executable): Promise<readonly number[]> {
    const before = this.contents.segments.length;
    await this.runner.complete(prepared, { commit: (actors) => this.contents.take(actors) });
    return this.contents.segments.slice(before);
  }

  private async mergeAllBut(newest: number): Promise<void> {
    const { segments } = this.contents;
    const [small, kept] = [
      segments.slice(this.settled, segments.length - newest),
      segments.slice(segments.length - newest),
    ];
    if (small.length < SEGMENTS_MERGED_AT_ONCE) return;
    if (rowsIn(small) < small.length * SMALL_SEGMENT_ROWS) {
      const { parts, prepared } = (this.merging ??= this.prepareMerging());
      parts[0].fill(small.slice(0, 1));
      parts[1].fill(small.slice(1));
      const merged = await this.write(prepared);
      this.contents.segments = [...segments.slice(0, this.settled), ...merged, ...kept];
      for (const segment of small) freeSegment(segment);
    }
    this.settled = this.contents.segments.length - newest;
  }

  /** A scan alone would write a segment for each that it reads. A union packs its inputs' rows together. */
  private prepareMerging(): { parts: Rounds[]; prepared: Executable } {
    const { ids } = this.runner;
    const parts = [new Rounds(this.recipe.latest), new Rounds(this.recipe.latest)];
    const { plan, columns } = unionAll(
      ids,
      parts.map((part) => scanAll(ids, part.source())),
    );
    return {
      parts,
      prepared: this.prepare({ plan, outputs: asOutputs(columns) }),
    };
  }
}

/** Fills an empty table. It may stop once there are `enough` rows. */
export function recurse(
  runner: Runner,
  table: Scratch,
  recipe: Extract<Recipe, { kind: 'recursive' }>,
  enough: number,
): Promise<void> {
  return new Recursion(runner, recipe, table).run(enough);
}
