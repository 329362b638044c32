/** What the main thread and a worker tell each other about a query. All of it is plain data. */
import {
  CallFailed,
  type Extent,
  type InstanceReport,
  LateRow,
  type Owner,
  type Room,
  type StageProgram,
  type Surroundings,
} from '../operators/index.ts';
import { asSqlError, type Edge, type ErrorCode, required, SqlError } from '../planner/index.ts';
import type { Wiring } from './channel.ts';
import type { ClassWiring } from './class-channels.ts';
import type { FileWiring } from './file-channel.ts';
import type { Span } from './timeline.ts';
import { errorOfCallee } from './user-calls.ts';

export type ChannelPlan =
  | {
      readonly kind: 'memory';
      readonly wiring: Wiring;
      readonly offset: number;
      readonly classes?: ClassWiring;
    }
  | ({ readonly kind: 'file' } & FileWiring);

/** Stages that start together. The last starts at once, and the others when their rows are wanted. */
export interface Job {
  readonly module: WebAssembly.Module;
  readonly stages: readonly StageProgram[];
  /** By edge. */
  readonly channels: ReadonlyMap<number, ChannelPlan>;
  /** Instance `i` of every stage runs on `threads[i]`. In a colocated stage it runs class after class there. */
  readonly threads: readonly number[];
  readonly share?: Surroundings['share'];
  readonly owner: Owner;
  /** The address of its data. The offsets here count from it. */
  readonly data: number;
  /** A word that is set when all work must stop. */
  readonly stopFlag: number;
  readonly milestones: number;
  /** Whether the main thread is waiting for its milestones, to start other stages. */
  readonly isWatched: boolean;
  /** Without a spool the stages form a tree, in which nothing can wait in a cycle. */
  readonly mayDeadlock: boolean;
  readonly timed: boolean;
  readonly room: Room;
  /** How the paths of its temporary files begin. */
  readonly tempPrefix: string;
}

export function channelOf({ channels }: Job, edge: number): ChannelPlan {
  return required(channels.get(edge), `edge ${edge}`);
}

export function withStoredInputs(
  channels: Job['channels'],
  edges: readonly Edge[],
  partsOf: (edge: Edge) => FileWiring['parts'],
): Job['channels'] {
  const filled = new Map(channels);
  for (const edge of edges) {
    const channel = channels.get(edge.id);
    if (channel?.kind === 'file') filled.set(edge.id, { ...channel, parts: partsOf(edge) });
  }
  return filled;
}

export interface ActorReport extends InstanceReport {
  readonly stage: number;
  readonly instance: number;
  readonly thread: number;
  /** Empty unless the job is timed. */
  readonly spans: readonly Span[];
  readonly busyMs: number;
  readonly blockedMs: number;
  readonly spilledBytes: number;
  /** For each of its stage's sends: the blocks that it has written to a file. */
  readonly stored: readonly (readonly Extent[])[];
}

/** A thread sends this once none of the query's actors on it will touch memory again. */
export interface ThreadReport {
  readonly actors: readonly ActorReport[];
  readonly failure?: Failure;
}

/** An error loses its class and its fields on the way between threads, so it travels as this. */
export interface Failure {
  readonly code: ErrorCode;
  readonly message: string;
  readonly hint?: string;
  readonly stage?: number;
  /** Where a bug of ours was noticed. */
  readonly stack?: string;
  readonly lateRow?: Pick<LateRow, 'path' | 'position'>;
  /** The user's function that failed. */
  readonly callee?: number;
}

export function toFailure(error: unknown, stage?: number): Failure {
  const { code, message, hint } = asSqlError(error);
  return {
    code,
    message,
    hint,
    stage,
    stack: code === 'INTERNAL' && error instanceof Error ? error.stack : undefined,
    lateRow: error instanceof LateRow ? { path: error.path, position: error.position } : undefined,
    callee: error instanceof CallFailed ? error.callee : undefined,
  };
}

export function fromFailure({ code, message, hint, stack, lateRow, callee }: Failure): SqlError {
  if (lateRow !== undefined) return new LateRow({ message, hint }, lateRow.path, lateRow.position);
  const original = callee === undefined ? undefined : errorOfCallee(callee, message);
  return original ?? new SqlError(code, message, { hint, cause: stack });
}
