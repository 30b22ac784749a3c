import { printable } from '../base/printable.ts';
import { shownStateOf } from '../findings/attempt.ts';
import { briefOf } from '../findings/brief.ts';
import { findingOf } from '../findings/finding.ts';
import { correctedForUnfinished, finishEarlierRuns, idOf, journalOf, type FileJournal } from '../fix/file-journal.ts';
import { operatorPorts, type Operator } from '../fix/operator-ports.ts';
import { leavesNothing, planFix, previewsOf, type FixPlan, type Preview } from '../fix/plan.ts';
import { FixSession, type FixResult } from '../fix/session.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { clusterCommand, type CommandTarget } from '../kubernetes/cluster-flags.ts';
import { clientOf, connectionTo } from '../kubernetes/connect.ts';
import type { Attempt } from '../remedies/engine/attempts.ts';
import { causeOf } from '../scan/outcome.ts';
import { runScan, type ScanOptions } from '../scan/scan.ts';
import { paintFor } from './colour.ts';
import { columns } from './columns.ts';
import { Confirmer } from './confirm.ts';
import { exit } from './exit.ts';
import { commandLine, labelled } from './finding-lines.ts';
import { progress, withProgress } from './progress.ts';
import { screenOf, wrapped } from './wrap.ts';

export interface FixOptions extends ScanOptions {
  yes?: boolean;
  dryRun?: boolean;
  allow: string[];
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

function report(attempt: Attempt): void {
  const { finding, remedies, changes, result, refusals } = attempt;
  const state = shownStateOf(attempt);
  if (state === 'proposed') return;
  const detail = result ?? (refusals.length > 0 ? refusals.map(({ because }) => because) : changes).join('; ');
  progress(`${finding.id}: ${remedies.join(' and ')} ${state}: ${detail}`);
}

/** With the remedies that would be tried or, if there are none, with the command for a person. */
function showPreview({ fault, lines }: Preview, target: CommandTarget): void {
  const screen = screenOf(process.stdout);
  const { what, why, command } = briefOf(findingOf(fault, []), target);
  const headline = [{ text: fault.id, tone: 'strong' } as const, { text: `  ${causeOf(fault)}`, tone: fault.severity }];
  const steps =
    lines.length > 0
      ? lines.map((line) => `  ${screen.paint(line)}`)
      : ['  No remedy applies.', commandLine(command, screen.paint)];
  console.log(
    [...wrapped([...headline, `  ${what}`], screen), ...labelled('Why', why, screen), ...steps, ''].join('\n'),
  );
}

function showUntouched({ tasks, advisories, unjudged }: FixPlan, target: CommandTarget): void {
  for (const { id } of unjudged) progress(`${id} could not be judged, and is left alone.`);
  for (const fault of advisories) {
    const { command } = briefOf(findingOf(fault, []), target);
    progress(`${fault.id} is ${causeOf(fault)}, which a person must decide. See: ${command}`);
  }
  if (tasks.length + advisories.length === 0) console.log('Nothing to fix.');
}

function showResults(results: readonly FixResult[]): void {
  const rows = results.map(({ id, verdict, because }) => [
    { text: verdict, tone: verdict === 'fixed' ? 'good' : 'warning' } as const,
    id,
    because,
  ]);
  for (const line of columns(rows, paintFor(process.stdout))) console.log(line);
}

function tellHowToFinish(journal: FileJournal, target: CommandTarget): void {
  for (const [file, daemonSet] of journal.open) {
    const command = ['everynode', 'fix', '-n', daemonSet.metadata?.namespace ?? ''];
    const lines = [
      `The DaemonSet ${idOf(daemonSet)} may be absent. Its pods still run, and its manifest is ${file}`,
      'To finish, run this on the same machine:',
      `  ${clusterCommand(command, target)}`,
    ];
    console.error(lines.map(printable).join('\n'));
  }
}

/** Names each DaemonSet that the work deleted and did not create again, even if an error or a signal ends it. */
async function tellingOfUnfinished<Result>(
  journal: FileJournal,
  target: CommandTarget,
  work: () => Promise<Result>,
): Promise<Result> {
  const onSignal = (signal: NodeJS.Signals) => {
    tellHowToFinish(journal, target);
    process.kill(process.pid, signal);
  };
  for (const signal of SIGNALS) process.once(signal, onSignal);
  try {
    return await work();
  } finally {
    for (const signal of SIGNALS) process.off(signal, onSignal);
    tellHowToFinish(journal, target);
  }
}

async function fixWith(
  api: KubernetesApi,
  journal: FileJournal,
  operator: Operator,
  options: FixOptions,
): Promise<number> {
  // Before anything is judged, since the pods of a DaemonSet that is missing have no owner, and so no findings.
  const isComplete = await finishEarlierRuns(api, journal, operator, options.dryRun === true);

  const scan = await runScan(options, withProgress);
  for (const warning of scan.warnings) progress(`Warning: ${warning}`);
  const plan = planFix(scan);
  showUntouched(plan, scan.target);

  const ports = operatorPorts(api, journal, scan.settings, options, operator);
  for await (const preview of previewsOf(plan, scan, options, ports)) showPreview(preview, scan.target);

  const results = options.dryRun
    ? []
    : correctedForUnfinished(await new FixSession(ports, operator).run(plan.tasks), journal);
  showResults(results);
  return isComplete && leavesNothing(plan, results) ? exit.clean : exit.unfinished;
}

export async function fix(options: FixOptions): Promise<number> {
  const connection = await connectionTo(options);
  const api = clientOf(connection);
  const journal = await journalOf(api);
  const confirmer = new Confirmer(options.yes === true);
  const operator: Operator = { agrees: (question) => confirmer.agrees(question), report, tell: progress };
  return tellingOfUnfinished(journal, connection.pinned, () => fixWith(api, journal, operator, options)).finally(() =>
    confirmer.close(),
  );
}
