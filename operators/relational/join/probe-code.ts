/**
 * The probe side of a hash join, as code.
 *
 * `lookUp` finds the head of each row's chain, and keeps the rows that have one as candidates. `match` then
 * takes all candidates one link down their chains, round after round. The loads of a round do not depend on
 * each other, so their cache misses overlap; and it can stop between any two candidates, so one row with
 * a million matches needs no more memory, and delays a cancellation no longer, than any other.
 */
import {
  and,
  type ColumnId,
  type Expr,
  type Join,
  type JoinType,
  required,
  yieldsBuildRowsLast,
} from '../../../planner/index.ts';
import { emitExpression, type Scope } from '../../expressions/index.ts';
import { POINTER_BYTES } from '../../memory/index.ts';
import { positionsAt, type StageCompiler, stateOf, stateWord, wordsAt } from '../../pipeline/compiler.ts';
import type { LoopSpec } from '../../pipeline/context.ts';
import { boundedRows, type Column, type Flow, forEachRow, keepRows, rowAt } from '../../pipeline/flow.ts';
import { loadField } from '../../pipeline/row-layout.ts';
import { sharedBase } from '../../pipeline/sharing.ts';
import { BATCH_ROWS } from '../../pipeline/step.ts';
import type { RowFinder } from '../../pipeline/stored-rows.ts';
import {
  type Emitter,
  equals,
  expect,
  isTrue,
  isWide,
  notDistinct,
  nullFlag,
  unlessNull,
} from '../../values/index.ts';
import { I32, i32, select } from '../../wasm/index.ts';
import { isPlainTest } from '../filter.ts';
import {
  type CompiledBuild,
  directoryOf,
  HAS_NULL_KEY,
  HAS_ROWS,
  ROW_MATCHED,
  ROW_NEXT,
} from './build-code.ts';
import { KeyMapCode } from './key-map.ts';
import { hasNullKey, type JoinKeys, joinWord, keyValues } from './keys.ts';
import type { SideSpec } from './spilling-code.ts';

/** Arrays of the state: the probe's position, and the build's row. */
export interface Pairs {
  readonly positions: number;
  readonly rows: number;
}

/** The words of `cursor`: the next candidate of this round, how many it has, and how many go on to the next. */
const NEXT_CANDIDATE = 0;
export const CANDIDATES = 4;
const SURVIVORS = 8;

export interface ProbeSpec {
  readonly kind: 'probe';
  readonly type: JoinType;
  /** Its index among the stage's builds. */
  readonly build: number;
  readonly lookUp: LoopSpec;
  readonly match: LoopSpec;
  readonly candidates: Pairs;
  readonly output: Pairs;
  readonly cursor: number;
  /** With a direct key map, having a chain is having a match. */
  readonly slotDecides: boolean;
  /** Writes to `output` the probe rows that the join yields once all their matches are known. */
  readonly settle?: LoopSpec;
  /** Writes to `output` the build rows that it yields last, while the word `inLeftovers` is set. */
  readonly leftovers?: LoopSpec;
  readonly inLeftovers: number;
  /** The array of what each probe row has found, if the join minds that. */
  readonly found?: number;
  /** Set if the join may spill. */
  readonly side?: SideSpec;
}

/** The values of a mark, in the order in which one overrules another. */
const MARK_NULL = 1;
const MARK_TRUE = 2;
const CANDIDATES_A_CALL = 16384;

export const SECOND_MATCH = 'More than one row returned by a subquery used as an expression';

export function yieldsPairs(type: JoinType): boolean {
  return type === 'inner' || type === 'left' || type === 'right' || type === 'full';
}

export function compileProbe(
  c: StageCompiler,
  input: Flow,
  join: Join,
  build: CompiledBuild & JoinKeys & { readonly index: number },
): { spec: ProbeSpec; flow: Flow } {
  return new ProbeCompiler(c, input, join, build).compile(build.index);
}

class ProbeCompiler {
  private readonly type: JoinType;
  private readonly candidates: Pairs;
  private readonly output: Pairs;
  private readonly cursor: number;
  private readonly inLeftovers: number;
  /** By probe position: whether it has matched, or the row that it matched, or its mark. */
  private readonly found: number | undefined;
  private slotDecides = false;

