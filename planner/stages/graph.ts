import type { ColumnRef, JoinType, Plan, Scan, SortKey } from '../plan/index.ts';

export type ExchangeKind = 'gather' | 'hash' | 'range' | 'broadcast' | 'colocated' | 'any';

/** How the instances of one stage reach those of the next. */
export type Exchange =
  /** All to one. If ordered, blocks arrive in the order of the sender's morsels. */
  | { readonly kind: 'gather'; readonly ordered: boolean }
  /** Rows with equal keys meet at one receiver. */
  | { readonly kind: 'hash'; readonly keys: readonly ColumnRef[]; readonly join?: ShuffledJoin }
  /** Between tasks: each row goes to the class that its one key names, of a stage whose other input is in buckets. */
  | {
      readonly kind: 'hash';
      readonly keys: readonly [ColumnRef];
      readonly classes: number;
      readonly join?: undefined;
    }
  /** Each receiver gets a stretch of the sort order. A sender drains its input before it sends. */
  | { readonly kind: 'range'; readonly keys: readonly SortKey[] }
  /** Every receiver sees every row. Each block goes to one of them, which adds it to a table they all share. */
  | { readonly kind: 'broadcast' }
  /** Each class goes to the same class: one to one or, with keys, by their hash among the instances of the class. */
  | { readonly kind: 'colocated'; readonly keys?: readonly ColumnRef[] }
  /** It does not matter who gets a row. */
  | { readonly kind: 'any' };

/** A join whose two sides are both partitioned by its keys. */
export interface ShuffledJoin {
  /** The same however the query's other joins are cut. */
  readonly id: number;
  readonly type: JoinType;
  readonly probeRows: number;
}

/** What an edge's blocks travel through: a bounded mailbox, a temporary file, or one that is synced and checked. */
export type Channel = 'memory' | 'local' | 'durable';

/** The id by which an edge names whoever asked for the query. Stages count from 1. */
export const CALLER = 0;

export interface Edge {
  /** Its index in the graph. */
  readonly id: number;
  readonly from: number;
  readonly to: number;
  readonly exchange: Exchange;
  /** What travels, as the sender names it. */
  readonly columns: readonly ColumnRef[];
  /** On an edge that leaves a spool: the scan of the spool's rows that the edge stands for. */
  readonly reader?: Scan;
  /** It holds any number of blocks, so its sender never waits for it. */
  readonly isBuffered?: boolean;
  /** Set when stages are scheduled. */
  readonly channel?: Channel;
}

export function isStored({ channel = 'memory' }: Pick<Edge, 'channel'>): boolean {
  return channel !== 'memory';
}

/** A piece of the plan that each of its instances runs over a share of the rows. One with several outputs is a spool. */
export interface Stage {
  readonly id: number;
  /** The right input of every join is a `receive`, so one chain of operators leads from a leaf to the top. */
  readonly plan: Plan;
  /** How many run at once, each on a thread of its own. In a colocated stage, each goes on to another class. */
  readonly instances: number;
  readonly colocation?: Colocation;
}

/** The stages of one colocated group share one of these. */
export interface Colocation {
  /** Class c holds the buckets c, c + modulus, …. */
  readonly modulus: number;
  /** Those that pruning has left, in order. */
  readonly classes: readonly number[];
  /** How many instances share a class. It divides the number of threads. */
  readonly width: number;
}

/** Those that run one after another count too. Without a class, one instance yields what no rows give. */
export function instancesInAll({ instances, colocation }: Stage): number {
  return colocation === undefined ? instances : Math.max(1, colocation.classes.length * colocation.width);
}

export interface StageGraph {
  /** A stage comes after those it reads. The last one gives the result. */
  readonly stages: readonly Stage[];
  readonly edges: readonly Edge[];
  /** How many rows each node is expected to yield, over all instances. */
  readonly estimates: ReadonlyMap<Plan, number>;
  /**
   * Each instance is a task: it shares nothing with the others, and has a fixed part of the inputs. A stage's
   * `instances` is then the number of partitions of its input, and at most twice as many tasks divide them.
   */
  readonly runsAsTasks: boolean;
}

/** The edges that leave each stage, by its id. */
export function outputsByStage({ stages, edges }: StageGraph): readonly (readonly Edge[])[] {
  const outputs = Array.from({ length: stages.length + 1 }, (): Edge[] => []);
  for (const edge of edges) outputs[edge.from].push(edge);
  return outputs;
}
