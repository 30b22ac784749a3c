import { InputError } from '../../base/errors.ts';
import { countOf, someOf } from '../../base/wording.ts';
import { progressOf, recordingProgress, runOfDrain, shortIdOf, type ExecProgress } from '../exec-progress.ts';
import { commandToForget } from '../exec-record.ts';
import { editNode, passingTo } from '../node-edits.ts';
import type { NodeSnapshot } from '../snapshot.ts';
import { hasState, stateOf } from '../state.ts';
import type { DrainOptions } from '../step.ts';
import { workloadsOn, workloadsRunAgain } from './evicted-workloads.ts';
import {
  ANOTHER_DRAIN,
  ANOTHER_RUN,
  awaitUncordon,
  guardedBy,
  objectionsFor,
  type Objection,
  type Objections,
} from './exec-guards.ts';
import { ExecLease, LEASE_LOST } from './exec-lease.ts';
import { liveCommand } from './exec-liveness.ts';
import { describeResumption, type ExecPlan } from './exec-plan.ts';
import { servingOn, stillServe, type FinishedNode } from './look-back.ts';
import { cordonOne, emptyOne, inTurn, reportNotStarted } from './pool.ts';
import {
  describeGone,
  runOnce,
  runSteps,
  stoppedBy,
  unfinished,
  type NodeEnd,
  type Run,
  type Stopped,
} from './run-steps.ts';
import { UNDRAIN_TIMEOUT_MS, undrainOne } from './undrain.ts';

/** The operator's command for one node. Its process exists before it begins, so that the Node can name it first. */
export interface PreparedCommand {
  pid: number;
  /** Returns why it failed, if it did. */
  run: () => Promise<string | undefined>;
  cancel: () => Promise<unknown>;
}

export type PrepareCommand = (command: string, node: string) => Promise<PreparedCommand>;

/** A node that has gone may or may not have had the command. */
const describeSuccess = (restored: number, gone: number) =>
  gone === 0 && restored > 0
    ? `The command has run on ${countOf(restored, 'node')}.`
    : `The run is done: ${countOf(restored, 'node')} restored, and ${gone > 0 ? gone : 'the others'} gone.`;

/** `drain --exec`: drains each node in turn, runs the command, and undrains it. */
export class PoolExec {
  readonly #plan: ExecPlan;
  readonly #options: DrainOptions;
  readonly #run: Run;
  readonly #prepare: PrepareCommand;
  readonly #nodes: NodeSnapshot[];
  readonly #lease: ExecLease;
  readonly #objections: Objections;
  readonly #finished: FinishedNode[] = [];
  readonly #underWay = new Set<string>();
  #hasClaimed = false;
  #goneCount: number;
  #hasFailed = false;

  constructor(plan: ExecPlan, options: DrainOptions, run: Run, prepare: PrepareCommand) {
    this.#plan = plan;
    this.#options = { ...options, run: plan.record.run };
    this.#run = run;
    this.#prepare = prepare;
    this.#nodes = [...plan.done, ...plan.ran, ...plan.waiting];
    this.#goneCount = plan.gone.length;
    this.#lease = new ExecLease(plan.record, run);
    this.#objections = objectionsFor(plan.record.run, this.#lease.holder);
  }