  constructor(
    private readonly c: StageCompiler,
    private readonly input: Flow,
    private readonly join: Join,
    private readonly build: CompiledBuild & JoinKeys,
  ) {
    this.type = join.type;
    this.candidates = { positions: c.array(2), rows: c.array(POINTER_BYTES) };
    this.output = { positions: c.array(2), rows: c.array(POINTER_BYTES) };
    this.cursor = c.reserve(12);
    this.inLeftovers = c.reserve(4);
    const forgetsProbeRows = ['inner', 'right', 'rightSemi', 'rightAnti'].includes(join.type);
    this.found = forgetsProbeRows ? undefined : c.array(4);
  }

  compile(build: number): { spec: ProbeSpec; flow: Flow } {
    const { type, candidates, output, cursor, inLeftovers } = this;
    const lookUp = this.compileLookUp();
    const spec: ProbeSpec = {
      kind: 'probe',
      type,
      build,
      lookUp,
      match: this.compileMatch(),
      candidates,
      output,
      cursor,
      slotDecides: this.slotDecides,
      settle: ['left', 'full', 'semi', 'anti'].includes(type) ? this.compileSettle() : undefined,
      leftovers: yieldsBuildRowsLast(type) ? this.compileLeftovers() : undefined,
      inLeftovers,
      found: this.found,
    };
    return { spec, flow: this.outputFlow() };
  }

  private compileLookUp(): LoopSpec {
    const { keys, residual, keyIsMarkTest, ranges, spec } = this.build;
    return this.c.loop('lookUp', (e, selection, count, positions, rows) => {
      const { f } = e;
      const directory = new KeyMapCode(e, directoryOf(spec.table));
      const kept = f.let(i32(0));
      forEachRow(e, this.input, { selection, count }, (row, position) => {
        const values = keyValues(row, keys, 'left');
        const [first] = values;
        this.slotDecides = residual.length === 0 && first?.kind === 'exact' && !isWide(first.range);
        const isNull = hasNullKey(keys, values);
        const head = f.local(I32);
        const hashed = (): void =>
          head.set(directory.slots.at(directory.slot(joinWord(f, keys, values)), POINTER_BYTES).loadI32());
        if (ranges === undefined) hashed();
        else f.if(ranges.isBuilt(e), () => head.set(ranges.first(row.branch(), position)), hashed);
        if (isNull !== undefined) head.set(select(isNull, i32(0), head));
        if (this.found !== undefined) {
          wordsAt(e, this.found).set(position, keyIsMarkTest ? this.markWithoutMatch(e, isNull) : i32(0));
        }
        f.store16(positions.at(kept, 2), position);
        f.store32(rows.at(kept, POINTER_BYTES), head);
        kept.set(kept.add(head.ne(0)));
      });
      return kept;
    });
  }

  /** `x IN (…)` is NULL if the list holds a NULL, or if `x` is NULL and the list holds anything. */
  private markWithoutMatch(e: Emitter, isNull: I32 | undefined): I32 {
    const { table } = this.build.spec;
    const flag = (offset: number): I32 => e.f.onEntry(sharedBase(e, table).loadI32(table.offset + offset));
    return isNull === undefined ? flag(HAS_NULL_KEY) : flag(HAS_NULL_KEY).or(isNull.and(flag(HAS_ROWS)));
  }

