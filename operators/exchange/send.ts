/** The last step of a stage: it copies rows into blocks, one open block for each partition. */
import { type ColumnRef, type Edge, isStored, required } from '../../planner/index.ts';
import type { Scope } from '../expressions/index.ts';
import { PAGE_BYTES, widthOf } from '../memory/index.ts';
import { inLoopSizedShares, type StageCompiler, stateOf, wordsAt } from '../pipeline/compiler.ts';
import type { Context, Loop, LoopSpec } from '../pipeline/context.ts';
import { type Flow, forEachRow, placeInVector } from '../pipeline/flow.ts';
import { Pacer } from '../pipeline/pacer.ts';
import { type Field, RowLayout } from '../pipeline/row-layout.ts';
import { type Batch, NO_ROWS, type Sink, type Work } from '../pipeline/step.ts';
import {
  decoded,
  type Emitter,
  expect,
  hashValues,
  shapeOf,
  store,
  unpinned,
  type Value,
} from '../values/index.ts';
import { type I32, type I64, i32 } from '../wasm/index.ts';
import {
  addRows,
  allocateBlock,
  BLOCK_HEADER_BYTES,
  BLOCK_HEAP,
  BLOCK_ROWS,
  BLOCK_STRIDE,
  type Block,
  type BlockLayout,
  rowsIn,
  rowsThatFit,
  stringBytesOf,
} from './block.ts';
import type { Outlet } from './channel.ts';

/** What one sender's open blocks may take together: little enough to be in cache when it is received. */
const OPEN_BYTES = 4 * PAGE_BYTES;
const OPEN_STRING_BYTES = 8 * PAGE_BYTES;
/** With the last rows that are added, a block's strings then fit one page. */
export const MIN_STRING_BYTES = (PAGE_BYTES * 5) / 8;
const BUFFERED_BLOCK_ROWS = 65536;
/** So many spread the rows well enough, and keep the loop small. */
const MAX_HASHED_KEYS = 32;

/** How rows are copied into blocks. */
export interface FillingSpec {
  readonly layout: BlockLayout;
  readonly blockRows: number;
  /** A block whose strings take more is sent, however few rows it has. */
  readonly maxStringBytes: number;
  readonly appends: readonly LoopSpec[];
  /** Whether a block ends with its morsel, so that order can be kept and a LIMIT is not left waiting. */
  readonly endsWithMorsel: boolean;
  readonly routing?: Routing;
}

export interface SendSpec extends FillingSpec {
  /** All get the same blocks. */
  readonly edges: readonly number[];
}

interface Routing {
  readonly partitions: number;
  readonly route: LoopSpec;
  /** In the state, for each partition: how many rows of the batch go there, and which. */
  readonly counts: number;
  readonly selections: number;
  readonly selectionBytes: number;
}

export interface Partitioning {
  readonly partitions: number;
  partitionOf(row: Scope): I32;
}

/** Two senders have different dictionaries, so keys that must meet another's are decoded. */
export function hashOfSome(row: Scope, keys: Edge['columns'], decodes = false): I64 {
  const spacing = Math.ceil(keys.length / MAX_HASHED_KEYS);
  const values = keys.filter((_, index) => index % spacing === 0).map(({ id }) => row.column(id));
  return hashValues(row.e.f, decodes ? values.map((value) => decoded(row.e, value)) : values);
}

export function byHash(keys: Edge['columns'], partitions: number, decodes?: boolean): Partitioning {
  return {
    partitions,
    // Hash tables use the top half, so the receiver's table is not left with a part of its slots.
    partitionOf: (row) => hashOfSome(row, keys, decodes).toI32().toI64U().mul(partitions).shrU(32).toI32(),
  };
}

export function byNumber({ id }: ColumnRef, partitions: number): Partitioning {
  return { partitions, partitionOf: (row) => expect('exact', row.column(id)).low.toI32() };
}

export interface SendOptions {
  readonly partitioning?: Partitioning;
  /** For a receiver that knows nothing of the sender's dictionaries. */
  readonly decodes?: boolean;
  /** Gives every column NULL flags. The page of zeros stands in for those of 65,536 rows at most. */
  readonly flagsAll?: boolean;
}

/** The loops that copy a selection to the end of a block, with each value as `asSent` gives it. */
export function compileAppends(
  c: StageCompiler,
  flow: Flow,
  sent: readonly ColumnRef[],
  asSent: (e: Emitter, value: Value) => Value,
): Pick<FillingSpec, 'layout' | 'appends'> {
  const row = new RowLayout();
  const fields: Field[] = [];
  const appends = inLoopSizedShares(sent).map((columns) =>
    c.loop('send', (e, selection, count, block) => {
      const { f } = e;
      const stride = f.onEntry(block.loadI32(BLOCK_STRIDE));
      const filled = f.onEntry(block.loadI32(BLOCK_ROWS));
      const firstFree = (offset: number, width: number): I32 =>
        f.onEntry(block.add(BLOCK_HEADER_BYTES).add(stride.mul(offset)).at(filled, width));
      forEachRow(e, flow, { selection, count }, (scope, _position, index) => {
        for (const { id } of columns) {
          const value = asSent(e, scope.column(id));
          const field = row.add(shapeOf(value));
          const width = widthOf(field.shape);
          const data = firstFree(field.offset, width);
          const nulls = field.shape.nullable ? firstFree(field.offset + width, 1) : data;
          store(e, placeInVector(field.shape, data, nulls, index), value, block.add(BLOCK_HEAP));
          fields.push(field);
        }
      });
    }),
  );
  return { layout: { fields, rowBytes: row.bytes }, appends };
}

