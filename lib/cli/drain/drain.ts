import { HOLD } from '../../drain/hold.ts';
import { guardingRuns, requireFreeOfRuns } from '../../drain/local/exec-liveness.ts';
import { PoolExec, type PrepareCommand } from '../../drain/local/exec.ts';
import { installHold } from '../../drain/local/hold-setup.ts';
import {
  chosenSnapshots,
  requireChoice,
  requireKnown,
  requireReadableState,
  type NodeOptions,
} from '../../drain/local/nodes.ts';
import { planDrain, rehearse, type DrainCommand } from '../../drain/local/plan.ts';
import { drainPool } from '../../drain/local/pool.ts';
import type { Run } from '../../drain/local/run-steps.ts';
import { undrainPool } from '../../drain/local/undrain.ts';
import type { DrainOptions } from '../../drain/step.ts';
import { connect } from '../../kubernetes/connect.ts';
import { settingsFrom } from '../../pipeline/settings.ts';
import { agreesToAll } from '../confirm.ts';
import { exit } from '../exit.ts';
import { ConsoleReporter } from './report.ts';
import { prepareCommand, thisHost } from './run-command.ts';

export interface DrainFlags extends DrainCommand {
  gracePeriod?: number;
  deleteEmptydirData?: boolean;
  skipVolumeWait?: boolean;
  yes?: boolean;
}

const INSTALL = `Install the admission policy ${HOLD}? It refuses to bind pods to a held node, and affects no other.`;
const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

function drainOptionsOf({
  config,
  keep,
  allowLoss,
  force = false,
  gracePeriod = -1,
  ...flags
}: DrainFlags): DrainOptions {
  const settings = settingsFrom(config);
  return {
    owner: 'operator',
    settings,
    keep: [...settings.drain.keep, ...keep],
    force,
    allowLoss,
    deleteEmptyDirData: flags.deleteEmptydirData ?? false,
    // With no grace at all a pod vanishes from the API while it still runs, and the CNI would be next.
    gracePeriodSeconds: gracePeriod < 0 ? undefined : Math.max(gracePeriod, 1),
    skipVolumeWait: flags.skipVolumeWait,
  };
}

async function runFor(flags: NodeOptions): Promise<Run & { report: ConsoleReporter }> {
  const report = new ConsoleReporter(flags.verbose === true);
  return { api: await connect(flags), choice: flags, host: thisHost(), report, timeoutMs: flags.timeout };
}

/** Lets work stop between two steps on Ctrl-C, and say what it leaves. A second Ctrl-C ends the process at once. */
async function runInterruptibly(run: Run, work: (run: Run) => Promise<boolean>): Promise<number> {
  const interruption = new AbortController();
  const stopListening = () => SIGNALS.forEach((signal) => process.off(signal, interrupt));
  function interrupt(signal: NodeJS.Signals) {
    stopListening();
    interruption.abort();
    run.report.progress('Interrupted, and stopping after this step. Run the same command again to go on.');
    // A shell leaves a loop only if the command died of the signal.
    process.once('beforeExit', () => process.kill(process.pid, signal));
  }
  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    const isDone = await work({ ...run, interrupted: interruption.signal });
    return isDone ? exit.clean : exit.unfinished;
  } finally {
    stopListening();
  }
}

export async function drain(names: readonly string[], flags: DrainFlags): Promise<number> {
  requireChoice(names, flags);
  const asked = drainOptionsOf(flags);
  const base = await runFor(flags);
  const { api, report } = base;
  const plan = await planDrain(base, names, flags, asked);
  const { snapshots, exec, options, hold, refusals } = plan;

  for (const warning of plan.warnings) report.progress(`Warning: ${warning}`);
  if (flags.dryRun) for (const line of await rehearse(api, plan)) report.result(line);
  for (const refusal of refusals) report.result(`Cannot evict ${refusal}`);
  if (flags.dryRun) return refusals.length > 0 ? exit.unfinished : exit.clean;

  const questions = [
    ...(plan.lacksRoom ? ['Drain with no schedulable node left?'] : []),
    ...(hold.kind === 'installable' ? [INSTALL] : []),
  ];
  if (refusals.length > 0 || !(await agreesToAll(questions, flags.yes === true))) {
    report.result('Nothing was changed.');
    return exit.unfinished;
  }
  if (hold.kind === 'installable') {
    await installHold(api);
    report.progress(`Installed the admission policy ${HOLD}.`);
  }
  const prepare: PrepareCommand = async (text, node) => {
    const command = await prepareCommand(text, node);
    return { ...command, run: () => report.yieldingTo(command.run) };
  };
  return runInterruptibly(base, (run) =>
    exec
      ? new PoolExec(exec, options, run, prepare).carryOut(flags.parallel)
      : drainPool(snapshots, options, flags.parallel, guardingRuns(run)),
  );
}

export async function undrain(names: readonly string[], flags: NodeOptions): Promise<number> {
  requireChoice(names, flags);
  const settings = settingsFrom(flags.config);
  const base = await runFor(flags);
  const snapshots = await chosenSnapshots(base.api, names, flags);
  for (const snapshot of snapshots) {
    if (!flags.force) requireReadableState(snapshot, flags);
    requireKnown('--allow-loss', flags.allowLoss, snapshot);
    await requireFreeOfRuns(snapshot, base);
  }
  return runInterruptibly(base, (run) => undrainPool(snapshots, { ...flags, settings }, guardingRuns(run)));
}
