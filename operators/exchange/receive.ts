/** A source that reads other stages, one edge after another. */
import { type Receive, required } from '../../planner/index.ts';
import { shapeUnion } from '../memory/index.ts';
import type { StageCompiler } from '../pipeline/compiler.ts';
import type { Context } from '../pipeline/context.ts';
import { boundedRows, type Flow } from '../pipeline/flow.ts';
import type { Work } from '../pipeline/step.ts';
import { compileVectors, VectorFeed, type VectorSlot } from '../pipeline/vectors.ts';
import { type BlockLayout, chunkOf, releaseBlock } from './block.ts';

export interface ReceiveSpec {
  readonly kind: 'receive';
  readonly edges: readonly { readonly id: number; readonly layout: BlockLayout }[];
  readonly slots: readonly VectorSlot[];
  readonly batchRows: number;
}

export function compileReceive(c: StageCompiler, plan: Receive): { spec: ReceiveSpec; flow: Flow } {
  const senders = plan.edges.map((id) => ({ id, ...required(c.query.blocks.get(id), `edge ${id}`) }));
  const shapes = plan.columns.map((_, column) =>
    senders.map(({ layout }) => layout.fields[column].shape).reduce(shapeUnion),
  );
  const maxRows = boundedRows(senders.reduce((sum, sender) => sum + sender.maxRows, 0n));
  const { slots, flow } = compileVectors(c, plan.columns, shapes, maxRows);
  return {
    spec: {
      kind: 'receive',
      edges: senders.map(({ id, layout }) => ({ id, layout })),
      slots,
      batchRows: c.batchRows,
    },
    flow,
  };
}

export function* receive({ edges, slots, batchRows }: ReceiveSpec, context: Context): Work {
  const feed = new VectorFeed(slots, context, batchRows);
  for (const { id, layout } of edges) {
    const inlet = context.around.inlet(id);
    for (let next = inlet.take(); next !== undefined; next = inlet.take()) {
      if (typeof next !== 'number') {
        yield next;
        continue;
      }
      yield* feed.batches(chunkOf(next, layout));
      releaseBlock(next);
    }
  }
}