  /** Returns when the output is full, the candidates are used up, or it has run for long enough. */
  private compileMatch(): LoopSpec {
    const { ranges } = this.build;
    return this.c.loop('match', (e) => {
      const { f } = e;
      const words = [NEXT_CANDIDATE, CANDIDATES, SURVIVORS].map((word) => this.cursor + word);
      const [next, total, survivors] = words.map((offset) => f.let(stateOf(e).loadI32(offset)));
      const [positions, rows] = [positionsAt(e, this.candidates.positions), wordsAt(e, this.candidates.rows)];
      const yielded = f.let(i32(0));
      const visited = f.let(i32(0));
      f.while(total.ne(0).and(yielded.ltU(BATCH_ROWS)).and(visited.ltU(CANDIDATES_A_CALL)), () => {
        const room = next.add(BATCH_ROWS).sub(yielded);
        const end = f.let(select(room.ltU(total), room, total));
        visited.set(visited.add(end).sub(next));
        // A sorted probe's candidate keeps its place until its chain ends, and so no round follows.
        const stepsLeft = this.join.isProbeSorted === true ? f.let(end.sub(next)) : undefined;
        f.while(stepsLeft?.ne(0) ?? next.ltU(end), () => {
          const position = f.let(positions.get(next));
          const row = f.let(rows.get(next));
          const scope = this.pairAt(e, position, row);
          const isMatch = this.matches(scope, row);
          if (yieldsPairs(this.type)) {
            positionsAt(e, this.output.positions).set(yielded, position);
            wordsAt(e, this.output.rows).set(yielded, row);
            yielded.set(yielded.add(isMatch));
          }
          const isSettled = this.record(scope, position, row, isMatch);
          const following = f.let(row.loadI32(ROW_NEXT));
          if (ranges !== undefined)
            f.if(ranges.isBuilt(e), () => following.set(ranges.next(e, row, position)));
          if (stepsLeft !== undefined) {
            stepsLeft.set(stepsLeft.sub(1));
            rows.set(next, following);
            return next.set(next.add(following.isZero()));
          }
          positions.set(survivors, position);
          rows.set(survivors, following);
          survivors.set(survivors.add(isSettled ? following.ne(0).gtU(isSettled) : following.ne(0)));
          next.set(next.add(1));
        });
        f.if(next.eq(total), () => {
          total.set(survivors);
          next.set(i32(0));
          survivors.set(i32(0));
        });
      });
      for (const [index, word] of [next, total, survivors].entries())
        f.store32(stateOf(e), word, words[index]);
      return yielded;
    });
  }

  private pairAt(e: Emitter, position: I32, row: I32): Scope {
    const columns = new Map([...this.input.columns, ...this.buildColumns(() => row, false)]);
    return rowAt(e, { ...this.input, columns }, position);
  }

  private matches(scope: Scope, row: I32): I32 {
    const { e } = scope;
    const { keys, keyFields, residual } = this.build;
    const sameKeys = keyValues(scope, keys, 'left').map((value, index) => {
      const stored = loadField(e, keyFields[index], row);
      return keys[index].nullsMatch ? notDistinct(e, value, stored) : equals(e, value, stored);
    });
    const isMatch = e.f.let(sameKeys.reduce((a, b) => a.and(b), i32(1)));
    const holds = (within: Scope, predicates: readonly Expr[]): I32 =>
      isTrue(emitExpression(within, and(predicates)));
    const plain = residual.filter(isPlainTest);
    if (plain.length > 0) isMatch.set(isMatch.and(holds(scope, plain)));
    for (const predicate of residual.filter((other) => !plain.includes(other))) {
      e.f.if(isMatch, () => isMatch.set(holds(scope.branch(), [predicate])));
    }
    return isMatch;
  }

  /** Notes what a candidate showed. Gives whether the rest of its chain can no longer matter. */
  private record(scope: Scope, position: I32, row: I32, isMatch: I32): I32 | undefined {
    const { e } = scope;
    const { f } = e;
    let wasMatched: I32 | undefined;
    if (yieldsBuildRowsLast(this.type)) {
      wasMatched = f.let(row.loadU8(ROW_MATCHED));
      // Storing only what is new keeps threads from fighting over the row's cache line.
      f.if(isMatch.gtU(wasMatched), () => f.store8(row, 1, ROW_MATCHED));
    }
    if (this.found === undefined) {
      // Whoever marked a row goes on to mark all the others with its key.
      const keyDecides = !yieldsPairs(this.type) && this.build.residual.length === 0;
      return keyDecides ? wasMatched?.and(isMatch) : undefined;
    }
    const found = wordsAt(e, this.found);
    if (this.type === 'mark') return this.recordMark(scope, position, isMatch);
    if (this.type === 'single') {
      f.if(isMatch, () => {
        f.if(found.get(position), () => e.fail(SECOND_MATCH));
        found.set(position, row);
      });
      return undefined;
    }
    found.set(position, found.get(position).or(isMatch));
    return yieldsPairs(this.type) ? undefined : isMatch;
  }

