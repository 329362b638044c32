/** The last step of a stage: it copies rows into blocks, one open block for each partition. */
import { type ColumnRef, type Edge, isStored, required } from '../../planner/index.ts';
import { PAGE_BYTES } from '../memory/index.ts';
import type { StageCompiler } from '../pipeline/compiler.ts';
import type { Context, Loop } from '../pipeline/context.ts';
import type { Flow } from '../pipeline/flow.ts';
import { Pacer } from '../pipeline/pacer.ts';
import { type Batch, NO_ROWS, type Sink, type Work } from '../pipeline/step.ts';
import { decoded, unpinned } from '../values/index.ts';
import { i32 } from '../wasm/index.ts';
import { type Append, type AppendSpec, appender, compileAppends } from './append.ts';
import { allocateBlock, type Block, type BlockLayout, rowsIn, rowsThatFit, stringBytesOf } from './block.ts';
import type { Outlet } from './channel.ts';
import { compileRouting, type Partitioning, type Routing } from './partitioning.ts';

/** What one sender's open blocks may take together: little enough to be in cache when it is received. */
const OPEN_BYTES = 4 * PAGE_BYTES;
const OPEN_STRING_BYTES = 8 * PAGE_BYTES;
/** With the last rows that are added, a block's strings then fit one page. */
export const MIN_STRING_BYTES = (PAGE_BYTES * 5) / 8;
const BUFFERED_BLOCK_ROWS = 65536;

/** How rows fill blocks. */
export interface FillingSpec extends AppendSpec {
  readonly blockRows: number;
  /** A block whose strings take more is sent, however few rows it has. */
  readonly maxStringBytes: number;
  /** Whether a block ends with its morsel, so that order can be kept and a LIMIT is not left waiting. */
  readonly endsWithMorsel: boolean;
  readonly routing?: Routing;
}

export interface SendSpec extends FillingSpec {
  /** All get the same blocks. */
  readonly edges: readonly number[];
}

export interface SendOptions {
  readonly partitioning?: Partitioning;
  /** For a receiver that knows nothing of the sender's dictionaries. */
  readonly decodes?: boolean;
  /** Gives every column NULL flags. The page of zeros stands in for those of 65,536 rows at most. */
  readonly flagsAll?: boolean;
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

export class Send implements Sink {
  private readonly append: Append;
  private readonly route: Loop | undefined;
  private readonly open: (Block | undefined)[] = [];
  private sequence = 0;
  private readonly pacer: Pacer;

  constructor(
    private readonly spec: FillingSpec,
    private readonly context: Context,
    private readonly outlet: Outlet,
  ) {
    this.append = appender(spec, context);
    this.pacer = new Pacer(spec.maxStringBytes / 2);
    this.route = spec.routing && context.loop(spec.routing.route);
  }

  *push({ selection, count }: Batch): Work {
    const { routing } = this.spec;
    if (routing === undefined) return yield* this.fill(0, selection, count);
    this.route?.(selection, count);
    for (let partition = 0; partition < routing.partitions; partition++) {
      const routed = this.context.word(routing.counts + partition * 4);
      this.context.setWord(routing.counts + partition * 4, 0);
      yield* this.fill(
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

  private *fill(partition: number, selection: number, count: number): Work {
    const { layout, blockRows, maxStringBytes } = this.spec;
    for (let done = 0; done < count; ) {
      const { owner } = this.context.around.workspace;
      const block = (this.open[partition] ??= allocateBlock(owner, layout, blockRows, this.sequence));
      const rows = Math.min(count - done, blockRows - rowsIn(block), this.pacer.rows);
      const earlierBytes = stringBytesOf(block);
      this.append(block, selection + done * 2, rows);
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