  /** True once every node is done or has gone, those that are done still serve, and the marks of the run are removed. */
  async carryOut(parallel: number): Promise<boolean> {
    const work = async () => (await this.#claimAll()) && (await this.#roll(parallel)) && this.#finish();
    const isDone = await this.#lease.during(this.#plan.lease, work).catch((error: unknown) => {
      if (!(error instanceof InputError)) this.#adviseAfterStop();
      throw error;
    });
    if (isDone) this.#run.report.result(describeSuccess(this.#finished.length, this.#goneCount));
    else this.#adviseAfterStop();
    return isDone;
  }

  /** Whoever took the run over may have finished it, and the same command would then begin anew. */
  #adviseAfterStop(): void {
    const forget = commandToForget(this.#lease.name, this.#run.choice);
    this.#run.report.progress(
      this.#lease.isLost
        ? `Stopped, because ${LEASE_LOST}.`
        : `Run the same command again to go on from here. To start afresh, first run: ${forget}`,
    );
  }

  async #claimAll(): Promise<boolean> {
    try {
      return await inTurn(this.#nodes.toReversed(), 1, this.#run, (snapshot) => this.#claim(snapshot));
    } catch (error) {
      // A new run that was refused at its first node has nothing to go on with.
      if (error instanceof InputError && !this.#plan.lease && !this.#hasClaimed) await this.#lease.remove();
      throw error;
    }
  }

  async #roll(parallel: number): Promise<boolean> {
    const { done, ran, waiting } = this.#plan;
    for (const line of describeResumption(this.#plan)) this.#run.report.result(line);
    for (const snapshot of done) this.#watch(snapshot);
    const turn = (snapshot: NodeSnapshot) => this.#takeTurn(snapshot);
    if (!(await inTurn([...ran, ...waiting], parallel, this.#run, turn, reportNotStarted))) return false;
    // A pool whose replacements never serve must not end in success, or a script would go on to the next pool.
    return (
      (await workloadsRunAgain([...this.#lease.evicted.values()], this.#run)) &&
      stillServe(this.#finished, this.#options, this.#run)
    );
  }

  /** The record says first that all are done and goes last, or a run that is cut short here would start over. */
  async #finish(): Promise<boolean> {
    const [{ leftOut }, run, lease] = [this.#plan, this.#run, this.#lease];
    if (leftOut.length > 0) {
      run.report.result(`The run keeps its marks, since it is not done with ${someOf(leftOut)}.`);
      return true;
    }
    async function unmark(snapshot: NodeSnapshot) {
      const outcome = await runOnce(snapshot, run, async ({ raw }) => {
        if (progressOf(raw)?.holder === lease.holder) await editNode(run.api, raw, recordingProgress(raw, undefined));
      });
      return (
        outcome.kind === 'done' || unfinished(outcome, `${snapshot.node.name} still has its mark.`, run) === 'gone'
      );
    }
    const done = this.#nodes.map(({ raw }) => shortIdOf(raw));
    return (await lease.recordDone(done)) && (await inTurn(this.#nodes, 1, run, unmark)) && lease.remove();
  }

  /** Runs that chose their nodes differently have different Leases, so only the Nodes can decide between them. */
  async #claim(planned: NodeSnapshot): Promise<boolean> {
    const [{ record, done, ran }, { holder }] = [this.#plan, this.#lease];
    const stage = done.includes(planned) ? 'done' : ran.includes(planned) ? 'ran' : 'waiting';
    const before = progressOf(planned.raw);
    const hasChanged: Objection = (fresh) => {
      const mark = progressOf(fresh);
      // The answer to this very write may have been lost.
      if (mark?.holder === holder) return undefined;
      if (mark?.holder !== before?.holder || mark?.stage !== before?.stage) return ANOTHER_RUN;
      const isDrainedSince = hasState(fresh) && (runOfDrain(fresh) ?? '') !== runOfDrain(planned.raw);
      return stage !== 'done' && isDrainedSince ? ANOTHER_DRAIN : liveCommand(fresh, this.#run);
    };
    const outcome = await runOnce(planned, this.#run, ({ raw, node }) => {
      const because = hasChanged(raw);
      if (because !== undefined) throw new InputError(`${node.name} is in use: ${because}`);
      const mark = progressOf(raw);
      const edit = recordingProgress(raw, {
        ...(stage !== 'waiting' && mark),
        ...{ version: 1, command: record.command, run: record.run, stage, holder, running: undefined },
        wasSchedulable: mark?.run === record.run ? mark.wasSchedulable : !node.cordoned,
      });
      const drain = stage === 'done' ? {} : passingTo(raw, record.run);
      return editNode(this.#run.api, raw, { ...edit, annotations: { ...edit.annotations, ...drain } });
    });
    this.#hasClaimed ||= outcome.kind === 'done';
    return (
      outcome.kind === 'done' || unfinished(outcome, `${planned.node.name} is left as it is.`, this.#run) === 'gone'
    );
  }

  async #takeTurn(snapshot: NodeSnapshot): Promise<boolean> {
    const { name } = snapshot.node;
    let end: NodeEnd = 'stopped';
    try {
      this.#underWay.add(name);
      end = this.#plan.ran.includes(snapshot) ? 'done' : await this.#drainAndRun(snapshot);
      if (end === 'done') end = await this.#restore(snapshot);
    } finally {
      this.#underWay.delete(name);
      this.#hasFailed ||= end === 'stopped';
    }
    if (end === 'gone') {
      this.#goneCount++;
      this.#run.report.result(describeGone(name));
    }
    return end !== 'stopped';
  }

  /** A node that is out of service already need not wait for the workloads, which may be waiting for that very node. */
  async #mayTakeOut({ raw }: NodeSnapshot): Promise<boolean> {
    if (!hasState(raw)) {
      const { evicted } = this.#lease;
      const earlier = [...evicted.values()];
      const over = earlier.filter(({ node }) => !this.#underWay.has(node));
      if (!(await workloadsRunAgain(earlier, this.#run))) return false;
      for (const { uid } of over) evicted.delete(uid);
    }
    return (await stillServe(this.#finished, this.#options, this.#run)) && !this.#hasFailed;
  }

  async #drainAndRun(snapshot: NodeSnapshot): Promise<NodeEnd> {
    const [{ name, uid }, { evicted }] = [snapshot.node, this.#lease];
    const free = await awaitUncordon(snapshot, guardedBy(this.#objections.toChange, this.#run));
    if (free !== 'done') return free;
    const run = guardedBy(this.#objections.toDrain, this.#run);
    if (!(await this.#mayTakeOut(snapshot))) {
      reportNotStarted([snapshot], run);
      return 'stopped';
    }
    const noted = await runSteps<{ kind: 'done' } | Stopped>(snapshot, run, async (fresh) => {
      evicted.set(uid, workloadsOn(fresh, run.api.clock.now(), evicted.get(uid)));
      return (await this.#lease.renew()) ? { kind: 'done' } : stoppedBy(name, LEASE_LOST);
    });
    if (noted.kind !== 'done') return unfinished(noted, `${name} is left as it is.`, run);

    let end = await cordonOne(snapshot, this.#options, run);
    if (end === 'done') end = await emptyOne(snapshot, this.#options, run);
    if (end !== 'done') return end;
    if (!this.#hasFailed) return this.#runCommand(snapshot);
    run.report.result(`${name} stays drained and held. The command did not run on it, because another node failed.`);
    return 'stopped';
  }

  async #runCommand(snapshot: NodeSnapshot): Promise<NodeEnd> {
    const [{ name }, { api, host, report }] = [snapshot.node, this.#run];
    const command = await this.#prepare(this.#plan.command, name);
    let begun: NodeEnd = 'stopped';
    try {
      begun = await this.#record(snapshot, this.#objections.toCommand, () => ({
        running: { host: host.name, pid: command.pid },
      }));
    } finally {
      if (begun !== 'done') await command.cancel();
    }
    if (begun !== 'done') return begun;

    report.progress(`${name}: running the command`);
    const failure = await command.run();
    const success = ({ raw }: NodeSnapshot) =>
      ({ stage: 'ran', ranAt: api.clock.now(), excused: stateOf(raw)?.before.failing }) as const;
    // Its end is recorded even after Ctrl-C, or the next run would repeat a command that has succeeded.
    const uninterruptible = { ...this.#run, interrupted: undefined, timeoutMs: UNDRAIN_TIMEOUT_MS };
    this.#hasFailed ||= failure !== undefined;
    const end = await this.#record(
      snapshot,
      this.#objections.toRecord,
      (fresh) => ({ running: undefined, ...(failure === undefined && success(fresh)) }),
      uninterruptible,
    );
    if (failure !== undefined) {
      if (end === 'gone') this.#goneCount++;
      report.result(
        `${name} ${end === 'gone' ? 'has gone, but' : 'stays drained and held, because'} the command ${failure}. See to that, and run it again.`,
      );
      return 'stopped';
    }
    if (end === 'stopped')
      report.result(
        `The command succeeded on ${name}, but that was not recorded, so the next run will repeat it there.`,
      );
    return end;
  }

  async #restore(snapshot: NodeSnapshot): Promise<NodeEnd> {
    const end = await undrainOne(snapshot, this.#options, guardedBy(this.#objections.toChange, this.#run));
    if (end !== 'done') return end;
    return this.#record(snapshot, this.#objections.toRecord, (fresh) => {
      const served = servingOn(fresh, this.#options.settings);
      this.#watch(fresh, served);
      return { stage: 'done', served };
    });
  }

  #watch({ raw, node: { name, uid } }: NodeSnapshot, served = progressOf(raw)?.served): void {
    if (this.#finished.some((each) => each.uid === uid)) return;
    const { ranAt, excused } = progressOf(raw) ?? {};
    this.#finished.push({ name, uid, ranAt, excused, served, since: this.#run.api.clock.now() });
  }

  /** The write is pinned to the read that the objection saw. */
  async #record(
    first: NodeSnapshot,
    objection: Objection,
    changes: (fresh: NodeSnapshot) => Partial<ExecProgress>,
    run = this.#run,
  ): Promise<NodeEnd> {
    const outcome = await runOnce(first, guardedBy(objection, run), (fresh) => {
      const mark = progressOf(fresh.raw);
      return editNode(run.api, fresh.raw, recordingProgress(fresh.raw, mark && { ...mark, ...changes(fresh) }));
    });
    return outcome.kind === 'done' ? 'done' : unfinished(outcome, `${first.node.name} is left as it is.`, run);
  }
}