  private recordMark(scope: Scope, position: I32, isMatch: I32): I32 {
    const { e } = scope;
    const found = wordsAt(e, required(this.found, 'marks'));
    const mark = e.f.let(found.get(position));
    e.f.if(isMatch, () => {
      if (this.build.keyIsMarkTest) return mark.set(i32(MARK_TRUE));
      const test = expect('boolean', emitExpression(scope.branch(), required(this.join.mark, 'mark').test));
      mark.set(select(isTrue(test), i32(MARK_TRUE), mark.or(nullFlag(test))));
    });
    found.set(position, mark);
    return mark.eq(MARK_TRUE);
  }

  private compileSettle(): LoopSpec {
    return this.c.loop('settle', (e, selection, count) => {
      const found = wordsAt(e, required(this.found, 'matches'));
      const kept = keepRows(
        e,
        this.input,
        { selection, count },
        { kept: this.output.positions, batchRows: this.c.batchRows },
        (_row, position) => (this.type === 'semi' ? found.get(position) : found.get(position).isZero()),
      );
      if (yieldsPairs(this.type)) e.f.fill(stateOf(e).add(this.output.rows), 0, kept.mul(POINTER_BYTES));
      return kept;
    });
  }

  private compileLeftovers(): LoopSpec {
    return this.c.loop('leftovers', (e, row, count) => {
      const kept = e.f.let(i32(0));
      e.f.for(0, count, () => {
        const matched = row.loadU8(ROW_MATCHED);
        wordsAt(e, this.output.rows).set(kept, row);
        kept.set(kept.add(this.type === 'rightSemi' ? matched : matched.isZero()));
        row.set(row.add(this.build.spec.rowBytes));
      });
      return kept;
    });
  }

  private outputFlow(): Flow {
    const { type, input, build } = this;
    if (type === 'semi' || type === 'anti') return input;
    if (type === 'mark') return { ...input, columns: new Map([...input.columns, this.markColumn()]) };
    const frame = type === 'single' ? input.frame : input.frame.follow(this.output.positions);
    const rows = type === 'single' ? required(this.found, 'matches') : this.output.rows;
    const rowOf: RowFinder = (scope) =>
      scope.once(rowOf, () => scope.e.f.let(wordsAt(scope.e, rows).get(frame.position(scope))));
    const right = this.buildColumns(rowOf, type === 'left' || type === 'full' || type === 'single');
    if (type === 'rightSemi' || type === 'rightAnti')
      return { frame, columns: right, maxRows: build.maxRows };
    const left = yieldsBuildRowsLast(type) ? this.paddedProbeColumns() : input.columns;
    const maxRows =
      type === 'single' ? input.maxRows : boundedRows((input.maxRows + 1n) * (build.maxRows + 1n));
    return { frame, columns: new Map([...left, ...right]), maxRows };
  }

  /** The row at address 0, which reads as zeros, stands for no match. */
  private buildColumns(rowOf: RowFinder, mayBeMissing: boolean): Map<ColumnId, Column> {
    const columns = new Map<ColumnId, Column>();
    for (const [id, field] of this.build.fields) {
      columns.set(id, (scope) => {
        const row = rowOf(scope);
        const value = loadField(scope.e, field, row);
        return mayBeMissing ? { ...value, isNull: scope.e.f.let(row.isZero().or(nullFlag(value))) } : value;
      });
    }
    return columns;
  }

  private paddedProbeColumns(): Map<ColumnId, Column> {
    const columns = new Map<ColumnId, Column>();
    for (const [id, read] of this.input.columns) {
      columns.set(id, (scope) =>
        unlessNull(scope.e, stateWord(scope.e, this.inLeftovers), () => read(scope.branch()), true),
      );
    }
    return columns;
  }

  private markColumn(): [ColumnId, Column] {
    const read: Column = (scope) => {
      const { e } = scope;
      const mark = e.f.let(wordsAt(e, required(this.found, 'marks')).get(this.input.frame.position(scope)));
      return { kind: 'boolean', bit: mark.eq(MARK_TRUE), isNull: mark.eq(MARK_NULL) };
    };
    return [required(this.join.mark, 'mark').column.id, read];
  }
}
