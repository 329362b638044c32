/**
 * A stage's outputs. A spool copies its rows once for each way in which they are partitioned, and all the edges that
 * want them that way get the same blocks.
 */
import type { Edge } from '../../planner/index.ts';
import type { StageCompiler } from '../pipeline/compiler.ts';
import type { Context } from '../pipeline/context.ts';
import type { Flow } from '../pipeline/flow.ts';
import type { Sink } from '../pipeline/step.ts';
import { shareBlock } from './block.ts';
import type { Outlet } from './channel.ts';
import { byHash, byNumber } from './partitioning.ts';
import { compileSend, Send, type SendSpec } from './send.ts';

export function compileSends(c: StageCompiler, flow: Flow, edges: readonly Edge[]): SendSpec[] {
  const receiversOf = ({ to, exchange }: Edge): number =>
    exchange.kind === 'colocated' ? c.sharing(true).instances : c.query.graph.stages[to - 1].instances;
  const keysOf = ({ exchange }: Edge): Edge['columns'] | undefined =>
    exchange.kind === 'hash' || exchange.kind === 'colocated' ? exchange.keys : undefined;
  const groups = new Map<string, Edge[]>();
  for (const edge of edges) {
    const keys = keysOf(edge);
    const way = keys === undefined ? '' : `${receiversOf(edge)} by ${keys.map(({ id }) => id).join()}`;
    groups.set(way, [...(groups.get(way) ?? []), edge]);
  }
  return [...groups.values()].map((group) => {
    const [{ exchange }] = group;
    const keys = keysOf(group[0]);
    const meetsOtherSender = exchange.kind === 'hash' && exchange.join !== undefined;
    const partitioning =
      'classes' in exchange
        ? byNumber(exchange.keys[0], exchange.classes)
        : keys && byHash(keys, receiversOf(group[0]), meetsOtherSender);
    return compileSend(c, flow, group, { partitioning });
  });
}

export function sinkFor(specs: readonly SendSpec[], context: Context): Sink {
  const sends = specs.map(
    (spec) =>
      new Send(spec, context, toAll([...new Set(spec.edges.map((edge) => context.around.outlet(edge)))])),
  );
  if (sends.length === 1) return sends[0];
  return {
    *push(batch) {
      for (const send of sends) yield* send.push(batch);
    },
    *beginMorsel(sequence) {
      for (const send of sends) yield* send.beginMorsel(sequence);
    },
    *finish() {
      for (const send of sends) yield* send.finish();
    },
  };
}

/** Edges that are stored have one outlet between them. This waits for each in turn, and so moves at the pace of the slowest. */
function toAll(outlets: readonly Outlet[]): Outlet {
  if (outlets.length === 1) return outlets[0];
  return {
    *deliver(partition, block) {
      shareBlock(block, outlets.length);
      for (const outlet of outlets) yield* outlet.deliver(partition, block);
    },
    advance(sequence) {
      for (const outlet of outlets) outlet.advance(sequence);
    },
  };
}
