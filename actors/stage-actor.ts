import {
  type InstanceReport,
  type Milestone,
  StageInstance,
  type StageProgram,
  TempFiles,
  type Wait,
  Workspace,
} from '../operators/index.ts';
import { required } from '../planner/index.ts';
import type { Sending } from './channel.ts';
import { ClassEnds } from './class-channels.ts';
import type { Sighting } from './deadlock.ts';
import { MAIN_THREAD, ring } from './doorbell.ts';
import { Ends } from './ends.ts';
import type { ActorReport, Job } from './job.ts';
import { reach, timesReached } from './milestones.ts';
import { Timeline } from './timeline.ts';

export type StepResult =
  /** It has more to do: step it again. */
  | 'ready'
  /** Step it again once `isReady` says so. */
  | 'waiting'
  | 'done';

/**
 * One instance of a stage or, if it is colocated, all those that follow one another on one thread. It never blocks
 * its thread: it returns, and says what it is waiting for.
 */
export class StageActor {
  waitingOn: Wait | undefined;
  private readonly life = this.live();
  private readonly workspace: Workspace;
  private readonly files: TempFiles;
  private readonly ends: Ends;
  private readonly outputs: readonly Sending[];
  private readonly timeline: Timeline | undefined;
  private running: StageInstance | undefined;
  private currentClass: ClassEnds | undefined;
  private outcome: InstanceReport | undefined;
  private isLeaving = false;
  private steps = 0;
  private deadline = 0;
  private busyMs = 0;
  private blockedMs = 0;
  private blockedSince: number | undefined;

  constructor(
    private readonly job: Job,
    readonly stage: StageProgram,
    readonly instance: number,
    private readonly exports: WebAssembly.Exports,
  ) {
    this.workspace = new Workspace(job.owner);
    this.timeline = job.timed ? new Timeline() : undefined;
    this.files = new TempFiles(`${job.tempPrefix}${stage.id}.${instance}`, this.workspace);
    this.ends = new Ends(job, stage, instance, this.files);
    const [inputs, outputs] = [[...this.ends.inlets.values()], [...new Set(this.ends.outlets.values())]];
    this.outputs = outputs;
    if (stage === job.stages.at(-1)) return;
    this.waitingOn = {
      on: 'its output to be wanted',
      by: [...outputs.map(({ to }) => to), ...inputs.map(({ from }) => from)],
      isOver: () => outputs.some((outlet) => outlet.isOpened()) || inputs.some((inlet) => inlet.isPressed()),
    };
  }

  isReady(): boolean {
    if (this.waitingOn === undefined || this.waitingOn.isOver()) return true;
    return !this.isLeaving && this.isAbandoned();
  }

  sighting(): Sighting {
    const { stage, instance, steps, waitingOn } = this;
    const seen = { stage: stage.id, instance, steps };
    if (waitingOn?.by === undefined || this.isReady()) return seen;
    return {
      ...seen,
      stuck: { on: waitingOn.on, stages: waitingOn.by === 'peers' ? [stage.id] : waitingOn.by },
    };
  }

  /** Works until it must wait, or until the first pause after the deadline. */
  step(deadline: number): StepResult {
    const began = performance.now();
    const waitedFor = this.blockedSince === undefined ? undefined : this.waitingOn?.on;
    this.steps++;
    this.deadline = deadline;
    this.blockedMs += began - (this.blockedSince ?? began);
    for (;;) {
      const next = this.life.next();
      const now = performance.now();
      this.waitingOn = next.done ? undefined : next.value;
      const isReady = !next.done && this.isReady();
      if (isReady && now < deadline) continue;
      this.busyMs += now - began;
      this.timeline?.noteStep(began, now, waitedFor ?? 'its turn');
      this.blockedSince = isReady ? undefined : now;
      return next.done ? 'done' : isReady ? 'ready' : 'waiting';
    }
  }

  /** Closes its files if it is still running. Undefined if it never started. */
  report(): ActorReport | undefined {
    this.stopRunning();
    const { stage, instance, busyMs, blockedMs, outcome } = this;
    const files = { spilledBytes: this.files.writtenBytes, stored: this.ends.stored() };
    const place = { thread: this.job.threads[instance], spans: this.timeline?.spans ?? [] };
    return outcome && { ...outcome, ...files, ...place, stage: stage.id, instance, busyMs, blockedMs };
  }

  private *live(): Generator<Wait | undefined, void> {
    const { workspace } = this;
    const ofClass = new Workspace(this.job.owner);
    if (!this.isAbandoned()) yield* this.work(workspace, ofClass);
    this.quitInputs();
    yield* this.leave();
    ofClass.close();
    workspace.close();
  }

  private *work(workspace: Workspace, ofClass: Workspace): Generator<Wait | undefined, void> {
    const { job, stage } = this;
    const surroundings = {
      index: this.instance,
      instances: stage.instances,
      workspace,
      exports: this.exports,
      data: job.data,
      files: this.files,
      room: job.room,
      share: job.share,
      inlet: (edge: number) => this.ends.inlet(edge),
      outlet: (edge: number) => this.ends.outlet(edge),
      reach: (milestone: Milestone) => this.reach(milestone),
      quitInputs: () => this.quitInputs(),
      wakeOthers: () => this.wakeOthers(),
      enterClass: (position: number) => this.enterClass(position, ofClass),
    };
    const shouldPause = (): boolean => performance.now() >= this.deadline || this.isAbandoned();
    this.running = new StageInstance(stage, surroundings, { timed: job.timed, shouldPause });
    for (const wait of this.running.run()) {
      yield wait;
      if (this.isAbandoned()) return;
    }
    for (const outlet of this.outputs) outlet.close();
  }

  private enterClass(position: number, workspace: Workspace): ClassEnds {
    const { job, stage, instance, ends } = this;
    const { width } = required(stage.classes, 'classes');
    this.currentClass = new ClassEnds(job, ends, position, instance % width, width, workspace);
    return this.currentClass;
  }

  /** A spool goes on while any consumer wants its rows. */
  private isAbandoned(): boolean {
    return this.outputs.every((outlet) => outlet.isAbandoned());
  }

  private quitInputs(): void {
    this.currentClass?.quitInputs();
    for (const inlet of this.ends.inlets.values()) inlet.quit();
  }

  /** Instances read each other's hash table rows, so none frees its memory before all are done. */
  private *leave(): Generator<Wait, void> {
    this.isLeaving = true;
    this.stopRunning();
    const { instances, id } = this.stage;
    const isOver = (): boolean => timesReached(this.job, id, 'exit') === instances;
    if (this.reach('exit')) this.wakeOthers();
    else yield { on: 'the other instances to end', by: 'peers', isOver };
  }

  /** True if it is the last of the instances to get there. */
  private reach(milestone: Milestone | 'exit'): boolean {
    const isLast = reach(this.job, this.stage.id, milestone) === this.stage.instances;
    if (isLast && this.job.isWatched) ring(MAIN_THREAD);
    return isLast;
  }

  private stopRunning(): void {
    // Forgotten first: if closing throws, a second try could close a descriptor that has been reused.
    const { running } = this;
    this.running = undefined;
    this.files.close();
    this.outcome ??= running?.close();
  }

  private wakeOthers(): void {
    for (let other = 0; other < this.stage.instances; other++) {
      if (other !== this.instance) ring(this.job.threads[other]);
    }
  }
}