export function rowsInOpenBlock(layout: BlockLayout, partitions: number): number {
  return rowsThatFit(layout, Math.max(PAGE_BYTES, OPEN_BYTES / partitions));
}

export function compileSend(
  c: StageCompiler,
  flow: Flow,
  edges: readonly Edge[],
  options: SendOptions,
): SendSpec {
  const sent = edges.length === 1 ? edges[0].columns : eachOnce(edges.flatMap(({ columns }) => columns));
  const isInFile = edges.some(isStored);
  const { layout, appends } = compileAppends(c, flow, sent, (e, given) => {
    const value = options.flagsAll ? { ...given, isNull: given.isNull ?? i32(0) } : given;
    if (options.decodes) return decoded(e, value);
    return isInFile ? unpinned(value) : value;
  });
  const { fields } = layout;
  const fieldOf = new Map(sent.map(({ id }, position) => [id, fields[position]]));
  for (const edge of edges) {
    const own = edge.columns.map(({ id }) => required(fieldOf.get(id), `column ${id}`));
    c.query.blocks.set(edge.id, { layout: { ...layout, fields: own }, maxRows: flow.maxRows });
  }
  const routing = options.partitioning && compileRouting(c, flow, options.partitioning);
  const fitting = rowsInOpenBlock(layout, routing?.partitions ?? 1);
  // A block takes whole pages however few rows it has, so those that pile up in a buffer are filled.
  const isBuffered = edges.some((edge) => edge.isBuffered === true);
  const isAwaited = !isBuffered && !isInFile;
  const endsWithMorsel = ({ exchange }: Edge): boolean =>
    exchange.kind === 'gather' ? exchange.ordered || isAwaited : exchange.kind === 'any' && isAwaited;
  return {
    edges: edges.map(({ id }) => id),
    layout,
    blockRows: Math.min(isBuffered ? BUFFERED_BLOCK_ROWS : c.query.options.blockRows, fitting),
    maxStringBytes: Math.max(MIN_STRING_BYTES, OPEN_STRING_BYTES / (routing?.partitions ?? 1)),
    appends,
    endsWithMorsel: edges.some(endsWithMorsel),
    routing,
  };
}

function eachOnce(columns: readonly ColumnRef[]): ColumnRef[] {
  return [...new Map(columns.map((column) => [column.id, column])).values()];
}

export function compileRouting(c: StageCompiler, flow: Flow, partitioning: Partitioning): Routing {
  const { partitions } = partitioning;
  const counts = c.reserve(partitions * 4);
  const selectionBytes = 2 * c.batchRows;
  const selections = c.reserve(partitions * selectionBytes);
  const route = c.loop('route', (e, selection, count) => {
    const { f } = e;
    forEachRow(e, flow, { selection, count }, (row, position) => {
      const partition = f.let(partitioning.partitionOf(row));
      const routed = f.let(wordsAt(e, counts).get(partition));
      f.store16(stateOf(e).at(partition, selectionBytes).at(routed, 2), position, selections);
      wordsAt(e, counts).set(partition, routed.add(1));
    });
  });
  return { partitions, route, counts, selections, selectionBytes };
}

export class Send implements Sink {
  private readonly appends: Loop[];
  private readonly route: Loop | undefined;
  private readonly open: (Block | undefined)[] = [];
  private sequence = 0;
  private readonly pacer: Pacer;

  constructor(
    private readonly spec: FillingSpec,
    private readonly context: Context,
    private readonly outlet: Outlet,
  ) {
    this.appends = spec.appends.map((loop) => context.loop(loop));
    this.pacer = new Pacer(spec.maxStringBytes / 2);
    this.route = spec.routing && context.loop(spec.routing.route);
  }

  *push({ selection, count }: Batch): Work {
    const { routing } = this.spec;
    if (routing === undefined) return yield* this.append(0, selection, count);
    this.route?.(selection, count);
    for (let partition = 0; partition < routing.partitions; partition++) {
      const routed = this.context.word(routing.counts + partition * 4);
      this.context.setWord(routing.counts + partition * 4, 0);
      yield* this.append(
        partition,
        this.context.state + routing.selections + partition * routing.selectionBytes,
        routed,
      );
    }
  }

  *beginMorsel(sequence: number): Work {
    if (!this.spec.endsWithMorsel) return;
    yield* this.finish();
    this.sequence = sequence;
    this.outlet.advance(sequence);
  }

  *finish(): Work {
    for (let partition = 0; partition < this.open.length; partition++) yield* this.flush(partition);
  }

  private *append(partition: number, selection: number, count: number): Work {
    const { layout, blockRows, maxStringBytes } = this.spec;
    for (let done = 0; done < count; ) {
      const { owner } = this.context.around.workspace;
      const block = (this.open[partition] ??= allocateBlock(owner, layout, blockRows, this.sequence));
      const rows = Math.min(count - done, blockRows - rowsIn(block), this.pacer.rows);
      const earlierBytes = stringBytesOf(block);
      for (const append of this.appends) append(selection + done * 2, rows, block);
      addRows(block, rows);
      done += rows;
      const stringBytes = stringBytesOf(block);
      this.pacer.note(rows, stringBytes - earlierBytes);
      if (rowsIn(block) === blockRows || stringBytes > maxStringBytes) yield* this.flush(partition);
    }
  }

  private *flush(partition: number): Work {
    const block = this.open[partition];
    if (block === undefined) return;
    this.open[partition] = undefined;
    yield* this.outlet.deliver(partition, block);
    yield NO_ROWS;
  }
}
