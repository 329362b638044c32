/** Holds the guard to its word, on the real operators, mailboxes and actors: what it accepts never blocks. */
import { atOnce } from '../../../planner/pausable.ts';
import { tmpdir } from 'node:os';
import fc from 'fast-check';
import { pino } from 'pino';
import { type Executable, Execution, MemoryQueue } from '../../../actors/index.ts';
import { ARENA_BYTES, arena, compileProgram } from '../../../operators/index.ts';
import { blockingCycles, SqlError, type StageGraph, scheduleStages } from '../../../planner/index.ts';
import { type Design, designs, graphsOf } from './generate.ts';

export interface GraphTally {
  graphs: number;
  accepted: number;
  rejected: number;
  /** Of the rejected, in the one order that was tried. */
  blocked: number;
  /** Run under a cap or as tasks too. None of those may block, whatever the guard says. */
  stored: number;
}

const STORED_ONE_IN = 4;
const SILENT = pino({ enabled: false });

/** Throws with the smallest design that blocks although it was accepted, as it is or with its buffers. */
export async function checkGraphs(seed: number, numRuns: number): Promise<GraphTally> {
  const tally = { graphs: 0, accepted: 0, rejected: 0, blocked: 0, stored: 0 };
  const property = fc.asyncProperty(designs, async (design) => {
    const graphs = graphsOf(design);
    const plain = graphs.plain();
    fc.pre(plain.edges.length > plain.stages.length);
    const { storing, scheduleSeed } = design;
    if (tally.graphs++ % STORED_ONE_IN === 0) {
      const graph = storing.mode === 'pipeline' ? plain : graphs.tasked();
      const despiteStoring = await deadlockIn(graph, scheduleSeed, storing);
      if (despiteStoring !== undefined) throw despiteStoring;
      tally.stored++;
    }
    const deadlock = await deadlockIn(plain, scheduleSeed);
    if (blockingCycles(plain).length === 0) {
      tally.accepted++;
      if (deadlock !== undefined) throw deadlock;
      return;
    }
    tally.rejected++;
    if (deadlock === undefined) return;
    tally.blocked++;
    const despiteBuffers = await deadlockIn(graphs.buffered(), scheduleSeed);
    if (despiteBuffers !== undefined) throw despiteBuffers;
  });
  await fc.assert(property, { seed, numRuns, unbiased: true });
  return tally;
}

/** It throws if more stages ran at once than were allowed. */
async function deadlockIn(
  cut: StageGraph,
  scheduleSeed: number,
  { mode, maxConcurrentStages }: Design['storing'] = { mode: 'pipeline', maxConcurrentStages: Infinity },
): Promise<SqlError | undefined> {
  const memoryLimit = ARENA_BYTES;
  const scheduled = scheduleStages(cut, {
    mode,
    maxConcurrentStages,
    isFaultTolerant: false,
    hasDurableResult: false,
    writes: false,
  });
  const program = atOnce(compileProgram(scheduled.graph, { blockRows: 1, memoryLimit, timeZone: 'UTC' }));
  const payer = arena().openOwner(memoryLimit);
  const plan: Executable = {
    ...scheduled,
    program,
    mode,
    decisions: [],
    concurrentTasks: 2,
    withBroadcast: () => plan,
  };
  const order = {
    plan,
    payer,
    queue: new MemoryQueue(payer),
    memoryLimit,
    mailboxCapacity: 1,
    tempDirectory: tmpdir(),
    poolSize: 0,
    threads: 2,
    scheduleSeed,
    timed: false,
  };
  try {
    const execution = new Execution(order, { accept: () => {} }, undefined, SILENT);
    while (await execution.read());
    await execution.ended;
    if (execution.outcome.peakConcurrentStages > maxConcurrentStages)
      throw new Error('Too many stages ran at once');
    return undefined;
  } catch (error) {
    if (error instanceof SqlError && error.code === 'SPOOL_DEADLOCK') return error;
    throw error;
  } finally {
    arena().closeOwner(payer);
  }
}

export function reportGraphs({ graphs, accepted, rejected, blocked, stored }: GraphTally): string {
  const share = ((100 * blocked) / Math.max(1, rejected)).toFixed(1);
  return `${graphs} graphs with a spool. The guard accepted ${accepted}, and none blocked. It rejected ${rejected}, of which ${share}% blocked. ${stored} ran under a cap or as tasks too, and none of those blocked.`;
}
